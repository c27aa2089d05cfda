"""Fault evidence as named numbers, for models that learn from it. A saved model lists the names that it reads."""

from collections.abc import Sequence

import numpy as np

from ..recording import Recording
from .bearing import FAULTS
from .combs import Comb
from .evidence import gather
from .machine import Machine
from .reading import Reading, read_signs
from .segments import followed, segments_of
from .signs import Sign
from .stated_speed import StatedSpeed

_READINGS = ("probability", "doubtful", "significance", "size", "sidebands")
# What every diagnosis gives, each from 0 to about 5.
CURRENT = (
    "present",
    *(f"{fault}.{reading}" for fault in FAULTS for reading in _READINGS),
    "ball.bursts",
    "kurtosis.whole_band",
    "kurtosis.whitened",
    "kurtosis.highest",
    "stranger.size",
)
_FORMAT_1_READINGS = ("log_odds", "comb", "comb_alone", "dominance", "depth", "hump")
# What models of file format 1 read, in their order. Every release must go on serving these names.
FORMAT_1 = (
    "present",
    *(f"{fault}.probability" for fault in FAULTS),
    *(f"{fault}.{reading}" for fault in FAULTS for reading in _FORMAT_1_READINGS),
    "kurtosis.whole_band",
    "kurtosis.whitened",
    "kurtosis.highest",
    "shaft.comb",
    "strangest.comb",
)
NAMES = frozenset((*CURRENT, *FORMAT_1))

# Format 1 scored a comb by these weights, from a power of 3 over the floor to one of 60. Its odds lay within these.
_FORMAT_1_WEIGHTS, _FORMAT_1_POWERS, _FORMAT_1_PROBABILITIES = (1, 0.9, 0.7, 0.5, 0.4), (3, 60), (0.02, 0.999)


def read_features(
    recording: Recording, machine: Machine, speed: StatedSpeed | None, names: Sequence[str]
) -> np.ndarray:
    """The evidence in one unbroken stretch of signal.

    Parameters
    ----------
    recording, machine, speed
        The stretch, of up to 400 revolutions, and what is known about where it was taken.
    names
        Which of `NAMES` to read.

    Returns
    -------
    A number for each name. All are zero, "present" too, where no evidence can be had.
    """
    rate = recording.require_rate()
    segment = next(segments_of([(0, len(recording))], rate, followed(recording)[0] or speed), None)
    if segment is None:
        return np.zeros(len(names), np.float32)
    samples = recording.samples[segment.start : segment.stop]
    reading = read_signs(gather(samples, rate, machine, segment.speed, segment.measured))
    found = features_of(reading)
    if not found.keys() >= set(names):
        found = found | _format_1(reading) if len(reading.signs) == len(FAULTS) else {}
    return np.array([found.get(name, 0) for name in names], np.float32)


def features_of(reading: Reading) -> dict[str, float]:
    """The `CURRENT` features."""
    found = dict.fromkeys(CURRENT, 0.0) | {"present": 1.0}
    for fault, sign in reading.signs.items():
        spacing = sign.sideband_spacing(reading.speed) if sign.source else None
        found |= {
            f"{fault}.probability": sign.probability,
            f"{fault}.doubtful": float(sign.doubtful),
            f"{fault}.significance": float(np.log1p(sign.comb.surprise / 10)),
            f"{fault}.size": sign.comb.size,
            f"{fault}.sidebands": min(float(sign.comb.sidebands(np.array([spacing]))[0]), 1) if spacing else 0.0,
        }
        if sign.bursts:
            found["ball.bursts"] = max(sign.bursts.score, 0) / 5
    kurtosis = np.arcsinh(reading.evidence.envelopes.kurtosis) / 2
    return found | {
        "kurtosis.whole_band": float(kurtosis[0]),
        "kurtosis.whitened": float(kurtosis[1]),
        "kurtosis.highest": float(kurtosis.max()),
        "stranger.size": max((source.comb.size for source in reading.strangers), default=0.0),
    }


def _format_1(reading: Reading) -> dict[str, float]:
    """The rest of `FORMAT_1`, on the scales that those models learned."""
    evidence = reading.evidence
    off_the_shaft = [source.comb for source in evidence.sources if source.explanations[0].origin.kind != "shaft"]
    found = {
        "shaft.comb": _format_1_score(evidence.reader.read(np.array([reading.speed]))[0]),
        "strangest.comb": max(map(_format_1_score, off_the_shaft), default=0.0),
    }
    for fault, sign in reading.signs.items():
        probability = np.clip(sign.probability, *_FORMAT_1_PROBABILITIES)
        score = _format_1_score(sign.comb)
        found |= {
            f"{fault}.log_odds": float(np.log(probability / (1 - probability))) / 4,
            f"{fault}.comb": score,
            f"{fault}.comb_alone": score if sign.source or not reading.named else score / 2,
            f"{fault}.dominance": _dominance(sign, reading),
            f"{fault}.depth": float(np.sqrt(sign.comb.depths[0])),
            f"{fault}.hump": _hump(sign, reading),
        }
    return found


def _format_1_score(comb: Comb) -> float:
    clearness = np.interp(np.log(comb.powers + 1e-9), np.log(_FORMAT_1_POWERS), [0, 1])
    return float(4 * (clearness * np.sqrt(comb.depths)) @ _FORMAT_1_WEIGHTS / 5)


def _dominance(sign: Sign, reading: Reading) -> float:
    """Its deepest line over the deepest of any kind in its band."""
    lines, comb = reading.evidence.reader.lines, sign.comb
    rivals = (lines.row == comb.row) & (lines.position > min(1.5 * reading.speed, 0.9 * comb.position))
    return min(1.0, float(comb.depths.max() / lines.height[rivals].max(initial=1e-6)))


def _hump(sign: Sign, reading: Reading) -> float:
    """Half the log of how far the power around its first harmonic rises in the widest whitened bands."""
    evidence = reading.evidence
    level = np.log(np.abs(evidence.envelopes.spectra[evidence.envelopes.whitened][:4, 1:]) + 1e-9)
    distance = np.abs(np.arange(1, level.shape[1] + 1) - sign.position)
    width = max(2.5, 0.06 * reading.speed)
    if not (distance < width).any():
        return 0.0
    return float((level[:, distance < width].mean(axis=1) - level[:, distance < 10 * width].mean(axis=1)).max())
