"""How fast an indicator has lately grown."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from .result import Growth

_FEWEST = 4
# A step followed by a plateau rises along a line too, but then this share of the rise is one jump.
_LARGEST_JUMP = 0.7
_LEAST_SIGNIFICANCE, _LEAST_RISE = 3.5, 1.25
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_PERIODS = (("year", 365.25), ("month", 30.44), ("week", 7.0), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440))


def growth_of(indicator: str, logs: np.ndarray, times: Sequence[datetime | None]) -> Growth | None:
    """The doubling time over those latest snapshots that show it most clearly; None for a step or mere scatter.

    `logs` are the indicator's logarithms at one speed, oldest first, with NaN where a snapshot does not compare.
    """
    known = np.flatnonzero(np.isfinite(logs))
    stamps = [time.timestamp() / 86_400 for time in times if time]
    timed = len(stamps) == len(logs) and len(set(stamps)) == len(stamps)
    best, most = None, _LEAST_SIGNIFICANCE
    for count in range(_FEWEST, len(known) + 1):
        places = known[-count:]
        when = np.array(stamps)[places] if timed else places.astype(float)
        when, level = when - when.mean(), logs[places] - logs[places].mean()
        slope = float(when @ level / (when @ when))
        by_line = slope**2 * float(when @ when)
        before = np.arange(1, count)
        by_step = float((np.cumsum(level)[:-1] ** 2 * count / (before * (count - before))).max())
        # Few snapshots line up by chance, so they need more to count.
        scatter = math.sqrt(max(float(level @ level) - by_line, 0) / (count - 2)) + 0.2 / count**2
        significance = math.sqrt(by_line) / scatter
        rise = slope * (when[-1] - when[0])
        steady = by_line > by_step and np.diff(level).max() < _LARGEST_JUMP * (level[-1] - level[0])
        if steady and rise > math.log(_LEAST_RISE) and significance > most:
            snapshots = math.log(2) / rise * float(places[-1] - places[0])
            best, most = Growth(indicator, snapshots, math.log(2) / slope if timed else None), significance
    return best


def pace(growth: Growth) -> str:
    """As in 'every five weeks'."""
    count, period = growth.doubling_snapshots, "snapshot"
    if days := growth.doubling_days:
        period, length = next((entry for entry in _PERIODS if days >= 2.5 * entry[1]), _PERIODS[-1])
        count = days / length
    if (whole := round(count)) < 2:
        return f"every {period}"
    return f"every {_NUMBERS[whole - 2] if whole - 2 < len(_NUMBERS) else whole} {period}s"
