"""One channel's history: a baseline from its own early snapshots, and each later one judged against it."""

from dataclasses import dataclass, field

import numpy as np

from ..physics.bearing import FAULTS
from .result import FAULT_WORDS

INDICATORS = ("RMS", "kurtosis", "low-band RMS", "lower-middle-band RMS", "upper-middle-band RMS", "high-band RMS")
LEARNING_SNAPSHOTS = 6
# The baseline then goes on learning from normal snapshots up to this many, and stops, or wear would become normal.
_BASELINE_SNAPSHOTS = 24
# A small change is this many standard deviations and this factor; a large one, twice and this factor.
_DEVIATIONS, _SMALL_RISE, _LARGE_RISE = 4.0, 1.15, 2.0
_LEAST_SPREAD = np.array([0.02, 0.06, 0.04, 0.03, 0.03, 0.03])
_CONFIRMATIONS, _ALL_CLEARS = 2, 3
_QUIET = 0.15  # of the baseline's RMS
_RANK = ("learning", "normal", "alert", "alarm")


@dataclass
class Baseline:
    learned: list[np.ndarray] = field(default_factory=list)  # logs of the indicators
    standing: str = "learning"  # what the channel was when it last ran
    rises: int = 0  # in a row
    clears: int = 0

    def is_quiet(self, rms: float) -> bool:
        return bool(self.learned) and rms < _QUIET * np.exp(np.median(self.learned, axis=0)[0])

    def judge(self, indicators: np.ndarray, verdict: str, severity: str) -> tuple[str, str]:
        """The state of a running machine's snapshot and the reason, from it and the past only."""
        logs = np.log(indicators + 1e-30)
        if (
            0 < len(self.learned) < LEARNING_SNAPSHOTS
            and logs[0] + np.log(_QUIET) > np.max(self.learned, axis=0)[0]
            and verdict not in FAULTS
        ):
            self.learned.clear()  # those were taken at a standstill
        state, reason = self._change(logs)
        if verdict in FAULTS:
            state = max(state, "alarm" if severity == "high" else "alert", key=_RANK.index)
            reason = f"A fault is named ({FAULT_WORDS[verdict]}). {reason}".strip()
        better = self.standing in ("alert", "alarm") and _RANK.index(state) < _RANK.index(self.standing)
        self.clears = self.clears + 1 if better else 0
        if better and self.clears < _ALL_CLEARS:
            state = self.standing
            reason = f"{reason} It stays in {state} until {_ALL_CLEARS} snapshots in a row are better.".strip()
        if state in ("learning", "normal") and not self.rises and len(self.learned) < _BASELINE_SNAPSHOTS:
            self.learned.append(logs)
        self.standing = state
        return state, reason

    def _change(self, logs: np.ndarray) -> tuple[str, str]:
        count = len(self.learned)
        calm = "learning" if count < LEARNING_SNAPSHOTS else "normal"
        if count < LEARNING_SNAPSHOTS // 2:
            return calm, ""
        rise = logs - np.median(self.learned, axis=0)
        # A spread from few snapshots may well be too small, so it is widened.
        spread = np.maximum(np.std(self.learned, axis=0, ddof=1), _LEAST_SPREAD) * (1 + 3 / count)
        large = (rise > 2 * _DEVIATIONS * spread) & (rise > np.log(_LARGE_RISE))
        large[INDICATORS.index("kurtosis")] = False  # one stray knock doubles it
        small = (rise > _DEVIATIONS * spread) & (rise > np.log(_SMALL_RISE)) & (calm == "normal")
        self.rises = self.rises + 1 if (small | large).any() else 0
        if not self.rises:
            return calm, ""
        worst = int(np.where(large if large.any() else small, rise, 0).argmax())
        reason = f"The {INDICATORS[worst]} is {np.exp(rise[worst]):.2f} times its baseline."
        if large.any():
            return "alarm", reason
        if self.rises < _CONFIRMATIONS:
            return calm, f"{reason} The next snapshot must confirm it."
        return "alert", reason
