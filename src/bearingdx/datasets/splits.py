"""Splits that do not leak. Recordings are split first; windows are cut afterwards, inside each part."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, UsageError
from .examples import Dataset, Example
from .landmarks import landmarks, unseen_stretches

SPLITS = ("auto", "specimen", "condition", "recording", "time")
TIME_BLOCKS = 7
_GAP_SECONDS = 0.05
# One each to train, validate and test on.
_ENOUGH = 3
# With fewer groups than this, none can be spared for validation, which then takes a block of time.
_ENOUGH_FOR_VALIDATION = 5
_MOST_FOLDS = 5

_GROUP: dict[str, Callable[[Example], str | None]] = {
    "specimen": lambda example: example.specimen,
    "condition": lambda example: example.condition,
    "recording": lambda example: example.recording.file or str(id(example)),
}
_MEANING = {
    "time": "Test windows come from the same recordings as the training windows, "
    "so this figure says nothing about new recordings or new bearings.",
    "recording": "The test recordings are new, but may come from the bearings that were trained on, "
    "so this figure does not show how the model does on new bearings.",
    "condition": "The test conditions are new, but the bearings may be those that were trained on, "
    "so this figure does not show how the model does on new bearings.",
}
NEW_BEARINGS = "The test bearings were never trained on, so this figure estimates accuracy on new bearings in this rig."


@dataclass(frozen=True)
class Split:
    name: str
    train: list[Example]
    validation: list[Example]
    test: list[Example]

    @property
    def unseen_specimens(self) -> bool | None:
        """Whether no test bearing was trained or validated on; None if the data do not say."""
        if self.name == "time":
            return False
        known = {example.specimen for example in self.train + self.validation}
        tested = {example.specimen for example in self.test}
        if (known & tested) - {None}:
            return False
        return None if None in known | tested else True

    @property
    def meaning(self) -> str:
        """One line on what an accuracy from this split says about new bearings."""
        return NEW_BEARINGS if self.unseen_specimens else _MEANING.get(self.name, _MEANING["recording"])


def make_splits(dataset: Dataset, name: str, *, window: int, seed: int = 0) -> list[Split]:
    """Every fold of a split; together their test parts cover the data. `window` is the length hoped for."""
    if name not in SPLITS:
        raise UsageError(f"unknown split {name!r}; choose one of {', '.join(SPLITS)}")
    examples = dataset.examples
    if name == "auto":
        name = next((n for n in ("specimen", "recording") if _fewest_groups(examples, n) >= _ENOUGH), "time")
    if name == "time":
        return [time_split(examples, fold) for fold in range(TIME_BLOCKS)]
    if (fewest := _fewest_groups(examples, name)) < 2:
        raise InputError(
            f"{dataset.name}: --split {name} needs a {name} stated for every file, and two or more "
            "for each label; add them to the manifest, or use --split auto"
        )
    count = min(_MOST_FOLDS, fewest)
    places = _deal(examples, name, count, seed)
    folds = [places[_GROUP[name](example)] for example in examples]
    return [_group_split(examples, folds, fold, count, name, window) for fold in range(count)]


def time_split(examples: list[Example], fold: int = 0) -> Split:
    """One seventh of each recording to test, another to validate; fold 0 tests on the last."""
    test = (-1 - fold) % TIME_BLOCKS
    validation = test - 1 if test else 1
    return Split("time", *_by_blocks(examples, validation, test))


def hold_back(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Training and validation parts of recordings that need no test part."""
    train, validation, _ = _by_blocks(examples, TIME_BLOCKS - 1, None)
    return train, validation


