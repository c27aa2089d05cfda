"""Sample rates from clocks and printed time steps, with how far each can be trusted."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .limits import FIRST_VALUES

# A rate that is less certain than this moves a fault's lines as far as slip does, and is asked for instead.
_USABLE_ERROR = 0.01
_ROUNDING = 2e-3  # a rate is never rounded by more than this
_PRINTING = 0.03  # nor a printed step
_FEWEST_TICKS = 4  # fewer changes of a coarse clock cannot show whether it ticks evenly
_JITTER_SHARE = 0.01  # long steps that are commoner than this are the clock's habit, not gaps
_DROPPED_SHARE = 0.05
_LONGEST_PACKET = 1024  # samples that a logger stamps in one burst
_PARTS = 16  # of a record, within which jitter averages out
_BLOCK = 1 << 15  # fits the processor's cache


@dataclass(frozen=True)
class Timing:
    """An estimated rate. `error` is the share by which it may be off, and infinite if there is no estimate."""

    rate: float = math.nan
    error: float = math.inf
    breaks: tuple[int, ...] = ()  # the first sample after each gap
    lost: float = 0.0  # samples that the gaps would have held

    @property
    def usable(self) -> bool:
        return self.error <= _USABLE_ERROR

    def agrees_with(self, rate: float) -> bool:
        return not abs(rate / self.rate - 1) > self.error + _ROUNDING

    def in_hertz(self, seconds: float) -> Timing:
        """From samples a unit of the clock to samples a second, as the roundest rate that the clock allows."""
        if not math.isfinite(self.error):
            return self
        return replace(self, rate=_roundest(self.rate / seconds, min(max(self.error, 1e-9), _ROUNDING)))


def timing_of_step(step: float) -> Timing:
    """The rate behind a time step printed with few digits: 0.000977 s is 1024 Hz."""
    digits = f"{step:.9e}".split("e")[0].replace(".", "").rstrip("0")
    error = 0.5 / int(digits)
    whole = abs(1 / step - round(1 / step)) < 1e-6
    return Timing(_roundest(1 / step, 1e-9 if whole or len(digits) < 3 else error), min(error, _PRINTING))


def rises(values: np.ndarray) -> bool:
    """Whether values count upwards, perhaps starting over at times, which vibration never does."""
    head = values[:FIRST_VALUES].astype(np.float64)
    steps = np.diff(head[np.isfinite(head)])
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if len(steps) < 32:  # few samples rise by chance, but not evenly
        return bool(len(steps) > 6 and steps.min() > 0 and np.ptp(steps) <= 1e-3 * steps.max())
    return bool(up > 10 * down and up > 2)


def could_be_clock(values: np.ndarray) -> bool:
    """Whether a column that is called time is one: it may stand still or jitter, but does not swing."""
    head = values[:FIRST_VALUES].astype(np.float64)
    head = head[np.isfinite(head)]
    lag = min(8, len(head) // 2)
    return bool(lag and (rises(head) or np.mean(head[lag:] >= head[:-lag]) > 0.9))


def timing_of_clock(times: np.ndarray) -> Timing:
    """The samples in each unit of a clock, and its gaps. Jitter, rounding and restarts are no gaps."""
    times = times.astype(np.float64, copy=False)
    if len(times) < 2:
        return Timing()
    return _even_timing(times) or _uneven_timing(times)


def _even_timing(times: np.ndarray) -> Timing | None:
    """The usual case, quickly: steps that differ by no more than their rounding."""
    span = float(times[-1] - times[0])
    step = span / (len(times) - 1)
    blocks = (np.diff(times[i : i + _BLOCK + 1]) for i in range(0, len(times) - 1, _BLOCK))
    extremes = np.array([(steps.min(), steps.max()) for steps in blocks])
    shortest, longest = float(extremes[:, 0].min()), float(extremes[:, 1].max())
    if not 0.5 * step < shortest <= longest < 1.5 * step:
        return None
    rows = np.arange(0, len(times), 1 + len(times) // FIRST_VALUES)
    stray = float(np.ptp(times[rows] - step * rows))
    return Timing(1 / step, max(stray, longest - shortest) / span) if stray < step else None


def _uneven_timing(times: np.ndarray) -> Timing:
    # Only a clock's changes tell the time: rows that repeat a stamp, or have none, fall between them.
    rows = np.flatnonzero(np.isfinite(times))
    changes = np.flatnonzero(np.diff(times[rows])) + 1
    coarse = len(changes) < len(rows) / 2
    rows = rows[changes if coarse else np.r_[0, changes]]
    if len(rows) < _FEWEST_TICKS:
        return Timing()
    steps, samples = np.diff(times[rows]), np.diff(rows)
    paces = steps / samples
    if np.mean(steps > 0) <= 0.5:
        return Timing()

    longest = _longest_usual_pace(paces, steps, samples)
    restarts = _restarts(steps, longest * samples)
    # A coarse clock shows a gap as a tick that is too long, and rounding alone never skips one.
    suspects = (paces > 1.5 * longest) & (steps > 1.5 * np.median(steps))
    usual = ~(suspects | restarts)
    step = steps[usual].sum() / samples[usual].sum()
    if not step > 0:
        return Timing()
    lateness = np.r_[0, np.cumsum(np.where(restarts, 0, steps - step * samples))]
    gaps = np.array([i for i in np.flatnonzero(suspects).tolist() if _stays_late(lateness, i, step)], np.intp)

    jumps = restarts.copy()
    jumps[gaps] = True
    step = steps[~jumps].sum() / samples[~jumps].sum()
    step, error = _fit(rows, np.r_[0, np.cumsum(np.where(jumps, step * samples, steps))])
    lost = float((steps[gaps] / step - samples[gaps]).sum())
    return Timing(1 / step, error, tuple(rows[gaps + 1].tolist()), lost)


def _longest_usual_pace(paces: np.ndarray, steps: np.ndarray, samples: np.ndarray) -> float:
    """The most time for a sample that jitter, rounding and stamping in packets account for."""
    middle = float(np.median(paces))
    longest = float(np.quantile(paces, 1 - max(_JITTER_SHARE, 1.5 / len(paces)), method="lower"))
    long = paces > 1.5 * middle
    if long.sum() >= _FEWEST_TICKS and long.mean() > 1 / _LONGEST_PACKET and steps[long].sum() > steps.sum() / 2:
        return max(longest, float(np.median(paces[long])))  # packets, each stamped as it arrived
    return middle if _often_drops_samples(paces, long) else longest


def _often_drops_samples(paces: np.ndarray, long: np.ndarray) -> bool:
    """Whether frequent long steps among steady ones are lost samples, and not the jitter of a buffer being read."""
    steady = np.abs(paces / np.median(paces) - 1) < 0.1
    if not long.any() or not (steady | long).all():
        return False
    if np.ptp(np.cumsum(paces - paces.mean())) < 2 * np.median(paces[long]):
        return False  # the clock keeps to its line, as a rounded one does
    # Both fit the stamps. Loggers run at round rates, and seldom lose more than a few samples in a hundred.
    with_drops, with_jitter = (_is_round(1 / float(each.mean())) for each in (paces[steady], paces))
    return with_drops if with_drops != with_jitter else bool(long.mean() < _DROPPED_SHARE)


def _is_round(rate: float) -> bool:
    return math.isclose(float(f"{rate:.3g}"), rate, rel_tol=1e-4)


def _restarts(steps: np.ndarray, longest: np.ndarray) -> np.ndarray:
    """Where a clock falls back for good, and not just for one wrong stamp."""
    beside = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    return (steps < -1.5 * longest) & (beside < -steps / 2)


def _stays_late(lateness: np.ndarray, place: int, step: float) -> bool:
    """Whether a clock that jumped stays ahead of its samples. After a late stamp they catch up."""
    jump = lateness[place + 1] - lateness[place]
    reach = int(min(8 * jump / step + 16, len(lateness)))
    stride = 1 + reach // 256
    before = lateness[max(0, place + 1 - reach) : place + 1 : stride]
    after = lateness[place + 1 : place + 1 + reach : stride]
    return bool(np.median(after) - np.median(before) > jump / 2)


def _fit(rows: np.ndarray, elapsed: np.ndarray) -> tuple[float, float]:
    """The step of the straight line through a clock, and the share of the record by which the clock strays from it."""
    centred = rows - rows.mean()
    step = float(centred @ elapsed / (centred @ centred))
    strays = [part.mean() for part in np.array_split(elapsed - step * centred, min(_PARTS, len(rows)))]
    span = step * float(rows[-1] - rows[0])
    return step, (float(np.ptp(strays)) + step / 2) / span if span > 0 else math.inf


def _roundest(rate: float, tolerance: float) -> float:
    """The roundest whole rate within a relative tolerance, else the rate itself."""
    for digits in (-3, -2, -1, 0):
        if abs(round(rate, digits) - rate) <= tolerance * rate:
            return round(rate, digits)
    return rate
