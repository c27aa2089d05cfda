"""A spall on a rolling element is on the track only now and then, so it strikes in bursts.

Each burst starts at its own phase. That leaves no lines in the envelope spectrum, but humps at the same places.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from ..dsp.envelope import Envelopes
from ..dsp.fourier import quick_length_from, to_signals

_WIDEST_BANDS = 11  # the whole band, its halves and its quarters
# Elements skid, so the rate may lie this far under and over the geometry's; rivals are sought this far off.
_UNDER, _OVER, _RIVALS, _STEP = 0.06, 0.03, 0.4, 0.01
_CELLS_PER_HUMP = 48
# Bursts are impacts. Under this kurtosis a hump is more likely a sound cage's rattle, and counts for less.
_IMPULSIVE = 4.0
# An impact stands this many standard deviations above the envelope between impacts, and this share of the hardest.
_IMPACT_HEIGHT, _IMPACT_SHARE = 5, 0.15
_ON_TIME, _AROUND = 0.1, 0.65  # of a period: lags that fit it, and those that they are compared with
_SAME_GAP, _LIKE_GAP = 0.06, 0.3  # the same, as log ratios of one gap to the next
_RINGING_SECONDS = 0.002  # peaks nearer than this are one impact
_LOG_NOISE_VARIANCE = np.pi**2 / 6  # of the log of an exponentially distributed power


@dataclass(frozen=True)
class Bursts:
    position: float  # in bins
    row: int
    score: float  # in standard deviations of what noise gives, less for a band with few impacts
    rival: float  # the best score at a rate that is not this one

    def humps(self, magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For five harmonics, the mean power on the hump over that in the valleys beside it, and its depth."""
        multiple = np.arange(magnitudes.shape[1]) / self.position
        powers, depths = np.zeros((2, 5))
        for index in range(min(5, int(multiple[-1] - 0.5))):
            distance = np.abs(multiple - index - 1)
            hump, valleys = (magnitudes[self.row, part] for part in (distance < 0.08, np.abs(distance - 0.4) < 0.1))
            if len(hump):
                powers[index], depths[index] = np.mean(hump**2) / np.mean(valleys**2), 2 * hump.max()
        return powers, depths


def find_bursts(envelopes: Envelopes, expected: float) -> Bursts | None:
    """Match humps at the first two harmonics with the log power, in which sharp lines count for little."""
    rows = np.flatnonzero(envelopes.whitened)[:_WIDEST_BANDS]
    cell = max(1, int(expected / _CELLS_PER_HUMP))
    cells = min(int(4 * expected), envelopes.spectra.shape[1] - 1) // cell
    if cells * cell < 3 * expected:
        return None
    level = 2 * np.log(np.abs(envelopes.spectra[rows, 1 : 1 + cells * cell]) + 1e-9)
    level = level.reshape(len(rows), cells, cell) @ np.full(cell, 1 / cell, np.float32)
    bins = (np.arange(cells) + 0.5) * cell + 0.5
    level -= _running_mean(level, round(expected / cell))

    offsets = np.arange(-_RIVALS, _RIVALS, _STEP)
    multiple = np.exp(-offsets[:, None], dtype=np.float32) * (bins / expected).astype(np.float32)
    wave = np.cos(2 * np.pi * multiple)
    humps = (wave * (wave + 1) - 0.5) * (np.abs(multiple - 1.5) < 1)  # cos x + cos 2x / 2, around two harmonics
    scores = level @ humps.T / np.sqrt(np.vecdot(humps, humps) * (_LOG_NOISE_VARIANCE / cell))
    scores *= np.sqrt(np.clip(envelopes.kurtosis[rows, None] / _IMPULSIVE, 0, 1))
    inside = (offsets > -_UNDER) & (offsets < _OVER)
    row, best = np.unravel_index((scores * inside).argmax(), scores.shape)
    return Bursts(
        position=float(expected * np.exp(offsets[best] if inside[best] else 0)),
        row=int(rows[row]),
        score=float(scores[row, best] * inside[best]),
        rival=float(scores[:, ~inside].max()),
    )


def pairs_by_chance(envelopes: Envelopes, bursts: Bursts) -> float:
    """How often random impacts would follow each other at this rate as often as these do.

    Two hard knocks that happen to be one period apart raise a hump too, so the impacts are counted.
    """
    period = 1 / bursts.position
    impacts = _impacts(envelopes, bursts.row, apart=(1 - _AROUND) * period)
    lags = np.concatenate([impacts[step:] - impacts[:-step] for step in range(1, 5)]) / period
    return _by_chance(np.abs(lags - 1), _ON_TIME, _AROUND)


def rhythm_by_chance(envelopes: Envelopes, row: int) -> float:
    """How often random impacts would repeat their last gap as often as these do.

    This needs no speed, so it also sees a fault whose lines were smeared by a speed that was not followed.
    """
    gaps = np.diff(_impacts(envelopes, row, apart=_RINGING_SECONDS / envelopes.seconds))
    return _by_chance(np.abs(np.diff(np.log(gaps))), _SAME_GAP, _LIKE_GAP)


def _impacts(envelopes: Envelopes, row: int, apart: float) -> np.ndarray:
    """Their places, as shares of the stretch. Of those nearer than `apart`, the hardest."""
    spectrum = envelopes.spectra[row]
    envelope = to_signals(spectrum, quick_length_from(4 * len(spectrum)))
    quiet, usual = np.quantile(envelope, [0.16, 0.5])
    tall = envelope > usual + max(_IMPACT_HEIGHT * (usual - quiet), _IMPACT_SHARE * envelope.max())
    hardest = envelope == scipy.ndimage.maximum_filter1d(envelope, max(3, int(2 * apart * len(envelope))))
    return np.flatnonzero(tall & hardest) / len(envelope)


def _by_chance(misses: np.ndarray, near: float, around: float) -> float:
    """The chance of so many misses under `near`, were those under `around` spread evenly."""
    hits = np.count_nonzero(misses < near)
    return float(scipy.special.bdtrc(hits - 1, np.count_nonzero(misses < around), near / around)) if hits else 1.0


def _running_mean(level: np.ndarray, width: int) -> np.ndarray:
    sums = np.zeros((len(level), 1 + level.shape[1]), level.dtype)
    level.cumsum(axis=1, out=sums[:, 1:])
    first = np.maximum(np.arange(level.shape[1]) - width // 2, 0)
    last = np.minimum(first + width, level.shape[1])
    return (sums.take(last, axis=1) - sums.take(first, axis=1)) / (last - first)
