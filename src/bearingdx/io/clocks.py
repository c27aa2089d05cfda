"""Time and index columns as clocks: their unit, their start, and which of them times a signal."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from ..units import si_factor
from .limits import FIRST_VALUES
from .roles import CLOCK, INDEX, RAMP
from .stated import field_key
from .tables import Column, without_empty_tail
from .timing import Timing, timing_of_clock

# A clock with no unit is in seconds only if that gives a rate that vibration is sampled at.
_PLAUSIBLE_RATES = (200.0, 1e7)
_UNIX_TIMES = (1e9, 4e9)  # in seconds: the years 2001 to 2096
_SPREADSHEET_DAYS = (36_526, 73_050)  # 2000 to 2099
_ABSCISSA = re.compile(r"x(?:axis|values?|data)?|abscissa|(?:col|column|var|unnamed)\d*|.*time.*")


@dataclass(frozen=True)
class Clock:
    name: str
    place: int  # among its table's columns
    role: str  # clock; or index or ramp, for a rising column that turns out to be no clock
    timing: Timing  # in Hz if `timed`; else only its gaps count
    timed: bool = False
    origin: float = 0.0  # its first reading, in seconds
    start: datetime | None = None
    written_start: str | None = None


def clock_of(column: Column, role: str, place: int) -> Clock:
    """A time or index column as a clock. One that has no unit is timed only where a single unit makes sense."""
    times = without_empty_tail(column.values)
    timing, origin = timing_of_clock(times), float(times[np.isfinite(times[:FIRST_VALUES]).argmax()])
    counts_rows = timing.usable and abs(timing.rate - 1) <= timing.error + 1e-9
    seconds = si_factor(column.unit, "time")
    if not seconds and not counts_rows and (role == CLOCK or _is_abscissa(column.name)):
        seconds = si_factor(column.stated.axis_unit, "time") or _evident_unit(origin, timing.rate)
    if seconds:
        unix = _UNIX_TIMES[0] < origin * seconds < _UNIX_TIMES[1] and seconds <= 1
        start = column.stated.start or (datetime.fromtimestamp(origin * seconds, UTC) if unix else None)
        clock = Clock(column.name or "time", place, CLOCK, timing.in_hertz(seconds), True, origin * seconds, start)
        return replace(clock, written_start=column.stated.written_start)
    if role == CLOCK or counts_rows:
        return Clock(column.name, place, role, timing)
    return Clock(column.name, place, RAMP, Timing())  # a rising measurement jumps as it likes, so it shows no gaps


def clock_for(place: int, clocks: dict[int, Clock]) -> Clock | None:
    """The finest of the clocks that stand just before a column, as each column may have its own; else of all."""
    last = max((p for p in clocks if p < place), default=-1)
    before = [clocks[p] for p in clocks if p <= last and all(between in clocks for between in range(p, last))]
    candidates = before if any(clock.timed for clock in before) else list(clocks.values())
    if not candidates:
        return None
    best = min(candidates, key=lambda clock: (not clock.timed, clock.role != CLOCK, clock.timing.error))
    # A counter that skips shows lost samples that a coarse clock hides.
    counters = [clock.timing for clock in candidates if clock.role == INDEX]
    gaps = next((timing for timing in [best.timing, *counters] if timing.breaks), best.timing)
    start = next((clock.start for clock in [best, *candidates] if clock.start), None)
    return replace(best, timing=replace(best.timing, breaks=gaps.breaks, lost=gaps.lost), start=start)


def _is_abscissa(name: str) -> bool:
    """Whether a rising column's name leaves it free to be the time, as 'angle' or 'distance' does not."""
    return not name or name.isdecimal() or any(_ABSCISSA.fullmatch(field_key(part)) for part in name.split("."))


def _evident_unit(origin: float, rate: float) -> float | None:
    """The seconds in a clock's unit, if only one gives a plausible rate: seconds, a Unix time, or spreadsheet days."""
    units = [1.0, *(unit for unit in (1e-3, 1e-6, 1e-9) if _UNIX_TIMES[0] < origin * unit < _UNIX_TIMES[1])]
    if _SPREADSHEET_DAYS[0] < origin < _SPREADSHEET_DAYS[1]:
        units.append(86_400.0)
    return next((unit for unit in units if _PLAUSIBLE_RATES[0] <= rate / unit <= _PLAUSIBLE_RATES[1]), None)
