"""How far a named fault has gone. Each measure peaks at its own stage of damage, so the worst of them counts."""

from bisect import bisect

import numpy as np

from ..physics.combs import HARMONICS, STANDS_OUT
from ..physics.evidence import Evidence
from ..physics.lines import Lines
from ..physics.signs import Sign
from ..recording import Recording
from ..units import G, quantity, to_si

# Where medium and high start. A young spall's impacts stand clear: by their summed depths in the whole band,
_DEPTHS = (0.5, 1.15)
# and by that band's kurtosis, which also sees bursts.
_KURTOSES = (2.0, 20.0)
# As it spreads they merge, and both fall. Its harmonics then rise in the plain spectrum, as a share of the RMS,
_DIRECT_SHARES = (0.1, 0.15)
# and the modulated part of the signal goes on growing, in m/s² RMS.
_LEVELS = (0.08 * G, 0.15 * G)


def severity_of(sign: Sign, evidence: Evidence, recording: Recording) -> str:
    """low, medium or high, for a fault that is named in this recording."""
    places = sign.comb.position * HARMONICS
    depth = float(_heights(evidence.reader.lines, places).sum())
    # The first harmonic is left out: it often lies too near one of the shaft's.
    direct_share = float(np.linalg.norm(_heights(evidence.direct, places[1:])) / np.sqrt(2))
    steps = [
        bisect(_DEPTHS, depth),
        bisect(_KURTOSES, evidence.envelopes.kurtosis[0]),
        bisect(_DIRECT_SHARES, direct_share),
    ]
    if quantity(recording.unit) == "acceleration":
        steps.append(bisect(_LEVELS, recording.rms * to_si(str(recording.unit)) * np.sqrt(min(depth, 1))))
    return ("low", "medium", "high")[max(steps)]


def _heights(lines: Lines, places: np.ndarray) -> np.ndarray:
    """Of the lines that stand out in the first row, which is the whole band."""
    found = lines.at(places)[:, 0]
    return lines.height[found] * (lines.power[found] > STANDS_OUT)
