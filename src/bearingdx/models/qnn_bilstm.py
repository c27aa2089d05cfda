"""Quadratic neurons, then a bidirectional LSTM."""

import torch
from torch import Tensor, nn

from .base import Network, Shape
from .blocks import GlobalMean, MaxPool, OverTime

_NEURONS, _HIDDEN = 128, 64


class QuadraticConv(nn.Module):
    """(w1·x + b1)(w2·x + b2) + w3·x² + b3, starting out as an ordinary linear neuron."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.first, self.second, self.squares = (
            nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2) for _ in range(3)
        )
        for conv, bias in ((self.second, 1.0), (self.squares, 0.0)):
            nn.init.zeros_(conv.weight)
            nn.init.constant_(conv.get_parameter("bias"), bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.first(x) * self.second(x) + self.squares(torch.square(x))


class QNNBiLSTM(Network):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.layers = nn.Sequential(
            *(QuadraticConv(1, _NEURONS, 64, 16), nn.BatchNorm1d(_NEURONS), nn.ReLU(), MaxPool(2)),
            *(QuadraticConv(_NEURONS, _NEURONS, 3, 2), nn.BatchNorm1d(_NEURONS), nn.ReLU()),
            OverTime(nn.LSTM(_NEURONS, _HIDDEN, num_layers=2, bidirectional=True)),
            *(GlobalMean(), nn.Dropout(0.2), nn.Linear(2 * _HIDDEN, shape.classes)),
        )

    def forward(self, wave: Tensor) -> Tensor:
        return self.layers(wave)
