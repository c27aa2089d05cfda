"""A generator with wavelet kernels, against a discriminator that also classifies."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from .base import Network, Shape, Views
from .blocks import CBAM, GlobalMean

_LATENT = 32
_GROWTH = 4  # of the length, in each of the generator's three blocks


class WaveletConv(nn.Module):
    """Upsamples each channel through a Morlet wavelet with a learned frequency and width, then mixes them."""

    def __init__(self, inputs: int, outputs: int, taps: int = 32) -> None:
        super().__init__()
        self.frequency = nn.Parameter(torch.linspace(0.02, 0.4, inputs)[:, None, None])
        self.log_width = nn.Parameter(torch.full((inputs, 1, 1), 1.5))
        self.register_buffer("time", torch.arange(taps) - (taps - 1) / 2, persistent=False)
        self.mix = nn.Conv1d(inputs, outputs, 1)

    def kernels(self) -> Tensor:
        time = self.get_buffer("time")
        return torch.exp(-0.5 * (time / self.log_width.exp()).square()) * torch.cos(
            2 * torch.pi * self.frequency * time
        )

    def forward(self, x: Tensor) -> Tensor:
        kernels = self.kernels()
        padding = (kernels.shape[-1] - _GROWTH) // 2
        return self.mix(F.conv_transpose1d(x, kernels, stride=_GROWTH, padding=padding, groups=len(kernels)))


class Generator(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.window = shape.window
        self.label = nn.Embedding(shape.classes, _LATENT)
        self.blocks = nn.Sequential(
            *(WaveletConv(_LATENT, 16), nn.BatchNorm1d(16), nn.ReLU()),
            *(WaveletConv(16, 8), nn.BatchNorm1d(8), nn.ReLU()),
            WaveletConv(8, 1),
        )

    def forward(self, labels: Tensor) -> Tensor:
        noise = torch.randn(len(labels), _LATENT, -(-self.window // _GROWTH**3), device=labels.device)
        wave = self.blocks(noise + self.label(labels).unsqueeze(2))[..., : self.window]
        return F.layer_norm(wave, (self.window,))  # z-scored, as real windows are


class Discriminator(nn.Module):
    """Two convolutional layers, the first at three kernel sizes, and attention. The last output is 'real'."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        sizes = ((12, 63), (10, 31), (10, 15))
        self.scales = nn.ModuleList(nn.Conv1d(1, filters, size, 4, size // 2) for filters, size in sizes)
        self.layers = nn.Sequential(
            *(nn.LeakyReLU(0.2), nn.MaxPool1d(4), nn.Conv1d(32, 64, 5, 2, 2), nn.LeakyReLU(0.2)),
            *(CBAM(64), GlobalMean(), nn.LayerNorm(64), nn.Linear(64, classes + 1)),
        )

    def forward(self, wave: Tensor) -> Tensor:
        return self.layers(torch.cat([scale(wave) for scale in self.scales], dim=1))


class CWMSGAN(Network):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.generator = Generator(shape)
        self.discriminator = Discriminator(shape.classes)

    def forward(self, wave: Tensor) -> Tensor:
        return self.discriminator(wave)[:, :-1]

    def losses(self, wave: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The discriminator's loss and the generator's. Each has a gradient only for its own side."""
        fake = self.generator(labels)
        real, made = self.discriminator(torch.cat([wave, fake.detach()])).chunk(2)
        judging = F.softplus(-real[:, -1]).mean() + F.softplus(made[:, -1]).mean()
        classifying = self.cross_entropy(real[:, :-1], labels) + 0.1 * self.cross_entropy(made[:, :-1], labels)
        fixed = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        judged = functional_call(self.discriminator, fixed, (fake,))
        return judging + classifying, F.softplus(-judged[:, -1]).mean() + self.cross_entropy(judged[:, :-1], labels)

    def loss(self, views: Views, labels: Tensor) -> Tensor:
        discriminator, generator = self.losses(views["wave"], labels)
        return discriminator + generator
