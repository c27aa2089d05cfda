"""The lines of many envelope spectra, in orders, and the search for combs among them."""

from dataclasses import dataclass

import numpy as np

from ..dsp.envelope import over_floor

# Noise reaches this log power over its floor in one bin of twenty. A line's strength counts from here.
_NOISE = 1.1
_CELLS_PER_BIN = 2


@dataclass(frozen=True)
class Lines:
    """Spectral peaks. Positions are in bins, and strength is log power above what noise reaches.

    Strength says that a line is real; depth, of the modulation, says that it matters. Sound bearings
    show real but shallow lines at their own fault frequencies.
    """

    row: np.ndarray
    position: np.ndarray
    strength: np.ndarray
    depth: np.ndarray
    rows: int
    bins: int

    @classmethod
    def of(cls, magnitudes: np.ndarray, floor_bins: int) -> "Lines":
        level = over_floor(magnitudes, floor_bins)[:, 1:-1]
        left, centre, right = magnitudes[:, :-2], magnitudes[:, 1:-1], magnitudes[:, 2:]
        peaks = np.flatnonzero((level > _NOISE) & (centre >= left) & (centre > right))
        row, column = np.divmod(peaks, level.shape[1])
        below, at, above = left[row, column], centre[row, column], right[row, column]
        offset = 2 * (above - below) / (below + 2 * at + above)  # exact for a Hann window
        strength = level[row, column] - _NOISE
        return cls(row, column + 1 + offset, strength, 2 * at * np.sqrt(-np.expm1(-strength)), *magnitudes.shape)

    def on_comb(self, spacing: float, share: float, bins: float = 0.5) -> np.ndarray:
        """Which lines lie on a multiple of `spacing`, within `bins` plus a `share` of their position."""
        nearest = np.maximum(np.round(self.position / spacing), 1) * spacing
        return np.abs(self.position - nearest) <= np.minimum(bins + share * self.position, 0.2 * spacing)

    def near(self, places: np.ndarray, share: float, bins: float = 1.0) -> np.ndarray:
        """Which lines lie at any of `places`."""
        places = np.sort(places)
        nearest = places[np.searchsorted((places[1:] + places[:-1]) / 2, self.position)]
        return np.abs(self.position - nearest) <= bins + share * self.position

    def only(self, chosen: np.ndarray) -> "Lines":
        return Lines(
            self.row[chosen], self.position[chosen], self.strength[chosen], self.depth[chosen], self.rows, self.bins
        )

    @property
    def weight(self) -> np.ndarray:
        """What a line adds to a comb. The square root favours several lines over one tall one."""
        return 4 * np.minimum(self.strength / 3, 1) * np.sqrt(self.depth)

    def grid(self, values: np.ndarray, *, merged: bool = False) -> "Grid":
        """A value for each line, laid out for look-up; `merged` keeps the highest of all rows in one."""
        cells = np.zeros((self.bins * _CELLS_PER_BIN + 4, 1 if merged else self.rows), np.float32)
        at = np.round(self.position * _CELLS_PER_BIN).astype(int)
        places = at * cells.shape[1] + (0 if merged else self.row)
        for step, share in ((-1, 0.9), (1, 0.9), (0, 1)):
            np.maximum.at(cells.reshape(-1), places + step * cells.shape[1], values * np.float32(share))
        return Grid(cells)


@dataclass(frozen=True)
class Grid:
    cells: np.ndarray

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Values shaped (*positions, rows); zero outside the spectrum."""
        return self.cells.take(np.round(positions * _CELLS_PER_BIN).astype(int), axis=0, mode="clip")


def candidates(centre: float, reach: float, harmonics: int) -> np.ndarray:
    """Fundamentals within a share `reach` of `centre`, so close that the last harmonic misses no line."""
    steps = int(centre * reach * harmonics * 1.5) + 2
    return centre * (1 + np.linspace(-reach, reach, 2 * steps + 1))
