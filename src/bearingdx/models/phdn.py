"""The PHDN paper's parallel heterogeneous deep network, and each of its branches alone."""

from itertools import pairwise, starmap

import torch
from torch import Tensor, nn

from .backbones import Backbone
from .base import Network, Shape
from .blocks import GlobalMean, row_conv

_DROPOUT = 0.3


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.main = nn.Sequential(
            row_conv(inputs, outputs, 3, stride), nn.ReLU(inplace=True), row_conv(outputs, outputs, 3)
        )
        self.skip = nn.Identity() if stride == 1 else row_conv(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.main(x) + self.skip(x))


class ResNet1D(nn.Module):
    """ResNet18 over one dimension, ending in 512 features."""

    width = 512

    def __init__(self) -> None:
        super().__init__()
        widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
        self.stem = nn.Sequential(row_conv(1, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d((1, 3), (1, 2), (0, 1)))
        self.stages = nn.Sequential(*starmap(Residual, pairwise(widths)), GlobalMean())
        self.to(memory_format=torch.channels_last)

    def forward(self, wave: Tensor) -> Tensor:
        return self.stages(self.stem(wave.unsqueeze(2)))


def classifier(features: int, classes: int) -> nn.Sequential:
    """Section 2.3, which gives the second layer no activation."""
    return nn.Sequential(
        *(nn.Linear(features, 512), nn.BatchNorm1d(512), nn.ReLU(), nn.Dropout(_DROPOUT)),
        *(nn.Linear(512, 256), nn.BatchNorm1d(256), nn.Dropout(_DROPOUT)),
        nn.Linear(256, classes),
    )


class WaveBranch(Network):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.resnet = ResNet1D()
        self.head = classifier(ResNet1D.width, shape.classes)

    def forward(self, wave: Tensor) -> Tensor:
        return self.head(self.resnet(wave))


class ImageBranch(Network):
    other_features = 0

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.backbone = Backbone(shape)
        self.head = classifier(self.backbone.width + self.other_features, shape.classes)

    def pretrained_parameters(self) -> list[nn.Parameter]:
        return list(self.backbone.parameters()) if self.backbone.is_frozen else []

    def frozen(self, image: Tensor) -> Tensor:
        return self.backbone.frozen(image)

    def forward(self, wave: Tensor, image: Tensor) -> Tensor:
        return self.head(self.backbone(image))


class PHDN(ImageBranch):
    other_features = ResNet1D.width

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.resnet = ResNet1D()

    def forward(self, wave: Tensor, image: Tensor) -> Tensor:
        return self.head(torch.cat([self.resnet(wave), self.backbone(image)], dim=1))
