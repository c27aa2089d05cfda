"""`compact` as format 1 saved it, with the evidence weighed inside the network."""

import torch
from torch import Tensor, nn

from ..physics.bearing import FAULTS
from ..physics.features import FORMAT_1
from .base import Shape, Views
from .compact import Compact

_FAULT_PROBABILITIES = [FORMAT_1.index(f"{fault}.probability") for fault in FAULTS]
# What the signal views still count for on a bearing that they do not recognise.
_LEAST_TRUST = 0.05


class CompactFormat1(Compact):
    faults_seen: Tensor
    known_within: Tensor  # the distance up to which a signal counts as from a bearing that was trained on

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.physical = nn.Linear(len(FORMAT_1), shape.classes, bias=False)
        self.register_buffer("faults_seen", torch.zeros(len(FAULTS)))
        self.register_buffer("known_within", torch.ones(()))

    def answer(self, views: Views, distance: Tensor) -> tuple[Tensor, Tensor]:
        evidence = views["evidence"]
        trust = torch.sigmoid(4 * (1 - distance / self.known_within))
        distrust = evidence[:, :1] * (1 - _LEAST_TRUST) * (1 - trust.unsqueeze(1))
        # A clear fault of a kind that training showed is familiar on any bearing.
        recognised = (evidence[:, _FAULT_PROBABILITIES] * self.faults_seen).amax(dim=1)
        return (1 - distrust) * self(views["wave"]) + self.physical(evidence), recognised

    def loss(self, views: Views, labels: Tensor) -> Tensor:
        return super().loss(views, labels) + self.cross_entropy(self.physical(views["evidence"]), labels)
