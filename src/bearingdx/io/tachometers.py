"""Channels that record the shaft's turning: pulses, their times, or the speed itself."""

import math
import re

import numpy as np

from ..errors import InputError
from ..recording import Recording, Tachometer
from ..units import si_factor

_FEWEST_PULSES = 3
# A speed crosses its range seldom, or by noise that is small beside its mean. Pulses swing by their full height.
_FEWEST_CROSSINGS = 6
_STEADY_SWING = 0.25
_SLOWEST_RPM = 120.0  # a speed with no unit that is below this could be in Hz, volts or per cent
_COUNTER = re.compile(r"(?i)co?u?nt|tick|revs|revolutions|turns|enc|pulse|zähler")
_HEAD = 1 << 15


def tachometer(turning: Recording, signal: Recording, pulses: int, origin: float = 0.0) -> Tachometer:
    """What a channel says of the shaft while `signal` was recorded, whose clock read `origin` seconds at its start.

    The values decide the kind, as a column called `speed` can hold pulses.
    """
    name, unit, values = turning.channel, turning.unit, turning.samples
    present = values[np.isfinite(values)]
    if len(present) < _FEWEST_PULSES:
        raise InputError(f"tachometer channel {name!r} holds under {_FEWEST_PULSES} values; record for longer")
    scale = _rpm_per(unit)
    if not scale and len(values) != len(signal) and (np.diff(present) > 0).all():
        return Tachometer("times", _pulse_times(present, unit, signal, origin), None, pulses, name)

    # A channel that states no rate of its own spans the same time as the signal.
    rate = turning.rate or (signal.rate and signal.rate * len(values) / len(signal))
    if len(present) < len(values):  # a slower channel in the same table has a value in every so many rows
        values = np.interp(np.arange(len(values)), np.flatnonzero(np.isfinite(values)), present)
    if rate and not scale and _COUNTER.search(f"{name} {unit}") and (np.diff(values) >= 0).all():
        return Tachometer("times", _whole_turns(values, pulses) / rate, None, 1, name)
    fast = abs(np.median(present)) >= _SLOWEST_RPM
    if (unit == "rpm" and fast) or ((scale or (unit is None and fast)) and not _swings(present)):
        return Tachometer("speed", np.abs(values) * (scale or 1), rate, 1, name)
    return Tachometer("pulses", values, rate, pulses, name)


def typed_rpm(values: np.ndarray, unit: str | None) -> float | None:
    """The speed in a column that never changes, which is a nameplate's and no measurement."""
    scale, highest = _rpm_per(unit), float(np.nanmax(values))
    return abs(highest) * scale if scale and highest and np.nanmin(values) == highest else None


def _rpm_per(unit: str | None) -> float | None:
    """The rpm in one of a unit of speed; None for any other unit."""
    hertz = 1 / (2 * math.pi) if unit == "rad/s" else si_factor(unit, "speed", "frequency")
    return hertz and 60 * hertz


def is_pulse_train(values: np.ndarray) -> bool:
    """Whether values switch regularly between two levels, as a tachometer's do and vibration never does."""
    head = values[:_HEAD].astype(np.float64)
    above = head > (head.min() + head.max()) / 2
    if not 0 < above.sum() < len(head):
        return False
    # From 0 at the low level to 1 at the high one. Impacts ring to both sides, and pulses hardly overshoot.
    low, high = np.median(head[~above]), np.median(head[above])
    scaled = (head - low) / (high - low)
    if np.mean(np.abs(scaled - above) < 0.2) < 0.9 or scaled.min() < -0.3 or scaled.max() > 1.3:
        return False
    periods = np.diff(_crossings(head)[::2])
    return len(periods) >= _FEWEST_PULSES and bool(np.median(np.abs(np.diff(periods)) / periods[1:]) < 0.1)


def _pulse_times(marks: np.ndarray, unit: str | None, signal: Recording, origin: float) -> np.ndarray:
    """Seconds from the signal's first sample, of pulses listed by time or by sample number."""
    marks = marks.astype(np.float64)
    if signal.rate and unit is None and (marks % 1 == 0).all() and signal.seconds < marks[-1] <= len(signal):
        return marks / signal.rate
    return marks * (si_factor(unit, "time") or 1.0) - origin


def _whole_turns(counts: np.ndarray, pulses: int) -> np.ndarray:
    """The sample numbers at which a running count of pulses completes each turn."""
    steps = np.flatnonzero(np.diff(counts)) + 1
    if not len(steps):
        return np.empty(0)
    return np.interp(np.arange(counts[steps[0]], counts[-1], pulses), counts[steps], steps)


def _swings(values: np.ndarray) -> bool:
    low, high = float(values.min()), float(values.max())
    return len(_crossings(values)) >= _FEWEST_CROSSINGS and high - low > _STEADY_SWING * max(abs(low), abs(high))


def _crossings(values: np.ndarray) -> np.ndarray:
    """Where values pass from the lowest quarter of their range to the highest, or back."""
    low, high = float(values.min()), float(values.max())
    outer = np.flatnonzero(np.abs(values - (low + high) / 2) > (high - low) / 4)
    above = values[outer] > (low + high) / 2
    return outer[1:][above[1:] != above[:-1]]
