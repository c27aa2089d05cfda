"""A Bayesian variational Transformer: attention weights are random, and predictions average over them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .base import Network, Shape, Views
from .blocks import conv_block

_WIDTH, _HEADS, _FEEDFORWARD, _BLOCKS = 64, 4, 256, 3
_PATCH = 32
_DRAWS = 8
_KL_WEIGHT = 0.01


class BayesianBlock(nn.Module):
    """An encoder block whose attention weights are log-normal, with a learned mean and spread."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.spread = nn.Linear(_WIDTH, _HEADS)
        self.merge = nn.Linear(_WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _FEEDFORWARD), nn.GELU(), nn.Linear(_FEEDFORWARD, _WIDTH)
        )

    def forward(self, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The output, and the KL divergence of the log weights from a standard normal prior."""
        normed = self.norm(x)
        query, key, value = self.project(normed).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        mean = query @ key.transpose(2, 3) / (_WIDTH // _HEADS) ** 0.5
        spread = F.softplus(self.spread(normed)).transpose(1, 2).unsqueeze(3) + 1e-4
        weights = torch.softmax(mean + spread * noise, dim=3)
        x = x + self.merge((weights @ value).transpose(1, 2).flatten(2))
        divergence = 0.5 * (mean.square().mean() + spread.square().mean() - 1) - spread.log().mean()
        return x + self.feedforward(x), divergence


class Bayesformer(Network):
    draws: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        tokens = shape.window // _PATCH
        self.embed = conv_block(1, _WIDTH, 32, _PATCH // 4, pool=4)
        self.position = nn.Parameter(0.02 * torch.randn(tokens, _WIDTH))
        self.blocks = nn.ModuleList(BayesianBlock() for _ in range(_BLOCKS))
        self.head = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 64), nn.ReLU(), nn.Linear(64, shape.classes))
        # The ensemble is drawn once and saved, so that a window always gets the same answer.
        self.register_buffer("draws", torch.randn(_DRAWS, _BLOCKS, _HEADS, tokens, tokens))

    def tokens(self, wave: Tensor) -> Tensor:
        return self.embed(wave).transpose(1, 2)[:, : len(self.position)] + self.position

    def sample(self, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and KL divergence of some tokens, under one draw of the attention weights."""
        divergences = []
        for block, block_noise in zip(self.blocks, noise, strict=True):
            x, divergence = block(x, block_noise)
            divergences.append(divergence)
        return self.head(x.mean(dim=1)), torch.stack(divergences).sum()

    def forward(self, wave: Tensor) -> Tensor:
        tokens = self.tokens(wave)
        members = [self.sample(tokens, noise)[0].softmax(dim=1) for noise in self.draws]
        return torch.stack(members).mean(dim=0).clamp_min(1e-30).log()

    def loss(self, views: Views, labels: Tensor) -> Tensor:
        logits, divergence = self.sample(self.tokens(views["wave"]), torch.randn_like(self.draws[0]))
        return self.cross_entropy(logits, labels) + _KL_WEIGHT * divergence
