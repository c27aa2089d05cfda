"""The tests that separate models: a bearing, a noise level and a rig that training never showed."""

from dataclasses import replace

import numpy as np

from ..datasets.examples import Dataset, Example
from ..datasets.splits import Split, time_split
from ..errors import InputError
from ..predictor.meanings import guess_meaning
from ..predictor.model import Model
from ..training.evaluation import score_windows, testing_windows, usable_by

NOISE_DB = (0, -5)


def by_location(dataset: Dataset) -> Dataset:
    """Labelled by what each label means, so that the sizes of a fault become bearings of one label."""
    return replace(dataset, examples=[replace(e, label=guess_meaning(e.label) or e.label) for e in dataset.examples])


def hold_out_bearing(dataset: Dataset, fold: int) -> tuple[Split, list[Example]]:
    """One bearing of each label that has several, in the order of their names, and a time split of the rest."""
    held = set()
    for label in dataset.labels:
        names = sorted({e.specimen for e in dataset.examples if e.label == label and e.specimen})
        if len(names) > 1:
            held.add(names[fold % len(names)])
    if not held:
        raise InputError(f"{dataset.name}: this table needs several bearings a label; name them in a specimen column")
    rest = [example for example in dataset.examples if example.specimen not in held]
    return time_split(rest, fold), [example for example in dataset.examples if example.specimen in held]


def tests_of(
    model: Model, known: list[Example], new: list[Example], other: Dataset | None, seed: int
) -> dict[str, list[Example]]:
    """The examples behind each of the table's columns."""
    rng = np.random.default_rng(seed)
    tests = {"known": known, "new": new} | {f"{db} dB": [e.noisy(db, rng) for e in known] for db in NOISE_DB}
    if other:
        shared = [example for example in other.examples if example.label in model.labels]
        if not shared:
            raise InputError(f"{other.name}: has none of the labels {', '.join(model.labels)}; give other recordings")
        tests["other"] = usable_by(model, replace(other, examples=shared)).examples
    return tests


def measure(model: Model, tests: dict[str, list[Example]], most_windows: int) -> dict[str, tuple[float, int]]:
    """Each figure, with the number of windows behind it."""
    figures = {"parameters": (sum(parameter.numel() for parameter in model.scorer.parameters()) / 1000, 0)}
    for name, examples in tests.items():
        result = score_windows(model, testing_windows(model.spec, examples).at_most(most_windows), "", "")
        sure_and_wrong = result.errors_or_inconclusive - result.inconclusive
        figures[name] = 100 * result.accuracy, result.windows
        figures[f"{name}, sure and wrong"] = 100 * sure_and_wrong / result.windows, result.windows
    return figures