def first_share(examples: list[Example], share: float, window: int) -> tuple[list[Example], list[Example]]:
    """The first `share` of each recording, and the rest after a gap; whole recordings if they are short."""
    if share * min(len(example.recording) for example in examples) >= window:
        ends = [round(share * len(example.recording)) for example in examples]
        rest = [e.cut(end + _gap(e), len(e.recording)) for e, end in zip(examples, ends, strict=True)]
        return [e.cut(0, end) for e, end in zip(examples, ends, strict=True)], [e for e in rest if len(e.recording)]
    first = []
    for label in dict.fromkeys(example.label for example in examples):
        own = [example for example in examples if example.label == label]
        # A lone recording gives one window, the least that can be learned from.
        first += (
            own[: max(1, round(share * len(own)))]
            if len(own) > 1
            else [own[0].cut(0, max(window, round(share * len(own[0].recording))))]
        )
    return first, without_seen([example for example in examples if example not in first], seen_codes(first))


def without_seen(examples: list[Example], seen: np.ndarray) -> list[Example]:
    """The stretches of the examples that hold none of the landmark codes in `seen`."""
    return [e.cut(*stretch) for e in examples for stretch in unseen_stretches(e.recording.samples, seen)]


def seen_codes(examples: list[Example]) -> np.ndarray:
    return np.unique(np.concatenate([landmarks(example.recording.samples)[1] for example in examples]))


def _gap(example: Example) -> int:
    return min(round(_GAP_SECONDS * example.recording.require_rate()), len(example.recording) // (4 * TIME_BLOCKS))


def _by_blocks(
    examples: list[Example], validation: int, test: int | None
) -> tuple[list[Example], list[Example], list[Example]]:
    parts: tuple[list[Example], list[Example], list[Example]] = ([], [], [])
    roles = [2 if block == test else 1 if block == validation else 0 for block in range(TIME_BLOCKS)]
    borders = [block for block in range(1, TIME_BLOCKS) if roles[block] != roles[block - 1]]
    for example in examples:
        length, gap = len(example.recording), _gap(example)
        for first, stop in zip([0, *borders], [*borders, TIME_BLOCKS], strict=True):
            # The gap comes out of the less precious side: training, then validation.
            start = first * length // TIME_BLOCKS + gap * (first > 0 and roles[first - 1] > roles[first])
            end = stop * length // TIME_BLOCKS - gap * (stop < TIME_BLOCKS and roles[stop] > roles[first])
            parts[roles[first]].append(example.cut(start, end))
    return parts


def _fewest_groups(examples: list[Example], name: str) -> int:
    groups = defaultdict(set)
    for example in examples:
        if (group := _GROUP[name](example)) is None:
            return 0
        groups[example.label].add(group)
    return min(map(len, groups.values()))


def _deal(examples: list[Example], name: str, count: int, seed: int) -> dict[str | None, int]:
    """Deal whole groups to folds, each to the fold that has least of its labels so far."""
    labels = defaultdict(set)
    for example in examples:
        labels[_GROUP[name](example)].add(example.label)
    groups = list(labels)
    held: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(count))
    places = {}
    shuffled = [groups[i] for i in np.random.default_rng(seed).permutation(len(groups))]
    for group in sorted(shuffled, key=lambda group: -len(labels[group])):
        places[group] = int(np.argmin(sum(held[label] for label in labels[group])))
        for label in labels[group]:
            held[label][places[group]] += 1
    return places


def _group_split(examples: list[Example], folds: list[int], fold: int, count: int, name: str, window: int) -> Split:
    def of(*wanted: int) -> list[Example]:
        return [example for example, place in zip(examples, folds, strict=True) if place in wanted]

    others = [(fold + step) % count for step in range(1, count)]
    too_short = min(len(example.recording) for example in examples) < TIME_BLOCKS * window
    if count >= _ENOUGH_FOR_VALIDATION or (too_short and count >= _ENOUGH):
        train, validation = of(*others[1:]), of(others[0])
    else:
        train, validation = hold_back(of(*others))
    # Files may overlap in part, as excerpts of one long recording do.
    return Split(name, train, validation, without_seen(of(fold), seen_codes(train + validation)))
