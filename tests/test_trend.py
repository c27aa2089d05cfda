from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import soundfile
from machinery import route_visits, running
from rig import noise, record, write_wav
from scipy.signal import butter, resample_poly, sosfilt

from bearingdx import trend
from bearingdx.diagnosis.result import Diagnosis
from bearingdx.diagnosis.trends.indicators import Measures
from bearingdx.diagnosis.trends.states import Channel
from bearingdx.errors import InputError, UsageError
from bearingdx.physics.levels import survey
from bearingdx.physics.machine import Machine

LEARNED = ["learning"] * 6


def history(folder, snapshots):
    """Each snapshot is a gain on a sound bearing, or a fault's name."""
    for day, snapshot in enumerate(snapshots):
        label, gain = (snapshot, 1) if isinstance(snapshot, str) else ("healthy", snapshot)
        write_wav(folder / f"pump_{datetime(2026, 1, 25) + timedelta(day):%Y-%m-%d}.wav", label, day, gain, seconds=1)
    return folder


def month(number):
    return datetime(2026 + number // 12, 1 + number % 12, 14)


def save(path, recording):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, recording.samples, int(recording.rate), "FLOAT")


def visit(number, gain=1, **options):
    """A short capture, with the scatter of a hand-held sensor."""
    recording = running(**{"seconds": 0.64, "seed": number, **options})
    return replace(recording, samples=recording.samples * gain * np.random.default_rng(number).lognormal(0, 0.1))


def route(folder, recordings, **columns):
    """A monthly route. Each column is one cell for all rows, a list, or None to leave it out."""
    columns = {"time": [f"{month(n):%Y-%m-%d}" for n in range(len(recordings))], "unit": "g", "rpm": 1485} | columns
    columns = {name: cells for name, cells in columns.items() if cells is not None}
    lines = [";".join(["file", *columns])]
    for number, recording in enumerate(recordings):
        name = f"{(7 * number) % 100}.wav"  # in no useful order
        save(folder / name, recording)
        lines.append(";".join([name, *(str(c[number] if isinstance(c, list) else c) for c in columns.values())]))
    (folder / "route.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "route.csv"


def failing(sound=7, bad=2):
    """Its high-frequency noise jumps, far under any absolute limit."""
    return [visit(number, hiss=0.05 if number < sound else 0.3) for number in range(sound + bad)]


def states(rows):
    return [row["state"] for row in rows]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([1, 1.4, 1, 1], ["normal"] * 4),
        ([1, 1.4, 1.4], ["normal", "normal", "alert"]),
        ([1, 4], ["normal", "alarm"]),
        ([4, 0.01, 1], ["alarm", "stopped", "alarm"]),
        ([0, 1], ["sensor_fault", "normal"]),
    ],
)
def test_states_with_no_bearing_given(tmp_path, later, expected):
    assert states(trend(history(tmp_path, [1] * 6 + later))) == LEARNED + expected


def test_a_snapshot_is_judged_from_the_past_only(tmp_path):
    snapshots = [1] * 7 + [1.4, 1.4, 5, 5]
    assert states(trend(history(tmp_path / "a", snapshots)))[:9] == states(
        trend(history(tmp_path / "b", snapshots[:9]))
    )


def test_a_named_fault_is_never_normal(tmp_path):
    assert set(states(trend(history(tmp_path, ["outer_race"] * 8), "6205", rpm=1797))) <= {"alert", "alarm"}


def test_the_baseline_restarts_after_a_repair(cli, tmp_path):
    rows = cli("trend", history(tmp_path, [1] * 6 + [4, 3, 3]), "--restart", "2026-02-01", "--json").rows
    assert states(rows) == [*LEARNED, "alarm", "learning", "learning"] and rows[0]["time"].startswith("2026-01-25")


def test_one_silent_channel_is_a_sensor_fault(tmp_path):
    for number in range(8):
        both = np.c_[record("healthy", number).samples, record("healthy", 50 + number).samples]
        np.save(tmp_path / f"run{number + 5}.npy", both * [1, 0.01 if number == 7 else 1])
    assert states(trend(tmp_path, rate=12_000))[-2:] == ["normal", "sensor_fault"]


def test_a_route_has_a_history_for_each_point_in_the_order_of_its_times(tmp_path):
    lines = ["file,machine,point,time"]
    for number in range(7):
        for point, gain in (("DE", 5 if number == 0 else 1), ("NDE", 9)):
            write_wav(tmp_path / f"{point}{number}.wav", "healthy", number, gain, seconds=1)
            lines.append(f"{point}{number}.wav,Fan 2,{point},2026-05-{20 - number} 08:00")
    (tmp_path / "route.csv").write_text("\n".join(lines))
    assert states(trend(route=tmp_path / "route.csv")) == [*LEARNED, "alarm", *LEARNED, "normal"]


