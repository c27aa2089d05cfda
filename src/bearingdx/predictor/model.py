"""A trained model: takes a whole recording, and resamples, windows and aggregates by itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..datasets.evidence import assessed_features, whole_evidence
from ..datasets.examples import UNLABELLED, Example
from ..datasets.windows import Windows
from ..diagnosis.assessment import Assessment
from ..diagnosis.result import INCONCLUSIVE
from ..diagnosis.sensor import vetted
from ..dsp.threads import chunks
from ..errors import InputError, UsageError
from ..outputs import check_output
from ..physics.bearing import Bearing
from ..physics.machine import Machine
from ..physics.stated_speed import StatedSpeed
from ..recording import Recording
from .description import KEY, spec_as_json
from .fusion import Scores
from .spec import ModelSpec
from .tensor_files import checksum, save_arrays
from .verdicts import Prediction, judge

if TYPE_CHECKING:
    from .scorer import Scorer

_BATCH = 128
_PIXELS_AT_ONCE = 4 * 224**2  # for more, the first layers' outputs are fetched from the system anew for each batch
_SAMPLES_AT_ONCE = 1 << 22
# The share of half its rate up to which a recording can carry signal.
_TOP_OF_BAND = 0.95

Backend = Callable[[dict[str, np.ndarray]], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Model:
    spec: ModelSpec
    backend: Backend
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # landmark codes of its own data

    @property
    def labels(self) -> list[str]:
        return self.spec.labels

    @property
    def scorer(self) -> Scorer:
        """The PyTorch module, for work that needs the weights."""
        if not hasattr(self.backend, "scorer"):
            raise UsageError("an ONNX model can only diagnose; give the .safetensors file that it came from")
        return self.backend.scorer

    def score(self, windows: Windows) -> Scores:
        """Probabilities shaped (windows, labels), and each window's unfamiliarity."""
        spec, front_end = self.spec, self.spec.front_end
        parts = chunks(len(windows), min(_BATCH, _PIXELS_AT_ONCE // (front_end.image_size or 1) ** 2))
        scores = [self.backend(front_end.views(windows[part])) for part in parts]
        probabilities, unfamiliarity = map(np.concatenate, zip(*scores, strict=True))
        # NaN passes no comparison, so it would slip past every threshold.
        broken = ~np.isfinite(probabilities.sum(axis=1) + unfamiliarity)
        probabilities[broken], unfamiliarity[broken] = 1 / len(self.labels), 1
        alone = Scores(probabilities, unfamiliarity, np.zeros(len(windows), bool))
        if spec.fusion is None or windows.evidence is None:
            return alone
        return spec.fusion.fuse(
            alone, windows.evidence, [spec.meanings[label] for label in spec.labels], spec.threshold
        )

    def predict_proba(self, windows: np.ndarray) -> np.ndarray:
        """Probabilities for raw windows at the model's rate, shaped (windows, samples)."""
        windows = np.atleast_2d(windows)
        length = self.spec.front_end.window
        if windows.shape[1:] != (length,) or not len(windows) or not np.isfinite(windows).all():
            raise InputError(f"this model takes finite windows of {length} samples, not shape {windows.shape}")
        return self.score(Windows.of(windows, np.full(len(windows), -1))).probabilities

    def too_narrow(self, recording: Recording) -> str:
        """Why a recording's band is too narrow for this model; empty if it is wide enough."""
        rate, needed = recording.require_rate(), self.spec.front_end.bandwidth
        if _TOP_OF_BAND * rate / 2 >= needed:
            return ""
        return (
            f"The model listens up to {needed:.0f} Hz, which a recording at {rate:g} Hz does not reach. "
            f"Record at {self.spec.front_end.rate:g} Hz or more, or train on recordings at this rate."
        )

    def predict(
        self,
        recording: Recording,
        machine: Machine | Bearing | None = None,
        speed: StatedSpeed | None = None,
        *,
        stretches: list[tuple[int, int]] | None = None,
        assessment: Assessment | None = None,
    ) -> Prediction:
        """One verdict for a recording, from all of its windows.

        Parameters
        ----------
        recording
            At any rate that covers the model's band. Its tachometer, if it has one, serves the evidence.
        machine, speed
            What the fault evidence is read with. The speed is the recording's own unless it is given.
        stretches
            The (start, stop) of each part to use; by default all but the dropouts.
        assessment
            The evidence in those stretches, if it has been read already.

        Returns
        -------
        A `Prediction`, whose verdict is a label, or `inconclusive` with a reason.
        """
        front_end = self.spec.front_end
        if stretches is None:
            recording.require_finite()
            recording, sensor = vetted(recording)
            if sensor.unusable:
                return Prediction(INCONCLUSIVE, 0.0, {}, reason=sensor.unusable)
            stretches = sensor.stretches
        if reason := self.too_narrow(recording):
            return Prediction(INCONCLUSIVE, 0.0, {}, reason=reason)
        whole, evidence = Example.of(recording, UNLABELLED, machine=machine, speed=speed), None
        if self.spec.fusion:
            names = self.spec.features
            evidence = assessed_features(assessment, names) if assessment else whole_evidence(whole, names)
        stride = max(front_end.stride, front_end.window // 2)  # more overlap would only repeat the same votes
        scores = []
        window = math.ceil(front_end.window * recording.require_rate() / front_end.rate)  # in the recording's samples
        for start, stop in stretches:
            for part in chunks(stop - start, max(_SAMPLES_AT_ONCE, window)):
                if part.stop - part.start < window - 1:
                    continue
                piece = whole.cut(start + part.start, start + part.stop).at_rate(front_end.rate)
                windows = Windows.cut([piece], [], front_end.window, stride, features=front_end.features)
                if evidence is not None:
                    windows = replace(windows, evidence=np.tile(evidence, (len(windows), 1)))
                scores += [self.score(windows)] if len(windows) else []
        if not scores:
            reason = f"The model needs {front_end.window / front_end.rate:.3g} s without a break; this is too short."
            return Prediction(INCONCLUSIVE, 0.0, {}, reason=reason)
        probabilities, unfamiliarity, borrowed = map(np.concatenate, zip(*scores, strict=True))
        prediction = judge(self.spec, probabilities, unfamiliarity, stride / front_end.rate)
        if borrowed.mean() > 0.5 and not prediction.reason:
            reason = f"The signal is new to the model, so it takes its label, {prediction.verdict}, from the evidence."
            return replace(prediction, reason=reason)
        return prediction

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model as one .safetensors file, which takes its name only once it is whole."""
        check_output(Path(path), overwrite=overwrite)
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.scorer.state_dict().items()} | {"seen": self.seen}
        description = spec_as_json(self.spec)
        save_arrays(Path(path), arrays, {KEY: description, "sha256": checksum(description, arrays)})
