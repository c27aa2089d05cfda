"""How likely each shaft speed is: from what the user stated, and from the shaft's own lines.

Speeds are in bins, which here are revolutions in the whole stretch.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..dsp.normal import normal_density
from .combs import Comb
from .lines import Peaks

CONVINCING = 4.0  # log odds for a speed, as from one clear line at 1x
_STEP = 0.001  # between the speeds that are tried, as a share
_COARSER, _WORTH_A_LOOK = 5, 2.0  # steps; log odds
# A stated speed is plain wrong this often, as with another pulley or pole count, and then by up to this factor.
_WRONG, _FARTHEST = 0.03, 2.2
# Half of all stated speeds are measured, and right to this share. The others lie anywhere in their tolerance.
_MEASURED = 0.007
# No limit is exact, so speeds this far beyond one still explain a comb, though they are never reported.
_SKIRT, _LEAST_MARGIN = 0.01, 0.015

_HARMONICS = np.arange(1, 9)[:, None]
# How often each of the shaft's harmonics shows, in the signal itself and in its envelope.
_SHOWS_IN_SIGNAL = 0.8 * _HARMONICS**-0.5
_SHOWS_IN_ENVELOPE = 0.5 * _HARMONICS**-1.5
# A line's position is this sure: in bins at a power of 1, in bins at best, and as a share.
_SCATTER_BY_NOISE, _SCATTER_BINS, _SCATTER_SHARE = 0.7, 0.04, 0.0007
# A shaft's lines spread evenly over this span of log power. An unsure floor makes a power count for this share.
_POWER_SPAN, _FLOOR_DOUBT = 5, 0.85
_INDEPENDENT_BANDS = 20
_OWN_BINS, _OWN_SHARE = 0.5, 0.002  # a line this near a comb's harmonic is that comb's
_TOWERS = 4.0  # the prominence of a comb whose neighbours are all far smaller
# The lines of one source are not independent witnesses, so their log odds count for only this much.
_TEMPERING = 0.6
_ALL = slice(None)


@dataclass(frozen=True)
class Speeds:
    """Speeds in even ratios, with the prior probability of each."""

    values: np.ndarray
    prior: np.ndarray
    inside: np.ndarray  # which of them the statement admits
    low: float
    high: float
    nominal: float | None

    @cached_property
    def admitted(self) -> tuple[float, float]:
        """The lowest and highest of those inside."""
        values = self.values[self.inside]
        return float(values[0]), float(values[-1])

    def only(self, kept: np.ndarray | slice) -> Speeds:
        return Speeds(self.values[kept], self.prior[kept], self.inside[kept], self.low, self.high, self.nominal)

    @classmethod
    @lru_cache(maxsize=8)  # a stream's blocks and a folder's captures share theirs
    def of(cls, low: float, high: float, nominal: float | None) -> Speeds:
        centre = nominal or low
        steps = np.arange(int(np.log(low / _FARTHEST / centre) / _STEP), int(np.log(high * _FARTHEST / centre) / _STEP))
        offset = steps * _STEP
        values = centre * np.exp(offset)
        beyond = np.maximum(np.maximum(np.log(low / values), np.log(values / high)), 0)
        skirt = np.clip(np.log(high / low) / 4, _STEP, _SKIRT)
        admitted = np.exp(-np.square(beyond / skirt) / 2)
        prior = admitted / admitted.sum()
        if nominal:
            measured = admitted * np.exp(-np.square(offset / _MEASURED) / 2)
            prior = (prior + measured / measured.sum()) / 2
        return cls(values, prior + _WRONG / len(values), beyond < max(3 * skirt, _LEAST_MARGIN), low, high, nominal)


@dataclass(frozen=True)
class ShaftLines:
    """What the lines in the signal and in its envelope say for each speed."""

    speeds: Speeds
    positions: np.ndarray  # of the nearest line, shaped (signal and envelope, harmonics, speeds)
    votes: np.ndarray  # the log odds that it gives the speed, against one at which the shaft shows no line

    @classmethod
    def of(cls, speeds: Speeds, signal: Peaks, envelope: Peaks, among: np.ndarray | slice = _ALL) -> ShaftLines:
        highest, speeds = len(_HARMONICS) * speeds.values[-1], speeds.only(among)
        places = _HARMONICS * speeds.values
        in_signal = _votes(signal, places, highest, _SHOWS_IN_SIGNAL, bands=1)
        in_envelope = _votes(envelope, places, highest, _SHOWS_IN_ENVELOPE, bands=_INDEPENDENT_BANDS)
        positions, votes = np.array([in_signal, in_envelope], np.float32).swapaxes(0, 1)
        # Far from the stated speed, where no line points, a coarser grid will do.
        fine = speeds.inside | (votes.sum(axis=(0, 1)) > _WORTH_A_LOOK)
        kept = np.flatnonzero(fine | (np.arange(len(fine)) % _COARSER == 0))
        prior = np.where(fine, speeds.prior, _COARSER * speeds.prior)
        return cls(replace(speeds, prior=prior).only(kept), positions.take(kept, axis=2), votes.take(kept, axis=2))

    @cached_property
    def support(self) -> np.ndarray:
        """The log odds of each speed."""
        return self.votes.sum(axis=(0, 1))

    def votes_apart_from(self, comb: Comb) -> np.ndarray:
        """Each harmonic's log odds, without the lines of a comb whose origin is in question."""
        others = ~_is_multiple(self.positions, comb.position)
        if comb.prominence > _TOWERS:
            # Unequal elements give an outer race lesser lines at whole fractions of its rate, which pass for a shaft's.
            others[1] &= ~_is_multiple(comb.position, self.speeds.values)
        return (self.votes * others).sum(axis=0)


def _is_multiple(position: np.ndarray | float, of: np.ndarray | float) -> np.ndarray:
    return np.abs(position - np.maximum(np.rint(position / of), 1) * of) < _OWN_BINS + _OWN_SHARE * position


def _votes(
    peaks: Peaks, places: np.ndarray, highest: float, shows: np.ndarray, bands: int
) -> tuple[np.ndarray, np.ndarray]:
    """The position of the line nearest each harmonic of each speed, and its vote among the lines up to `highest`."""
    reach = np.searchsorted(peaks.position, highest) + 1
    position, power = np.minimum(peaks.position[:reach], 2 * highest), peaks.power[:reach]
    scatter = np.hypot(_SCATTER_BY_NOISE / np.sqrt(power + 1) + _SCATTER_BINS, _SCATTER_SHARE * position)
    # A line is the better witness the fewer there are as strong,
    crowding = (reach + 1 - np.searchsorted(np.sort(power), power)) / highest
    # and the less noise could have made it in any band: the strongest peak of plain noise is no witness.
    crowding += bands * _POWER_SPAN * power * np.exp(-np.minimum(_FLOOR_DOUBT * power, 50))
    # Far fewer lines than places, so each line is spread over the run of places that it is nearest to.
    borders = np.concatenate([[0], (position[1:] + position[:-1]) / 2, [np.inf]])
    ends = places[0].searchsorted(borders / _HARMONICS, side="right")
    lines = np.array([position, scatter, crowding], np.float32)[:, None].repeat(len(_HARMONICS), axis=1).reshape(3, -1)
    runs = ends[:, 1:] - ends[:, :-1]
    position, scatter, crowding = lines.repeat(runs.ravel(), axis=1).reshape(3, *places.shape)
    odds = normal_density(position - places.astype(np.float32), scatter) / crowding
    return position, _TEMPERING * np.log1p(odds * (shows / (1 - shows)).astype(np.float32))