@pytest.mark.parametrize("known", [{}, {"unit": None}, {"unit": None, "rpm": None}])
def test_growing_unbalance_cannot_hide_in_the_baseline(tmp_path, known):
    rows = trend(route=route(tmp_path, [visit(n, orders={1: 1.6 * 1.1**n}) for n in range(23)], **known))
    assert states(rows)[-1] == "alarm" and set(states(rows)[12:]) <= {"alert", "alarm"}
    assert rows[-1]["doubling_days"] == pytest.approx(221, rel=0.25) and "months" in rows[-1]["reason"]


def test_a_drying_bearing_alerts_long_before_its_diagnosis_does(tmp_path):
    rows = trend(route=route(tmp_path, [visit(n, hiss=0.08 * 15 ** (n / 17)) for n in range(18)]))
    assert states(rows)[9] in ("alert", "alarm") and rows[9]["severity"] == "none" and states(rows)[-1] == "alarm"
    assert rows[-1]["growing"] == "high_frequency" and "doubles every four months" in rows[-1]["reason"]


def test_a_step_is_not_called_growth(tmp_path):
    last = trend(route=route(tmp_path, failing(bad=5)))[-1]
    assert (last["state"], last["doubling_days"]) == ("alarm", None)
    reading = last["indicators"][last["cited"][0]]
    assert reading["baseline"] < reading["alert"] < reading["alarm"] < reading["value"]


@pytest.mark.parametrize(
    ("mm_s", "known", "state"),
    [
        (14, {}, "alarm"),
        (14, {"group": 2, "support": "rigid"}, "alarm"),
        (3.6, {"group": 2, "support": "rigid"}, "alert"),
        (2, {"alert_mm_s": 1, "alarm_mm_s": 1.5}, "alarm"),
    ],
)
def test_absolute_limits_hold_from_the_first_visit_and_after_a_repair(tmp_path, mm_s, known, state):
    bad = [running({1: mm_s}, seconds=0.64, seed=n) for n in range(4)]
    assert states(trend(route=route(tmp_path, bad, restart=["", "", "yes", ""], **known))) == [state] * 4


def test_a_tripling_shows_through_a_changing_speed(tmp_path):
    speeds, recordings = zip(*route_visits(1, visits=12, scatter=0.15), strict=True)
    assert set(states(trend(route=route(tmp_path, recordings, rpm=list(speeds))))) == {"learning", "normal"}
    tripled = [replace(r, samples=r.samples * (3 if n >= 9 else 1)) for n, r in enumerate(recordings)]
    last = trend(route=route(tmp_path, tripled, rpm=list(speeds)))[-1]
    assert last["state"] in ("alert", "alarm") and "for this speed" in last["reason"]


def test_a_doubling_within_the_scatter_of_single_snapshots_is_not_learned(tmp_path):
    gains = [0.85, 1.18] * 6 + [1.9, 2.1] * 3
    rows = trend(route=route(tmp_path, [running(seconds=0.64, hiss=0.05 * g, seed=n) for n, g in enumerate(gains)]))
    assert states(rows)[11:] == ["normal"] * 4 + ["alert"] * 3 and "has averaged" in rows[-1]["reason"]


@pytest.mark.parametrize("power", [1, 2, 3])
def test_a_sound_machine_may_run_twice_as_fast(tmp_path, power):
    speeds = [750] * 7 + [1500] * 3
    recordings = [visit(n, (rpm / 1500) ** power, rpm=rpm) for n, rpm in enumerate(speeds)]
    assert states(trend(route=route(tmp_path, recordings, rpm=speeds)))[6:] == ["normal"] * 4


def test_sound_histories_seldom_alert():
    """The baseline alone, for speed; benchmarks/plant.py runs 200 of them through the whole command."""
    raised = 0
    for seed in range(100):
        channel, seen = Channel(), set()
        for rpm, recording in route_visits(seed, rate=5120, seconds=0.8):
            read = survey(recording, Machine(), rpm)
            found = Diagnosis(
                "", "1", "no_fault_found", 1, "none", "", "", read.levels, rpm=rpm, rate=5120, survey=read
            )
            seen.add(channel.judge(found, *channel.compare(Measures.of(found)), None).state)
        raised += bool(seen & {"alert", "alarm"})
    assert raised <= 2


