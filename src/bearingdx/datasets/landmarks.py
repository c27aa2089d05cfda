"""Recognising a stretch of signal after it was renamed, cut, scaled, inverted, rounded or resampled.

A landmark is the highest sample in its neighbourhood. Its code is the rise or fall between 65 samples
around it, which chance does not repeat and a gain, an offset or a little rounding does not change.
"""

import numpy as np
import scipy

from ..dsp.rates import band_limited

_RADIUS = 64
# Uneven steps, so that one ringing resonance does not fix the bits.
_OFFSETS = np.cumsum(np.resize([3, 5, 2, 7, 4, 1, 6], 65)) - 130
# How far around a recognised landmark the signal counts as seen.
_SEEN_RADIUS = 384


def landmarks(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions and 64-bit codes."""
    x = band_limited(samples)
    peaks = (x == scipy.ndimage.maximum_filter1d(x, 2 * _RADIUS + 1)) & (x > np.roll(x, 1))
    positions = np.flatnonzero(peaks)
    positions = positions[(positions >= -_OFFSETS[0]) & (positions < len(x) - _OFFSETS[-1])]
    rises = np.diff(x[positions[:, None] + _OFFSETS], axis=1) > 0
    # Where a slow wave outweighs everything else, the bits only trace that wave and identify nothing.
    telling = (rises[:, 1:] != rises[:, :-1]).sum(axis=1) >= 12
    return positions[telling], np.packbits(rises[telling], axis=1).view("<i8")[:, 0]


def unseen_stretches(samples: np.ndarray, seen: np.ndarray) -> list[tuple[int, int]]:
    """The (start, stop) of each stretch that holds none of the landmark codes in `seen`."""
    # A sensor that is wired or mounted the other way round gives the same signal upside down.
    hits = np.sort(np.r_[_recognised(samples, seen), _recognised(-samples, seen)])
    starts, stops = np.r_[0, hits + _SEEN_RADIUS], np.r_[hits - _SEEN_RADIUS, len(samples)]
    return [(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True) if stop > start]


def _recognised(samples: np.ndarray, seen: np.ndarray) -> np.ndarray:
    positions, codes = landmarks(samples)
    known = np.isin(codes, seen)
    # A machine that repeats itself closely can repeat one code; only a copy repeats them in runs.
    before, after = np.r_[False, known[:-1]], np.r_[known[1:], False]
    return positions[known & (before | after)[: len(known)]]
