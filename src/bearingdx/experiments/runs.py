"""One run: a model trained once, and everything that any cell reads from it."""

import hashlib
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..datasets.examples import Dataset, Example
from ..datasets.splits import Split
from ..datasets.windows import Windows
from ..models.registry import Architecture, architecture, architectures, register_architecture
from ..predictor.devices import best_device
from ..predictor.model import Model
from ..predictor.torch_backend import build_scorer
from ..training.adaptation import fine_tune
from ..training.api import with_fusion
from ..training.evaluation import score_windows
from ..training.feed import Feed
from ..training.fitting import Settings, fit_model
from ..training.loop import fit
from . import robustness
from .protocols import Parts, at_condition, paper_parts, parts_of, strict_parts, transfer_parts
from .tables import FIRST_PAPER_SHARES, FRACTIONS, SNRS

QUICK_IMAGE, _PAPER_IMAGE = 64, 224
# At the quick budget training ends after about this many windows, by paper.
QUICK_WINDOWS = {1: 4096, 2: 20_480}
_QUICK_EPOCH_WINDOWS = {paper: windows // 3 for paper, windows in QUICK_WINDOWS.items()}  # so each is seen three times
_QUICK_TUNING_WINDOWS = {paper: windows // 4 for paper, windows in QUICK_WINDOWS.items()}
QUICK_TEST_WINDOWS = 600
QUICK_EPOCHS = {1: 10, 2: 30}  # at most, by paper
# For estimates: training's share of the data, its cost with all else that a run does, and with the transfers too.
_TRAINING_SHARE, _WITH_TESTS, _WITH_TRANSFERS, _SECONDS_TO_START = 0.7, 1.2, 2.5, 2
# The parts of the package that cannot change a result. Each network's source counts for its own runs only.
_NO_BEARING_ON_RESULTS = ("cli", "io", "models", "report", "server")


@dataclass(frozen=True)
class Run:
    arch: str
    protocol: str
    budget: str
    seed: int
    paper: int = 1
    shares: tuple[float, ...] = FIRST_PAPER_SHARES
    pretrained: bool = True
    image_size: int | None = None
    batch_size: int | None = None
    share: float = 1.0  # of the training data
    condition: int | None = None
    snr: float | None = None  # for training, validation and test alike
    noisy_tests: bool = False
    transfers: bool = False
    denoise: bool | None = None
    overlap: bool = True  # of the windows of Bai et al., and of the strict protocol's for training
    evidence: bool = False
    robustness: bool = False

    def settled(self) -> Run:
        """With defaults spelled out, so that cells which ask for the same work share it."""
        entry = architecture(self.arch)
        size = self.image_size or (QUICK_IMAGE if self.budget == "quick" else _PAPER_IMAGE)
        return replace(self, image_size=size if entry.backbone else None, batch_size=self.settings.recipe.batch_size)

    @property
    def settings(self) -> Settings:
        return Settings(
            self.arch,
            batch_size=self.batch_size,
            image_size=self.image_size or _PAPER_IMAGE,
            denoise=self.denoise,
            evidence=self.evidence,
            pretrained=self.pretrained,
            seed=self.seed,
            stop_early=self.budget == "quick",
            as_in_paper=True,
            cool_down=False,  # the quick budget has no time for it, and the paper budget never stops early
        )


@dataclass(frozen=True)
class Job:
    """All that a worker needs, so that it needs no shared disk."""

    run: Run
    dataset: Dataset
    entry: Architecture
    threads: int
    other: Dataset | None = None

    def key(self, data_fingerprint: str) -> str:
        parts = (self.run, data_fingerprint, self.entry.fingerprint(), self.threads, code_fingerprint())
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def code_fingerprint() -> str:
    """Of all the source that training and testing go through."""
    package = Path(__file__).parent.parent
    files = sorted(package.rglob("*.py"))
    used = (path for path in files if path.relative_to(package).parts[0] not in _NO_BEARING_ON_RESULTS)
    return hashlib.sha256(b"".join(path.read_bytes() for path in used)).hexdigest()


def perform(job: Job) -> dict[str, Any]:
    run = job.run
    if run.arch not in architectures():
        register_architecture(job.entry)
    torch.set_num_threads(job.threads)
    parts = _parts(run, job.dataset)
    settings = replace(run.settings, epochs=_epochs(run, len(parts.train), QUICK_WINDOWS[run.paper]))
    train, validation, test = (
        parts.noisy(w, run.snr, 3 * run.seed + n) for n, w in enumerate((parts.train, parts.validation, parts.test))
    )
    began = time.perf_counter()
    model, history = fit_model(settings, parts.spec, train, validation)
    result = score_windows(model, test, parts.split, "")
    measures = {name: 100 * value for name, value in result.metrics.items()}
    measures["epoch_seconds"] = float(np.median([epoch.seconds for epoch in history]))
    if run.snr is not None:
        measures[f"snr {run.snr}"] = measures["accuracy"]
    for snr in SNRS if run.noisy_tests else ():
        measures[f"snr {snr}"] = _accuracy(model, parts.noisy(parts.test, snr, 3 * run.seed + 2))
    tested = dict.fromkeys(measures, result.windows)
    if run.robustness:
        split, new = _held_out(run, job.dataset)
        model = with_fusion(settings, model, split.train + split.validation)
        measures["seconds"], tested["seconds"] = time.perf_counter() - began, 0
        tests = robustness.tests_of(model, split.test, new, job.other, run.seed)
        most = QUICK_TEST_WINDOWS if run.budget == "quick" else sys.maxsize
        for name, figure in robustness.measure(model, tests, most).items():
            measures[name], tested[name] = figure
    for name, accuracy, windows in _transfers(model, run, job.dataset) if run.transfers else ():
        measures[name], tested[name] = accuracy, windows
    return {
        "run": asdict(run),
        "measures": measures,
        "split": parts.split,
        "window": parts.spec.front_end.window,
        "windows": tested,
        "labels": result.labels,
        "confusion": result.confusion,
        "history": [asdict(epoch) for epoch in history],
    }


def _transfers(model: Model, run: Run, dataset: Dataset) -> Iterator[tuple[str, float, int]]:
    """The name, accuracy and test windows of each fine-tuning on a part of another condition."""
    most = _QUICK_TUNING_WINDOWS[run.paper]
    for target, fraction in product({0, 1, 2} - {run.condition}, FRACTIONS):
        known, rest = transfer_parts(at_condition(dataset, target), model.spec, run.protocol, fraction, run.seed)
        if run.budget == "quick":
            known, rest = known.at_most(most), rest.at_most(QUICK_TEST_WINDOWS // 2)
        tuned, _ = fine_tune(model, known, run.settings.recipe, epochs=_epochs(run, len(known), most), seed=run.seed)
        yield f"to {target} with {fraction}", _accuracy(tuned, rest), len(rest)


def _held_out(run: Run, dataset: Dataset) -> tuple[Split, list[Example]]:
    return robustness.hold_out_bearing(dataset.at_rate(dataset.lowest_rate), run.seed)


def _parts(run: Run, dataset: Dataset) -> Parts:
    dataset = at_condition(dataset, run.condition)
    if run.robustness:
        parts = parts_of(_held_out(run, dataset)[0], dataset.labels, run.settings)
    elif run.protocol == "paper":
        parts = paper_parts(dataset, run.settings, run.paper, run.shares, run.share, overlap=run.overlap)
    else:
        parts = strict_parts(dataset, run.settings, run.share, overlap=run.overlap)
    if run.budget != "quick":
        return parts
    train = parts.train if run.settings.recipe.steps else parts.train.at_most(_QUICK_EPOCH_WINDOWS[run.paper])
    return replace(
        parts,
        train=train,
        validation=parts.validation.at_most(QUICK_TEST_WINDOWS // 3),
        test=parts.test.at_most(QUICK_TEST_WINDOWS),
    )


def _epochs(run: Run, windows: int, quick_windows: int) -> int:
    recipe = run.settings.recipe
    if run.budget != "quick":
        return recipe.epochs
    if recipe.steps:  # a fixed schedule, cut to a third, or to one short epoch when fine-tuning
        return max(1, recipe.epochs // 3) if quick_windows == QUICK_WINDOWS[run.paper] else 2
    return max(2, min(recipe.epochs, QUICK_EPOCHS[run.paper], round(quick_windows / windows)))


def _accuracy(model: Model, windows: Windows) -> float:
    return 100 * score_windows(model, windows, "", "").accuracy


def estimate_seconds(run: Run, dataset: Dataset) -> float:
    """From a timed step of this network, and the most windows that the run will train on."""
    recipe = run.settings.recipe
    window = architecture(run.arch).window or 1024
    signal = sum(len(example.recording) for example in at_condition(dataset, run.condition).examples)
    each = max(1, int(_TRAINING_SHARE * run.share * signal / (window * recipe.stride)))
    if recipe.steps:
        each = recipe.steps * recipe.batch_size
    elif run.budget == "quick":
        each = min(each, _QUICK_EPOCH_WINDOWS[run.paper])
    windows = each * _epochs(run, each, QUICK_WINDOWS[run.paper]) * (_WITH_TRANSFERS if run.transfers else 1)
    training = windows * _seconds_a_window(run.arch, run.pretrained, run.image_size, window)
    return _SECONDS_TO_START + _WITH_TESTS * training


@cache
def _seconds_a_window(arch: str, pretrained: bool, image_size: int | None, window: int) -> float:
    count = 8 if (image_size or 0) > QUICK_IMAGE else 32
    settings = Settings(arch, epochs=2, batch_size=count, image_size=image_size or _PAPER_IMAGE, pretrained=pretrained)
    spec, recipe = settings.spec(["a", "b"], 12_000, window), replace(settings.recipe, steps=1, patience=None)
    scorer = build_scorer(spec).to(best_device())
    noise = Windows.of(np.random.default_rng(0).standard_normal((count, window)), np.arange(count) % 2)
    train, validation = (
        Feed(w, spec.front_end, scorer.network, best_device(), reduced=recipe.reduced_precision, budget=1 << 30)
        for w in (noise, noise[:2])
    )
    moments = []
    fit(scorer, train, validation, recipe, seed=0, watcher=lambda progress: moments.append(time.perf_counter()))
    return (moments[2] - moments[1]) / count if moments else 0.0  # the second step, once everything is warm
