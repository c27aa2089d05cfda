"""Sample rates from time columns and printed time steps."""

import math

import numpy as np

from ..errors import InputError

SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "µs", "μs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
}
_BLOCK = 1 << 15  # fits the processor's cache


def _roundest(rate: float, tolerance: float) -> float:
    """The roundest whole rate within a relative tolerance, else the rate itself."""
    for digits in (-3, -2, -1, 0):
        if abs(round(rate, digits) - rate) <= tolerance * rate:
            return round(rate, digits)
    return rate


def rate_from_step(step: float) -> float:
    """The rate behind a time step printed with few digits: 0.000977 s is 1024 Hz."""
    digits = f"{step:.9e}".split("e")[0].replace(".", "").rstrip("0")
    whole = abs(1 / step - round(1 / step)) < 1e-6
    return _roundest(1 / step, 1e-9 if whole or len(digits) < 3 else 0.5 / int(digits))


def is_ramp(values: np.ndarray) -> bool:
    """Whether values count upwards as time or an index does, which vibration never does."""
    head = values[:4096].astype(np.float64)
    steps = np.diff(head[np.isfinite(head)])
    if len(steps) < 2 or steps.min() < 0 or steps.max() == 0:
        return False
    return bool(len(steps) >= 32 or np.ptp(steps) <= 1e-3 * steps.max())


def sampling_rate(times: np.ndarray, name: str, seconds: float = 1.0) -> float:
    """The rate of a column of times in units of `seconds`. Rounded times pass; gaps do not."""
    if len(times) < 2:
        raise InputError(f"time column {name!r} has one row; a recording needs many")
    span = float(times[-1]) - float(times[0])
    step = span / (len(times) - 1)
    blocks = (np.diff(times[i : i + _BLOCK + 1]) for i in range(0, len(times) - 1, _BLOCK))
    extremes = np.array([(steps.min(), steps.max()) for steps in blocks])
    shortest, longest = float(extremes[:, 0].min()), float(extremes[:, 1].max())
    if math.isnan(shortest):
        raise InputError(f"time column {name!r} is empty at sample {np.isnan(times).argmax() + 1}; fill it in")
    if shortest < 0 or span <= 0:
        at = int(np.diff(times).argmin()) + 2
        raise InputError(f"time column {name!r} does not rise at sample {at}; keep one run, in time order")
    if longest > 1.5 * step:
        _refuse_gaps(times, name, step)
    resolution = max(longest - shortest, 1e-9 * span)
    return _roundest(1 / (step * seconds), min(resolution / span, 2e-3))


def _refuse_gaps(times: np.ndarray, name: str, step: float) -> None:
    """Rounding makes long steps often and keeps time on a line; a gap does neither."""
    steps = np.diff(times)
    longest = steps.max()
    common = np.mean(steps > 0.9 * longest) > min(0.01, 0.5 * step / longest)
    stray = np.abs(times - times[0] - step * np.arange(len(times))).max()
    if not common or stray > 1.01 * longest or (steps.min() > 0 and longest > 2.1 * steps.min()):
        raise InputError(
            f"time column {name!r} has a gap after sample {steps.argmax() + 1} (a step of {longest:.6g} "
            f"where {step:.3g} is usual); keep one unbroken part"
        )
