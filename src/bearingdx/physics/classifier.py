"""Evidence to a probability for each fault, by a small network that saw only simulated machines."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from .bearing import FAULTS, Bearing
from .evidence import Evidence

WEIGHTS = Path(__file__).with_name("classifier.safetensors")


def describe(evidence: Evidence, bearing: Bearing) -> np.ndarray:
    """A row of numbers for each fault. None of them is a level, a frequency in Hz or a place in the spectrum."""
    whitened = np.array([band.whitened for band in evidence.bands])
    widths = np.array([band.high - band.low for band in evidence.bands]) / evidence.bands[0].high
    kurtosis = np.arcsinh(evidence.kurtosis)
    scores = {fault: comb.score for fault, comb in evidence.combs.items()}
    cage = evidence.combs["cage"]
    shared = [
        np.log(evidence.revolutions),
        np.log(evidence.bands[0].high / evidence.shaft_hz / bearing.bpfi),
        np.sqrt(max(evidence.speed.support.max(), 0)),
        evidence.speed.confirmed,
        evidence.drift > 0,
        evidence.shaft_modulation,
        evidence.strangest[1],
        *kurtosis[:2],
        kurtosis.max(),
        np.median(kurtosis),
        *scores.values(),
        *evidence.alone.values(),
        *np.sqrt(cage.depths[[0, 2, 4]]),
    ]
    rows = []
    for fault, comb in evidence.combs.items():
        nearest = max(1, round(comb.order))
        rows.append(
            [
                *(fault == other for other in FAULTS),
                comb.score,
                comb.fit,
                evidence.alone[fault],
                evidence.hidden[fault],
                comb.score / (evidence.strangest[1] + 0.5),
                comb.score - max(score for other, score in scores.items() if other != fault),
                *np.sqrt(comb.strengths),
                *np.sqrt(comb.depths),
                *np.array([comb.shaft_sidebands, comb.cage_sidebands, comb.halves, comb.thirds]) / (comb.score + 1),
                comb.dominance,
                np.linalg.norm(comb.depths) / (np.linalg.norm(evidence.magnitudes[comb.row]) + 1e-6),
                np.log(abs(comb.order / nearest - 1) + 0.002),
                *comb.by_row[:2],
                *(np.median(comb.by_row[rows_of_kind]) for rows_of_kind in (whitened, ~whitened)),
                comb.by_row[whitened].max(),
                whitened[comb.row],
                np.log(widths[comb.row]),
                kurtosis[comb.row],
                *evidence.humps[fault],
                *shared,
            ]
        )
    return np.array(rows, np.float32)


@cache
def _weights() -> dict[str, np.ndarray]:
    return load_file(WEIGHTS)


def fault_logits(rows: np.ndarray, weights: dict[str, np.ndarray] | None = None) -> np.ndarray:
    """The log odds of each row's fault. Several networks, stacked on the first axis, vote."""
    weights = weights or _weights()
    # Beyond anything simulated, a network's answer is a guess; so stay at the edge of what it saw.
    x = (np.clip(rows, weights["low"], weights["high"]) - weights["mean"]) / weights["scale"]
    for layer in "012":
        x = x @ weights["weight" + layer] + weights["bias" + layer][:, None]
        x = x if layer == "2" else np.maximum(x, 0)
    return x[..., 0].mean(axis=0) * weights["calibration"][0] + weights["calibration"][1]
