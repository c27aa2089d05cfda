"""Windows to a calibrated model."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional as F

from ..datasets.windows import Windows
from ..errors import UsageError, require_positive
from ..models.backbones import SMALLEST_IMAGE, imagenet_weights
from ..models.base import Network
from ..models.registry import DEFAULT, Recipe, architecture
from ..physics.features import FORMAT_1
from ..predictor.devices import best_device
from ..predictor.familiarity import LEAST_THRESHOLD, SAME_BEARING
from ..predictor.front_end import FrontEnd
from ..predictor.meanings import decide_meanings
from ..predictor.model import Model
from ..predictor.scorer import FAULT_PROBABILITIES, Scorer
from ..predictor.spec import LARGEST_IMAGE, LONGEST_WINDOW, ModelSpec
from ..predictor.torch_backend import TorchBackend, build_scorer
from .checkpoint import Checkpoint
from .feed import CACHE_BYTES, Feed
from .loop import Watcher, fit, validate
from .results import Epoch

_SAMPLE = 4096  # windows, for what is estimated and not learned
_CLEAN_TRAINING_SNR_DB = 12.0  # how much noise a network that never trained on any is trusted with


@dataclass(frozen=True)
class Settings:
    """Choices for one training run. None takes the architecture's own."""

    arch: str = DEFAULT
    epochs: int | None = None
    batch_size: int | None = None
    window: int | None = None
    image_size: int = 224
    denoise: bool | None = None
    evidence: bool = True
    pretrained: bool = True
    weights: Path | None = None
    seed: int = 0
    meanings: Mapping[str, str | None] | None = None  # by label, where its words do not say or mislead
    stop_early: bool = True
    cool_down: bool = True

    def __post_init__(self) -> None:
        entry = architecture(self.arch)
        require_positive(epochs=self.epochs)
        for name, value, low, high in (
            ("batch size", self.batch_size, 2, 1 << 16),
            ("window", self.window, entry.shortest_window, LONGEST_WINDOW),
            ("image size", self.image_size, SMALLEST_IMAGE, LARGEST_IMAGE),
            ("seed", self.seed, 0, 1 << 32),
        ):
            if value is not None and not low <= value <= high:
                raise UsageError(f"{name} must be from {low} to {high} for {self.arch}, not {value}")

    @property
    def recipe(self) -> Recipe:
        recipe = architecture(self.arch).recipe
        patience = recipe.patience if self.stop_early else None
        return replace(
            recipe,
            epochs=self.epochs or recipe.epochs,
            batch_size=self.batch_size or recipe.batch_size,
            patience=patience,
            cooldown=recipe.cooldown if self.cool_down else 0,
        )

    def spec(self, labels: list[str], rate: float, window: int, *, has_evidence: bool = False) -> ModelSpec:
        entry = architecture(self.arch)
        evidence = entry.evidence and self.evidence and has_evidence
        front_end = FrontEnd(
            rate,
            window,
            denoise=entry.denoise if self.denoise is None else self.denoise,
            image_size=self.image_size if entry.backbone else None,
            evidence=evidence,
            features=FORMAT_1 if evidence else (),
        )
        meanings = decide_meanings(labels, self.meanings)
        return ModelSpec(self.arch, labels, meanings, front_end, pretrained=bool(entry.backbone) and self.pretrained)


def fit_model(
    settings: Settings,
    spec: ModelSpec,
    train: Windows,
    validation: Windows,
    *,
    checkpoint: Checkpoint | None = None,
    watcher: Watcher | None = None,
) -> tuple[Model, list[Epoch]]:
    backbone = architecture(spec.arch).backbone
    weights = imagenet_weights(backbone, settings.weights) if backbone and spec.pretrained else None
    torch.manual_seed(settings.seed)
    scorer = build_scorer(spec, weights)
    return fit_scorer(
        scorer, spec, train, validation, settings.recipe, settings.seed, checkpoint=checkpoint, watcher=watcher
    )


