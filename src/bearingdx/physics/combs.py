"""Reading one fault's comb of harmonics and sidebands out of the envelope lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from .bearing import Bearing
from .lines import Grid, Lines, candidates
from .speed import REACH, Speed

HARMONICS = np.arange(1, 6)
_HARMONIC_WEIGHTS = np.array([1, 0.9, 0.7, 0.5, 0.4], np.float32)
# Slip of up to 1 % is free. Skidding slows the cage and the elements, and so speeds up the inner race's
# line; that way a line may lie several per cent off, the other way only as far as geometry is in doubt.
_FREE_SLIP, _SKID, _DOUBT = 0.01, 0.05, 0.02
_FARTHEST = REACH + 0.04


@dataclass(frozen=True)
class Comb:
    """The best reading of one fault, in the band (`row`) that shows it best."""

    order: float  # where it was found, in orders of the refined speed
    row: int
    score: float
    fit: float  # 1 where the fault is expected, falling with the distance from there
    strengths: np.ndarray  # of each harmonic, in log power above what noise reaches
    depths: np.ndarray  # of each harmonic's modulation
    shaft_sidebands: float  # mean weights, as are the next three
    cage_sidebands: float
    halves: float  # lines halfway between the harmonics, of which this comb may be every second
    thirds: float
    by_row: np.ndarray  # its score in every band
    dominance: float  # its deepest line over the deepest of any kind in its band


@dataclass(frozen=True)
class Search:
    """Where a fault could lie, in bins, and how well each place fits."""

    places: np.ndarray
    fit: np.ndarray

    @classmethod
    def of(cls, fault: str, bearing: Bearing, speed: Speed) -> "Search":
        order = bearing.order(fault)
        places = candidates(order * speed.stated, _FARTHEST, len(HARMONICS))
        group = max(1, len(speed.candidates) // 40)
        speeds = np.append(speed.candidates[::group], speed.value)
        support = np.append(maximum_filter1d(speed.support, group + 1)[::group], speed.support.max())
        doubt = 0.2 * (support.max() - support)  # a speed that the shaft's lines support less
        speeds, doubt = speeds[doubt < 1.5], doubt[doubt < 1.5]
        slip = (places[:, None] / (order * speeds) - 1) * (1 if fault == "inner_race" else -1)
        skid = _SKID * (0.6 if fault == "inner_race" else 1)
        misfit = np.maximum(np.abs(slip) - _FREE_SLIP, 0) / np.where(slip > 0, skid, _DOUBT)
        fit = np.exp(-(misfit**2 + misfit**8 + doubt).min(axis=1))
        return cls(places[fit > 0.3], fit[fit > 0.3])

    def best_score(self, weights: Grid) -> float:
        return float((comb_scores(weights, self.places).max(axis=1) * self.fit).max())


def comb_scores(weights: Grid, places: np.ndarray) -> np.ndarray:
    """The score of a comb at each place, in each row."""
    return _HARMONIC_WEIGHTS @ weights.at(places[:, None] * HARMONICS)


@dataclass(frozen=True)
class Reader:
    lines: Lines  # without the shaft's and the mains'
    all_lines: Lines
    speed: Speed

    @cached_property
    def weights(self) -> Grid:
        return self.lines.grid(self.lines.weight)

    def read(self, fault: str, bearing: Bearing, search: Search) -> Comb:
        scores = comb_scores(self.weights, search.places) * search.fit[:, None]
        best, row = map(int, np.unravel_index(scores.argmax(), scores.shape))
        place = float(search.places[best] if scores[best, row] else search.places[search.fit.argmax()])
        shaft = self.shaft(fault, place, bearing)
        own = self.lines.only(self.lines.row == row)
        weights = Grid(self.weights.cells[:, row])

        def highest(values: np.ndarray, multiples: np.ndarray) -> np.ndarray:
            near = np.abs(own.position - place * multiples[:, None]) <= 0.75 + 0.002 * own.position
            return (values * near).max(axis=1, initial=0)

        def sidebands(spacing: float) -> float:
            around = place * HARMONICS[:3, None] + candidates(spacing, 0.015, 2)[:, None, None] * [-2, -1, 1, 2]
            return float((weights.at(around) * [0.5, 1, 1, 0.5]).sum(axis=(1, 2)).max() / 9)

        depths = highest(own.depth, HARMONICS)
        rivals = (self.all_lines.row == row) & (self.all_lines.position > min(1.5 * shaft, 0.9 * place))
        return Comb(
            order=place / self.speed.value,
            row=row,
            score=float(scores[best, row]),
            fit=float(search.fit[best]),
            strengths=highest(own.strength, HARMONICS),
            depths=depths,
            shaft_sidebands=sidebands(shaft),
            cage_sidebands=sidebands(shaft * bearing.ftf),
            halves=float(highest(own.weight, np.array([1, 3, 5]) / 2).mean()),
            thirds=float(highest(own.weight, np.array([1, 2, 4, 5]) / 3).mean()),
            by_row=scores[best],
            dominance=float(depths.max() / self.all_lines.depth[rivals].max(initial=1e-6)),
        )

    def shaft(self, fault: str, place: float, bearing: Bearing) -> float:
        """The shaft speed in bins; where the shaft shows no lines, the one that this fault implies."""
        return self.speed.value if self.speed.confirmed else place / bearing.order(fault)

    def without(self, fault: str, comb: Comb, bearing: Bearing) -> Grid:
        """The lines that a fault does not account for. Any race fault may carry shaft sidebands."""
        place, steps = comb.order * self.speed.value, np.arange(-3, 4)
        if fault in ("ball", "cage"):
            cage = bearing.ftf * place / bearing.order(fault)
            spins = np.arange(1, 17)[:, None] * place / 2 + steps[1:-1] * cage
            family = np.append(cage * np.arange(1, 6), spins) if fault == "ball" else cage * np.arange(1, 99)
        else:
            family = (np.arange(1, 11)[:, None] * place + steps * self.shaft(fault, place, bearing)).ravel()
        rest = self.lines.only(~self.lines.near(family, 0.003))
        return rest.grid(rest.weight)

    def strangest(self, highest: float) -> tuple[float, float]:
        """The order and score of the best comb at any order up to `highest`."""
        lines, shaft = self.lines, self.speed.value
        inside = lines.only((lines.position > 0.3 * shaft) & (lines.position < highest * shaft))
        places = np.append(inside.position[np.argsort(inside.weight)[-100:]], 0)
        scores = comb_scores(self.weights, places).max(axis=1)
        return float(places[scores.argmax()] / shaft), float(scores.max())
