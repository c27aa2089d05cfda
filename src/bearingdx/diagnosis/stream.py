"""Answers on samples as they arrive, in constant memory."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, UsageError, require_positive
from ..facts import Facts
from ..io.tachometers import typed_rpm
from ..io.timing import timing_of_clock
from ..io.weighing import gap_note
from ..recording import Recording
from .advice import advice
from .answer import FEWEST_SAMPLES, answer
from .result import INCONCLUSIVE, NO_FAULT, SEVERITIES, Diagnosis, Finding, worst, worst_of_each_kind
from .single import as_model, completed, with_tacho

if TYPE_CHECKING:
    from ..predictor.model import Model

_SECONDS, _REVOLUTIONS = 1.0, 30  # by default a block lasts for the longer of these
_NEARLY = 0.95  # of those revolutions will do, so that a 60 Hz motor's blocks are whole seconds
_MOST_SAMPLES = 1 << 24
# Reading the blocks together costs half as much again. Faint faults grow over days, so one round in this many will do.
_CALM_ROUNDS = 4
_AFTER_BAD_SAMPLES = "Check the sensor, its cable and the logger."


@dataclass(frozen=True)
class Update:
    """The answer at the end of a block: the worst that the last few blocks have shown."""

    channel: str
    offset: int  # samples up to the end of the block that this is about
    seconds: float
    verdict: str
    confidence: float
    latest: str  # this block's own verdict
    reason: str
    severity: str
    advice: str
    findings: list[Finding] = field(default_factory=list)
    bearing: str | None = None
    shaft: str | None = None
    rpm: float | None = None  # this and the rest are this block's own
    velocity_rms_mm_s: float | None = None
    iso_zone: str | None = None
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """The object that `watch` prints."""
        return vars(self) | {"findings": [dict(vars(finding)) for finding in self.findings]}


class Stream:
    """One channel, fed in chunks of any size. The same samples give the same updates however they come.

    Parameters
    ----------
    rate
        The sample rate in Hz.
    model
        A trained model, or its file.
    seconds
        The length of a block: by default a second or 30 revolutions, whichever is longer.
    smoothing
        How many blocks an answer covers. It is the worst of each one, which keeps a fault that shows now and then
        in view, and of all together, which shows a fault that is too faint for one.
    channel
        What the updates call this channel.
    tacho_unit
        The unit of the tachometer's values, where it is known: rpm or Hz for a speed.
    **facts
        Whatever else is known: any field of `Facts`, such as `unit`, `rpm` or `bearing`.

    Examples
    --------
    >>> from bearingdx.physics.simulator import simulate
    >>> stream = Stream(rate=12_000, rpm=1800, bearing="6205")
    >>> [(u.offset, u.verdict) for u in stream.feed(simulate("inner_race").samples)]
    [(12000, 'inner_race'), (24000, 'inner_race')]
    """

    def __init__(
        self,
        rate: float,
        *,
        model: "Model | str | Path | None" = None,  # noqa: UP037 (unquoted, it would break inspect.signature)
        seconds: float | None = None,
        smoothing: int = 5,
        channel: str = "1",
        tacho_unit: str | None = None,
        **facts: Any,
    ) -> None:
        require_positive(seconds=seconds, smoothing=smoothing)
        self.facts, self.model = Facts(rate=rate, **facts).checked(), as_model(model)
        self.channel, self._tacho_unit = channel, tacho_unit
        self.rate = completed(Recording(np.empty(0)), self.facts).require_rate()  # which also tries the sensitivity
        self._length = self._block_length(seconds)
        blocks = min(smoothing, _MOST_SAMPLES // self._length)
        self._ring = np.empty((3, blocks * self._length))  # the last samples, the tachometer's and the clock's
        self._offset = 0
        self._recent: deque[tuple[str, Diagnosis]] = deque(maxlen=smoothing)  # each with where it was seen
        self._together: list[tuple[str, Diagnosis]] = []  # the last look at several blocks at once, if any

    def feed(self, samples: ArrayLike, tacho: ArrayLike | None = None, clock: ArrayLike | None = None) -> list[Update]:
        """Take more samples, and return an update for each block that they complete.

        `tacho` holds a tachometer's pulses or speeds, and `clock` times or sample numbers, which show gaps. Each has
        one value for each sample.
        """
        samples, updates = np.atleast_1d(np.asarray(samples, np.float64)), []
        if samples.ndim != 1:
            raise InputError(f"a stream takes one channel, not shape {samples.shape}; use a Stream for each")
        columns = [samples, _beside(samples, tacho, "`tacho`"), _beside(samples, clock, "the clock")]
        done = 0
        while done < len(samples):
            place = self._offset % self._ring.shape[1]
            count = min(self._length - place % self._length, len(samples) - done)
            for row, values in zip(self._ring, columns, strict=True):
                row[place : place + count] = values[done : done + count]
            done += count
            self._offset += count
            if self._offset % self._length == 0:
                updates.append(self._update(together=self._ring_is_due()))
        return updates

    def finish(self) -> list[Update]:
        """Judge the signal's end, which may fill no block. There is an update only if it is the first, or worse."""
        if self._offset < FEWEST_SAMPLES:
            return []
        before = self._held() if self._recent else None
        after = self._update(together=True)
        if before is None:
            return [after] if self._offset % self._length else []
        return [after] if SEVERITIES.index(after.severity) > SEVERITIES.index(before.severity) else []

    def _block_length(self, seconds: float | None) -> int:
        front_end, speed = self.model and self.model.spec.front_end, self.facts.speed()
        shortest = 1.01 * front_end.window / front_end.rate if front_end else FEWEST_SAMPLES / self.rate
        usual = (speed and seconds_for_turns(speed.nominal or speed.low)) or _SECONDS
        length = round(self.rate * (seconds or max(usual, shortest)))
        if not round(shortest * self.rate) <= length <= _MOST_SAMPLES:
            longest = _MOST_SAMPLES / self.rate
            raise UsageError(f"a block must last from {shortest:.3g} to {longest:.3g} s; change its seconds")
        return length

    def _ring_is_due(self) -> bool:
        """All blocks are read together as the ring first fills, and then once a round unless all has long been calm."""
        rounds, rest = divmod(self._offset, self._ring.shape[1])
        is_calm = rounds > _CALM_ROUNDS and all(found.severity == "none" for _, found in self._together)
        return rounds == 0 or (rest == 0 and not (is_calm and rounds % _CALM_ROUNDS))

    def _judged(self, count: int, model: Model | None) -> Diagnosis:
        """The answer on the last `count` samples."""
        count, size = min(count, self._offset), self._ring.shape[1]
        first = (self._offset - count) % size
        ring = self._ring[:, first:] if first + count <= size else np.roll(self._ring, -first, axis=1)
        samples, turning, times = ring[:, :count]
        if not np.isfinite(samples).all():
            raise InputError("The block holds missing or infinite samples.")
        recording = completed(Recording(samples, channel=self.channel, file="the block"), self.facts)
        if not np.isnan(times).all() and (timing := timing_of_clock(times)).breaks:
            note = gap_note([self._offset - count + place for place in timing.breaks], timing.lost)
            recording = replace(recording, breaks=timing.breaks, notes=(note,))
        if not np.isnan(turning).all():
            if typed := typed_rpm(turning, self._tacho_unit):
                recording = replace(recording, rpm=typed)
            else:
                recording = with_tacho(recording, turning, self.facts, self._tacho_unit)
        return replace(answer(recording, self.facts, model), envelope=None, survey=None)

    def _update(self, *, together: bool) -> Update:
        try:
            latest = self._judged(self._length, self.model)
        except InputError as error:
            return self._after_bad_samples(str(error))
        if latest.sensor.unusable:
            return self._after_bad_samples(latest.reason)
        now = f"{self._offset / self.rate:g} s"
        self._recent.append((f"In the block that ended at {now}: ", latest))
        if together:
            self._together = []
            if (count := min(self._offset, self._ring.shape[1])) > self._length and not latest.missing:
                with suppress(InputError):  # an earlier block's bad samples, which were reported then
                    self._together = [(f"In the {count / self.rate:.3g} s up to {now}: ", self._judged(count, None))]
        return replace(
            self._held(),
            latest=latest.verdict,
            rpm=latest.rpm,
            velocity_rms_mm_s=latest.velocity_rms_mm_s,
            iso_zone=latest.iso_zone,
            warnings=latest.warnings,
        )

    def _held(self) -> Update:
        """The worst verdict of the recent blocks, and the worst finding of each kind. The newest wins a tie."""
        looks = [*reversed(self._recent), *self._together]
        where, leader = max(looks, key=lambda look: _gravity(look[1]))
        findings = worst_of_each_kind(finding for _, found in looks for finding in found.findings)
        return Update(
            self.channel,
            self._offset,
            self._offset / self.rate,
            leader.verdict,
            leader.confidence,
            leader.verdict,
            leader.reason if leader is looks[0][1] else where + leader.reason,
            worst(leader.bearing_severity, *(finding.severity for finding in findings)),
            advice(replace(leader, findings=findings)),
            findings,
            leader.bearing,
            leader.shaft,
        )

    def _after_bad_samples(self, reason: str) -> Update:
        """Bad samples say nothing about the machine: they do not hide behind an older verdict, or end its urgency."""
        place = (self.channel, self._offset, self._offset / self.rate)
        update = Update(*place, INCONCLUSIVE, 0.0, INCONCLUSIVE, reason, "unknown", _AFTER_BAD_SAMPLES)
        if self._recent and (held := self._held()).severity not in ("none", "unknown"):
            return replace(
                update,
                reason=f"{reason} Before it, the verdict was {held.verdict}.",
                severity=held.severity,
                advice=f"{held.advice} {_AFTER_BAD_SAMPLES}",
                findings=held.findings,
            )
        return update


def seconds_for_turns(rpm: float) -> float | None:
    """How long a block must last at this speed; None if the usual length will do."""
    turns = _REVOLUTIONS * 60 / rpm
    return turns if _NEARLY * turns > _SECONDS else None


def _beside(samples: np.ndarray, values: ArrayLike | None, name: str) -> np.ndarray:
    column = np.broadcast_to(np.nan, samples.shape) if values is None else np.atleast_1d(values)
    if column.shape != samples.shape:
        raise InputError(f"{name} needs a value for each of the {len(samples)} samples, not shape {column.shape}")
    return column


def _gravity(found: Diagnosis) -> tuple[int, bool]:
    return SEVERITIES.index(found.bearing_severity), found.meaning not in (NO_FAULT, INCONCLUSIVE)