def fit_scorer(
    scorer: Scorer,
    spec: ModelSpec,
    train: Windows,
    validation: Windows,
    recipe: Recipe,
    seed: int,
    *,
    fine_tuning: bool = False,
    checkpoint: Checkpoint | None = None,
    watcher: Watcher | None = None,
) -> tuple[Model, list[Epoch]]:
    """Train a new scorer, or fine-tune a trained one, then calibrate it on the validation windows."""
    device = best_device()
    scorer.to(device)
    began = time.perf_counter()
    _estimate(scorer, spec.front_end, train.at_most(_SAMPLE), recipe, device, fine_tuning)
    estimating = time.perf_counter() - began

    def feed(windows: Windows, share: float) -> Feed:
        budget = int(share * CACHE_BYTES)
        return Feed(windows, spec.front_end, scorer.network, device, reduced=recipe.reduced_precision, budget=budget)

    checking = feed(_with_noisy_copy(validation.at_most(_SAMPLE), recipe, seed), 0.2)
    history = fit(
        scorer,
        feed(train, 0.8),
        checking,
        recipe,
        seed=seed,
        keep_statistics=fine_tuning,
        checkpoint=checkpoint,
        watcher=watcher,
    )
    logits, unfamiliarity, labels = validate(scorer, checking)
    if not history:
        accuracy = float((logits.argmax(dim=1) == labels).float().mean())
        loss = float(F.cross_entropy(logits, labels))
        history = [Epoch(1, loss, loss, accuracy, estimating)]
    scorer.temperature.fill_(_temperature(logits, labels))
    scorer.doubt.fill_(1 / (len(labels) + 2))  # n windows without an error do not show certainty
    clean = unfamiliarity[: min(len(validation), _SAMPLE)]
    threshold = max(LEAST_THRESHOLD, float(clean.quantile(0.98)))
    backend = TorchBackend(scorer, reduced_precision=recipe.reduced_precision)
    return Model(replace(spec, threshold=threshold), backend), history


@torch.no_grad()
def _estimate(
    scorer: Scorer, front_end: FrontEnd, sample: Windows, recipe: Recipe, device: torch.device, fine_tuning: bool
) -> None:
    wave = scorer.condition(torch.from_numpy(sample.array).to(device))
    spectra = torch.cat([scorer.familiarity.spectrum(part).cpu() for part in wave.split(256)])
    lowest_snr = _CLEAN_TRAINING_SNR_DB if recipe.noise_db is None else recipe.noise_db
    scorer.familiarity.learn(spectra, sample.labels, lowest_snr)
    if sample.evidence is not None:
        named = sample.evidence[:, FAULT_PROBABILITIES] > 0.5
        typical = np.any([named[sample.labels == label].mean(axis=0) > 0.3 for label in set(sample.labels)], axis=0)
        scorer.faults_seen[torch.from_numpy(typical)] = 1
        # Where a label stands for several bearings, a look-alike spectrum is no ground for giving it.
        if sample.several_specimens and not fine_tuning:
            scorer.known_within.fill_(SAME_BEARING)
    if not fine_tuning and type(scorer.network).estimate is not Network.estimate:
        if front_end.denoise:
            wave = scorer.condition(torch.from_numpy(front_end.views(sample)["denoised"]).to(device))
        scorer.network.estimate(wave, torch.from_numpy(sample.labels).to(device))


def _with_noisy_copy(windows: Windows, recipe: Recipe, seed: int) -> Windows:
    """A network that trains under noise is also chosen and calibrated under it."""
    if recipe.noise_db is None:
        return windows
    noisy = windows.noisy(recipe.noise_db + 4, seed)
    both = Windows.of(np.concatenate([windows.array, noisy.array]), np.tile(windows.labels, 2))
    if windows.evidence is None:
        return both
    return replace(both, evidence=np.concatenate([windows.evidence, np.zeros_like(windows.evidence)]))


def _temperature(logits: Tensor, labels: Tensor) -> float:
    """Temperature scaling. A weak pull towards 1 keeps an error-free validation set from driving it to 0."""

    def loss(log_temperature: float) -> float:
        return float(F.cross_entropy(logits / np.exp(log_temperature), labels, reduction="sum")) + log_temperature**2

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 6), method="bounded").x))
