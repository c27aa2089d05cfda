from datetime import datetime, timedelta

import numpy as np
import pytest
from rig import record, write_wav

from bearingdx import trend

LEARNED = ["learning"] * 6


def history(folder, snapshots):
    """Each snapshot is a gain on a sound bearing, or a fault's name."""
    for day, snapshot in enumerate(snapshots):
        label, gain = (snapshot, 1) if isinstance(snapshot, str) else ("healthy", snapshot)
        write_wav(folder / f"pump_{datetime(2026, 1, 25) + timedelta(day):%Y-%m-%d}.wav", label, day, gain, seconds=1)
    return folder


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


def test_the_ims_run_to_failure(real):
    rows = trend(real / "ims", "ZA-2115", rate=20_000, rpm=2000)
    raised = [row for row in rows if row["state"] in ("alert", "alarm")]
    assert raised[0]["channel"] == "1" and "2004-02-16" <= raised[0]["time"] <= "2004-02-16T07:52:39"
    assert "outer_race" in [row["verdict"] for row in rows if row["channel"] == "1"]
    assert states(rows[-8:]) == ["stopped"] * 8 and rows[-4]["standing"] == "alarm"
