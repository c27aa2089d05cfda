"""Finding combs in the envelope spectra, and asking of each whether it is real and how large it is.

Nothing here knows the speed or the bearing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dsp.envelope import Envelopes
from .combs import HARMONICS, Comb
from .lines import Lines, Peaks

# Noise gives a comb that counts as real in at most this share of all stretches, whatever their length.
FALSE_ALARM_RATE = 0.01
_SEEDS, _SEED_POWER = 64, 5.0  # the strongest lines are tried as a comb's first, second or third harmonic
_MOST_READ, _MOST_FOUND = 96, 14
_LEAST_SIZE = 0.08
# A comb at a multiple of another's rate, and under this share of its size, is only that one's higher harmonics.
_MERE_HARMONIC = 0.3
# A harmonic may lie this far from its place: in bins by noise, and as a share by slip that wanders.
_SCATTER_BINS, _SCATTER_SHARE = 0.45, 0.0005
# A depth is counted less this many standard deviations of the noise, so that noise adds nothing to a size.
_NOISE_MARGIN = 1.5
# Tones beat, which looks like deep modulation but lowers the kurtosis. From here down a band is only tones.
_TONAL_KURTOSIS = -0.2
# Modulated noise has a kurtosis of at least this many times its squared depths. Beats fall far short of it.
_KURTOSIS_PER_SQUARED_DEPTH = 1.3
_OWN_IMPACTS = 20  # a kurtosis over this many times what the comb implies is that of other impacts
# Beats stay in their tones' band, and whitening removes them. So unless its band is impulsive, a comb must keep this
# share of its surprise, above what chance gives, in a whitened band or a separate one.
_SURVIVING_SHARE, _BY_CHANCE = 0.1, 6.0
# Damage rings a wide band, and of many narrow ones some are deep by chance: each halving of the whole band, or
# of one this wide, takes 8 % off a size.
_WIDTH_EXPONENT, _WIDE_HZ = 0.12, 10_000.0
# A few hard knocks ripple the whole spectrum, which noise does not. By a band's kurtosis, its surprise counts for this.
_FEW_KNOCKS = ([15, 60], [1, 0.5])
# A band counts towards a comb's size if noise would match its lines, at that one place, under once in e^this.
_LEAST_SURPRISE = 9.0
# Sidebands are read over the bands that reach these shares of the comb's best surprise and size.
_POOLED_SURPRISE, _POOLED_SIZE = 0.5, 0.25
_NEARLY_AS_LARGE = 0.9  # among bands this close to a comb's best size, chance decides which is the best


@dataclass(frozen=True)
class _Readings:
    """Combs at several positions, each in every band."""

    positions: np.ndarray
    found: np.ndarray  # the nearest lines, shaped (combs, harmonics, bands)
    closeness: np.ndarray  # of those lines to their places, from 0 to 1
    surprise: np.ndarray  # shaped (combs, bands), as are the sizes
    sizes: np.ndarray


@dataclass(frozen=True)
class CombReader:
    envelopes: Envelopes
    lines: Lines

    @cached_property
    def usable(self) -> np.ndarray:
        """Which bands hold more than tones."""
        return self.envelopes.whitened | (self.envelopes.kurtosis > _TONAL_KURTOSIS)

    @cached_property
    def peaks(self) -> Peaks:
        return self.lines.tallest(self.usable, _SEED_POWER)

    def search(self, lowest: float, highest: float) -> list[Comb]:
        """The largest real combs between two positions, the largest first."""
        readings = self._read(self._candidates(lowest, highest))
        # Every band is tried at every place that the last harmonic can tell apart, in two ways.
        trials = 2 * len(self.envelopes.bands) * (highest - lowest) * len(HARMONICS)
        sizes = readings.sizes.max(axis=1) * (readings.surprise.max(axis=1) > np.log(trials / FALSE_ALARM_RATE))
        order = np.argsort(-sizes)[: np.count_nonzero(sizes > _LEAST_SIZE)]
        repeats = _repeats(readings.positions[order], sizes[order])
        return [self._comb(readings, index) for index in order[~repeats][:_MOST_FOUND]]

    def read(self, positions: np.ndarray) -> list[Comb]:
        """A comb at each position, real or not."""
        readings = self._read(positions)
        return [self._comb(readings, index) for index in range(len(positions))]

    def _candidates(self, lowest: float, highest: float) -> np.ndarray:
        """The positions whose harmonics meet the strongest lines of any band."""
        seeds = [self.peaks.strongest(_SEEDS, h * lowest, h * highest) / h for h in HARMONICS[:3]]
        positions, _ = self._fitted(np.concatenate(seeds), HARMONICS[:3])
        positions, scores = self._fitted(positions, HARMONICS)
        _, distinct = np.unique(np.rint(positions * len(HARMONICS)), return_index=True)
        return positions[distinct[np.argsort(-scores[distinct])[:_MOST_READ]]]

    def _fitted(self, positions: np.ndarray, multiples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each position fitted to the lines near its harmonics, and how strong those are, the first counting most."""
        places = positions[:, None] * multiples
        nearest = self.peaks.nearest(places)
        miss = np.minimum(self.peaks.position[nearest] - places, 1)
        strength = np.log1p(self.peaks.power[nearest] / _SEED_POWER) * (np.abs(miss) < 1)
        weights = np.square(strength)
        return positions + (weights * miss) @ multiples / (weights @ multiples**2 + 1e-9), strength @ (1 / multiples)

    def _read(self, positions: np.ndarray) -> _Readings:
        lines = self.lines
        places = (positions[:, None] * HARMONICS).astype(np.float32)
        found = lines.at(places)
        places = places[..., None]
        miss = (lines.position.take(found) - places) / (_SCATTER_BINS + _SCATTER_SHARE * places)
        closeness = np.exp(np.maximum(np.square(np.square(miss)) / -2, -30))
        surprise = _surprise(lines.surprise.take(found) * closeness) * self._reliability
        depths = self._sure_depths.take(found) * closeness
        # Impacts cannot give higher harmonics without the first, so none counts for much more than it does.
        depths = np.minimum(depths, 2 * depths[:, :1])
        sizes = depths.sum(axis=1) * self._not_beats(depths, surprise) * self._scale * (surprise > _LEAST_SURPRISE)
        return _Readings(positions, found, closeness, surprise, sizes)

    @cached_property
    def _reliability(self) -> np.ndarray:
        return self.usable * np.interp(self.envelopes.kurtosis, *_FEW_KNOCKS)

    @cached_property
    def _sure_depths(self) -> np.ndarray:
        return self.lines.height * (1 - _NOISE_MARGIN / np.sqrt(np.maximum(self.lines.power, _NOISE_MARGIN**2)))

    @cached_property
    def _scale(self) -> np.ndarray:
        """What turns a sum of depths into a size, in each band."""
        widths = self.envelopes.widths
        return np.minimum(widths / min(widths[0], _WIDE_HZ), 1) ** _WIDTH_EXPONENT / self.envelopes.own_share

    def _not_beats(self, depths: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """For each comb and band, from 0 for the beats of tones to 1."""
        envelopes = self.envelopes
        kurtosis, scatter = envelopes.kurtosis, envelopes.kurtosis_scatter
        as_modulated = (kurtosis + scatter) / (_KURTOSIS_PER_SQUARED_DEPTH * np.square(depths).sum(axis=1) + 1e-9)
        witnesses = envelopes.whitened | envelopes.apart[surprise.argmax(axis=1)]
        elsewhere = (surprise * witnesses).max(axis=1, keepdims=True) - _BY_CHANCE
        survives = elsewhere / (_SURVIVING_SHARE * surprise + 1e-9)
        impulsive = (kurtosis - scatter) / envelopes.own_share**2 * (as_modulated < _OWN_IMPACTS)
        credit = np.minimum(np.square(as_modulated.clip(0, 1)), np.maximum(survives, np.square(impulsive.clip(0, 1))))
        return np.where(envelopes.whitened, 1, credit)

    def _comb(self, readings: _Readings, index: int) -> Comb:
        sizes, surprise = readings.sizes[index], readings.surprise[index]
        size, most_surprise = float(sizes.max()), float(surprise.max())
        row = int((sizes if size else surprise).argmax())
        own, close = readings.found[index, :, row], readings.closeness[index, :, row] > 0.5
        # The bands that show it well get about the same say, however deep it is in each.
        shown = (surprise > _POOLED_SURPRISE * most_surprise) & (sizes > _POOLED_SIZE * size)
        shown[row] = True
        kurtosis = self.envelopes.kurtosis / self.envelopes.own_share**2
        return Comb(
            position=float(readings.positions[index]),
            row=row,
            surprise=most_surprise,
            size=size,
            powers=self.lines.power[own] * close,
            depths=self.lines.height[own] * close,
            kurtosis=float(kurtosis[row]),
            highest_kurtosis=float(kurtosis.max(where=sizes > _NEARLY_AS_LARGE * size, initial=kurtosis[row])),
            weights=(shown / np.square(sizes + 1e-3)).astype(np.float32),
            lines=self.lines,
        )


def _repeats(positions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which combs, given the largest first, are an earlier one again or its mere harmonics."""
    multiple = np.maximum(np.rint(positions[:, None] / positions), 1)
    same_place = np.abs(positions[:, None] - multiple * positions) < np.maximum(0.5, 0.003 * positions[:, None])
    lesser = (multiple == 1) | (sizes[:, None] < _MERE_HARMONIC * sizes)
    return np.tril(same_place & lesser, -1).any(axis=1)


def _surprise(each: np.ndarray) -> np.ndarray:
    """For the first harmonic alone or all together, whichever is rarer. Under noise their sum is gamma-distributed."""
    total = each.sum(axis=1)
    # The tail of a gamma distribution of whole shape n is exp(-x) times the first n terms of exp(x).
    terms = 1 + total * (1 + total / 2 * (1 + total / 3 * (1 + total / 4)))
    return np.maximum(each[:, 0], total - np.log(terms))
