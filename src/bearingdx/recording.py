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

    def cut(self, start: float, stop: float) -> Tachometer:
        """The part from `start` to `stop` seconds."""
        if self.kind == "times":
            return replace(self, values=self.values - start)
        assert self.rate
        return replace(self, values=self.values[round(start * self.rate) : round(stop * self.rate)])


@dataclass(frozen=True, eq=False)
class Recording:
    """One channel's read-only samples, with what is known about them. What is not known is None.

    Parameters
    ----------
    samples
        A missing one is NaN, in its place.
    rate, unit, rpm
        The sample rate in Hz, the samples' unit, and the shaft speed.
    channel, file, start
        Where it is from, and when it began.
    tacho
        The pulses or speeds that were recorded beside it.
    breaks
        The first sample after each gap in time.
    notes
        What reading has to tell the user, as sentences.
    role
        Vibration, or what else the channel measures, such as temperature.
    written_start
        The start as the file has it, where that does not say whether day or month comes first.
    why_no_rate
        The clause that an error gives if the rate is needed.

    Examples
    --------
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
    breaks: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    role: str = "vibration"
    written_start: str | None = None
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

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """The samples from `start` to `stop` in pieces, so that work on an hour of signal needs no second copy."""
        samples = self.samples[start:stop]
        return (samples[i : i + _BLOCK] for i in range(0, len(samples), _BLOCK))

    def cut(self, start: int, stop: int) -> Recording:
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