def test_another_fmax_neither_raises_nor_ends_an_alarm(tmp_path):
    def at_fmax(number, rate, hiss):
        full = visit(number, rate=25_600, seconds=0.8)
        high = sosfilt(butter(12, 1700, "high", fs=25_600, output="sos"), hiss * noise(len(full), seed=99 + number))
        return replace(full, samples=resample_poly(full.samples + high, rate, 25_600), rate=rate)

    rates = [12_800] * 6 + [25_600, 5120, 25_600, 12_800, 5120, 2560, 2560, 2560, 2560]
    rows = trend(route=route(tmp_path, [at_fmax(n, rate, 0 if n < 9 else 0.3) for n, rate in enumerate(rates)]))
    assert states(rows)[6:] == ["normal"] * 3 + ["alarm"] * 6
    assert "high_frequency" in rows[10]["cited"] and "cannot show that the machine is better" in rows[-1]["reason"]


@pytest.mark.parametrize(
    "units", [[""] * 8 + ["g"] * 5, ["g"] * 8 + [""] * 5, [""] * 3 + ["g"] * 10, ["V"] * 8 + ["g"] * 5]
)
def test_a_unit_that_comes_or_goes_ends_no_alarm(tmp_path, units):
    assert states(trend(route=route(tmp_path, failing(bad=6), unit=units)))[6:] == ["normal"] + ["alarm"] * 6


def test_levels_compare_across_units(tmp_path):
    recordings = [visit(n, 9.81 if n > 6 else 1) for n in range(9)]
    assert states(trend(route=route(tmp_path, recordings, unit=["g"] * 7 + ["m/s2"] * 2)))[6:] == ["normal"] * 3


def test_only_better_snapshots_or_a_repair_end_an_alarm(tmp_path):
    recordings = failing() + [visit(n) for n in range(20, 23)]
    assert states(trend(route=route(tmp_path, recordings)))[-4:] == ["alarm"] * 3 + ["normal"]
    loud = [visit(0, orders={1: 14}), *(visit(n, orders={1: 2}, rpm=700) for n in range(1, 5))]
    assert states(trend(route=route(tmp_path, loud, rpm=[1485] + [700] * 4))) == ["alarm"] * 5


def test_an_early_jump_is_no_standstill_and_a_standstill_no_baseline(tmp_path):
    assert states(trend(route=route(tmp_path, [visit(0), visit(1), visit(2, hiss=0.7)])))[-1] == "alarm"
    still = [visit(n, 0.02, orders={}) for n in range(2)]
    assert states(trend(route=route(tmp_path, [*still, visit(2), visit(3)]))) == ["learning"] * 4


def test_a_restart_cell_is_yes_no_or_refused(tmp_path):
    rows = trend(route=route(tmp_path, failing(bad=4), restart=["-"] * 8 + ["FALSCH", "-", "perhaps"]))
    assert states(rows[:-1])[-3:] == ["alarm"] * 3 and "line 12, restart: 'perhaps' is neither" in rows[-1]["error"]


@pytest.mark.parametrize(
    "columns",
    [
        {"time": None, "date": [f"{month(n):%d.%m.%Y}" for n in range(9)]},
        {"time": [f"{month(n):%m/%d/%Y} 3:00 PM" for n in range(9)]},
        {"time": "15:00", "date": [(month(n) - datetime(1899, 12, 30)).days for n in range(9)]},
        {"time": [f"{month(n):%d %b %Y} 15:00{' +01:00' * (n % 2)}" for n in range(9)]},
    ],
)
def test_a_route_is_ordered_by_its_times(tmp_path, columns):
    path = route(tmp_path, failing(), **columns)
    header, *lines = path.read_text().splitlines()
    path.write_text("\n".join([header, *reversed(lines)]))
    rows = trend(route=path)
    assert [row["time"][:10] for row in rows] == [f"{month(n):%Y-%m-%d}" for n in range(9)]
    assert states(rows)[-1] == "alarm" and rows[1]["time"].endswith("+01:00") == ("+" in path.read_text())


def test_one_empty_time_is_refused_and_the_others_keep_their_order(tmp_path):
    times = [f"{month(n):%Y-%m-%d}" * (n != 2) for n in range(9)]
    *rows, refused = trend(route=route(tmp_path, failing(), time=times))
    assert states(rows)[-1] == "alarm" and "line 4: has no time" in refused["error"]


def test_ambiguous_dates_are_asked_for(cli, tmp_path):
    path = route(tmp_path, failing(), time=[f"{10 - n:02}/{n + 1:02}/2026" for n in range(9)])
    with pytest.raises(InputError, match="--dates"):
        trend(route=path)
    assert states(cli("trend", "--route", path, "--dates", "day-first", "--json").rows)[-1] == "alarm"


