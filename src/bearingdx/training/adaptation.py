"""Fine-tuning a saved model for a new load or speed, with or without labels."""

import copy
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..datasets.examples import UNLABELLED, Dataset, Example
from ..datasets.sources import load_dataset
from ..datasets.splits import first_share, seen_codes, without_seen
from ..datasets.windows import Windows
from ..diagnosis.result import INCONCLUSIVE
from ..errors import InputError, UsageError, require_positive
from ..models.registry import Recipe, architecture
from ..outputs import check_output
from ..predictor.meanings import decide_meanings
from ..predictor.model import Model
from ..predictor.storage import load_model
from .evaluation import score_windows, testing_windows, usable_by
from .fitting import fit_scorer
from .loop import Watcher
from .results import Epoch, Training
from .weighing import with_machines_of

_EPOCHS = 5
_LEARNING_RATE = 3e-4  # at most; a recipe with a lower one keeps its own
_PSEUDO_LABEL_CONFIDENCE = 0.7


def adapt(
    model: Model | str | Path,
    data: Dataset | str | Path,
    *,
    fraction: float = 0.3,
    out: str | Path | None = None,
    unlabelled: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    meanings: Mapping[str, str | None] | None = None,
    overwrite: bool = False,
    watcher: Watcher | None = None,
) -> Training:
    """Fine-tune a copy of a model on the first `fraction` of each recording, and test on the rest.

    Parameters
    ----------
    model
        A model, or the path of its .safetensors file. It is never changed.
    data
        As for `train`, or recordings without labels.
    fraction
        The share of each labelled recording to learn from.
    out, overwrite
        The .safetensors file to write, and whether one that exists may be replaced.
    unlabelled
        Ignore the labels. The model then labels the recordings that it is sure of, and learns from those.
    epochs, seed, watcher
        As for `train`.
    meanings
        Corrections to what the model's labels mean, as for `train`.

    Returns
    -------
    A `Training`, whose `before` is the source model's result on the same test.
    """
    began = time.perf_counter()
    require_positive(epochs=epochs)
    if not 0 < fraction <= 1:
        raise UsageError(f"fraction must be above 0 and at most 1, not {fraction}")
    if out:
        check_output(Path(out), inputs=[] if isinstance(model, Model) else [model], overwrite=overwrite)
    source = model if isinstance(model, Model) else load_model(model)
    corrected = decide_meanings(source.labels, meanings, source.spec.meanings)
    source = replace(source, spec=replace(source.spec, meanings=corrected))
    dataset = load_dataset(data, labelled=False)
    if out:
        check_output(Path(out), inputs=dataset.files)
    has_labels = dataset.labels != [UNLABELLED]
    dataset = usable_by(source, dataset, labelled=has_labels)
    front_end = source.spec.front_end
    known, rest = first_share(dataset.examples, fraction if has_labels else 1, front_end.window)
    if unlabelled or not has_labels:
        known = _pseudo_labelled(source, known, dataset.name)

    windows = Windows.cut(
        known, source.labels, front_end.window, max(1, front_end.window // 8), features=front_end.features
    )
    if len(windows) < 2:
        raise InputError(
            f"{dataset.name}: gives fewer than two windows to learn from; raise --fraction, or record for longer"
        )
    recipe = architecture(source.spec.arch).recipe
    adapted, history = fine_tune(source, windows, recipe, epochs=epochs, seed=seed, watcher=watcher)
    adapted = replace(adapted, seen=np.union1d(source.seen, seen_codes(known)))
    if fusion := source.spec.fusion:
        adapted = replace(adapted, spec=replace(adapted.spec, fusion=with_machines_of(fusion, known)))

    tested = testing_windows(source.spec, without_seen(rest, adapted.seen))
    meaning = (
        "The test is the rest of the recordings that were adapted to, so this figure says nothing about new bearings."
    )
    before, after = (score_windows(m, tested, "time", meaning) if len(tested) else None for m in (source, adapted))
    warnings = list(dataset.warnings)
    if absent := [label for label in source.labels if label not in {example.label for example in known}]:
        warnings.append(f"Nothing here shows {', '.join(absent)} under the new conditions, so that is untested there.")
    if out:
        adapted.save(out, overwrite=overwrite)
    counts = {"train": len(windows), "validation": 0, "test": len(tested)}
    return Training(
        adapted, "time", False, counts, history, after, time.perf_counter() - began, before=before, warnings=warnings
    )


def fine_tune(
    source: Model,
    windows: Windows,
    recipe: Recipe,
    *,
    epochs: int | None = None,
    seed: int = 0,
    watcher: Watcher | None = None,
) -> tuple[Model, list[Epoch]]:
    """A short, fixed schedule: too little signal can be spared to validate on, so the calibration stays."""
    scorer = copy.deepcopy(source.scorer)
    if not any(parameter.requires_grad for parameter in scorer.parameters()):
        raise UsageError(
            f"{source.spec.arch} is not a network, and cannot be fine-tuned; train it again on all the data"
        )
    recipe = replace(
        recipe,
        epochs=epochs or _EPOCHS,
        learning_rate=min(recipe.learning_rate, max(_LEARNING_RATE, recipe.learning_rate / 5)),
        steps=recipe.steps and -(-recipe.steps // 3),
        patience=None,
        new_layer_gain=1,  # none is new any more
        strip_epochs=0,
    )
    # Labels that the new data lack must not be trained away.
    scorer.network.absent_labels = [i for i in range(len(source.labels)) if i not in windows.labels]
    calibration = [scorer.temperature.clone(), scorer.doubt.clone()]
    torch.manual_seed(seed)
    model, history = fit_scorer(
        scorer, source.spec, windows, windows.at_most(64), recipe, seed, fine_tuning=True, watcher=watcher
    )
    scorer.temperature, scorer.doubt = calibration
    scorer.network.absent_labels = []
    return replace(model, spec=source.spec), history


def _pseudo_labelled(model: Model, examples: list[Example], name: str) -> list[Example]:
    """A whole recording's verdict is far surer than one window's, so it teaches the windows that dissent."""
    predictions = [model.predict(example.recording, example.machine, example.speed) for example in examples]
    sure = [
        replace(example, label=prediction.verdict)
        for example, prediction in zip(examples, predictions, strict=True)
        if prediction.verdict != INCONCLUSIVE and prediction.confidence >= _PSEUDO_LABEL_CONFIDENCE
    ]
    if not sure:
        raise InputError(
            f"{name}: the model is sure of none of these recordings, so it cannot teach itself; label some"
        )
    return sure
