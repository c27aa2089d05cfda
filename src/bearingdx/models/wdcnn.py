"""WDCNN (Zhang et al. 2017): a wide first kernel, then small ones."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .base import Network, Shape
from .blocks import conv_block


class WDCNN(Network):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        widths = [16, 32, 64, 64, 64]
        small = (conv_block(inputs, outputs, 3, pool=2) for inputs, outputs in pairwise(widths))
        self.convolutions = nn.Sequential(conv_block(1, 16, 64, 16, pool=2), *small, nn.Flatten())
        with torch.no_grad():
            features = self.convolutions.eval()(torch.zeros(1, 1, shape.window)).shape[1]
        self.head = nn.Sequential(
            nn.Linear(features, 100), nn.BatchNorm1d(100), nn.ReLU(), nn.Linear(100, shape.classes)
        )

    def forward(self, wave: Tensor) -> Tensor:
        return self.head(self.convolutions(wave))
