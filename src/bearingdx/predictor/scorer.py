"""A network with its first filter, its calibration and its sense of the unfamiliar: what ONNX gets."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..dsp.rates import band_taps
from ..models.base import Network, Views
from ..physics.bearing import FAULTS
from .familiarity import LEAST_THRESHOLD, Familiarity

_BLOCK = 64
FAULT_PROBABILITIES = slice(1, 1 + len(FAULTS))


class Conditioner(nn.Module):
    """Limits (batch, window) to the model's bandwidth and z-scores it, giving (batch, 1, window)."""

    matrix: Tensor

    def __init__(self, window: int) -> None:
        super().__init__()
        taps = band_taps()
        self.window, self.reach = window, len(taps) // 2
        # The filter as a product with blocks of samples, which is many times faster than a one-channel convolution.
        shifted = [np.pad(taps, (shift, _BLOCK - 1 - shift)) for shift in range(_BLOCK)]
        self.register_buffer("matrix", torch.from_numpy(np.stack(shifted, axis=1)), persistent=False)

    def forward(self, wave: Tensor) -> Tensor:
        wave = _standardised(wave).unsqueeze(1)  # first too, so that a large offset costs no precision
        padded = F.pad(F.pad(wave, (self.reach, self.reach), "reflect"), (0, -self.window % _BLOCK))
        filtered = padded[:, 0].unfold(1, len(self.matrix), _BLOCK).contiguous() @ self.matrix
        return _standardised(filtered.flatten(1)[:, : self.window]).unsqueeze(1)


def _standardised(wave: Tensor) -> Tensor:
    centred = wave - wave.mean(dim=1, keepdim=True)
    return centred / centred.square().mean(dim=1, keepdim=True).sqrt().clamp_min(1e-20)


class Scorer(nn.Module):
    temperature: Tensor
    doubt: Tensor
    faults_seen: Tensor
    known_within: Tensor  # the unfamiliarity up to which a signal counts as from a bearing that was trained on

    def __init__(self, network: Network, window: int) -> None:
        super().__init__()
        self.network = network
        self.condition = Conditioner(window)
        self.familiarity = Familiarity(window)
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("doubt", torch.zeros(()))
        self.register_buffer("known_within", torch.tensor(LEAST_THRESHOLD))
        self.register_buffer("faults_seen", torch.zeros(FAULT_PROBABILITIES.stop - FAULT_PROBABILITIES.start))

    def logits(self, views: Views) -> tuple[Tensor, Tensor]:
        """Uncalibrated logits and unfamiliarity. Any image has been through `Network.frozen` already."""
        views = dict(views)
        with torch.autocast(views["wave"].device.type, enabled=False):
            views["wave"] = self.condition(views["wave"])
            distance, plainness = self.familiarity(views["wave"])
            unfamiliarity = torch.maximum(distance, plainness)
            if "denoised" in views:
                views["wave"] = self.condition(views.pop("denoised"))
        if "evidence" not in views:
            return self.network(**views).float(), unfamiliarity
        trust = torch.sigmoid(4 * (1 - distance / self.known_within))
        logits = self.network(**views, trust=trust).float()
        # A clear fault of a kind that training showed is familiar on any bearing.
        recognised = (views["evidence"][:, FAULT_PROBABILITIES] * self.faults_seen).amax(dim=1)
        return logits, unfamiliarity * (1 - recognised)

    def forward(self, views: Views) -> tuple[Tensor, Tensor]:
        """Calibrated probabilities and unfamiliarity, from the front end's views."""
        if "image" in views:
            views = {**views, "image": self.network.frozen(views["image"])}
        logits, unfamiliarity = self.logits(views)
        probabilities = torch.softmax(logits / self.temperature, dim=1)
        return (1 - self.doubt) * probabilities + self.doubt / logits.shape[1], unfamiliarity
