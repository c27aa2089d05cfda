"""Text as loggers, scopes and analysers write it. Each input is built here, around one simulated outer-race fault."""

import io
import json
from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import KNOWN, noise, record

from bearingdx import BearingdxError, diagnose, load_dataset, read, read_all
from bearingdx.cli import run
from bearingdx.io import Wanted
from bearingdx.io.live import read_stream
from bearingdx.io.timing import timing_of_clock

RATE = 5000
X = record("outer_race", rate=RATE, seconds=1.5).samples.astype(float).round(4)
N = len(X)
T = np.arange(N) / RATE
NOISE = noise(N).round(4)
PULSES = (5.0 * (T * 1797 / 60 % 1 < 0.05) + 0.01 * NOISE).round(3)


def text(header, row, footer="", count=N):
    return (header + "\n") * bool(header) + "".join(row(n) + "\n" for n in range(count)) + footer


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.csv", encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode(encoding))
        return path

    return save


def stamp(seconds):
    return datetime(2026, 3, 14, 23, 59, 59) + timedelta(seconds=seconds)


def rows_of(capsys, *arguments):
    run([*map(str, arguments), "--json"])
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


TEKTRONIX = ["Record Length,7.5e+03", "Sample Interval,2.0e-04", "Source,CH1", "Vertical Units,V", "Horizontal Units,s"]
# Each holds X at 5000 Hz and nothing else to judge: (content, channel, unit).
EXPORTS = {
    "blank after the sign, and a clock in two columns": lambda: (
        text(
            "NO.\tDate\tTime\tus\tmV",
            lambda n: f"{n + 1}\t2026/1/2\t03:04:0{n // RATE}\t{n % RATE * 200}\t{'-+'[int(X[n] >= 0)]} {abs(X[n])}",
        ),
        "mV",
        "mV",
    ),
    "start and increment right of the titles": lambda: (
        text("X,CH1,Start,Increment,\nSequence,Volt,-7.0e-01,2.000000e-04", lambda n: f"{n},{X[n]:.4e},"),
        "CH1",
        "V",
    ),
    "settings left of the samples": lambda: (
        text("", lambda n: f"{TEKTRONIX[n] if n < 5 else ','},,{T[n] - 0.5:.6f},{X[n]},"),
        "1",
        "V",
    ),
    "channels called by number": lambda: (text("x-axis,1\nsecond,Volt", lambda n: f"{T[n] - 1:+.6E},{X[n]}"), "1", "V"),
    "a unit for each column in a field": lambda: (
        text(
            "Model,MSO\nSample Interval,0.0002\nVertical Units,V,A\nLabel,,\nTIME,CH1,CH2",
            lambda n: f"{T[n]},{X[n]},{NOISE[n]}",
        ),
        "CH1",
        "V",
    ),
    "units in brackets and a blank line": lambda: (
        text("Time,Channel A\n(ms),(mV)\n", lambda n: f"{1000 * T[n]:.4f},{X[n]}"),
        "Channel A",
        "mV",
    ),
    "four header rows and quoted stamps": lambda: (
        text(
            '"TOA5","Station","CR1000"\n"TIMESTAMP","RECORD","Acc"\n"TS","RN","g"\n"","","Smp"',
            lambda n: f'"{stamp(T[n])}",{n},{X[n]}',
        ),
        "Acc",
        "g",
    ),
    "a gyroscope and a rate among other settings": lambda: (
        text(
            "# Config: data_rate = 5000.0 Hz, filter = 1000 Hz\ncount,a_x,g_x", lambda n: f"{n % 256},{X[n]},{NOISE[n]}"
        ),
        "a_x",
        None,
    ),
    "an inertial unit's other columns": lambda: (
        text(
            "millis,AccX(g),AsX(°/s),AngleX(°),HX(uT),Temperature(°C),label",
            lambda n: f"{T[n] * 1000:.1f},{X[n]},{NOISE[n]},{NOISE[n]},{NOISE[n]},{40 + NOISE[n]},{n // 4000}",
        ),
        "AccX",
        "g",
    ),
    "an analyser's header and footer": lambda: (
        text(
            "Header Size:\t 4\t \nX-Axis unit:\ts\t \nX-Axis delta:\t  2.0000000000e-04\t \nSignalUnit:\tm/s²\t ",
            lambda n: f"{n + 1}\t  {T[n]:.10e}\t  {X[n]:.5e}",
            "TagsBegin:\t \t \nOverLoad:\t \tFalse\nScale:\t \t1.0\nTagsEnd:\t \t \n",
        ),
        "1",
        "m/s²",
    ),
    "a clock that restarts in each block": lambda: (
        text(
            "Title:\trun\nFrequency Limit\t2000\nTime (seconds) and Data Channels",
            lambda n: f"{T[n % 2048]:.8f}\t{X[n]}",
        ),
        "1",
        None,
    ),
    "units in cells": lambda: (text("Time,x,Temp", lambda n: f"{T[n]} s,{X[n]} g,{40 + NOISE[n] / 10:.2f}"), "x", "g"),
    "units in the cells of one column": lambda: (text("fs = 5 kHz", lambda n: f"{X[n]} mm/s"), "1", "mm/s"),
    "trailing comments": lambda: (
        text("t,a (g)", lambda n: f"{T[n]},{X[n]}" + {7: " # knock", 900: ",marker", 901: "\n// paused"}.get(n, "")),
        "a",
        "g",
    ),
    "sums below the table": lambda: (text("t;a (g)", lambda n: f"{T[n]};{X[n]}", "\n;812.5\n;0.3\n"), "a", "g"),
    "statistics below one column": lambda: (
        text("Sample rate,5000,Hz\nacc [g]", lambda n: f"{X[n]}", "End of data\nRMS 0.2\n7500\nChecksum OK\n"),
        "acc",
        "g",
    ),
    "titles of several words between blanks": lambda: (
        text("Pump 7 drive end\nTime (s) Accel X (g)", lambda n: f"  {T[n]:8.4f}   {X[n]:8.4f} "),
        "Accel X",
        "g",
    ),
    "a date and a time between blanks": lambda: (
        text("", lambda n: f"{stamp(T[n]):%d.%m.%Y %H:%M:%S.%f} {X[n]}"),
        "1",
        None,
    ),
    "Unix time in nanoseconds": lambda: (
        text("timestamp,a", lambda n: f"{1_773_500_000 * 10**9 + n * 200_000},{X[n]}"),
        "a",
        None,
    ),
    "a spreadsheet's days": lambda: (
        text("Time,a", lambda n: f"{46_095.4 + T[n] / 86_400!r},{X[n]}".replace("np.float64(", "").replace(")", "")),
        "a",
        None,
    ),
    "stamps that a spreadsheet cut to minutes and tenths": lambda: (
        text("Time,a", lambda n: f"04:{5 + n // 500 / 10:04.1f},{X[n]}"),
        "a",
        None,
    ),
    "comment marks that are semicolons": lambda: (
        text(";Title, logger\n;SampleRate, 5000,Hz\n;Headers, time,Ax", lambda n: f"{T[n]:.4f},{X[n]}"),
        "Ax",
        None,
    ),
    "a pulse channel with no name": lambda: (text("# fs: 5000", lambda n: f"{X[n]},{PULSES[n]}"), "1", None),
    "hour, minute and second with no titles": lambda: (
        text("# dt = 200 us", lambda n: f"9,39,{39 + n // RATE},{n % RATE * 200},{X[n]}"),
        "1",
        None,
    ),
    "a name and a unit that spell another unit": lambda: (
        text("Run,A\nt (s),DE (g)", lambda n: f"{T[n]},{X[n]}"),
        "DE",
        "g",
    ),
    "a scope's screen unit beside its step": lambda: (
        text(
            "Sample Interval,CH1:0.0002\nVertical Units,CH1:V,\nHorizontal Units,us\nSource,CH1\nSecond,Value",
            lambda n: f"{T[n]},{X[n]}",
        ),
        "CH1",
        "V",
    ),
    "fields above rows that start with a comma": lambda: (
        text('"BlockSize",7500\n"VUnit","V"\n"SampleRate",5000.0\n"HOffset",0\n"HUnit","s"', lambda n: f", {X[n]}"),
        "1",
        "V",
    ),
    "a rate and its unit in two cells": lambda: (
        text("Sampling Rate;5;kHz\nValue", lambda n: f"{X[n]}".replace(".", ",")),
        "Value",
        None,
    ),
    "a direction and a unit": lambda: (text("t,Pump A (A) [g]", lambda n: f"{T[n]},{X[n]}"), "Pump A (A)", "g"),
    "one long row": lambda: ("Sample rate: 5 kS/s\nacc (g)," + ",".join(map(str, X)), "acc", "g"),
    "a rate column": lambda: (text("a in m/s2,fs", lambda n: f"{X[n]},5000"), "a", "m/s²"),
    "LVM with no header": lambda: (text("", lambda n: f"{T[n]:.6f}\t{X[n]:.6f}".replace(".", ",")), "1", None),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_gives_its_signal_rate_and_unit(saved, kind):
    content, channel, unit = EXPORTS[kind]()
    found = read(saved(content, "a.lvm" if "LVM" in kind else "a.csv"))
    assert (found.channel, found.rate, found.unit, found.breaks) == (channel, RATE, unit, ())
    assert np.array_equal(found.samples, X)


@pytest.mark.parametrize(
    ("encoding", "header", "channel"),
    [
        ("cp1252", "Zeit;Lager außen\nµs;m/s²", "Lager außen"),
        ("cp1252", "t (µs);a (m/s²)", "a"),
        ("utf-16", "t (µs);a (m/s²)", "a"),
        ("utf-16-be", "t (µs);a (m/s²)", "a"),
        ("gbk", "采样频率(Hz):5000\n时间（us）;加速度(m/s2)", "加速度"),
        ("cp1252", "t (µs);Größe señal (m/s²)", "Größe señal"),
        ("utf-8-sig", "t (µs);Größe (m/s²)", "Größe"),
    ],
)
def test_any_usual_encoding_keeps_names_and_units(saved, encoding, header, channel):
    found = read(saved(text(header, lambda n: f"{n * 200};{X[n]}".replace(".", ","), count=900), encoding=encoding))
    assert (found.channel, found.rate, found.unit) == (channel, RATE, "m/s²")
    assert np.array_equal(found.samples, X[:900])


def test_a_character_that_the_files_head_cuts_through_is_no_other_encoding(saved):
    for padding in range(14):
        path = saved(text("fs = 5000" + " " * padding, lambda n: f"{abs(X[n]):.4f} m/s²", count=1400))
        assert read(path).unit == "m/s²"


@pytest.mark.parametrize("header", ["Pump (V),Pump (A),b", "Fan,Fan,Fan\nH,V,A"])
def test_an_axial_channel_is_not_taken_for_amperes(saved, header):
    found = read_all(saved(text(header, lambda n: f"{X[n]},{X[-n]},{NOISE[n]}", count=99)))
    assert [(each.role, each.unit) for each in found] == [("vibration", None)] * 3


def test_a_whole_second_clock_is_too_coarse_for_a_short_record(saved):
    path = saved(text("Time,acc (g)", lambda n: f"03:04:0{(n + 1000) // RATE},{X[n]}"))
    with pytest.raises(BearingdxError, match=r"too coarse.*`rate`"):
        diagnose(path, rpm=1797, bearing="6205")
    assert read(path, rate=RATE).notes == ()
    assert diagnose(path, rate=RATE, rpm=1797, bearing="6205").verdict == "outer_race"


CLOCKS = {
    "rounded to milliseconds": lambda t, rng: t.round(3),
    "whole seconds over a long record": lambda t, rng: np.floor(t + rng.random()),
    "single precision": lambda t, rng: (t + 100).astype(np.float32),
    "jitter of a third of a step": lambda t, rng: t + rng.normal(0, t[1] / 3, len(t)),
    "one stamp a packet": lambda t, rng: (
        t[np.arange(len(t)) // 32 * 32] + np.repeat(rng.random(len(t)), 32)[: len(t)] * 8 * t[1]
    ),
    "stamped as packets arrive": lambda t, rng: t[np.arange(len(t)) // 250 * 250] + np.arange(len(t)) % 250 * 1e-6,
    "a buffer read unevenly": lambda t, rng: np.interp(
        c := np.cumsum(rng.choice([1, 3], len(t), p=[0.86, 0.14])), c[[0, -1]], t[[0, -1]]
    ),
    "late stamps that catch up": lambda t, rng: np.maximum(t, np.where(t > 2, 2.02 + (t - 2) / 50, 0)),
    "one wrong stamp": lambda t, rng: t + 0.01 * (np.arange(len(t)) == 777),
    "restarts": lambda t, rng: t[np.arange(len(t)) % 4096],
    "empty cells": lambda t, rng: np.where(np.arange(len(t)) % 100, np.nan, t),
}


@pytest.mark.parametrize("kind", CLOCKS)
@settings(max_examples=6)
@given(st.sampled_from([1600, 4000, 5120, 12_000]), st.integers(0, 99))
def test_jitter_rounding_and_restarts_are_no_gaps(kind, rate, seed):
    timing = timing_of_clock(CLOCKS[kind](np.arange(6 * rate) / rate, np.random.default_rng(seed))).in_hertz(1)
    assert timing.usable and timing.breaks == ()
    assert timing.agrees_with(rate) and timing.rate == pytest.approx(rate, rel=5e-3)


@pytest.mark.parametrize("kind", ["rounded to milliseconds", "jitter of a third of a step", "one stamp a packet"])
@settings(max_examples=6)
@given(st.integers(10, 200), st.floats(0.05, 500))
def test_a_gap_shows_through_an_imperfect_clock(kind, packet, seconds):
    times = CLOCKS[kind](T, np.random.default_rng(packet)) + seconds * (np.arange(N) >= 32 * packet)
    timing = timing_of_clock(times).in_hertz(1)
    assert (timing.rate, timing.breaks) == (pytest.approx(RATE, rel=2e-3), (32 * packet,))


@pytest.mark.parametrize("share", [0.001, 0.03, 0.15])
def test_samples_that_are_dropped_now_and_then_do_not_lower_the_rate(share):
    kept = np.flatnonzero(np.random.default_rng(0).random(N) > share)
    timing = timing_of_clock(T[kept]).in_hertz(1)
    assert (timing.rate, timing.breaks) == (RATE, tuple(np.flatnonzero(np.diff(kept) > 1) + 1))


@pytest.mark.parametrize(
    ("header", "row", "breaks"),
    [
        ("time_us,acc (g)", lambda n: f"{200 * n + 7000 * (n >= 30)},{X[n]}", (30,)),
        ("time_us,acc (g)", lambda n: f"{200 * n + 7000 * (n // 3000)},{X[n]}", (3000, 6000)),
        ("fs: 5000\ncount,acc (g)", lambda n: f"{n + 9 * (n >= 30)},{X[n]}", (30,)),
        ("fs: 5000\nx,y", lambda n: "fs: 5000\nx,y\n" * (n == 7000) + f"{X[n]},{NOISE[n]}", (7000,)),
    ],
)
def test_a_stall_splits_the_recording_and_is_reported(saved, header, row, breaks):
    path = saved(text(header, row))
    assert (read(path, channel=1).rate, read(path, channel=1).breaks) == (RATE, breaks)
    found = diagnose(path, channel=1, rpm=1797, bearing="6205")
    assert found.verdict == "outer_race" and any(f"after sample {breaks[0]}" in warning for warning in found.warnings)


def test_a_given_rate_outranks_a_clock_but_not_a_stated_rate(saved):
    timed = text("t,a", lambda n: f"{T[n]},{X[n]}", count=500)
    found = read(saved(timed), rate=4000)
    assert (found.rate, found.notes) == (4000, ("The time column gives 5000 Hz, but the given 4000 Hz was used.",))
    assert read(saved("ODR: 5100 Hz\n" + timed)).rate == RATE
    with pytest.raises(BearingdxError, match=r"in doubt.*10000 Hz.*5000 Hz"):
        read(saved("ODR: 10 kHz\n" + timed)).require_rate()
    assert read(saved("ODR: 10 kHz\n" + timed), rate=RATE).rate == RATE
    with pytest.raises(BearingdxError, match="states 10000 Hz, but 4000"):
        read(saved("ODR: 10 kHz\n" + timed), rate=4000)


@pytest.mark.parametrize(
    ("line", "rate"),
    [
        ("Sample rate: 25.6 kSPS", 25_600),
        ("Sampling frequency (kHz);25,6", 25_600),
        ("Sample Rate: 1 MHz", 1e6),
        ("Sample Rate: 1.000 MSa/s", 1e6),
        ("Sample rate 51,200.00 Hz", 51_200),
        ("Abtastrate = 12 000 Hz", 12_000),
        ("ODR=3200Hz (nominal)", 3200),
        ("Sampling period: 195.3125 µs", 5120),
        ("Delta t [ms]: 0.078125", 12_800),
    ],
)
def test_a_stated_rate_keeps_its_prefix(saved, line, rate):
    assert read(saved(text(f"{line}\nAccel (g)", lambda n: str(X[n]), count=50))).rate == rate


@pytest.mark.parametrize("line", ["Sample rate: 25,600", "Sample rate: 12 furlongs", "Logging rate: mode 3"])
def test_a_rate_that_is_not_understood_is_not_called_unstated(saved, line):
    path = saved(text(f"{line}\nAccel (g)", lambda n: str(X[n]), count=50))
    with pytest.raises(BearingdxError, match=rf"\({line}\) was not understood"):
        read(path).require_rate()
    assert read(path, rate=RATE).rate == RATE


def test_only_vibration_is_judged_and_the_rest_is_named(saved, capsys):
    row = lambda n: f"{PULSES[n]},{10 + NOISE[n] / 10:.3f},{X[n]},ok,{NOISE[n]},"  # noqa: E731
    path = saved(text("speed,torque,motor_vibration_x,state,I (A),spare", row))
    (found,) = rows_of(capsys, "diagnose", path, "--rate", RATE, *KNOWN)
    assert (found["channel"], found["verdict"]) == ("motor_vibration_x", "outer_race")
    left = "'speed' (tachometer), 'torque' (torque), 'state' (text, such as 'ok'), 'I' (current), 'spare' (empty)"
    assert f"Not judged: {left}." in found["warnings"]
    shown = rows_of(capsys, "inspect", path)
    assert [row["role"] for row in shown] == ["tachometer", "torque", "vibration", "current"]
    assert shown[0]["other_columns"] == {"state": "text", "spare": "empty"}
    assert diagnose(path, rate=RATE, tacho="speed", bearing="6205").rpm == pytest.approx(1797, abs=2)


@pytest.mark.parametrize(
    "title", ["temp", "speed_1500", "fault 7", "load zone", "time", "T", "torque arm acc", "DE (A)"]
)
def test_a_name_alone_does_not_hide_vibration(saved, title):
    found = read_all(saved(text(f"{title},b", lambda n: f"{X[n]},{NOISE[n]}", count=500)), vibration_only=True)
    assert [each.channel for each in found] == [title, "b"]


def test_h_v_and_a_are_directions(saved):
    titles = [f"Motor ({letter})" for letter in "HVA"]
    path = saved(text(",".join([*titles, "Current (A)"]), lambda n: f"{NOISE[n]},{NOISE[-n]},{X[n]},{X[n]}", count=99))
    assert [(each.channel, each.unit) for each in read_all(path, vibration_only=True)] == [(t, None) for t in titles]


@pytest.mark.parametrize(("mark", "decimal", "separator"), [(".", ",", ";"), (",", ".", "\t"), ("'", ".", ";")])
@pytest.mark.parametrize("timed", [True, False])
def test_thousands_marks(saved, mark, decimal, separator, timed):
    counts = (4733 * NOISE).round()
    clock = lambda n: (str(T[n]).replace(".", decimal) + separator) * timed  # noqa: E731
    header = f"t{separator}" * timed + "x (counts)"
    path = saved(text(header, lambda n: clock(n) + f"{counts[n]:,.0f}".replace(",", mark), count=900))
    assert np.array_equal(read(path).samples, counts[:900])


@pytest.mark.parametrize(
    "row",
    [
        lambda n: "\n".join(f"{T[n]},{axis},{(k + 1) * X[n]}" for k, axis in enumerate("XYZ")),
        lambda n: "\n".join(f"{T[n]},{k},{(k + 1) * X[n]}" for k in range(3)),
        lambda n: "\n".join(
            f"{T[m % 600]},{'XYZ'[m // 600]},{(m // 600 + 1) * X[m % 600]}" for m in range(3 * n, 3 * n + 3)
        ),
    ],
)
def test_a_row_for_each_axis(saved, row):
    found = read_all(saved(text("Time (s),axis,accel (g)", row, count=600)))
    assert [(each.rate, each.unit) for each in found] == [(RATE, "g")] * 3
    assert np.array([each.samples for each in found]) == pytest.approx(np.outer([1, 2, 3], X[:600]))


@pytest.mark.parametrize(
    "header",
    [
        "Frequency (Hz),Amplitude (g)",
        "Order,mm/s",
        "CPM,in/s",
        "X-Axis unit: Hz\nx,y",
        "n,PSD (g^2/Hz)",
        "Data type: Spectrum\nn,y",
        "f,Phase [deg]",
    ],
)
@pytest.mark.parametrize("options", [{}, {"rate": RATE, "channel": 1}])
def test_a_spectrum_is_refused(saved, header, options):
    with pytest.raises(BearingdxError, match="spectrum"):
        read(saved(text(header, lambda n: f"{n * 0.39:.2f},{abs(X[n])}", count=500)), **options)


def test_a_folder_scan_takes_text_called_xls_and_names_what_it_passes_over(saved, tmp_path, capsys):
    content = text("t\ta", lambda n: f"{T[n]}\t{X[n]}")
    for name in ("a.csv", "b.xls", "c.dxd", "README.txt"):
        saved(content if name[0] in "ab" else "other", name)
    rows = rows_of(capsys, "diagnose", tmp_path, *KNOWN)
    assert [row["verdict"] for row in rows] == ["outer_race"] * 2
    assert "c.dxd (not named as a recording), README.txt" in rows[0]["warnings"][-1]
    assert len(rows_of(capsys, "inspect", tmp_path / "[ab]*")) == 1  # brackets are no wildcard
    assert [row["file"][-5:] for row in rows_of(capsys, "inspect", tmp_path / "*.?s?")] == ["a.csv"]


def test_training_data_names_what_was_left_out(saved, tmp_path):
    saved(text("t,a,Temp (°C)", lambda n: f"{T[n]},{X[n]},40", count=99), "worn/a.csv")
    saved("other", "worn/b.dxd")
    passed, column = load_dataset(tmp_path).warnings
    assert "worn/b.dxd" in passed and column.endswith("a.csv: Not judged: 'Temp' (temperature).")


def write_sheet(path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if cell == "#DIV/0!":
                    sheet.write_formula(number, column, "=1/0", None, cell)
                else:
                    sheet.write(number, column, cell)
    return path


def test_a_row_of_spreadsheet_errors_is_named(tmp_path):
    rows = [("a (g)", "b (g)"), *([X[n], X[-n]] if n != 150 else ["#DIV/0!"] * 2 for n in range(300))]
    with pytest.raises(BearingdxError, match="line 152 has '#DIV/0!'"):
        read_all(write_sheet(tmp_path / "a.xlsx", rows))


@pytest.mark.parametrize("dated", [True, False])
def test_a_spreadsheet_clock_that_starts_at_midnight(tmp_path, dated):
    moments = [datetime(2026, 3, 14) + timedelta(milliseconds=n) for n in range(500)]
    rows = [("Time", "a"), *((moment if dated else moment.time(), x) for moment, x in zip(moments, X, strict=False))]
    found = read(write_sheet(tmp_path / "a.xlsx", rows))
    assert (found.rate, len(found), found.start) == (1000, 500, moments[0] if dated else None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) * 9, "format that is not read"),
        (b"\x1f\x8b\x08\x00" + bytes(99), "archive"),
        (b'<?xml version="1.0"?><run/>', "XML"),
    ],
)
def test_a_format_that_is_not_read_is_called_so(tmp_path, content, cause):
    (path := tmp_path / "run.dxd").write_bytes(content)
    with pytest.raises(BearingdxError, match=cause):
        read(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_stream_is_read_by_its_own_header(encoding):
    row = lambda n: f"{n};{'oops' if n == 3000 else X[n]};{PULSES[n]};40"  # noqa: E731
    pipe = io.BufferedReader(io.BytesIO(text("Rate: 5 kHz\nn;a (m/s²);key;T (°C)", row).encode(encoding)))
    contents, frames = read_stream(pipe, Wanted(tacho="key"))
    assert [(head.channel, head.rate, head.unit) for head in contents.recordings] == [("a", RATE, "m/s²")]
    expected = np.c_[np.where(np.arange(N) == 3000, np.nan, X), PULSES]
    assert np.array_equal(
        np.concatenate([np.c_[frame.samples, frame.tacho] for frame in frames]), expected, equal_nan=True
    )


def test_watch_takes_the_rate_and_unit_from_the_stream(monkeypatch, capsys):
    content = text("t,a (mV)", lambda n: f"{T[n]},{100 * X[n]}").encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    (update,) = rows_of(capsys, "watch", "--sensitivity", "100mV/g", *KNOWN)
    assert (update["offset"] / update["seconds"], update["verdict"]) == (pytest.approx(RATE), "outer_race")
