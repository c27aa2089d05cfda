"""The fault evidence that goes with each window of an example."""

from collections.abc import Sequence

import numpy as np

from ..physics.features import read_features
from .examples import Example

_SECONDS, _REVOLUTIONS = 1.0, 20  # a stretch lasts for the longer of these


def window_evidence(example: Example, centres: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each window centre, the named features of the nearest stretch; zeros where none can be had."""
    if not (len(centres) and example.has_evidence):
        return np.zeros((len(centres), len(names)), np.float32)
    recording, speed = example.recording, example.speed
    seconds = max(_SECONDS, _REVOLUTIONS * 60 / (speed.nominal or speed.low)) if speed else _SECONDS
    length = min(len(recording), round(recording.require_rate() * seconds))
    starts = np.linspace(0, len(recording) - length, 1 + round(2 * (len(recording) - length) / length)).astype(int)
    nearest = np.searchsorted((starts[1:] + starts[:-1] + length) / 2, centres)
    vectors = np.zeros((len(starts), len(names)), np.float32)
    for index in np.unique(nearest):
        stretch = recording.cut(starts[index], starts[index] + length)
        vectors[index] = read_features(stretch, example.machine, speed, names)
    return vectors[nearest]
