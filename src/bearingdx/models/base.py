"""What every network is to the rest of the product."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Views = dict[str, Tensor]


@dataclass(frozen=True)
class Shape:
    """What a network is built for."""

    classes: int
    window: int
    backbone: str | None = None
    pretrained: bool = False  # the backbone's lower stages are ImageNet's, and frozen
    weights: Path | None = None  # where to load them from; None when a saved model will supply them


class Network(nn.Module):
    """Subclasses take a `Shape`, and map a batch to logits in `forward`.

    `forward` gets its views by name: `wave`, z-scored and shaped (batch, 1, window), and, if the
    architecture asks for them, `image` and `evidence`. The evidence has a column for each
    of `FrontEnd.features`, and is all zeros where none could be read. The other methods are optional.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.absent_labels: list[int] = []  # set while fine-tuning on data that lack them

    def answer(self, views: Views, distance: Tensor) -> tuple[Tensor, Tensor]:
        """Logits in use, and from 0 to 1 how surely each window is recognised whatever its spectrum.

        `distance`, from 0 to 1, is how far each window's spectrum lies from those of the training signals.
        """
        return self(**views), torch.zeros_like(distance)

    def pretrained_parameters(self) -> list[nn.Parameter]:
        """Those that start from ImageNet's, and so learn more slowly than the rest."""
        return []

    def frozen(self, image: Tensor) -> Tensor:
        """The part of the work on an image that training never changes, and so does once."""
        return image

    def augment(self, wave: Tensor) -> Tensor:
        """Randomly altered training windows, shaped (batch, window), before any filtering."""
        return wave

    def estimate(self, wave: Tensor, labels: Tensor) -> None:
        """Set whatever is not learned by gradients, once, from training windows."""

    def loss(self, views: Views, labels: Tensor) -> Tensor:
        return self.cross_entropy(self(**views), labels)

    def cross_entropy(self, logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
        """Among the labels that the training data hold."""
        if self.absent_labels:
            present = labels.new_tensor([i for i in range(logits.shape[1]) if i not in self.absent_labels])
            logits, labels = logits[:, present], torch.searchsorted(present, labels)
        return F.cross_entropy(logits, labels, label_smoothing=smoothing)
