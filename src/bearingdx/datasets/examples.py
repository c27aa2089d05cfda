"""A labelled recording, and a set of them."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ..dsp.noise import with_noise
from ..dsp.rates import resample
from ..errors import InputError
from ..physics.bearing import Bearing
from ..physics.machine import Machine
from ..physics.stated_speed import StatedSpeed
from ..recording import Recording
from .landmarks import landmarks

UNLABELLED = ""


@dataclass(frozen=True, eq=False)
class Example:
    recording: Recording
    label: str
    specimen: str | None = None
    condition: str | None = None
    machine: Machine = field(default_factory=Machine)
    speed: StatedSpeed | None = None
    original: Recording | None = None  # before resampling; the evidence needs its whole band

    @classmethod
    def of(
        cls,
        recording: Recording,
        label: str,
        specimen: str | None = None,
        condition: str | None = None,
        machine: Machine | Bearing | None = None,
        speed: StatedSpeed | None = None,
    ) -> Example:
        """With a lone bearing for a machine, and the recording's own speed where none is stated."""
        machine = machine if isinstance(machine, Machine) else Machine.of(machine)
        if speed is None and recording.rpm:
            speed = StatedSpeed.near(recording.rpm)
        return cls(recording, label, specimen, condition, machine, speed)

    @property
    def bearing(self) -> Bearing | None:
        """The likeliest geometry of the machine's first bearing."""
        return next((fitted.candidates[0] for shaft in self.machine.shafts for fitted in shaft.bearings), None)

    @property
    def has_evidence(self) -> bool:
        """Whether enough is known to read the fault frequencies."""
        return bool(self.bearing and (self.speed or self.recording.tacho))

    def cut(self, start: int, stop: int) -> Example:
        original = self.original
        if original is not None:
            ratio = len(original) / len(self.recording)
            original = original.cut(round(start * ratio), round(stop * ratio))
        return replace(self, recording=self.recording.cut(start, stop), original=original)

    def fingerprint(self) -> str:
        """Of the samples and all that is known about them, but not of where the file lies."""
        recording = self.recording
        known = (recording.rate, self.speed, self.label, self.specimen, self.condition, self.machine)
        digest = hashlib.sha256(repr(known).encode())
        digest.update(np.ascontiguousarray(recording.samples).data)
        if recording.tacho:
            digest.update(np.ascontiguousarray(recording.tacho.values).data)
        return digest.hexdigest()

    def at_rate(self, rate: float) -> Example:
        recording = self.recording
        if rate == (own_rate := recording.require_rate()):
            return self
        breaks = tuple(round(place * rate / own_rate) for place in recording.breaks)
        resampled = replace(recording, samples=resample(recording.samples, own_rate, rate), rate=rate, breaks=breaks)
        return replace(self, recording=resampled, original=self.original or recording)

    def noisy(self, snr_db: float, rng: np.random.Generator) -> Example:
        """With white noise, which the evidence has to bear too."""
        recording = replace(self.recording, samples=with_noise(self.recording.samples, snr_db, rng))
        return replace(self, recording=recording, original=None)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    examples: list[Example]
    warnings: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(example.label for example in self.examples))

    @property
    def files(self) -> list[str]:
        return [self.name, *(example.recording.file for example in self.examples if example.recording.file)]

    @property
    def lowest_rate(self) -> float:
        return min(example.recording.require_rate() for example in self.examples)

    def at_rate(self, rate: float) -> Dataset:
        """Every recording at one rate, and once only."""
        kept: list[Example] = []
        warnings = list(self.warnings)
        owners: dict[int, int] = {}
        for example in (example.at_rate(rate) for example in self.examples):
            samples = example.recording.samples
            codes, flipped = (np.unique(landmarks(x)[1]).tolist() for x in (samples, -samples))
            shared = Counter(owners[code] for code in codes + flipped if code in owners).most_common(1)
            if shared and shared[0][1] > len(codes) / 2:
                twin = kept[shared[0][0]]
                names = f"{example.recording.name} is the same signal as {twin.recording.name}"
                if twin.label != example.label:
                    raise InputError(f"{names}, but is {example.label!r} and not {twin.label!r}; remove one")
                warnings.append(f"{names}, and is used once")
                continue
            owners.update(dict.fromkeys(codes, len(kept)))
            kept.append(example)
        return Dataset(self.name, kept, warnings)
