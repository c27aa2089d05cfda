"""Fault evidence as named numbers, for models that learn from it. A saved model lists the names that it reads."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..dsp.rates import band_limited
from ..recording import Recording
from .bearing import FAULTS, Bearing
from .classifier import describe, fault_logits
from .evidence import LEAST_REVOLUTIONS, gather, lowest_rate
from .machine import Machine
from .stated_speed import StatedSpeed

_READINGS = ("log_odds", "comb", "comb_alone", "dominance", "depth", "hump")
# What models of file format 1 read, in their order. Every release must go on serving these names.
FORMAT_1 = (
    "present",
    *(f"{fault}.probability" for fault in FAULTS),
    *(f"{fault}.{reading}" for fault in FAULTS for reading in _READINGS),
    "kurtosis.whole_band",
    "kurtosis.whitened",
    "kurtosis.highest",
    "shaft.comb",
    "strangest.comb",
)
NAMES = frozenset(FORMAT_1)


def read_features(
    recording: Recording, machine: Machine, speed: StatedSpeed | None, names: Sequence[str]
) -> np.ndarray:
    """The evidence in one unbroken stretch of signal.

    Parameters
    ----------
    recording, machine, speed
        The stretch, and what is known about where it was taken.
    names
        Which of `NAMES` to read.

    Returns
    -------
    A number for each name. All are zero, "present" too, where no evidence can be had.
    """
    rate, rpm = recording.require_rate(), speed.nominal if speed else None
    bearing = next((fitted.candidates[0] for fitted in machine.shafts[0].bearings), None)
    if not (bearing and rpm and rate >= lowest_rate(rpm, bearing)) or recording.seconds * rpm / 60 < LEAST_REVOLUTIONS:
        return np.zeros(len(names), np.float32)
    found = dict(zip(FORMAT_1, _format_1(band_limited(recording.samples), rate, rpm, bearing), strict=True))
    return np.array([found[name] for name in names], np.float32)


def _format_1(samples: np.ndarray, rate: float, rpm: float, bearing: Bearing) -> np.ndarray:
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
