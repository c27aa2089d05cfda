"""Reading what a file records of the shaft's turning."""

import numpy as np
import polars as pl
import pytest
import scipy.io
from rig import noise

from bearingdx import read

RATE = 5000
TIME = np.arange(2 * RATE) / RATE
PULSES = 5.0 * (TIME * 25 % 1 < 0.1) + 0.05 * noise(len(TIME), seed=1)
RUN_UP = 1000 + 200 * TIME


@pytest.mark.parametrize(
    ("title", "values", "kind", "rpm"),
    [
        ("speed", PULSES, "pulses", None),
        ("key (V)", -PULSES, "pulses", None),
        ("speed", RUN_UP + noise(len(TIME)), "speed", 1200),
        ("shaft (Hz)", RUN_UP / 60 + 0.01 * noise(len(TIME)), "speed", 1200),
    ],
)
def test_the_data_decide_what_kind_of_tachometer_a_column_is(tmp_path, title, values, kind, rpm):
    pl.DataFrame({"time": TIME, title: values, "a": noise(len(TIME))}).write_csv(path := tmp_path / "a.csv")
    found = read(path, tacho=title.split()[0], pulses=2)
    assert (found.channel, found.tacho.kind, found.tacho.rate) == ("a", kind, RATE)
    assert found.rpm == (rpm and pytest.approx(rpm, rel=0.01))
    assert found.tacho.pulses == (2 if kind == "pulses" else 1)


def test_a_short_list_of_pulse_times(tmp_path):
    times = np.arange(0.01, 2, 0.1) ** 0.9
    scipy.io.savemat(path := tmp_path / "a.mat", {"fs": RATE, "vibration": noise(len(TIME)), "tach": times})
    assert read(path).tacho is None
    tacho = read(path, tacho="tach").tacho
    assert tacho.kind == "times" and tacho.values == pytest.approx(times)


def test_a_speed_column_is_followed_unless_a_speed_is_given(tmp_path):
    pl.DataFrame({"a": noise(len(TIME)), "Speed [rpm]": RUN_UP}).write_csv(path := tmp_path / "a.csv")
    found = read(path, rate=RATE)
    assert (found.tacho.kind, found.tacho.rate, found.rpm) == ("speed", RATE, pytest.approx(1200, rel=0.01))
    assert (read(path, rate=RATE, rpm=900).tacho, read(path, rate=RATE, rpm=900).rpm) == (None, 900)


@pytest.mark.parametrize("rows", [1, len(TIME)])
def test_a_speed_that_never_changes_was_typed_and_is_no_tachometer(tmp_path, rows):
    speeds = [1480 if row < rows else None for row in range(len(TIME))]
    pl.DataFrame({"a": noise(len(TIME)), "rpm": speeds}).write_csv(path := tmp_path / "a.csv")
    assert (read(path).tacho, read(path).rpm) == (None, 1480)


def test_pulses_listed_by_sample_or_by_a_clock_that_starts_late(tmp_path):
    marks = np.arange(100, len(TIME), 200)
    np.savez(path := tmp_path / "a.npz", t=50 + TIME, a=noise(len(TIME)), by_sample=marks, by_time=50 + TIME[marks])
    for name in ("by_sample", "by_time"):
        assert read(path, tacho=name).tacho.values == pytest.approx(TIME[marks])


def test_a_slower_tachometer_channel_spans_the_same_time(tmp_path):
    np.savez(path := tmp_path / "a.npz", signal=noise(len(TIME)), pulses=PULSES[::2])
    assert read(path, rate=RATE, tacho="pulses").tacho.rate == RATE / 2
