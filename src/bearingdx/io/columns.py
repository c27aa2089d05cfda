"""Named columns to recordings: tells signals from time, index and speed columns, for every format."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..recording import Recording
from ..units import known_unit, quantity
from .limits import check_channels
from .stated import Stated, field_key, stated
from .timebase import SECONDS, is_ramp, sampling_rate

_TIME = re.compile(r"(?:elapsed|rel|relative|sample)?(?:t|times?|timestamps?|datetime|zeit|temps|tiempo)")
# A time column with no unit is in seconds only if that gives a rate that vibration is sampled at.
_LOWEST_PLAUSIBLE_RATE = 200.0


@dataclass
class Column:
    name: str
    values: np.ndarray
    unit: str | None = None


def titled(title: str, values: np.ndarray, unit: str | None = None) -> Column:
    """A column whose title may hold its unit: 'accel (g)', 'Time [ms]', 'x_mm/s', 'gs'."""
    name = title.strip()
    if match := re.fullmatch(r"(.*?)\s*[(\[](.+)[)\]]", name):
        if known_unit(match[2]) or match[2].lower() in SECONDS:
            name, unit = match[1] or name, unit or match[2]
    else:
        words = re.split(r"[\s_.]+", name)
        last = words[-1]
        # A bare letter is more often an axis or a housing than a unit, so only spelled-out ones count.
        spelled = quantity(known_unit(last)) in ("acceleration", "velocity") and last != "G"
        if (spelled and name != "g") or last in SECONDS or last in ("mV", "rpm", "volts"):
            unit = unit or last
    return Column(name, values, unit or None)


def to_recordings(columns: list[Column], known: Stated) -> list[Recording]:
    check_channels(len(columns))
    rate, rpm = known.rate, known.rpm
    signals = []
    for column in columns:
        key = field_key(column.name)
        if len(columns) > 1 and not is_signal(column) and known_unit(column.unit) != "rpm" and key != "rpm":
            if (timed := _rate_of(column)) and known.rate and abs(timed / known.rate - 1) > 0.01:
                raise InputError(
                    f"states {known.rate:g} Hz, but its time column gives {timed:g} Hz; correct one of them"
                )
            rate = rate or timed
        elif known_unit(column.unit) == "rpm" or key == "rpm":
            signals.append(Column(column.name, column.values, "rpm"))
        elif constant_rate := _constant_rate(column):
            rate = rate or constant_rate
        elif len(values := _without_empty_tail(column.values)):
            signals.append(Column(column.name, values, column.unit))
    names = [signal.name for signal in signals]
    return [
        Recording(
            signal.values,
            rate=rate,
            unit=signal.unit or known.unit,
            rpm=rpm,
            start=known.start,
            channel=signal.name if signal.name and names.count(signal.name) == 1 else f"{signal.name} {n}".strip(),
        )
        for n, signal in enumerate(signals, 1)
    ]


def is_signal(column: Column) -> bool:
    """Whether a column, among others, is neither time nor an index."""
    return not (_is_time(column) or is_ramp(column.values))


def _is_time(column: Column) -> bool:
    if (column.unit or "").lower() in SECONDS and is_ramp(column.values):
        return True
    # T is as often a temperature, and "time" is sometimes the name of the time signal.
    head = column.values[:64]
    return bool(_TIME.fullmatch(field_key(column.name)) and len(head) > 1 and (np.diff(head) >= 0).all())


def _rate_of(column: Column) -> float | None:
    seconds = SECONDS.get((column.unit or "").lower())
    times = _without_empty_tail(column.values)
    counts = len(times) > 1 and times[1] - times[0] == 1
    if not (seconds or counts or _is_time(column)) and (column.name or times[0] != 0):
        return None  # some other rising quantity, such as a temperature
    rate = sampling_rate(times, column.name or "first", seconds or 1.0)
    return rate if seconds or rate >= _LOWEST_PLAUSIBLE_RATE else None


def _constant_rate(column: Column) -> float | None:
    head = column.values[:64]
    return stated({column.name: head[0]}).rate if len(head) > 1 and (head == head[0]).all() else None


def _without_empty_tail(values: np.ndarray) -> np.ndarray:
    """Columns of different lengths end in empty cells, which hold no place in time."""
    if not len(values) or not np.isnan(values[-1]):
        return values
    present = ~np.isnan(values)
    return values[: len(values) - int(present[::-1].argmax())] if present.any() else values[:0]
