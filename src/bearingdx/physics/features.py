"""Fault evidence as a vector for each window, for models that learn from it."""

import numpy as np
from scipy.special import expit

from ..dsp.rates import band_limited
from ..recording import Recording
from .bearing import FAULTS, Bearing
from .classifier import describe, fault_logits
from .evidence import LEAST_REVOLUTIONS, gather, lowest_rate

# The vector: 1 to say that there is evidence, each fault's probability, six readings of each, five overall.
FAULT_PROBABILITIES = slice(1, 1 + len(FAULTS))
EVIDENCE_SIZE = 1 + 7 * len(FAULTS) + 5
_SECONDS, _REVOLUTIONS = 1.0, 20  # a stretch lasts for the longer of these


def window_evidence(recording: Recording, bearing: Bearing | None, centres: np.ndarray) -> np.ndarray:
    """For each window centre, the evidence in the nearest stretch; zeros where none can be had."""
    rate, rpm = recording.require_rate(), recording.rpm
    if (
        not (len(centres) and bearing and rpm and rate >= lowest_rate(rpm, bearing))
        or recording.seconds * rpm / 60 < LEAST_REVOLUTIONS
    ):
        return np.zeros((len(centres), EVIDENCE_SIZE), np.float32)
    length = min(len(recording), round(rate * max(_SECONDS, _REVOLUTIONS * 60 / rpm)))
    starts = np.linspace(0, len(recording) - length, 1 + round(2 * (len(recording) - length) / length)).astype(int)
    nearest = np.searchsorted((starts[1:] + starts[:-1] + length) / 2, centres)
    vectors = np.zeros((len(starts), EVIDENCE_SIZE), np.float32)
    for index in np.unique(nearest):
        stretch = recording.samples[starts[index] : starts[index] + length]
        vectors[index] = _vector(band_limited(stretch), rate, rpm, bearing)
    return vectors[nearest]


def _vector(samples: np.ndarray, rate: float, rpm: float, bearing: Bearing) -> np.ndarray:
    evidence = gather(samples, rate, rpm, bearing)
    logits = fault_logits(describe(evidence, bearing))
    readings = [
        (
            logit / 4,
            comb.score / 5,
            evidence.alone[fault] / 5,
            comb.dominance,
            np.sqrt(comb.depths[0]),
            evidence.humps[fault][0] / 2,
        )
        for logit, (fault, comb) in zip(logits, evidence.combs.items(), strict=True)
    ]
    kurtosis = np.arcsinh([*evidence.kurtosis[:2], evidence.kurtosis.max()]) / 2
    return np.r_[
        1, expit(logits), np.ravel(readings), kurtosis, evidence.shaft_modulation / 5, evidence.strangest[1] / 5
    ]
