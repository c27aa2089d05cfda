"""The fault evidence that goes with an example and its windows, as named numbers."""

from collections.abc import Sequence

import numpy as np

from ..diagnosis.assessment import Assessment
from ..diagnosis.physical import examine
from ..diagnosis.result import NO_FAULT
from ..diagnosis.sensor import check_sensor
from ..physics.bearing import FAULTS
from ..physics.features import NAMES, read_features
from .examples import Example

VERDICTS = (*FAULTS, NO_FAULT)
# Beside the engine's readings: its confidence in the verdict that it gave, and what the signal was read with.
VERDICT_NAMES = tuple(f"verdict.{verdict}" for verdict in VERDICTS)
MACHINE_NAMES = ("bearing.bpfo", "bearing.bpfi", "shaft.rpm")
KNOWN_NAMES = NAMES.union(VERDICT_NAMES, MACHINE_NAMES)
_SECONDS, _REVOLUTIONS = 1.0, 20  # a short stretch lasts for the longer of these


def assessed_features(assessment: Assessment, names: Sequence[str]) -> np.ndarray:
    """The named features of an assessment; zero for each that it does not hold."""
    found = assessment.features | {"shaft.rpm": assessment.rpm or 0}
    found[f"verdict.{assessment.verdict}"] = assessment.confidence
    if assessment.bearing:
        found |= {"bearing.bpfo": assessment.bearing.bpfo, "bearing.bpfi": assessment.bearing.bpfi}
    return np.array([found.get(name, 0) for name in names], np.float32)


def whole_evidence(example: Example, names: Sequence[str]) -> np.ndarray:
    """The evidence that a diagnosis of this example would rest on, at the rate at which it was recorded."""
    recording = example.original or example.recording
    if not (example.speed or recording.tacho) or (sensor := check_sensor(recording)).unusable:
        return np.zeros(len(names), np.float32)
    return assessed_features(examine(recording, example.machine, example.speed, sensor.stretches), names)


def short_stretch(example: Example) -> int:
    """How many samples give sound evidence of their own."""
    speed = example.speed
    seconds = max(_SECONDS, _REVOLUTIONS * 60 / (speed.nominal or speed.low)) if speed else _SECONDS
    return min(len(example.recording), round(example.recording.require_rate() * seconds))


def window_evidence(example: Example, centres: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each window centre, the named features of the nearest short stretch; zeros where none can be had."""
    if not (len(centres) and example.has_evidence):
        return np.zeros((len(centres), len(names)), np.float32)
    recording, length = example.recording, short_stretch(example)
    starts = np.linspace(0, len(recording) - length, 1 + round(2 * (len(recording) - length) / length)).astype(int)
    nearest = np.searchsorted((starts[1:] + starts[:-1] + length) / 2, centres)
    vectors = np.zeros((len(starts), len(names)), np.float32)
    for index in np.unique(nearest):
        stretch = recording.cut(starts[index], starts[index] + length)
        vectors[index] = read_features(stretch, example.machine, example.speed, names)
    return vectors[nearest]
