"""Answers on samples as they arrive, in constant memory."""

from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, UsageError, require_positive
from ..facts import Facts
from ..recording import Recording
from .advice import advice
from .answer import FEWEST_SAMPLES, answer
from .result import INCONCLUSIVE, NO_FAULT, SEVERITIES, Diagnosis, Finding, worst, worst_of_each_kind
from .single import as_model, completed, with_tacho

if TYPE_CHECKING:
    from ..predictor.model import Model

_SECONDS, _REVOLUTIONS = 1.0, 30  # by default a block lasts for the longer of these
_MOST_SAMPLES = 1 << 24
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
        For how many blocks a sign is held, so that a fault which shows now and then stays in view.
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
        model: "Model | str | Path | None" = None,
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
        self._block = np.empty((2, self._block_length(seconds)))  # the samples, and the tachometer's
        self._offset = 0
        self._recent: deque[tuple[int, Diagnosis]] = deque(maxlen=smoothing)  # each with the offset of its end

    def feed(self, samples: ArrayLike, tacho: ArrayLike | None = None) -> list[Update]:
        """Take more samples, and return an update for each block that they complete.

        `tacho` holds a tachometer's pulses or speeds, one value for each sample.
        """
        samples, updates = np.atleast_1d(np.asarray(samples, np.float64)), []
        turning = np.broadcast_to(np.nan, samples.shape) if tacho is None else np.atleast_1d(tacho)
        if samples.ndim != 1:
            raise InputError(f"a stream takes one channel, not shape {samples.shape}; use a Stream for each")
        if turning.shape != samples.shape:
            raise InputError(f"`tacho` needs a value for each of the {len(samples)} samples, not shape {turning.shape}")
        length, done = self._block.shape[1], 0
        while done < len(samples):
            filled = self._offset % length
            count = min(length - filled, len(samples) - done)
            for row, values in zip(self._block, (samples, turning), strict=True):
                row[filled : filled + count] = values[done : done + count]
            done += count
            self._offset += count
            if filled + count == length:
                updates.append(self._update())
        return updates

    def _block_length(self, seconds: float | None) -> int:
        front_end, speed = self.model and self.model.spec.front_end, self.facts.speed()
        shortest = 1.01 * front_end.window / front_end.rate if front_end else FEWEST_SAMPLES / self.rate
        turns = _REVOLUTIONS * 60 / (speed.nominal or speed.low) if speed else 0
        length = round(self.rate * (seconds or max(_SECONDS, turns, shortest)))
        if not round(shortest * self.rate) <= length <= _MOST_SAMPLES:
            longest = _MOST_SAMPLES / self.rate
            raise UsageError(f"a block must last from {shortest:.3g} to {longest:.3g} s; change its seconds")
        return length

    def _update(self) -> Update:
        samples, turning = self._block
        if not np.isfinite(samples).all():
            return self._after_bad_samples("The block holds missing or infinite samples.")
        try:
            recording = completed(Recording(samples, channel=self.channel, file="the block"), self.facts)
            if not np.isnan(turning).all():
                recording = with_tacho(recording, turning, self.facts, self._tacho_unit)
            latest = answer(recording, self.facts, self.model)
        except InputError as error:
            return self._after_bad_samples(str(error))
        if latest.sensor.unusable:
            return self._after_bad_samples(latest.reason)
        self._recent.append((self._offset, replace(latest, envelope=None, survey=None)))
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
        offset, leader = max(reversed(self._recent), key=lambda entry: _gravity(entry[1]))
        findings = worst_of_each_kind(finding for _, found in reversed(self._recent) for finding in found.findings)
        earlier = "" if offset == self._offset else f"In the block that ended at {offset / self.rate:g} s: "
        return Update(
            self.channel,
            self._offset,
            self._offset / self.rate,
            leader.verdict,
            leader.confidence,
            leader.verdict,
            earlier + leader.reason,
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


def _gravity(found: Diagnosis) -> tuple[int, bool]:
    return SEVERITIES.index(found.bearing_severity), found.meaning not in (NO_FAULT, INCONCLUSIVE)
