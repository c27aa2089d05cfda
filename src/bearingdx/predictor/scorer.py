"""A network with its first filter, its calibration and its sense of the unfamiliar: what ONNX gets."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..dsp.rates import band_taps
from ..models.base import Network, Views
from ..models.blocks import overlapping_frames
from .familiarity import Familiarity

_BLOCK = 64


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
        filtered = overlapping_frames(padded[:, 0], len(self.matrix), _BLOCK) @ self.matrix
        return _standardised(filtered.flatten(1)[:, : self.window]).unsqueeze(1)


def _standardised(wave: Tensor) -> Tensor:
    centred = wave - wave.mean(dim=1, keepdim=True)
    return centred / centred.square().mean(dim=1, keepdim=True).sqrt().clamp_min(1e-20)


def tempered(probabilities: Tensor, unfamiliarity: Tensor, new_bearing_trust: Tensor, known_within: Tensor) -> Tensor:
    """Raised to a power that falls from 1, on a bearing that was trained on, to `new_bearing_trust`."""
    known = torch.sigmoid(4 * (1 - unfamiliarity / known_within))
    power = new_bearing_trust + (1 - new_bearing_trust) * known
    return torch.softmax(power.unsqueeze(1) * probabilities.clamp_min(1e-30).log(), dim=1)


class Scorer(nn.Module):
    temperature: Tensor
    doubt: Tensor
    new_bearing_trust: Tensor
    known_within: Tensor  # the unfamiliarity up to which a signal counts as from a bearing that was trained on

    def __init__(self, network: Network, window: int) -> None:
        super().__init__()
        self.network = network
        self.condition = Conditioner(window)
        self.familiarity = Familiarity(window)
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("doubt", torch.zeros(()))
        self.register_buffer("new_bearing_trust", torch.ones(()))
        self.register_buffer("known_within", torch.ones(()))

    def logits(self, views: Views) -> tuple[Tensor, Tensor]:
        """Uncalibrated logits and unfamiliarity. Any image has been through `Network.frozen` already."""
        views = dict(views)
        with torch.autocast(views["wave"].device.type, enabled=False):
            views["wave"] = self.condition(views["wave"])
            distance, plainness = self.familiarity(views["wave"])
            if "denoised" in views:
                views["wave"] = self.condition(views.pop("denoised"))
        logits, recognised = self.network.answer(views, distance)
        return logits.float(), torch.maximum(distance, plainness) * (1 - recognised)

    def calibrated(self, logits: Tensor) -> Tensor:
        """Probabilities as they hold on the bearings that were trained on."""
        temperature, doubt = self.temperature.to(logits.device), self.doubt.to(logits.device)
        return (1 - doubt) * torch.softmax(logits / temperature, dim=1) + doubt / logits.shape[1]

    def forward(self, views: Views) -> tuple[Tensor, Tensor]:
        """Calibrated probabilities and unfamiliarity, from the front end's views."""
        if "image" in views:
            views = {**views, "image": self.network.frozen(views["image"])}
        logits, unfamiliarity = self.logits(views)
        probabilities = tempered(self.calibrated(logits), unfamiliarity, self.new_bearing_trust, self.known_within)
        return probabilities, unfamiliarity
