"""A comb of harmonics in the envelope spectra, and the measures of its shape.

Positions are in bins, which are cycles in the whole stretch.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .lines import Lines

HARMONICS = np.arange(1, 6)
STANDS_OUT = 6.0  # the power over its floor from which an analyst would point at a line
# A Hann window's skirt has these heights at these distances in bins. Nearer than the first, no sideband can be told.
_SKIRT = ([1.8, 2.2, 2.5, 3.0], [0.28, 0.12, 0.05, 0])
NEAREST_SIDEBAND, _PAST_SKIRT = _SKIRT[0][0], _SKIRT[0][-1]
_MOST_ELEMENTS = 24  # so a cage's sidebands lie no nearer than this share of an outer race's rate
_CAGE_SLIPS = np.linspace(0.96, 1.02, 25)
_HIGH_HARMONICS = np.arange(16, 33)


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
    highest_kurtosis: float  # of any band that shows it nearly as large
    weights: np.ndarray  # of each band, by how well it shows this comb
    lines: Lines

    @cached_property
    def _pooled(self) -> np.ndarray:
        """Heights above the noise between each bin and the next, over the bands that show it."""
        # Not by BLAS, whose threads would go on spinning, and take a core from the FFTs.
        above = np.einsum("b,bk", self.weights, self.lines.above_floor)
        above[:-1] += above[1:]
        above[-1] = 0  # for all places beyond the spectrum
        return np.sqrt(np.maximum(above, 0, out=above), out=above)

    def heights(self, places: np.ndarray) -> np.ndarray:
        return self._pooled.take(places.astype(int), mode="clip")

    @property
    def harmonics(self) -> int:
        """How many stand out."""
        return int(np.count_nonzero(self.powers > STANDS_OUT))

    @cached_property
    def noise(self) -> float:
        """The height that noise reaches beside the first harmonics, over theirs."""
        places = self.position * HARMONICS[:2]
        floors = self.lines.floor.take(places.astype(int), axis=1, mode="clip")
        return float(np.sqrt(self.weights @ np.square(floors)).sum() / (self.heights(places).sum() + 1e-9))

    def sidebands(self, spacings: np.ndarray, harmonics: int = 3) -> np.ndarray:
        """The mean height of the two sidebands at each spacing, over that of the harmonics that they flank."""
        offsets = np.concatenate([[0], -spacings, spacings])
        heights = self.heights(np.add.outer(self.position * HARMONICS[:harmonics], offsets)).sum(axis=0)
        return (heights[1 : 1 + len(spacings)] + heights[1 + len(spacings) :]) / (2 * heights[0] + 1e-9)

    def clear_sidebands(self, spacings: np.ndarray) -> np.ndarray:
        """The same without the harmonics' own skirts, which in a short capture reach as far as a cage's speed."""
        skirt = np.interp(spacings, *_SKIRT, left=0)
        return (self.sidebands(spacings) - skirt) / (1 - skirt)

    def load_zone_sidebands(self, speeds: np.ndarray) -> np.ndarray:
        """Those of a defect that is carried round at each speed, through one load zone or two."""
        return self.clear_sidebands(np.concatenate([speeds, 2 * speeds])).reshape(2, -1).max(axis=0)

    @cached_property
    def prominence(self) -> float:
        """Its harmonics over the tallest sidebands that flank them.

        All impacts add in phase only at multiples of their own rate, so that rate's lines outgrow any sidebands.
        A harmonic of a slower comb, or a sideband itself, scores 1 or less.
        """
        nearest = max(_PAST_SKIRT, self.position / _MOST_ELEMENTS)
        spacings = np.arange(nearest, self.position / 2 + 0.5, 0.5 if nearest == _PAST_SKIRT else 1)
        return float(1 / (self.sidebands(spacings, len(HARMONICS)).max(initial=0) + 0.01))

    @property
    def sharpness(self) -> float:
        """The second five harmonics over the first five: near 1 for single impacts, near 0 for a swell."""
        heights = self.heights(self.position * np.arange(1, 11))
        return float(heights[5:].sum() / (heights[:5].sum() + 1e-9))

    def concentration(self, harmonics: np.ndarray, reach: float) -> float:
        """The share of the power within `reach` bins of some harmonics that lies on them."""
        places = self.position * harmonics[:, None]
        around = np.square(self.heights(places + np.arange(-reach, reach, 2))).sum()
        return float(np.square(self.heights(places)).sum() / (around + 1e-12))

    def cage_speed(self, expected: float) -> float:
        """The spacing near a cage's expected speed at which the sidebands are tallest."""
        spacings = expected * _CAGE_SLIPS
        return float(spacings[self.load_zone_sidebands(spacings).argmax()])

    @property
    def coherence(self) -> float:
        """The share of the power around its high harmonics that stays on them. Slip spreads it; teeth do not slip."""
        positions = self.position + np.linspace(-0.2, 0.2, 21)
        on_lines = np.square(self.heights(positions[:, None] * _HIGH_HARMONICS)).sum(axis=1).max()
        around = np.arange((_HIGH_HARMONICS[0] - 0.5) * self.position, (_HIGH_HARMONICS[-1] + 0.5) * self.position, 2)
        return float(on_lines / (np.square(self.heights(around)).sum() + 1e-12))
