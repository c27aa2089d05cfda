"""Making a network's probabilities mean what they say, on the bearings that it knows and on new ones."""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional as F

from ..predictor.scorer import tempered

_TRUSTS, _REACHES = np.linspace(0, 1, 21), np.geomspace(0.03, 0.24, 7)
# A few held-out bearings say little, so the estimate is pulled to a modest trust, as by this many more bearings.
_MODEST_TRUST, _MODEST_BEARINGS = 0.3, 3


class Answers(NamedTuple):
    """Calibrated probabilities, unfamiliarity and true labels of some windows."""

    probabilities: Tensor
    unfamiliarity: Tensor
    labels: Tensor


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """Temperature scaling. A weak pull towards 1 keeps an error-free validation set from driving it to 0."""

    def loss(log_temperature: float) -> float:
        return float(F.cross_entropy(logits / np.exp(log_temperature), labels, reduction="sum")) + log_temperature**2

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 6), method="bounded").x))


def fit_trust(known: Answers, held_out: Answers, bearings: int) -> tuple[float, float]:
    """How far to trust the network on a new bearing, and the unfamiliarity up to which one counts as known.

    `held_out` holds the answers on this many `bearings`, each from a network that did not train on it. Even
    if all are right, the next bearing may be wrong: by the rule of succession, one time in `bearings` + 2.
    """

    def loss(choice: tuple[float, float]) -> float:
        total = 0.0
        for answers, smoothing in ((known, 0.0), (held_out, 1 / (bearings + 2))):
            logs = tempered(answers.probabilities, answers.unfamiliarity, *map(torch.tensor, choice)).log()
            total += float(F.cross_entropy(logs, answers.labels, label_smoothing=smoothing))
        return total

    trust, reach = min(product(_TRUSTS.tolist(), _REACHES.tolist()), key=loss)
    return (bearings * trust + _MODEST_BEARINGS * _MODEST_TRUST) / (bearings + _MODEST_BEARINGS), reach
