"""The central type: one channel of vibration, with what is known about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from .errors import InputError, require_positive
from .units import known_unit

_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Tachometer:
    """What a file records of the shaft's turning, from the recording's first sample on.

    `values` are samples at `rate` of a pulse train or of the speed in rpm, or the pulses' times in seconds.
    """

    kind: Literal["pulses", "speed", "times"]
    values: np.ndarray
    rate: float | None = None
    pulses: int = 1  # in a turn
    channel: str = ""

    def cut(self, start: float, stop: float) -> "Tachometer":
        """The part from `start` to `stop` seconds."""
        if self.kind == "times":
            return replace(self, values=self.values - start)
        assert self.rate
        return replace(self, values=self.values[round(start * self.rate) : round(stop * self.rate)])


@dataclass(frozen=True, eq=False)
class Recording:
    """Read-only samples with their rate (Hz), unit and shaft speed; None where unknown.

    A missing sample is NaN, in its place.

    >>> Recording(np.zeros(24_000), rate=12_000, unit="g", rpm=1797).seconds
    2.0
    """

    samples: np.ndarray
    rate: float | None = None
    unit: str | None = None
    rpm: float | None = None
    channel: str = "1"
    file: str | None = None
    start: datetime | None = None
    tacho: Tachometer | None = None
    breaks: tuple[int, ...] = ()  # the first sample after each gap in time
    notes: tuple[str, ...] = ()  # what reading has to tell the user, as sentences
    role: str = "vibration"  # or what else the channel measures, such as temperature
    written_start: str | None = None  # as in the file, where the order of day and month is not given with it
    why_no_rate: str = "the sample rate is not stated"

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.ndim != 1 or samples.dtype.kind not in "fiu":
            raise InputError(f"samples must be one row of real numbers, not {samples.dtype} shaped {samples.shape}")
        require_positive(rate=self.rate, rpm=self.rpm)
        exact = np.float32 if np.can_cast(samples.dtype, np.float32) else np.float64
        samples = samples.astype(exact, copy=False).view()
        samples.flags.writeable = False
        object.__setattr__(self, "samples", samples)
        object.__setattr__(self, "unit", known_unit(self.unit) or self.unit or None)

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def name(self) -> str:
        return f"{self.file or 'the recording'} (channel {self.channel})"

    @property
    def seconds(self) -> float:
        return len(self) / self.require_rate()

    @property
    def rms(self) -> float:
        """RMS about the mean."""
        mean = self.samples.mean(dtype=np.float64)
        return float(np.sqrt(sum(np.square(block - mean).sum() for block in self.blocks()) / len(self)))

    def blocks(self) -> Iterator[np.ndarray]:
        """The samples in pieces, so that work on an hour of signal needs no second copy of it."""
        return (self.samples[i : i + _BLOCK] for i in range(0, len(self), _BLOCK))

    def cut(self, start: int, stop: int) -> "Recording":
        tacho = self.tacho and self.tacho.cut(start / self.require_rate(), stop / self.require_rate())
        breaks = tuple(place - start for place in self.breaks if start < place < stop)
        return replace(self, samples=self.samples[start:stop], tacho=tacho, breaks=breaks)

    def require_rate(self) -> float:
        if self.rate is None:
            raise InputError(f"{self.file or 'the recording'}: {self.why_no_rate}; give `rate` in Hz")
        return self.rate

    def require_finite(self) -> None:
        if not len(self):
            raise InputError(f"{self.name}: holds no samples; record again")
        for index, block in enumerate(self.blocks()):
            if not (finite := np.isfinite(block)).all():
                raise InputError(
                    f"{self.name}: sample {index * _BLOCK + int(finite.argmin()) + 1} is empty, NaN or "
                    "infinite; fill it in, or keep only the part before or after it"
                )
