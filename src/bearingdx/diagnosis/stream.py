"""Verdicts on samples as they arrive, in constant memory."""

from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, UsageError, require_positive
from ..physics.bearing import Bearing, as_bearing
from ..recording import Recording
from .result import INCONCLUSIVE
from .sensor import check_sensor
from .single import diagnose

if TYPE_CHECKING:
    from ..predictor.model import Model

_SECONDS, _REVOLUTIONS = 1.0, 30  # by default a block lasts for the longer of these
_MOST_SAMPLES = 1 << 24


@dataclass(frozen=True)
class Update:
    channel: str
    offset: int  # samples up to the end of the block that this is about
    seconds: float
    verdict: str  # the majority of the last few blocks
    confidence: float
    latest: str  # this block's own verdict
    reason: str


class Stream:
    """One channel, fed in chunks of any size. The same samples give the same updates however they come.

    >>> from bearingdx.physics.simulator import simulate
    >>> stream = Stream(rate=12_000, rpm=1800, bearing="6205")
    >>> [(u.offset, u.verdict) for u in stream.feed(simulate("inner_race").samples)]
    [(12000, 'inner_race'), (24000, 'inner_race')]
    """

    def __init__(
        self,
        rate: float,
        *,
        rpm: float | None = None,
        bearing: Bearing | str | None = None,
        model: "Model | str | Path | None" = None,
        seconds: float | None = None,
        smoothing: int = 5,
        channel: str = "1",
    ) -> None:
        require_positive(rate=rate, rpm=rpm, seconds=seconds, smoothing=smoothing)
        if isinstance(model, str | Path):
            from ..predictor.storage import load_model

            model = load_model(model)
        shortest = 1.01 * model.spec.front_end.window / model.spec.front_end.rate if model else 64 / rate
        length = round(rate * (seconds or max(_SECONDS, _REVOLUTIONS * 60 / rpm if rpm else 0, shortest)))
        if not round(shortest * rate) <= length <= _MOST_SAMPLES:
            raise UsageError(f"a block must last from {shortest:.3g} to {_MOST_SAMPLES / rate:.3g} s; change --seconds")
        self.rate, self.rpm, self.bearing, self.model, self.channel = (rate, rpm, as_bearing(bearing), model, channel)
        self._block = np.empty(length)
        self._offset = 0
        self._recent: deque[tuple[str, float, str]] = deque(maxlen=smoothing)

    def feed(self, samples: ArrayLike) -> list[Update]:
        """Take more samples, and return an update for each block that they complete."""
        rest, updates = np.atleast_1d(np.asarray(samples, np.float64)), []
        if rest.ndim != 1:
            raise InputError(f"a stream takes one channel, not shape {rest.shape}; use a Stream for each")
        while len(rest):
            filled = self._offset % len(self._block)
            taken, rest = rest[: len(self._block) - filled], rest[len(self._block) - filled :]
            self._block[filled : filled + len(taken)] = taken
            self._offset += len(taken)
            if filled + len(taken) == len(self._block):
                updates.append(self._update())
        return updates

    def _update(self) -> Update:
        recording = Recording(self._block, self.rate, rpm=self.rpm)
        finite = (np.abs(self._block) < 1e30).all()
        if unusable := check_sensor(recording).unusable if finite else "The block holds missing or infinite samples.":
            # Bad samples say nothing about the bearing, so they neither vote nor hide behind older votes.
            return Update(
                self.channel, self._offset, self._offset / self.rate, INCONCLUSIVE, 0.0, INCONCLUSIVE, unusable
            )
        found = self.model.predict(recording, self.bearing) if self.model else diagnose(recording, self.bearing)
        self._recent.append((found.verdict, found.confidence, found.reason))
        # Counting from the newest lets it win a tie.
        verdict = Counter(vote for vote, _, _ in reversed(self._recent)).most_common(1)[0][0]
        agreeing = [(confidence, reason) for vote, confidence, reason in self._recent if vote == verdict]
        confidence = sum(confidence for confidence, _ in agreeing) / len(self._recent)
        return Update(
            self.channel, self._offset, self._offset / self.rate, verdict, confidence, found.verdict, agreeing[-1][1]
        )
