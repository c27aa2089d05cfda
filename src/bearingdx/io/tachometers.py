"""Channels that record the shaft's turning: pulses, their times, or the speed itself."""

import numpy as np

from ..errors import InputError
from ..recording import Tachometer
from ..units import known_unit
from .timebase import SECONDS

_RPM_PER = {"rpm": 1.0, "Hz": 60.0}
_FEWEST_PULSES = 3
# A speed crosses its range seldom, or by noise that is small beside its mean. Pulses swing by their full height.
_FEWEST_CROSSINGS = 6
_STEADY_SWING = 0.25
_SLOWEST_RPM = 30.0  # above any logic level in volts


def tachometer(name: str, values: np.ndarray, unit: str | None, rate: float | None, pulses: int) -> Tachometer:
    """What a channel says of the shaft. The data decide its kind, as a column called `speed` can hold pulses."""
    unit = known_unit(unit) or unit
    present = values[np.isfinite(values)]
    if len(present) < _FEWEST_PULSES:
        raise InputError(f"tachometer channel {name!r} holds under {_FEWEST_PULSES} values; record for longer")
    if unit not in _RPM_PER and (np.diff(present) > 0).all() and _starts_near_zero(present, unit):
        return Tachometer("times", present.astype(np.float64) * SECONDS.get(unit or "s", 1.0), None, pulses, name)
    if unit in _RPM_PER and not _holds_pulses(present, unit):
        return Tachometer("speed", np.abs(values) * _RPM_PER[unit], rate, 1, name)
    if unit is None and not _holds_pulses(present, unit) and abs(np.median(present)) >= _SLOWEST_RPM:
        return Tachometer("speed", np.abs(values), rate, 1, name)
    return Tachometer("pulses", values, rate, pulses, name)


def _starts_near_zero(rising: np.ndarray, unit: str | None) -> bool:
    """Whether rising values are times from the start, and not the speeds of a run-up."""
    return unit in SECONDS or rising[0] < _SLOWEST_RPM


def _holds_pulses(values: np.ndarray, unit: str | None) -> bool:
    low, high = float(values.min()), float(values.max())
    if unit == "rpm" and abs(np.median(values)) >= _SLOWEST_RPM:
        return False  # a speed, perhaps with dropouts
    middle = (low + high) / 2
    above = values[np.abs(values - middle) > (high - low) / 4] > middle
    crossings = np.count_nonzero(above[1:] != above[:-1])
    return bool(crossings >= _FEWEST_CROSSINGS and high - low > _STEADY_SWING * max(abs(low), abs(high)))
