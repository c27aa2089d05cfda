"""A trained model: takes a whole recording, and resamples, windows and aggregates by itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..datasets.examples import UNLABELLED, Example
from ..datasets.windows import Windows
from ..dsp.threads import chunks
from ..errors import InputError
from ..physics.bearing import Bearing
from ..recording import Recording
from .front_end import FrontEnd

INCONCLUSIVE = "inconclusive"
# Under this probability the best label is no verdict.
LEAST_CONFIDENCE = 0.55
_BATCH, _IMAGE_BATCH = 128, 16
_SAMPLES_AT_ONCE = 1 << 22
# The share of half its rate up to which a recording can carry signal.
_TOP_OF_BAND = 0.95

Backend = Callable[[dict[str, np.ndarray]], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class ModelSpec:
    """Everything about a model but its numbers."""

    arch: str
    labels: list[str]
    front_end: FrontEnd
    pretrained: bool = False
    threshold: float = 1.0  # unfamiliarity above which the model gives no verdict
    caveat: str = ""  # what its test says about new bearings


@dataclass(frozen=True)
class Prediction:
    verdict: str
    confidence: float
    probabilities: dict[str, float]
    unfamiliarity: float | None = None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Model:
    spec: ModelSpec
    backend: Backend
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # landmark codes of its own data

    @property
    def labels(self) -> list[str]:
        return self.spec.labels

    def score(self, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities shaped (windows, labels), and each window's unfamiliarity."""
        front_end = self.spec.front_end
        parts = chunks(len(windows), _IMAGE_BATCH if front_end.image_size else _BATCH)
        probabilities, unfamiliarity = zip(
            *(self.backend(front_end.views(windows[part])) for part in parts), strict=True
        )
        return np.concatenate(probabilities), np.concatenate(unfamiliarity)

    def predict_proba(self, windows: np.ndarray) -> np.ndarray:
        """Probabilities for raw windows at the model's rate, shaped (windows, samples)."""
        windows = np.atleast_2d(windows)
        length = self.spec.front_end.window
        if windows.shape[1:] != (length,) or not len(windows) or not np.isfinite(windows).all():
            raise InputError(f"this model takes finite windows of {length} samples, not shape {windows.shape}")
        return self.score(Windows.of(windows, np.full(len(windows), -1)))[0]

    def too_narrow(self, recording: Recording) -> str:
        """Why a recording's band is too narrow for this model; empty if it is wide enough."""
        rate, needed = recording.require_rate(), self.spec.front_end.bandwidth
        if _TOP_OF_BAND * rate / 2 >= needed:
            return ""
        return (
            f"The model listens up to {needed:.0f} Hz, which a recording at {rate:g} Hz does not reach. "
            f"Record at {self.spec.front_end.rate:g} Hz or more, or train on recordings at this rate."
        )

    def predict(self, recording: Recording, bearing: Bearing | None = None) -> Prediction:
        """One verdict for a recording, from all of its windows."""
        recording.require_finite()
        front_end = self.spec.front_end
        if reason := self.too_narrow(recording):
            return Prediction(INCONCLUSIVE, 0.0, {}, reason=reason)
        stride = max(front_end.stride, front_end.window // 2)  # more overlap would only repeat the same votes
        scores = []
        for part in np.array_split(recording.samples, 1 + len(recording) // _SAMPLES_AT_ONCE):
            piece = Example(Recording(part, recording.rate, rpm=recording.rpm), UNLABELLED, bearing=bearing)
            windows = Windows.cut(
                [piece.at_rate(front_end.rate)], [], front_end.window, stride, evidence=front_end.evidence
            )
            if not len(windows):
                raise InputError(
                    f"{recording.name}: is too short at {recording.seconds:.3g} s; "
                    f"this model needs {front_end.window / front_end.rate:.3g} s or more"
                )
            scores.append(self.score(windows))
        return self.judge(*map(np.concatenate, zip(*scores, strict=True)))

    def judge(self, probabilities: np.ndarray, unfamiliarity: np.ndarray) -> Prediction:
        """One verdict from the scores of several windows."""
        mean, strangeness = probabilities.mean(axis=0, dtype=np.float64), float(np.median(unfamiliarity))
        by_label = dict(zip(self.labels, mean.tolist(), strict=True))
        best = self.labels[int(mean.argmax())]
        if strangeness > self.spec.threshold:
            reason = "This recording is unlike any that the model was trained on, so its probabilities mean little."
        elif by_label[best] < LEAST_CONFIDENCE:
            reason = f"The model cannot choose: its best label, {best}, has only {by_label[best]:.0%}."
        else:
            return Prediction(best, by_label[best], by_label, strangeness)
        return Prediction(INCONCLUSIVE, 0.0, by_label, strangeness, reason)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        from .storage import save_model

        save_model(self, Path(path), overwrite=overwrite)
