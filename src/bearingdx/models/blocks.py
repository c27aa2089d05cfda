"""Layers that several architectures share."""

import torch
from torch import Tensor, nn


def conv_block(inputs: int, outputs: int, kernel: int, stride: int = 1, pool: int = 1) -> nn.Sequential:
    """Convolution, batch norm, ReLU, and max pooling if `pool` is above 1."""
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm1d(outputs),
        *([MaxPool(pool)] if pool > 1 else []),  # commutes with ReLU, and leaves it less to do
        nn.ReLU(inplace=True),
    )


def row_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """Convolution and batch norm along an image of one row: only 2D layers get the fast channels-last kernels."""
    conv = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class MaxPool(nn.MaxPool1d):
    def __init__(self, size: int) -> None:
        super().__init__(size, ceil_mode=True)


class OverTime(nn.Module):
    """A recurrent layer over (batch, channels, time), returning every step in the same layout."""

    def __init__(self, recurrent: nn.RNNBase) -> None:
        super().__init__()
        self.recurrent = recurrent

    def forward(self, x: Tensor) -> Tensor:
        return self.recurrent(x.permute(2, 0, 1))[0].permute(1, 2, 0)


class GlobalMax(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.amax(dim=2)


class GlobalMean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(2).mean(dim=2)


class CBAM(nn.Module):
    """Attention over channels, then over time (Woo et al. 2018)."""

    def __init__(self, channels: int, reduction: int = 8) -> None:
        super().__init__()
        self.channel = nn.Sequential(
            nn.Linear(channels, channels // reduction), nn.ReLU(), nn.Linear(channels // reduction, channels)
        )
        self.spatial = nn.Conv1d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        x = x * torch.sigmoid(self.channel(x.mean(dim=2)) + self.channel(x.amax(dim=2))).unsqueeze(2)
        return x * torch.sigmoid(self.spatial(torch.stack([x.mean(dim=1), x.amax(dim=1)], dim=1)))


def frames(wave: Tensor, length: int) -> Tensor:
    """(batch, samples) or (batch, 1, samples) as (batch, frames, length), dropping what is left over."""
    count = wave.shape[-1] // length
    return wave[..., : count * length].reshape(-1, count, length)


def overlapping_frames(x: Tensor, length: int, hop: int) -> Tensor:
    """(batch, samples) as (batch, frames, length), for a length of whole hops.

    As `unfold` gives them, which ONNX would run as a gather of single samples.
    """
    hops = frames(x, hop)
    count = hops.shape[1] - length // hop + 1
    return torch.cat([hops[:, first : first + count] for first in range(length // hop)], dim=2)


def fourier_basis(length: int, bins: slice) -> Tensor:
    """Hann-windowed cosines, then sines: frames times this matrix are their spectra, in ONNX too."""
    angles = 2 * torch.pi * torch.outer(torch.arange(length).double(), torch.arange(length)[bins].double()) / length
    return torch.cat([angles.cos(), angles.sin()], dim=1).float() * torch.hann_window(length)[:, None]


def power(spectra: Tensor) -> Tensor:
    """The power in spectra made with `fourier_basis`."""
    real, imaginary = spectra.chunk(2, dim=-1)
    return torch.addcmul(real * real, imaginary, imaginary)
