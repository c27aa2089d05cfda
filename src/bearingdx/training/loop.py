"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..dsp.threads import chunks
from ..errors import BearingdxError
from ..models.backbones import SMALLEST_IMAGE
from ..models.registry import Recipe
from ..predictor.devices import precision, repeatable_sums
from ..predictor.scorer import Scorer
from .checkpoint import Checkpoint, State
from .feed import Feed
from .results import Epoch

# Validation has converged once it is free of errors, with a loss under this, twice running.
_CONVERGED_LOSS = 0.05
_VALIDATION_BATCH = 32
# Of an image's time axis. A window holds about two turns of the shaft, so a strip still shows several impacts.
_STRIP_SHARE = 0.4


@dataclass(frozen=True)
class Progress:
    """Sent after each step, and with `finished` after each epoch."""

    epoch: int
    epochs: int
    step: int
    steps: int
    finished: Epoch | None = None


Watcher = Callable[[Progress], None]


def fit(
    scorer: Scorer,
    train: Feed,
    validation: Feed,
    recipe: Recipe,
    *,
    seed: int,
    keep_statistics: bool = False,
    checkpoint: Checkpoint | None = None,
    watcher: Watcher | None = None,
) -> list[Epoch]:
    """Train in place, and leave the best epoch's weights. `keep_statistics` freezes batch norm."""
    network = scorer.network
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if not trainable:
        return []
    pretrained = set(network.pretrained_parameters())
    groups = [
        {"params": [parameter for parameter in trainable if (parameter in pretrained) == kind], "gain": gain}
        for kind, gain in ((True, 1), (False, recipe.new_layer_gain if pretrained else 1))
    ]
    optimizer = torch.optim.AdamW(groups, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
    state = State(network, optimizer)
    if checkpoint:
        checkpoint.restore(state)

    while (number := len(state.history)) < (end := _planned_epochs(state.history, recipe)):
        began = time.perf_counter()
        # Seeding each epoch by itself is what lets a resumed run repeat an unbroken one.
        rng = np.random.default_rng([seed, number])
        torch.manual_seed(int(rng.integers(1 << 62)))
        batches = _batches(len(train), recipe, rng)
        network.train()
        if keep_statistics:
            for module in network.modules():
                if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
                    module.eval()
        strips = number < min(recipe.strip_epochs, end - 1)
        total = torch.zeros((), device=train.device)
        for step, chosen in enumerate(batches):
            for group in optimizer.param_groups:
                group["lr"] = group["gain"] * _learning_rate(recipe, number + step / len(batches), end)
            with repeatable_sums():
                loss = _loss(scorer, train, chosen, strips=strips)
                loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            total += loss.detach()
            if watcher:
                watcher(Progress(number, end, step + 1, len(batches)))
        logits, _, labels = validate(scorer, validation)
        validation_loss = float(F.cross_entropy(logits, labels))
        if not math.isfinite(validation_loss):
            raise BearingdxError(f"training diverged in epoch {number + 1}; try another --seed or --batch-size")
        accuracy = float((logits.argmax(dim=1) == labels).float().mean())
        state.record(
            Epoch(number + 1, float(total) / len(batches), validation_loss, accuracy, time.perf_counter() - began)
        )
        if checkpoint:
            checkpoint.store(state)
        if watcher:
            watcher(Progress(number, end, len(batches), len(batches), state.history[-1]))
    network.load_state_dict(state.best, strict=False)
    return state.history


@torch.no_grad()
def validate(scorer: Scorer, feed: Feed) -> tuple[Tensor, Tensor, Tensor]:
    """Uncalibrated logits, unfamiliarity and labels."""
    scorer.eval()
    results = []
    with precision(feed.device, reduced=feed.reduced):
        for part in chunks(len(feed), _VALIDATION_BATCH if feed.reduced else 8 * _VALIDATION_BATCH):
            views, labels = feed[np.arange(part.start, part.stop)]
            results.append((*scorer.logits(views), labels))
    logits, unfamiliarity, labels = (torch.cat(column).cpu() for column in zip(*results, strict=True))
    return logits, unfamiliarity, labels


def _loss(scorer: Scorer, feed: Feed, chosen: np.ndarray, *, strips: bool) -> Tensor:
    views, labels = feed[chosen]
    if strips and (size := feed.front_end.image_size):
        views["image"] = _strip(views["image"], size)
    views["wave"] = scorer.condition(scorer.network.augment(views.pop("denoised", views["wave"])))
    with precision(feed.device, reduced=feed.reduced):
        return scorer.network.loss(views, labels)


def _strip(images: Tensor, size: int) -> Tensor:
    """A random part of the time axis, of images `size` pixels wide or of their frozen features."""
    width = images.shape[2]
    kept = max(1, round(_STRIP_SHARE * size / SMALLEST_IMAGE)) * SMALLEST_IMAGE * width // size
    first = int(torch.randint(width - kept + 1, ()))
    return images[:, :, first : first + kept].contiguous()


def _batches(count: int, recipe: Recipe, rng: np.random.Generator) -> list[np.ndarray]:
    """Batches of nearly equal size: a last one of a single window would break batch norm."""
    total = recipe.steps * recipe.batch_size if recipe.steps else min(count, recipe.most_windows or count)
    order = np.concatenate([rng.permutation(count) for _ in range(-(-total // count))])[:total]
    return np.array_split(order, min(-(-total // recipe.batch_size), total // 2))


def _learning_rate(recipe: Recipe, elapsed: float, end: int) -> float:
    """After `elapsed` epochs of a run that will stop at `end`."""
    done, warmup = elapsed / recipe.epochs, recipe.warmup
    if done < warmup:
        share = 0.05 + 0.95 * done / warmup
    else:
        share = 0.5 + 0.5 * math.cos(math.pi * (done - warmup) / (1 - warmup))
    if end < recipe.epochs:  # a schedule that is cut short would otherwise end at its noisiest
        share *= (end - elapsed) / recipe.cooldown
    return recipe.learning_rate * share


def _planned_epochs(history: list[Epoch], recipe: Recipe) -> int:
    """All of the recipe's, until validation has converged; then only the cooldown is left."""
    converged = (count for count in range(len(history) + 1) if _converged(history[:count], recipe))
    return min(recipe.epochs, next(converged, recipe.epochs) + recipe.cooldown)


def _converged(history: list[Epoch], recipe: Recipe) -> bool:
    if recipe.patience is None or not history:
        return False
    if recipe.good_enough and history[-1].validation_accuracy >= recipe.good_enough:
        return True
    if len(history) < 2:
        return False
    best = min(history, key=lambda epoch: epoch.validation_loss)
    clean = all(e.validation_accuracy == 1 and e.validation_loss < _CONVERGED_LOSS for e in history[-2:])
    return clean or history[-1].epoch - best.epoch >= recipe.patience
