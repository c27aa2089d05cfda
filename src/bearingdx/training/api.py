"""Labelled recordings to a tested model."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..datasets.examples import Dataset, Example
from ..datasets.sources import load_dataset
from ..datasets.splits import Split, make_splits, seen_codes
from ..datasets.windows import Windows
from ..dsp.segments import best_length, candidate_lengths
from ..errors import InputError, require_positive
from ..models.registry import DEFAULT, architecture
from ..outputs import check_output
from ..predictor.model import Model
from ..predictor.spec import LONGEST_WINDOW, MOST_LABELS, ModelSpec
from .checkpoint import Checkpoint
from .evaluation import score_windows, testing_windows
from .fitting import Settings, fit_model
from .loop import Watcher
from .results import Training
from .weighing import fit_fusion

_LEAST_SLACK = 1.25  # a training recording's length, in windows
_USUAL_WINDOW = 1024  # where no speed is known to choose a length by


def train(
    data: Dataset | str | Path,
    arch: str = DEFAULT,
    *,
    out: str | Path | None = None,
    split: str = "auto",
    folds: int | None = None,
    overwrite: bool = False,
    resume: bool = False,
    watcher: Watcher | None = None,
    **settings: Any,
) -> Training:
    """Split DATA without leaks, train, calibrate, test, and save to `out` if it is given.

    Parameters
    ----------
    data
        A manifest, a folder with one sub-folder for each label, a named set, or a `Dataset`.
    arch
        A name from `bearingdx list archs`.
    out, overwrite
        The .safetensors file to write, and whether one that exists may be replaced.
    split
        What the test holds out: auto, specimen, condition, recording or time.
    folds
        How many folds to run; all of a specimen or condition split by default, and one of any other.
    resume
        Go on from the last epoch of an interrupted run with the same `out`, data and settings.
    watcher
        Called with a `Progress` after each step.
    **settings
        epochs, batch_size, window, image_size, denoise, evidence, pretrained, weights, seed, and meanings,
        which maps a label to healthy, inner_race, outer_race, ball, cage or other.

    Returns
    -------
    A `Training`, whose `model` and `test` are the first fold's.
    """
    chosen = Settings(arch, **settings)
    require_positive(folds=folds)
    path = Path(out) if out else None
    if path:
        check_output(path, overwrite=overwrite)
    dataset = load_dataset(data)
    if path:
        check_output(path, inputs=[*dataset.files, *filter(None, [chosen.weights])])
    if not 2 <= len(dataset.labels) <= MOST_LABELS:
        found = f"only one label, {dataset.labels[0]!r}" if len(dataset.labels) < 2 else f"{len(dataset.labels)} labels"
        raise InputError(f"{dataset.name}: has {found}; training needs from 2 to {MOST_LABELS}, so add or merge some")
    dataset = dataset.at_rate(dataset.lowest_rate)

    hoped = chosen.window or architecture(arch).window or _USUAL_WINDOW
    splits = make_splits(dataset, split, window=hoped, seed=chosen.seed)
    splits = splits[: folds or (None if split in ("specimen", "condition") else 1)]
    runs = []
    for number, fold in enumerate(splits):
        checkpoint = None
        if path:
            checkpoint = Checkpoint(_checkpoint_path(path, number), _run_key(chosen, fold), resume)
        runs.append(train_split(chosen, fold, dataset.labels, checkpoint=checkpoint, watcher=watcher))
        if number:  # only its test is still needed
            runs[-1] = replace(runs[-1], model=runs[0].model)
    if path:
        # Saved last, so that a file at this name is never an unfinished run's, and resuming need replace nothing.
        runs[0].model.save(path, overwrite=overwrite)
        for number in range(len(splits)):
            _checkpoint_path(path, number).unlink(missing_ok=True)
    tests = [run.test for run in runs if run.test]
    return replace(runs[0], folds=tests, warnings=dataset.warnings, seconds=sum(run.seconds for run in runs))


def train_split(
    settings: Settings,
    split: Split,
    labels: list[str],
    *,
    checkpoint: Checkpoint | None = None,
    watcher: Watcher | None = None,
) -> Training:
    began = time.perf_counter()
    spec = spec_for(settings, split, labels)
    parts = cut_split(spec, split, settings.recipe.stride)
    model, history = fit_model(
        settings, spec, parts["train"], parts["validation"], checkpoint=checkpoint, watcher=watcher
    )
    model = with_fusion(settings, model, split.train + split.validation)
    test = score_windows(model, testing_windows(model.spec, split.test), split.name, split.meaning)
    model = replace(
        model, spec=replace(model.spec, caveat=test.meaning), seen=seen_codes(split.train + split.validation)
    )
    counts = {name: len(windows) for name, windows in parts.items()}
    return Training(model, split.name, split.unseen_specimens, counts, history, test, time.perf_counter() - began)


def with_fusion(settings: Settings, model: Model, examples: list[Example]) -> Model:
    """The model with the fault evidence joined to it, if its architecture asks for that."""
    if not (architecture(settings.arch).fused and settings.evidence):
        return model
    fusion = fit_fusion(examples, model.spec.meanings, several_bearings=bool(model.scorer.new_bearing_trust < 1))
    return replace(model, spec=replace(model.spec, fusion=fusion))


def spec_for(settings: Settings, split: Split, labels: list[str]) -> ModelSpec:
    has_evidence = all(example.has_evidence for example in split.train)
    rate = split.train[0].recording.require_rate()
    return settings.spec(
        labels,
        rate,
        settings.window or window_for(settings.arch, split.train, split.validation, split.test),
        has_evidence=has_evidence,
    )


def cut_split(spec: ModelSpec, split: Split, stride: float) -> dict[str, Windows]:
    """The windows of each part, or an error naming the recording that is too short to give any."""
    front_end = spec.front_end
    step = max(1, round(stride * front_end.window))
    parts = {
        "train": Windows.cut(split.train, spec.labels, front_end.window, step, features=front_end.features),
        "validation": testing_windows(spec, split.validation),
        "test": testing_windows(spec, split.test),
    }
    for (name, windows), examples in zip(parts.items(), (split.train, split.validation, split.test), strict=True):
        if not examples:
            raise InputError(f"no signal is left for the {name} part, as the recordings overlap; remove the copies")
        for example in examples:
            if spec.labels.index(example.label) not in windows.labels:
                raise InputError(
                    f"{example.recording.name}: is too short, as its {name} part holds {len(example.recording)} "
                    f"samples and a window needs {front_end.window}; record for longer, or use a smaller --window"
                )
    return parts


def window_for(arch: str, train: list[Example], *others: list[Example]) -> int:
    """The architecture's own length or the PHDN paper's choice, shortened if the recordings need it."""
    entry = architecture(arch)
    room = min(map(_longest_of_each_label, (train, *others)))
    speeds = [example.recording.rpm or 0 for example in train]
    if entry.window is None and all(speeds):
        lengths = candidate_lengths(train[0].recording.require_rate(), min(speeds))
        if fitting := [length for length in lengths if entry.shortest_window <= length <= min(room, LONGEST_WINDOW)]:
            return best_length([example.recording.samples for example in train], fitting)
    window = entry.window or _USUAL_WINDOW
    # A capture that is one window long could not be shifted in training, and one a little shorter not be judged.
    room = min(room, int(_longest_of_each_label(train) / _LEAST_SLACK))
    while window > room and window // 2 >= max(entry.shortest_window, 256):
        window //= 2
    return window


def _longest_of_each_label(examples: list[Example]) -> int:
    """The length that every label has a recording of."""
    labels = {example.label for example in examples}
    return min(
        (max(len(e.recording) for e in examples if e.label == label) for label in labels), default=LONGEST_WINDOW
    )


def _checkpoint_path(model: Path, fold: int) -> Path:
    return model.with_name(f"{model.name}.resume{fold or ''}")


def _run_key(settings: Settings, split: Split) -> str:
    digest = hashlib.sha256(f"{settings} {architecture(settings.arch).fingerprint()}".encode())
    for example in split.train + split.validation:
        digest.update(example.fingerprint().encode())
    return digest.hexdigest()