@pytest.mark.parametrize("name", ["pump_%d.%m.%Y", "pump_%d-%m-%Y_0615", "%b %Y/pump", "%Y/%m/%d/pump"])
def test_a_folder_is_ordered_by_the_times_in_its_names(tmp_path, name):
    times = [datetime(2025, 9, 28) + timedelta(days=27 * n) for n in range(9)]
    for time, recording in zip(times, failing(), strict=True):
        save(tmp_path / f"{time:{name}}.wav", recording)
    rows = trend(tmp_path)
    assert states(rows)[-2:] == ["alarm"] * 2 and rows[-1]["time"].startswith("2026-05") and not rows[-1]["warnings"]


def test_name_order_is_said(tmp_path):
    for number in range(2):
        save(tmp_path / f"run{number}.wav", visit(number))
    assert "order of their names" in trend(tmp_path)[-1]["warnings"][-1]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("plant/{machine}/{time}", ["plant/fan", "plant/pump"]),
        ("plant/{machine}/run{number}", ["plant/fan", "plant/pump"]),
        ("plant/{machine}/run{number}", ["plant"]),
        ("plant/{machine}/{time}", ["plant"]),
        ("plant/{machine}_{time}", ["plant"]),
        ("plant/{time}/{machine}", ["plant"]),
    ],
)
def test_two_machines_are_never_one_history(cli, tmp_path, name, given):
    for number, pump in enumerate(failing()):
        for machine, recording in (("fan", visit(number, hiss=0.3)), ("pump", pump)):
            save(tmp_path / f"{name.format(machine=machine, number=number, time=month(number).date())}.wav", recording)
    last = {row["machine"]: row["state"] for row in cli("trend", *given, "--json").rows}
    assert last == {"fan": "normal", "pump": "alarm"}


@pytest.mark.parametrize(("folders", "given"), [(("before", "after"), ["."]), (("2026", "2027"), ["2026", "2027"])])
def test_folders_that_follow_each_other_are_one_history(cli, tmp_path, folders, given):
    for number, recording in enumerate(failing()):
        save(tmp_path / folders[number > 6] / f"{month(number + 5).date()}.wav", recording)
    assert states(cli("trend", *given, "--json").rows)[-1] == "alarm"


def test_a_channel_that_is_renamed_keeps_its_history(tmp_path):
    for number, recording in enumerate(failing()):
        np.savez(tmp_path / f"run{number}.npz", **{f"X{number}_DE": recording.samples})
    assert states(trend(tmp_path, rate=12_800))[-1] == "alarm"


def test_one_repair_ends_one_machines_alarm(tmp_path):
    folders = [tmp_path / "fan", tmp_path / "pump"]
    for folder in folders:
        for number, recording in enumerate(failing()):
            save(folder / f"{month(number).date()}.wav", recording)
    with pytest.raises(UsageError, match="name the repaired machine"):
        trend(folders, restart=["2026-09-01"])
    last = {row["machine"]: row["state"] for row in trend(folders, restart=["pump=01.09.2026"])}
    assert last == {"fan": "alarm", "pump": "learning"}


def test_a_source_is_told_from_what_it_shakes(cli, tmp_path):
    for number in range(11):
        wear = 2.0 ** max(number - 6, 0)
        both = [visit(number, hiss=0.05 * (1 + (wear - 1) / 8)), visit(50 + number, hiss=0.05 * wear)]
        np.save(tmp_path / f"{month(number).date()}.npy", np.transpose([recording.samples for recording in both]))
    shaken, source = trend(tmp_path, rate=12_800)[-2:]
    assert (shaken["shaken_by"], source["shaken_by"], source["shakes"]) == ("channel 2", None, ["channel 1"])
    assert cli("trend", tmp_path, "--rate", 12_800).out.strip().startswith("channel 2: alarm, the likely source")


def test_the_ims_run_to_failure(real):
    rows = trend(real / "ims", "ZA-2115", rate=20_000, rpm=2000)
    raised = [row for row in rows if row["state"] in ("alert", "alarm")]
    assert raised[0]["channel"] == "1" and "2004-02-16" <= raised[0]["time"] <= "2004-02-16T07:52:39"
    assert "outer_race" in [row["verdict"] for row in rows if row["channel"] == "1"]
    assert [row["shaken_by"] for row in rows[-12:-8]] == [None, *["channel 1"] * 3]
    assert states(rows[-8:]) == ["stopped"] * 8 and rows[-4]["standing"] == "alarm"
