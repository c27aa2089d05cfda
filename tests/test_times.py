from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingdx.errors import InputError
from bearingdx.io.times import settle, time_in_cell, time_in_name, yes_or_no


def read_times(cells, dates=None):
    return settle([time_in_cell(cell) if cell.strip() else None for cell in cells], dates)


def in_names(names, dates=None):
    return settle([time_in_name(name) for name in names], dates)


@pytest.mark.parametrize(
    ("expected", "cells"),
    [
        ("2026-03-14T00:00:00", ["14.03.2026", "14. 3. 26", "3/14/2026", "14-Mar-26", "14. März 2026", "46095"]),
        ("2026-03-14T00:00:00", ["Saturday, March 14th, 2026", "14 de marzo de 2026", "2026年3月14日", "20260314"]),
        ("2026-03-04T00:00:00", ["04.03.2026", "2026/3/4", "4 mars 2026"]),
        ("2026-03-01T00:00:00", ["March 2026", "2026-03", "03/2026"]),
        ("2026-03-14T18:00:00", ["46095,75", "3/14/2026 6:00 PM", "14.03.2026, 18.00 Uhr", "Mar 14, 2026 at 6pm"]),
        ("2026-03-14T00:05:00", ["14/03/2026 12:05 a.m.", "14/03/2026 0:05", "2026-03-14 0:05"]),
        ("2026-03-14T09:30:00+01:00", ["2026-03-14T09:30+01:00", "14.03.2026 09:30 CET", "2026-03-14 9:30 UTC+1"]),
        ("2026-03-14T09:30:00+00:00", ["2026-03-14T09:30:00Z", "1773480600", "1773480600000", "20260314T093000Z"]),
        ("2026-03-14T09:30:00-05:00", ["Sat, 14 Mar 2026 09:30:00 -0500"]),
    ],
)
def test_cells(expected, cells):
    assert [read_times([cell])[0].isoformat() for cell in cells] == [expected] * len(cells)


@pytest.mark.parametrize("cell", ["soon", "31.02.2026", "2026-13-01", "09:30", "7", "14.03.2026 25:00", "1.2.2026 XYZ"])
def test_a_cell_that_is_no_time_is_refused(cell):
    with pytest.raises(InputError, match="cannot read the time"):
        read_times([cell])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pump_14.03.2026.wav", "2026-03-14T00:00:00"),
        ("pump_14-03-2026_0615.wav", "2026-03-14T06:15:00"),
        ("pump_14_03_2026_06_15.wav", "2026-03-14T06:15:00"),
        ("pump_1_2_2026_03_14.wav", "2026-03-14T00:00:00"),
        ("2004.02.12.10.32.39", "2004-02-12T10:32:39"),
        ("fan12_20260314093000.csv", "2026-03-14T09:30:00"),
        ("fan_14032026.csv", "2026-03-14T00:00:00"),
        ("fan_2026-03-14_1450rpm.csv", "2026-03-14T00:00:00"),
        ("fan_2026-03-14_0930-01.csv", "2026-03-14T09:30:00"),
        ("fan_2026-03-14T0930+0100.csv", "2026-03-14T09:30:00+01:00"),
        ("main fan 14Mar2026.csv", "2026-03-14T00:00:00"),
        ("pump2_oct_2026.csv", "2026-10-01T00:00:00"),
        ("2026/03/14/0930.wav", "2026-03-14T09:30:00"),
        ("run12.npy", None),
        ("pump_2000rpm_6205.wav", None),
        ("pump 1.2.10.wav", None),
    ],
)
def test_names(name, expected):
    (time,) = in_names([name])
    assert (time and time.isoformat()) == expected


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2035, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%y", "%d.%m.%y", "%y-%m-%d", "%d %b %Y", "%Y%m%d"]),
    st.sampled_from([" %H:%M", "_%H%M", " %I:%M %p"]),
)
def test_day_and_month_are_settled_from_the_whole_column(first, date, clock):
    times = [first.replace(second=0, microsecond=0, fold=0) + timedelta(days=7 * week) for week in range(8)]
    texts = [time.strftime(date + clock) for time in times]
    assert read_times([*texts, " "]) == [*times, None]
    assert in_names([f"pump_{text}.wav" for text in texts]) == times


def test_what_stays_ambiguous_is_asked():
    cells = ["01/02/2026", "01/03/2026"]
    with pytest.raises(InputError, match=r"2 January 2026 or 1 February 2026.*--dates"):
        read_times(cells)
    assert [time.month for time in read_times(cells, "day-first")] == [2, 3]
    assert [time.day for time in read_times(cells, "month-first")] == [2, 3]
    with pytest.raises(InputError, match="another order"):
        read_times(["14/03/2026", "03/15/2026"])


@given(st.text("0123456789-./:_ TZ+marp", max_size=30))
def test_any_text_gives_a_time_or_a_clear_error(text):
    try:
        assert isinstance(read_times([text])[0], datetime) or not text.strip()
        in_names([text])
    except InputError as error:
        assert "write" in str(error)


def test_yes_or_no():
    assert all(map(yes_or_no, ["Yes", "WAHR", "x", "1.0", "Sí"]))
    assert not any(map(yes_or_no, ["-", "FALSCH", "0,0", " No ", "Não", ""]))
    for cell in ("maybe", "2", "not yet", "?"):
        with pytest.raises(InputError, match="neither yes nor no"):
            yes_or_no(cell)
