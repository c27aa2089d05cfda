"""The improved parallel 1D-CNN of Bai et al. (2025), its smaller version, and its ablations."""

import torch
from torch import Tensor, nn

from .base import Network, Shape
from .blocks import CBAM, GlobalMax, OverTime, conv_block

_WIDTH = 64
_DROPOUT = 0.2
# The first layer's kernel, stride and pooling. Both leave an eighth of the samples.
_LARGE, _SMALL = (64, 4, 2), (7, 2, 4)


def _convolutions(kernel: int, stride: int, pool: int) -> list[nn.Module]:
    return [conv_block(1, 16, kernel, stride, pool), conv_block(16, 32, 3, pool=2), conv_block(32, _WIDTH, 3, pool=2)]


def _gru() -> OverTime:
    return OverTime(nn.GRU(_WIDTH, _WIDTH))


class Branches(Network):
    """Branches side by side, each ending in global max pooling, under one softmax layer."""

    first_layers: tuple[tuple[int, int, int], ...] = (_LARGE, _SMALL)

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.branches = nn.ModuleList(
            nn.Sequential(*_convolutions(*first), *self.after_convolutions(), GlobalMax())
            for first in self.first_layers
        )
        self.head = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(_WIDTH * len(self.branches), shape.classes))

    def after_convolutions(self) -> list[nn.Module]:
        return []

    def forward(self, wave: Tensor) -> Tensor:
        return self.head(torch.cat([branch(wave) for branch in self.branches], dim=1))


class IP1DCNN(Branches):
    def after_convolutions(self) -> list[nn.Module]:
        return [_gru(), CBAM(_WIDTH)]


class LargeKernel(Branches):
    first_layers = (_LARGE,)


class SmallKernel(Branches):
    first_layers = (_SMALL,)


class CNNGRU(LargeKernel):
    def after_convolutions(self) -> list[nn.Module]:
        return [_gru()]


class Lite(Network):
    """Section 3.2.2: a primary branch with GRU and attention, and a shallow auxiliary one."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.primary = nn.Sequential(
            conv_block(1, 32, 64, 4, pool=2), conv_block(32, _WIDTH, 3, pool=4), _gru(), CBAM(_WIDTH), GlobalMax()
        )
        self.auxiliary = nn.Sequential(conv_block(1, 16, 7, 2), GlobalMax(), nn.Linear(16, 32), nn.ReLU())
        self.head = nn.Sequential(
            nn.Linear(_WIDTH + 32, 64), nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(64, shape.classes)
        )

    def forward(self, wave: Tensor) -> Tensor:
        return self.head(torch.cat([self.primary(wave), self.auxiliary(wave)], dim=1))
