"""The papers' own way of cutting and splitting, which leaks, beside our strict one."""

from dataclasses import dataclass, replace

import numpy as np

from ..datasets.examples import Dataset, Example
from ..datasets.splits import Split, first_share, make_splits
from ..datasets.windows import Windows
from ..dsp.noise import with_noise
from ..dsp.segments import best_length, candidate_lengths, standardised, windows_of
from ..errors import InputError
from ..models.registry import architecture
from ..predictor.spec import ModelSpec
from ..training.api import cut_split, spec_for
from ..training.evaluation import testing_windows
from ..training.fitting import Settings

_SECOND_WINDOW, _SECOND_STRIDE = 1200, 300


@dataclass(frozen=True)
class Parts:
    spec: ModelSpec
    train: Windows
    validation: Windows
    test: Windows
    split: str
    lengths: list[int] | None = None  # of each label's signal, where zeros fill the rest of its windows

    def noisy(self, windows: Windows, snr_db: float | None, seed: int) -> Windows:
        """The PHDN paper adds noise to the signal before it is cut, so the padding gets none."""
        if snr_db is None or self.lengths is None:
            return windows.noisy(snr_db, seed)
        array, rng = windows.array, np.random.default_rng(seed)
        for code, length in enumerate(self.lengths):
            own = windows.labels == code
            array[own, :length] = with_noise(array[own, :length], snr_db, rng)
        return Windows.of(array, windows.labels)


def conditions_of(dataset: Dataset) -> list[str | None]:
    return list(dict.fromkeys(example.condition for example in dataset.examples))


def at_condition(dataset: Dataset, index: int | None) -> Dataset:
    if index is None:
        return dataset
    conditions = conditions_of(dataset)
    if len(conditions) < 3:
        raise InputError(f"{dataset.name}: this table needs three loads or speeds; name them in a condition column")
    return replace(
        dataset, examples=[example for example in dataset.examples if example.condition == conditions[index]]
    )


def class_lengths(dataset: Dataset) -> dict[str, int]:
    """The PHDN paper's length for each label. Like the paper, it takes every file at the lowest rate, as it is."""
    speeds = [example.recording.rpm or 0 for example in dataset.examples]
    if not all(speeds):
        raise InputError(f"{dataset.name}: segment lengths need the shaft speed; add an rpm column")
    candidates = candidate_lengths(dataset.lowest_rate, min(speeds))
    return {
        label: best_length([e.recording.samples for e in dataset.examples if e.label == label], candidates)
        for label in dataset.labels
    }


def paper_windows(
    dataset: Dataset, labels: list[str], lengths: dict[str, int], window: int | None = None, stride: int | None = None
) -> Windows:
    """Segments of each label's length, zero-padded to the longest. They overlap only if `stride` is given."""
    window = window or max(lengths.values())

    def cut(example: Example) -> np.ndarray:
        length = min(lengths[example.label], window)
        segments = standardised(windows_of(example.recording.samples, length, stride or length))
        return np.pad(segments, ((0, 0), (0, window - length)))

    arrays = [cut(example) for example in dataset.examples]
    codes = np.repeat([labels.index(example.label) for example in dataset.examples], [len(array) for array in arrays])
    return Windows.of(np.concatenate(arrays), codes)


def at_random(windows: Windows, shares: tuple[float, ...], seed: int) -> list[Windows]:
    """A stratified random split, in the order of `shares`, and then the rest."""
    rng = np.random.default_rng(seed)
    parts: list[list[np.ndarray]] = [[] for _ in range(len(shares) + 1)]
    for label in np.unique(windows.labels):
        own = rng.permutation(np.flatnonzero(windows.labels == label))
        for part, chosen in zip(parts, np.split(own, np.ceil(np.cumsum(shares) * len(own)).astype(int)), strict=True):
            part.append(chosen)
    return [windows[np.sort(np.concatenate(part))] for part in parts]


def paper_parts(
    dataset: Dataset, settings: Settings, paper: int, shares: tuple[float, ...], share: float, *, overlap: bool = False
) -> Parts:
    lengths = class_lengths(dataset) if paper == 1 else dict.fromkeys(dataset.labels, _SECOND_WINDOW)
    windows = paper_windows(dataset, dataset.labels, lengths, stride=_SECOND_STRIDE if paper == 2 and overlap else None)
    train, validation, test = at_random(windows, shares[:2], settings.seed)
    if not (len(validation) and len(test)):
        raise InputError(f"{dataset.name}: gives too few windows of {windows.length} samples; use longer recordings")
    spec = settings.spec(dataset.labels, dataset.lowest_rate, windows.length)
    train = at_random(train, (share,), settings.seed)[0]
    return Parts(spec, train, validation, test, "random windows", list(lengths.values()) if paper == 1 else None)


def strict_parts(dataset: Dataset, settings: Settings, share: float, *, overlap: bool = True) -> Parts:
    """Our default split. Each seed takes the next fold."""
    dataset = dataset.at_rate(dataset.lowest_rate)
    splits = make_splits(dataset, "auto", window=architecture(settings.arch).window or 1024)
    split: Split = splits[settings.seed % len(splits)]
    return parts_of(split, dataset.labels, settings, share, overlap=overlap)


def parts_of(split: Split, labels: list[str], settings: Settings, share: float = 1, *, overlap: bool = True) -> Parts:
    spec = spec_for(settings, split, labels)
    if share < 1:
        split = replace(split, train=first_share(split.train, share, spec.front_end.window)[0])
    recipe = settings.recipe
    parts = cut_split(spec, split, recipe.stride if overlap or recipe.steps else 1)
    return Parts(spec, parts["train"], parts["validation"], parts["test"], split.name)


def transfer_parts(
    target: Dataset, spec: ModelSpec, protocol: str, fraction: float, seed: int
) -> tuple[Windows, Windows]:
    """Windows of another condition to fine-tune on, and the rest to test on."""
    front_end = spec.front_end
    if protocol == "paper":
        windows = paper_windows(target, spec.labels, class_lengths(target), front_end.window)
        known, rest = at_random(windows, (fraction,), seed)
        return known, rest
    first, others = first_share(target.at_rate(front_end.rate).examples, fraction, front_end.window)
    stride = max(1, round(architecture(spec.arch).recipe.stride * front_end.window))
    return Windows.cut(first, spec.labels, front_end.window, stride), testing_windows(spec, others)
