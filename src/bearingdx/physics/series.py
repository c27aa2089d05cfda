"""Estimated geometries of a bearing, from the statistics of its series.

Rolling elements nearly fill their circle, so within a series BPFO = n / 2 - k and BPFI = n / 2 + k, where k hardly
varies and only the count n is open. The figures are from about 4,000 entries in makers' tables.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

from .bearing import Bearing

# The first and last bore code of each size class.
_SIZE_CLASSES = ((0, 4), (5, 10), (11, 20), (21, 40))
# Each range of counts holds about 86 % of the makers' entries, so one more is tried at either end.
_MARGIN = 1
# Where the statistics are of another size class, series or contact angle, they say less.
_BORROWED_MARGIN, _BORROWED_SPREAD = 2, 2.0
_FEWEST_ELEMENTS = 6


@dataclass(frozen=True)
class Series:
    offset: float  # k, its median
    spread: float  # of k
    counts: tuple[tuple[int, int] | None, ...]  # the usual range of n in each size class
    angle: float = 0.0  # the usual contact angle in degrees, which k includes and the spin order needs apart


SERIES = {
    # Deep groove
    "618": Series(0.84, 0.04, ((11, 15), (17, 24), (21, 26), (25, 28))),
    "619": Series(0.87, 0.02, ((9, 11), (13, 16), (17, 19), (17, 19))),
    "160": Series(0.88, 0.03, ((8, 13), (12, 16), (16, 20), (16, 19))),
    "60": Series(0.93, 0.02, ((7, 10), (10, 14), (13, 15), (14, 16))),
    "62": Series(0.91, 0.03, ((7, 8), (8, 10), (10, 11), (10, 12))),
    "63": Series(0.93, 0.03, ((6, 7), (7, 8), (8, 8), (8, 9))),
    "64": Series(0.95, 0.02, (None, (7, 7), (7, 8), None)),
    # Angular contact, in one row and in two
    "72": Series(1.11, 0.10, ((8, 11), (12, 15), (14, 17), (14, 17)), 40),
    "73": Series(1.08, 0.08, ((8, 10), (10, 12), (11, 13), (12, 14)), 40),
    "32": Series(1.10, 0.11, ((8, 12), (9, 16), (10, 18), (11, 18)), 30),
    "33": Series(1.10, 0.11, ((7, 12), (8, 14), (8, 14), (8, 14)), 30),
    # Self-aligning ball
    "12": Series(1.23, 0.13, ((9, 12), (12, 18), (12, 21), (16, 21)), 9),
    "13": Series(1.26, 0.11, ((9, 14), (11, 15), (12, 16), (12, 17)), 9),
    "22": Series(1.24, 0.12, ((9, 12), (11, 18), (13, 19), (16, 19)), 12),
    "23": Series(1.27, 0.08, ((8, 13), (10, 14), (12, 14), (13, 15)), 15),
    # Cylindrical roller
    "NU 10": Series(1.15, 0.07, (None, (14, 19), (20, 23), (22, 24))),
    "NU 2": Series(1.21, 0.12, ((10, 11), (12, 16), (15, 18), (16, 19))),
    "NU 22": Series(1.26, 0.11, ((10, 12), (12, 16), (15, 18), (16, 19))),
    "NU 3": Series(1.23, 0.11, ((8, 10), (11, 13), (12, 14), (12, 15))),
    "NU 23": Series(1.28, 0.09, ((9, 10), (11, 13), (12, 14), (13, 15))),
    # Spherical roller
    "222": Series(1.32, 0.07, (None, (14, 19), (18, 21), (18, 20)), 9),
    "223": Series(1.33, 0.06, (None, (13, 14), (14, 16), (14, 16)), 13),
    "230": Series(1.31, 0.04, (None, None, None, (24, 30)), 9),
    "231": Series(1.31, 0.03, (None, None, (21, 23), (20, 24)), 11),
    "232": Series(1.29, 0.04, (None, None, (18, 22), (18, 21)), 13),
    # Tapered roller
    "302": Series(1.36, 0.16, ((10, 15), (12, 19), (15, 20), (15, 21)), 15),
    "303": Series(1.40, 0.15, ((11, 13), (11, 16), (12, 16), (12, 16)), 12),
    "320": Series(1.34, 0.06, (None, (19, 25), (24, 28), (27, 30)), 16),
    "322": Series(1.37, 0.07, ((14, 15), (15, 19), (18, 20), (18, 21)), 15),
    "323": Series(1.40, 0.06, ((12, 13), (13, 17), (15, 18), (14, 17)), 12),
}


@dataclass(frozen=True)
class Designation:
    """What a bearing's number says about its geometry."""

    size: str  # without maker, seals, cage or clearance, like 6309 or NU 316
    series: str  # a key of SERIES
    bore_code: float
    angle: float | None = None  # where it is not the series' usual one
    borrowed: bool = False  # its own series has no statistics, so `series` is the nearest that has


def estimates(designation: Designation) -> list[Bearing]:
    """A geometry for each count of rolling elements that the bearing may have, the likeliest first."""
    series = SERIES[designation.series]
    angle = series.angle if designation.angle is None else designation.angle
    cosine = math.cos(math.radians(angle))
    offset = series.offset * cosine / math.cos(math.radians(series.angle))
    spread = series.spread * (_BORROWED_SPREAD if designation.borrowed or angle != series.angle else 1)
    source = f"estimated from the {'related ' * designation.borrowed}{designation.series} series"
    found = []
    for count in _counts(series, designation):
        bearing = Bearing.from_geometry(count, ball=2 * offset / (count * cosine), pitch=1.0, angle=angle)
        name = f"{designation.size} with {count} elements (estimated)"
        found.append(replace(bearing, name=name, source=source, estimated=True, spread=spread / bearing.bpfo))
    return found


def _counts(series: Series, designation: Designation) -> list[int]:
    own = bisect_left([last for _, last in _SIZE_CLASSES], designation.bore_code)
    known = {index: counts for index, counts in enumerate(series.counts) if counts}
    nearest = min(known, key=lambda index: abs(index - own))
    (fewest, most), (first, last) = known[nearest], _SIZE_CLASSES[nearest]
    # Larger bearings of a class have more elements, but makers differ too, so the likeliest stays off the ends.
    place = min(max((designation.bore_code - first) / (last - first), 0), 1)
    likeliest = fewest + (most - fewest) * (0.25 + 0.5 * place)
    margin = _BORROWED_MARGIN if designation.borrowed or nearest != own else _MARGIN
    counts = range(max(fewest - margin, _FEWEST_ELEMENTS), most + margin + 1)
    return sorted(counts, key=lambda count: (abs(count - likeliest), -count))
