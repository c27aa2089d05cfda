"""Combs of harmonics in the envelope spectra: whether each is real, how large, and whether it is a rate of impacts.

Nothing here knows the speed or the bearing. Positions are in bins, which are cycles in the whole stretch.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dsp.envelope import Envelopes
from .lines import Lines, Peaks

HARMONICS = np.arange(1, 6)
_HIGH_HARMONICS = np.arange(16, 33)
STANDS_OUT = 6.0  # the power over its floor from which an analyst would point at a line
_SEEDS = 40  # lines of each kind of band that are tried as a comb's first, second or third harmonic
_SEED_POWER = 5.0
# A harmonic may lie this far from its place: in bins by noise, and as a share by slip that wanders.
_SCATTER_BINS, _SCATTER_SHARE = 0.45, 0.0005
# A depth is counted less this many standard deviations of the noise, so that noise adds nothing to a size.
_NOISE_MARGIN = 1.5
# Tones beat, which looks like deep modulation but lowers the kurtosis. From here down a band is only tones.
_TONAL_KURTOSIS = -0.2
# Modulated noise has a kurtosis of at least this many times its squared depths. Beats fall far short of it.
_KURTOSIS_PER_SQUARED_DEPTH = 1.3
# Beats stay in their tones' band, and whitening removes them. So unless its band is impulsive, a comb must keep this
# share of its surprise, above what chance gives, in a whitened band or a separate one.
_SURVIVING_SHARE, _BY_CHANCE = 0.1, 6.0
# Damage rings a wide band, and of many narrow ones some are deep by chance: each halving of the whole band, or
# of one this wide, takes 8 % off a size.
_WIDTH_EXPONENT, _WIDE_HZ = 0.12, 10_000.0
# A band counts towards a comb's size if noise would match its lines, at that one place, under once in e^this.
_LEAST_SURPRISE = 9.0
# Sidebands are read over the bands that reach these shares of the comb's best surprise and size.
_POOLED_SURPRISE, _POOLED_SIZE = 0.5, 0.25
# Sidebands nearer than this many bins are the line's own skirt; a cage has up to about this many elements.
NEAREST_SIDEBAND, _MOST_ELEMENTS = 3.0, 24


@dataclass(frozen=True, eq=False)
class Comb:
    """Harmonics of `position`, as the band in `row` shows them."""

    position: float
    row: int
    surprise: float  # minus the log of the chance that noise gives such lines at one place in one band
    size: float  # the sum of its depths, against the band's own signal
    powers: np.ndarray  # of each harmonic over the floor; 0 where there is no line
    depths: np.ndarray  # of each harmonic's modulation, as measured
    kurtosis: float  # of the band's own signal
    weights: np.ndarray  # of each band, by how well it shows this comb
    lines: Lines

    @cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray]:
        """Heights above the noise between each bin and the next, and the noise, over the bands that show it."""
        rows = np.flatnonzero(self.weights)
        weights = self.weights[rows] / self.weights.sum()
        power = weights @ np.square(self.lines.magnitudes[rows])
        noise = weights @ np.square(self.lines.floor[rows])
        above = power - noise
        return np.sqrt(np.maximum(np.append(above[:-1] + above[1:], 0), 0)), np.sqrt(noise)

    def heights(self, places: np.ndarray) -> np.ndarray:
        return self._pooled[0].take(places.astype(int), mode="clip")

    @property
    def harmonics(self) -> int:
        """How many stand out."""
        return int(np.count_nonzero(self.powers > STANDS_OUT))

    @cached_property
    def noise(self) -> float:
        """The height that noise reaches beside the first harmonics, over theirs."""
        places = self.position * HARMONICS[:2]
        return float(self._pooled[1].take(places.astype(int), mode="clip").sum() / (self.heights(places).sum() + 1e-9))

    def sidebands(self, spacings: np.ndarray, harmonics: int = 3) -> np.ndarray:
        """The mean height of the two sidebands at each spacing, over that of the harmonics that they flank."""
        places = self.position * HARMONICS[:harmonics, None]
        beside = self.heights(places - spacings) + self.heights(places + spacings)
        return beside.sum(axis=0) / (2 * self.heights(places).sum() + 1e-9)

    @cached_property
    def prominence(self) -> float:
        """Its harmonics over the tallest sidebands that flank them.

        All impacts add in phase only at multiples of their own rate, so that rate's lines outgrow any sidebands.
        A harmonic of a slower comb, or a sideband itself, scores 1 or less.
        """
        nearest = max(NEAREST_SIDEBAND, self.position / _MOST_ELEMENTS)
        spacings = np.arange(nearest, self.position / 2 + 0.5, 0.5)
        return float(1 / (self.sidebands(spacings, len(HARMONICS)).max(initial=0) + 0.01))

    @property
    def sharpness(self) -> float:
        """The second five harmonics over the first five: near 1 for single impacts, near 0 for a swell."""
        heights = self.heights(self.position * np.arange(1, 11))
        return float(heights[5:].sum() / (heights[:5].sum() + 1e-9))

    @property
    def coherence(self) -> float:
        """The share of the power around its high harmonics that stays on them. Slip spreads it; teeth do not slip."""
        positions = self.position + np.linspace(-0.2, 0.2, 21)
        on_lines = np.square(self.heights(positions[:, None] * _HIGH_HARMONICS)).sum(axis=1).max()
        around = np.arange((_HIGH_HARMONICS[0] - 0.5) * self.position, (_HIGH_HARMONICS[-1] + 0.5) * self.position, 2)
        return float(on_lines / (np.square(self.heights(around)).sum() + 1e-12))


@dataclass(frozen=True)
class CombReader:
    envelopes: Envelopes
    lines: Lines

    @cached_property
    def usable(self) -> np.ndarray:
        """Which bands hold more than tones."""
        return self.envelopes.whitened | (self.envelopes.kurtosis > _TONAL_KURTOSIS)

    def _credit(self, depths: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """What turns a sum of depths into a size, for each comb and band."""
        envelopes = self.envelopes
        widths = envelopes.widths
        highest_kurtosis = envelopes.kurtosis + envelopes.kurtosis_scatter
        implied = _KURTOSIS_PER_SQUARED_DEPTH * np.square(depths).sum(axis=1) + 1e-9
        witnesses = envelopes.whitened | envelopes.apart[surprise.argmax(axis=1)]
        survives = (surprise * witnesses).max(axis=1, keepdims=True) - _BY_CHANCE
        survives = survives / (_SURVIVING_SHARE * surprise + 1e-9)
        impulsive = (envelopes.kurtosis - envelopes.kurtosis_scatter) / envelopes.own_share**2
        not_beats = np.minimum(highest_kurtosis / implied, np.maximum(survives, impulsive)).clip(0, 1)
        not_beats[:, envelopes.whitened] = 1
        return not_beats * np.minimum(widths / min(widths[0], _WIDE_HZ), 1) ** _WIDTH_EXPONENT / envelopes.own_share

    @cached_property
    def peaks(self) -> Peaks:
        return self.lines.tallest(self.usable, _SEED_POWER)

    def search(self, lowest: float, highest: float) -> list[Comb]:
        """The combs between two positions that show in some band, the largest first."""
        whitened = self.lines.tallest(self.envelopes.whitened, _SEED_POWER)
        seeds = np.concatenate(
            [
                peaks.strongest(_SEEDS, below=harmonic * highest) / harmonic
                for peaks in (self.peaks, whitened)
                for harmonic in HARMONICS[:3]
            ]
        )
        positions = self._refined(self._refined(np.unique(seeds[seeds >= lowest]), 3), len(HARMONICS))
        _, distinct = np.unique(np.rint(positions * len(HARMONICS)), return_index=True)
        found = sorted(self.read(positions[distinct], only_real=True), key=lambda comb: -comb.size)
        kept: list[Comb] = []
        for comb in found:
            if all(abs(comb.position - other.position) > max(0.5, 0.003 * comb.position) for other in kept):
                kept.append(comb)
        return kept

    def _refined(self, positions: np.ndarray, harmonics: int) -> np.ndarray:
        """Each position, fitted to the lines near its harmonics."""
        multiples = HARMONICS[:harmonics]
        places = positions[:, None] * multiples
        nearest = self.peaks.nearest(places)
        miss = np.clip(self.peaks.position[nearest] - places, -9, 9)
        weights = np.log1p(self.peaks.power[nearest] / _SEED_POWER) ** 2 * (np.abs(miss) < 1)
        return positions + (weights * miss) @ multiples / (weights @ multiples**2 + 1e-9)

    def read(self, positions: np.ndarray, *, only_real: bool = False) -> list[Comb]:
        """A comb at each position; with `only_real`, at those where some band shows one."""
        lines = self.lines
        places = (positions[:, None] * HARMONICS).astype(np.float32)
        found = lines.at(places)  # shaped (combs, harmonics, bands)
        miss = (lines.position[found] - places[..., None]) / (_SCATTER_BINS + _SCATTER_SHARE * places[..., None])
        closeness = np.exp(-np.square(np.square(miss)) / 2)
        surprise = _surprise(lines.surprise[found] * closeness) * self.usable
        sure_depth = lines.height * (1 - _NOISE_MARGIN / np.sqrt(lines.power + _NOISE_MARGIN**2 * (lines.power == 0)))
        depths = sure_depth[found] * closeness
        # Impacts cannot give higher harmonics without the first, so none counts for much more than it does.
        depths = np.minimum(depths, 2 * depths[:, :1])
        sizes = depths.sum(axis=1) * self._credit(depths, surprise) * (surprise > _LEAST_SURPRISE)
        combs = []
        for index in np.flatnonzero(sizes.any(axis=1)) if only_real else range(len(positions)):
            real = sizes[index].any()
            row = int((sizes if real else surprise)[index].argmax())
            own = found[index, :, row]
            combs.append(
                Comb(
                    position=float(positions[index]),
                    row=row,
                    surprise=float(surprise[index].max()),
                    size=float(sizes[index, row]),
                    powers=lines.power[own] * (closeness[index, :, row] > 0.5),
                    depths=lines.height[own] * (closeness[index, :, row] > 0.5),
                    kurtosis=float(self.envelopes.kurtosis[row] / self.envelopes.own_share[row] ** 2),
                    weights=_pooling(sizes[index], surprise[index]) if real else np.arange(sizes.shape[1]) == row,
                    lines=lines,
                )
            )
        return combs


def _surprise(each: np.ndarray) -> np.ndarray:
    """For the first harmonic alone or all together, whichever is rarer. Under noise their sum is gamma-distributed."""
    total = each.sum(axis=1)
    # The tail of a gamma distribution of whole shape n is exp(-x) times the first n terms of exp(x).
    terms = 1 + total * (1 + total / 2 * (1 + total / 3 * (1 + total / 4)))
    return np.maximum(each[:, 0], total - np.log(terms))


def _pooling(sizes: np.ndarray, surprise: np.ndarray) -> np.ndarray:
    """Weights that give the bands which show a comb well about the same say, however deep it is in each."""
    shown = (surprise > _POOLED_SURPRISE * surprise.max()) & (sizes > _POOLED_SIZE * sizes.max())
    return ((shown | (sizes == sizes.max())) / (sizes + 1e-3) ** 2).astype(np.float32)
