"""Gramian angular difference fields into dynamic self-calibrated convolutions."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .base import Network, Shape
from .blocks import GlobalMean, frames

SIZE = 64
_FILTERS = 32
_MOST_FIELDS = 4


def difference_field(series: Tensor) -> Tensor:
    """sin(a_i - a_j), where cos(a) is the series scaled to [-1, 1]."""
    low, high = series.amin(dim=-1, keepdim=True), series.amax(dim=-1, keepdim=True)
    cosine = 2 * (series - low) / (high - low + 1e-6) - 1
    sine = (1 - cosine.square()).clamp_min(1e-4).sqrt()
    return sine.unsqueeze(-1) * cosine.unsqueeze(-2) - cosine.unsqueeze(-1) * sine.unsqueeze(-2)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


class SelfCalibrated(nn.Module):
    """Half the filters are gated by a coarser view of their own input (Liu et al. 2020).

    How far the gate applies is chosen anew for each image, which is the dynamic part.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        half = _FILTERS // 2
        self.enter = nn.Sequential(_conv(inputs, _FILTERS, stride=2), nn.ReLU())
        self.context = nn.Sequential(nn.AvgPool2d(4), _conv(half, half))
        self.calibrated, self.plain = _conv(half, half), _conv(half, half)
        self.strength = nn.Sequential(GlobalMean(), nn.Linear(half, half), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        first, second = self.enter(x).chunk(2, dim=1)
        gate = torch.sigmoid(first + F.interpolate(self.context(first), scale_factor=4))
        gate = 1 + self.strength(first)[..., None, None] * (gate - 1)
        return torch.relu(torch.cat([self.calibrated(first) * gate, self.plain(second)], dim=1))


class GADFDSCM(Network):
    """Averaging a window down to 64 points would erase its resonances. So one field is of the window's
    envelope, and the others are of 64-sample stretches of the wave itself."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.step = shape.window // SIZE
        self.stretches = slice(None, self.step // _MOST_FIELDS * _MOST_FIELDS, self.step // _MOST_FIELDS)
        self.layers = nn.Sequential(
            SelfCalibrated(1 + _MOST_FIELDS), SelfCalibrated(_FILTERS), GlobalMean(), nn.Linear(_FILTERS, shape.classes)
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, wave: Tensor) -> Tensor:
        envelope = frames(wave, self.step)[:, :SIZE].abs().mean(dim=2).unsqueeze(1)
        series = torch.cat([envelope, frames(wave, SIZE)[:, self.stretches]], dim=1)
        return self.layers(difference_field(series))
