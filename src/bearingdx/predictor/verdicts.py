"""From the scores of a recording's windows to one verdict."""

from dataclasses import dataclass

import numpy as np

from ..diagnosis.result import INCONCLUSIVE, NO_FAULT
from .spec import ModelSpec

# Under this probability the best label is no verdict.
LEAST_CONFIDENCE = 0.55
# A window speaks against the rest of its recording only when it is this sure.
_SURE = 0.8
# A knock disturbs the two or three windows that overlap it. A part is longer, or comes back again and again.
_PART_SECONDS, _PART_SHARE, _PART_WINDOWS = 0.5, 0.15, 3


@dataclass(frozen=True)
class Prediction:
    """`probabilities` are the mean over the whole recording, also where the verdict rests on a part of it."""

    verdict: str
    confidence: float
    probabilities: dict[str, float]
    unfamiliarity: float | None = None
    reason: str = ""


def judge(spec: ModelSpec, probabilities: np.ndarray, unfamiliarity: np.ndarray, step_seconds: float) -> Prediction:
    """One verdict from windows that follow each other `step_seconds` apart. Healthy must hold for all parts."""
    mean, strangeness = probabilities.mean(axis=0, dtype=np.float64), float(np.median(unfamiliarity))
    by_label = dict(zip(spec.labels, mean.tolist(), strict=True))
    best = spec.labels[int(mean.argmax())]

    def no_verdict(reason: str) -> Prediction:
        return Prediction(INCONCLUSIVE, 0.0, by_label, strangeness, reason)

    if strangeness > spec.threshold:
        return no_verdict(
            "This recording is unlike any that the model was trained on, so its probabilities mean little."
        )
    healthy = np.array([spec.meanings[label] == NO_FAULT for label in spec.labels])
    if mean[healthy].sum() > 1 - LEAST_CONFIDENCE:
        familiar = unfamiliarity <= spec.threshold
        faulty = familiar & (probabilities[:, ~healthy].sum(axis=1) >= _SURE)
        if _fills_a_part(faulty, step_seconds):
            there = probabilities[faulty].mean(axis=0, dtype=np.float64)
            label, where = spec.labels[int(there.argmax())], _extent(faulty, step_seconds)
            if there.max() < LEAST_CONFIDENCE:
                return no_verdict(f"The model sees a fault {where}, and cannot choose which.")
            return Prediction(label, float(there.max()), by_label, strangeness, f"The model says {label} {where}.")
        if _fills_a_part(~familiar, step_seconds):
            return no_verdict(f"The signal is unlike the model's training data {_extent(~familiar, step_seconds)}.")
    if by_label[best] < LEAST_CONFIDENCE:
        return no_verdict(f"The model cannot choose: its best label, {best}, has only {by_label[best]:.0%}.")
    return Prediction(best, by_label[best], by_label, strangeness)


def _fills_a_part(marked: np.ndarray, step_seconds: float) -> bool:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    longest = (edges[1::2] - edges[::2]).max(initial=0)
    lasting = longest >= max(_PART_WINDOWS, _PART_SECONDS / step_seconds)
    return bool(lasting or marked.sum() >= max(_PART_WINDOWS, _PART_SHARE * len(marked)))


def _extent(marked: np.ndarray, step_seconds: float) -> str:
    return f"in {marked.mean():.0%} of the recording, first at about {marked.argmax() * step_seconds:.1f} s"
