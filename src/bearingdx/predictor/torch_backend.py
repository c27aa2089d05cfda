"""Running a model on PyTorch."""

from pathlib import Path

import numpy as np
import torch

from ..models.base import Shape, Views
from ..models.compact_format1 import CompactFormat1
from ..models.registry import architecture
from .devices import best_device, has_bfloat16, precision
from .scorer import Scorer
from .spec import ModelSpec

# bfloat16 moves a logit by a few hundredths, which this near certainty moves a probability by under 1e-3.
_DECISIVE = 0.98


def build_scorer(spec: ModelSpec, weights: Path | None = None) -> Scorer:
    entry = architecture(spec.arch)
    shape = Shape(len(spec.labels), spec.front_end.window, entry.backbone, spec.pretrained, weights)
    network = entry.network_class()
    if spec.arch == "compact" and spec.front_end.features:  # only a model from format 1 has both
        network = CompactFormat1
    return Scorer(network(shape), spec.front_end.window)


def as_tensors(views: dict[str, np.ndarray], device: torch.device) -> Views:
    return {name: torch.from_numpy(view).to(device) for name, view in views.items()}


class TorchBackend:
    def __init__(self, scorer: Scorer, *, reduced_precision: bool) -> None:
        self.device = best_device()
        self.scorer = scorer.to(self.device).eval()
        self.reduced_precision = reduced_precision and has_bfloat16(self.device)

    @classmethod
    def restored(cls, spec: ModelSpec, arrays: dict[str, np.ndarray], *, float32: bool) -> TorchBackend:
        """With the weights of a saved model."""
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        scorer = build_scorer(spec)
        scorer.familiarity.shapes = tensors["familiarity.shapes"]  # their number varies
        scorer.load_state_dict(tensors)
        return cls(scorer, reduced_precision=architecture(spec.arch).recipe.reduced_precision and not float32)

    @torch.inference_mode()
    def __call__(self, views: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Windows that reduced precision leaves in any doubt are run again in float32."""
        tensors = as_tensors(views, self.device)
        with precision(self.device, reduced=self.reduced_precision):
            probabilities, unfamiliarity = self.scorer(tensors)
        doubtful = probabilities.amax(dim=1) < _DECISIVE * (1 - self.scorer.doubt)
        if self.reduced_precision and doubtful.any():
            probabilities[doubtful] = self.scorer({name: view[doubtful] for name, view in tensors.items()})[0]
        return probabilities.cpu().numpy(), unfamiliarity.cpu().numpy()
