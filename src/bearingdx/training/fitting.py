"""Windows to a calibrated model."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from ..datasets.windows import Windows
from ..errors import UsageError, require_positive
from ..models.backbones import SMALLEST_IMAGE, imagenet_weights
from ..models.base import Network
from ..models.registry import DEFAULT, Recipe, architecture
from ..physics.features import CURRENT
from ..predictor.devices import best_device
from ..predictor.familiarity import LEAST_THRESHOLD
from ..predictor.front_end import FrontEnd
from ..predictor.meanings import decide_meanings
from ..predictor.model import Model
from ..predictor.scorer import Scorer
from ..predictor.spec import LARGEST_IMAGE, LONGEST_WINDOW, ModelSpec
from ..predictor.torch_backend import TorchBackend, build_scorer
from .calibration import Answers, fit_temperature, fit_trust
from .checkpoint import Checkpoint
from .feed import Feed, cache_bytes
from .loop import Watcher, fit, validate
from .results import Epoch

_SAMPLE = 4096  # windows, for what is estimated and not learned
_PROBE_EPOCHS = 6  # a probe trains for one in this many of the recipe's epochs
_PROBE_SAMPLE = 512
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
    as_in_paper: bool = False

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
        entry = architecture(self.arch)
        recipe = entry.paper_recipe if self.as_in_paper and entry.paper_recipe else entry.recipe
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
        front_end = FrontEnd(
            rate,
            window,
            denoise=entry.denoise if self.denoise is None else self.denoise,
            image_size=self.image_size if entry.backbone else None,
            features=CURRENT if entry.evidence and self.evidence and has_evidence else (),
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
    """Train a network, and temper it for new bearings as far as held-out ones call for."""
    backbone = architecture(spec.arch).backbone
    weights = imagenet_weights(backbone, settings.weights) if backbone and spec.pretrained else None
    recipe, seed = settings.recipe, settings.seed
    torch.manual_seed(seed)
    scorer = build_scorer(spec, weights)
    model, history = fit_scorer(scorer, spec, train, validation, recipe, seed, checkpoint=checkpoint, watcher=watcher)
    new = ~np.isin(validation.bearings, ["", *train.bearings])
    held_out = [(model, validation[new])] if new.any() else [] if backbone else _probes(spec, train, recipe, seed)
    if held_out:
        known = _answers(model, train if new.any() else validation, recipe)
        answers = [_answers(*pair, recipe) for pair in held_out]
        bearings = sum(len(set(windows.bearings)) for _, windows in held_out)
        trust, within = fit_trust(known, Answers(*map(torch.cat, zip(*answers, strict=True))), bearings)
        scorer.new_bearing_trust.fill_(trust)
        scorer.known_within.fill_(within)
    return model, history


def _probes(spec: ModelSpec, train: Windows, recipe: Recipe, seed: int) -> list[tuple[Model, Windows]]:
    """Two briefly trained networks, each with the windows of the bearings that only the other was trained on.

    A label's only bearing trains both. There are no probes unless most labels have more than one.
    """
    bearings, halves, several = train.bearings, np.full(len(train), -1), 0
    for label in np.unique(train.labels):
        own = train.labels == label
        names, numbers = np.unique(bearings[own], return_inverse=True)
        if len(names) > 1 and all(names):
            halves[own] = np.random.default_rng([seed, label]).permutation(len(names))[numbers] % 2
            several += 1
    if 2 * several <= len(spec.labels):
        return []
    brief = replace(recipe, epochs=-(-recipe.epochs // _PROBE_EPOCHS))
    probes = []
    for half in (0, 1):
        rest = train[halves != half]
        torch.manual_seed(seed + half)
        model, _ = fit_scorer(build_scorer(spec), spec, rest, rest.at_most(_PROBE_SAMPLE // 2), brief, seed)
        probes.append((model, train[halves == half]))
    return probes


def _answers(model: Model, windows: Windows, recipe: Recipe) -> Answers:
    scorer, sample = model.scorer, windows.at_most(_PROBE_SAMPLE)
    feed = Feed(sample, model.spec.front_end, scorer.network, best_device(), reduced=recipe.reduced_precision, budget=0)
    logits, unfamiliarity, labels = validate(scorer, feed)
    return Answers(scorer.calibrated(logits), unfamiliarity, labels)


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
        budget = int(share * cache_bytes(device))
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
    scorer.temperature.fill_(fit_temperature(logits, labels))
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
