"""The lines of many spectra: where each stands, how far above the noise, and how tall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dsp.envelope import hann_magnitudes, noise_floor

# Noise reaches this power over its floor in one bin of twenty. A lower peak is no line.
_LEAST_POWER = 3.0
# A floor from this many Hann-windowed bins is as sure as the mean of one independent power.
_BINS_PER_ESTIMATE = 3.0
_CELLS_PER_BIN = 2


@dataclass(frozen=True)
class Lines:
    """Spectral peaks in `magnitudes`, a row for each spectrum. The last line is a blank that stands for none."""

    magnitudes: np.ndarray
    floor: np.ndarray
    floor_bins: int
    row: np.ndarray
    position: np.ndarray  # in bins
    power: np.ndarray  # over the noise floor
    height: np.ndarray  # the amplitude of the sinusoid

    @classmethod
    def of(cls, spectra: np.ndarray, floor_bins: int) -> Lines:
        """From unwindowed spectra, with the floor taken over `floor_bins`."""
        magnitudes = hann_magnitudes(spectra)
        floor = noise_floor(magnitudes, floor_bins)
        tall = np.flatnonzero(magnitudes > floor * np.float32(np.sqrt(_LEAST_POWER)))
        flat = magnitudes.reshape(-1)
        below, at, above = flat.take(tall - 1, mode="clip"), flat[tall], flat.take(tall + 1, mode="clip")
        peak = (at > below) & (at > above)
        tall, below, at, above = tall[peak], below[peak], at[peak], above[peak]
        row = tall // magnitudes.shape[1]
        column = tall - row * magnitudes.shape[1]
        offset = np.clip(2 * (above - below) / (below + 2 * at + above), -0.5, 0.5)  # exact for a Hann window
        return cls(
            magnitudes,
            floor,
            min(floor_bins, magnitudes.shape[1]),
            row=np.append(row, 0),
            position=np.append(column + offset, -np.inf).astype(np.float32),
            power=np.append(np.square(at / floor.reshape(-1)[tall]), np.float32(0)),
            height=np.append(2 * at * (1 - offset**2) / np.sinc(offset), np.float32(0)),
        )

    @cached_property
    def surprise(self) -> np.ndarray:
        """Minus the log of the chance that noise reaches each line's power, given a floor that is itself a guess."""
        estimates = self.floor_bins / _BINS_PER_ESTIMATE
        return estimates * np.log1p(self.power / estimates)

    @cached_property
    def above_floor(self) -> np.ndarray:
        """Each bin's power less the noise's."""
        return np.square(self.magnitudes) - np.square(self.floor)

    def at(self, places: np.ndarray) -> np.ndarray:
        """The line within three quarters of a bin of each place, as indices shaped (*places, rows)."""
        return self._cells.take(np.rint(places * _CELLS_PER_BIN).astype(int), axis=0, mode="clip")

    @cached_property
    def _cells(self) -> np.ndarray:
        rows, bins = self.magnitudes.shape
        cells = np.full(((bins + 2) * _CELLS_PER_BIN, rows), -1, np.int32)
        places = np.rint(self.position[:-1] * _CELLS_PER_BIN).astype(int) * rows + self.row[:-1]
        for step in (-rows, rows, 0):
            cells.reshape(-1)[places + step] = np.arange(len(places))
        return cells

    def tallest(self, rows: np.ndarray, least_power: float) -> Peaks:
        """The lines of some rows as one list: of those at one place, the highest over its floor."""
        chosen = np.flatnonzero(rows[self.row] & (self.power > least_power))
        places = np.rint(self.position[chosen]).astype(int)
        best = np.zeros(self.magnitudes.shape[1] + 1, np.float32)
        np.maximum.at(best, places, self.power[chosen])
        chosen = chosen[self.power[chosen] >= np.maximum(best[places], np.maximum(best[places - 1], best[places + 1]))]
        chosen = chosen[np.argsort(self.position[chosen])]
        return Peaks(np.concatenate([self.position[chosen], [np.inf]]), np.concatenate([self.power[chosen], [0.0]]))


@dataclass(frozen=True)
class Peaks:
    """Lines in rising order of position, ending in a blank at infinity."""

    position: np.ndarray
    power: np.ndarray

    def nearest(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._borders, places)

    @cached_property
    def _borders(self) -> np.ndarray:
        return (self.position[1:] + self.position[:-1]) / 2

    def strongest(self, count: int, low: float, high: float) -> np.ndarray:
        """The positions of the strongest lines between two positions, the strongest first."""
        first, last = np.searchsorted(self.position, [low, high])
        return self.position[first + np.argsort(-self.power[first:last])[:count]]
