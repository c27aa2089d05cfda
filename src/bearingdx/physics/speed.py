"""How likely each shaft speed is: from what the user stated, and from the shaft's own lines.

Speeds are in bins, which here are revolutions in the whole stretch.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .lines import Peaks

STEP = 0.001  # between the speeds that are tried, as a share
# A stated speed is plain wrong this often, as with another pulley or pole count, and then by up to this factor.
_WRONG, _FARTHEST = 0.03, 2.2
# Half of all stated speeds are measured, and right to this share. The others lie anywhere in their tolerance.
_MEASURED = 0.007
# No limit is exact, so speeds this far beyond one still explain a comb, though they are never reported.
_SKIRT, _LEAST_MARGIN = 0.01, 0.015

_HARMONICS = np.arange(1, 9)
# How often each of the shaft's harmonics shows, in the signal itself and in its envelope.
_SHOWS_IN_SIGNAL = 0.8 * _HARMONICS**-0.5
_SHOWS_IN_ENVELOPE = 0.5 * _HARMONICS**-1.5
# A line's position is this sure: in bins at a power of 1, in bins at best, and as a share.
_SCATTER_BY_NOISE, _SCATTER_BINS, _SCATTER_SHARE = 0.7, 0.04, 0.0007
# A shaft's lines spread evenly over this span of log power. An unsure floor makes a power count for this share.
_POWER_SPAN, _FLOOR_DOUBT = 5, 0.85
_INDEPENDENT_BANDS = 20
# The lines of one source are not independent witnesses, so their log odds count for only this much.
_TEMPERING = 0.6


@dataclass(frozen=True)
class Speeds:
    """Speeds in even ratios, with the prior probability of each."""

    values: np.ndarray
    prior: np.ndarray
    inside: np.ndarray  # which of them the statement admits
    low: float
    high: float
    nominal: float | None

    @classmethod
    def of(cls, low: float, high: float, nominal: float | None) -> "Speeds":
        centre = nominal or low
        steps = np.arange(int(np.log(low / _FARTHEST / centre) / STEP), int(np.log(high * _FARTHEST / centre) / STEP))
        offset = steps * STEP
        values = centre * np.exp(offset)
        beyond = np.maximum(np.maximum(np.log(low / values), np.log(values / high)), 0)
        skirt = np.clip(np.log(high / low) / 4, STEP, _SKIRT)
        admitted = np.exp(-np.square(beyond / skirt) / 2)
        prior = admitted / admitted.sum()
        if nominal:
            measured = admitted * np.exp(-np.square(offset / _MEASURED) / 2)
            prior = (prior + measured / measured.sum()) / 2
        return cls(values, prior + _WRONG / len(values), beyond < max(3 * skirt, _LEAST_MARGIN), low, high, nominal)


@dataclass(frozen=True)
class _Votes:
    """For each speed and harmonic, the nearest line and the log odds that it gives."""

    position: np.ndarray
    log_odds: np.ndarray
    absent: np.ndarray  # the log odds of each harmonic where there is no line

    @classmethod
    def of(cls, peaks: Peaks, speeds: np.ndarray, shows: np.ndarray, bands: int) -> "_Votes":
        places = speeds[:, None] * _HARMONICS
        scatter = np.hypot(
            _SCATTER_BY_NOISE / np.sqrt(peaks.power + 1) + _SCATTER_BINS,
            _SCATTER_SHARE * np.minimum(peaks.position, places.max()),
        )
        # A line is the better witness the fewer there are as strong.
        reach = np.searchsorted(peaks.position, places.max())
        stronger = len(peaks.power[:reach]) - np.searchsorted(np.sort(peaks.power[:reach]), peaks.power)
        crowding = (stronger + 2) / places.max()
        # And the less noise could have made it, in any band: the strongest peak of plain noise is no witness.
        crowding += bands * _POWER_SPAN * peaks.power * np.exp(-_FLOOR_DOUBT * peaks.power)
        nearest = peaks.nearest(places)
        miss = np.minimum(np.abs(peaks.position[nearest] - places) / scatter[nearest], 9)
        odds = np.exp(-np.square(miss) / 2) / (np.sqrt(2 * np.pi) * scatter * crowding)[nearest]
        return cls(peaks.position[nearest], np.log(1 - shows + shows * odds), np.log(1 - shows))


@dataclass(frozen=True)
class ShaftLines:
    """What the lines in the signal and in its envelope say for each speed."""

    speeds: Speeds
    votes: list[_Votes]

    @classmethod
    def of(cls, speeds: Speeds, signal: Peaks, envelope: Peaks) -> "ShaftLines":
        sources = ((signal, _SHOWS_IN_SIGNAL, 1), (envelope, _SHOWS_IN_ENVELOPE, _INDEPENDENT_BANDS))
        return cls(speeds, [_Votes.of(peaks, speeds.values, shows, bands) for peaks, shows, bands in sources])

    @cached_property
    def support(self) -> np.ndarray:
        """The log odds of each speed, against one at which the shaft shows no line."""
        return _TEMPERING * np.sum([votes.log_odds - votes.absent for votes in self.votes], axis=(0, 2))

    def support_apart_from(self, comb: float, harmonics: int = len(_HARMONICS)) -> np.ndarray:
        """The same from the first few harmonics, without the lines of a comb whose origin is in question."""
        total = np.zeros(len(self.speeds.values))
        for votes in self.votes:
            multiple = np.minimum(votes.position[:, :harmonics] / comb, 1e6)
            own = np.abs(multiple - np.maximum(np.rint(multiple), 1)) < 0.5 / comb + 0.002 * multiple
            total += np.where(own, 0, (votes.log_odds - votes.absent)[:, :harmonics]).sum(axis=1)
        return _TEMPERING * total
