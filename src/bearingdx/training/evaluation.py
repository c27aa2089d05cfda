"""Testing a model on labelled recordings."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..datasets.examples import Dataset, Example
from ..datasets.sources import load_dataset
from ..datasets.splits import without_seen
from ..datasets.windows import Windows
from ..errors import InputError, UsageError
from ..predictor.model import Model
from ..predictor.spec import ModelSpec
from ..predictor.storage import load_model
from ..predictor.verdicts import LEAST_CONFIDENCE
from .results import Evaluation

AT_CHANCE = "This is no better than guessing the commonest label: the model has learned nothing, so do not use it."


def evaluate(
    model: Model | str | Path, data: Dataset | str | Path, *, snr: float | None = None, seed: int = 0
) -> Evaluation:
    """Test on DATA, leaving out any signal that the model was trained or validated on.

    Parameters
    ----------
    model
        A model, or the path of a .safetensors or .onnx file.
    data
        Labelled recordings, as for `train`.
    snr, seed
        Add white noise at this signal-to-noise ratio in dB, drawn from this seed.

    Returns
    -------
    An `Evaluation`, with `accuracy`, `metrics` and `confusion` over windows.
    """
    if snr is not None and not -100 <= snr <= 200:
        raise UsageError(f"snr must be from -100 to 200 dB, not {snr}")
    model = model if isinstance(model, Model) else load_model(model)
    dataset = usable_by(model, load_dataset(data))
    everything = Windows.cut(dataset.examples, model.labels, model.spec.front_end.window, model.spec.front_end.stride)
    unseen = without_seen(dataset.examples, model.seen)
    if snr is not None:
        rng = np.random.default_rng(seed)
        unseen = [example.noisy(snr, rng) for example in unseen]
    windows = testing_windows(model.spec, unseen)
    if not len(windows):
        cause = "was trained or validated on all of it" if len(everything) else "needs longer recordings"
        raise InputError(f"{dataset.name}: nothing is left to test, since the model {cause}; give it other recordings")
    left_out = len(everything) - len(windows)
    if not len(model.seen):
        split = "unchecked recordings"
        meaning = (
            "This model holds no record of its training signal, so some of this signal may have been trained on. "
            "Evaluate the .safetensors file that it came from, or export that again."
        )
    elif left_out > 0:
        split = "unseen signal"
        meaning = (
            "Some of these recordings were trained on, and only the rest of the signal is tested, "
            "so this figure does not show how the model does on new bearings."
        )
    else:
        split = "new recordings"
        meaning = (
            "None of this signal was trained on. The figure holds for new bearings only if these bearings are new."
        )
    result = score_windows(model, windows, split, meaning)
    return replace(result, left_out=max(0, left_out), snr=snr, warnings=dataset.warnings + result.warnings)


def usable_by(model: Model, dataset: Dataset, *, labelled: bool = True) -> Dataset:
    """The data at the model's rate, or an error if it has other labels or too narrow a band."""
    spelled = {label.casefold(): label for label in model.labels} | {label: label for label in model.labels}
    examples = []
    for example in dataset.examples:
        label = spelled.get(example.label) or spelled.get(example.label.casefold())
        if labelled and label is None:
            raise InputError(f"{dataset.name}: the model has no label {example.label!r}; use {', '.join(model.labels)}")
        if reason := model.too_narrow(example.recording):
            raise InputError(f"{example.recording.name}: {reason}")
        examples.append(replace(example, label=label or example.label))
    return replace(dataset, examples=examples).at_rate(model.spec.front_end.rate)


def testing_windows(spec: ModelSpec, examples: list[Example]) -> Windows:
    front_end = spec.front_end
    whole = spec.fusion is not None
    return Windows.cut(examples, spec.labels, front_end.window, front_end.stride, features=spec.features, whole=whole)


def score_windows(model: Model, windows: Windows, split: str, meaning: str) -> Evaluation:
    probabilities, unfamiliarity, _ = model.score(windows)
    predicted = probabilities.argmax(axis=1)
    inconclusive = (unfamiliarity > model.spec.threshold) | (probabilities.max(axis=1) < LEAST_CONFIDENCE)
    count = len(model.labels)
    confusion = np.bincount(windows.labels * count + predicted, minlength=count * count).reshape(count, count)
    result = Evaluation(
        model.labels,
        confusion.tolist(),
        split,
        meaning,
        model.spec.front_end.stride,
        specimens=len(set(windows.bearings)) if all(windows.bearings) else None,
        recordings=len(np.unique(windows.pieces)),
        inconclusive=int(inconclusive.sum()),
        errors_or_inconclusive=int((inconclusive | (predicted != windows.labels)).sum()),
    )
    return replace(result, meaning=AT_CHANCE) if result.at_chance else result
