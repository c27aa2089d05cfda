"""Where a comb comes from: a fault of a known bearing, of some other bearing, the shaft, or the supply.

Speed and origin are weighed together. Each explanation has a weight at every speed: its prior, times how densely it
predicts a comb at this very place, times how well the comb's shape suits it. The weights are summed over the speeds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from ..dsp.normal import normal_density
from .any_bearing import race_density
from .bearing import FAULTS, Bearing
from .combs import Comb
from .machine import FittedBearing, Machine, Shaft
from .shapes import Shape
from .speed import ShaftLines, Speeds

# How often a large comb has each origin. Only their ratios matter.
_FAULT_PRIORS = {"inner_race": 0.35, "outer_race": 0.35, "ball": 0.2, "cage": 0.05}
_ONCE_A_TURN, _STATED_VANES, _SHAFT_MULTIPLE = 1.0, 1.0, 0.1  # the last is shared out among the multiples
_MAINS, _CONVERTER, _ANYTHING = 0.02, 0.01, 0.05
_UNLISTED_BEARING = 0.07  # against a listed one: a neighbour's, or the one that is really fitted
_ESTIMATE_SHARE, _NEXT_CANDIDATE_SHARE = 0.15, 0.8  # against a sourced geometry, and against the one before
_NEGLIGIBLE = 1e-3

# Slip is mostly within the first share. In a fifth of all cases the elements skid, which slows the cage further.
_SLIP, _SKID, _SKID_SPREAD, _SKIDDING = 0.006, 0.012, 0.018, 0.2
_OUT_OF_REACH = 4  # standard deviations of that, from which even an unknown source is far likelier
_CAGE_SLIPS = np.linspace(0.985, 1.005, 5)
_SCATTER_BINS, _SCATTER_SHARE = 0.06, 0.0006  # how sure a comb's position is
_ANY_ORDERS, _BALL_ORDERS = (0.3, 20), (2.5, 16)
_SLOWEST_INNER_RACE = 3.8  # in orders, with six elements
_MAINS_HZ = np.array([50, 60, 100, 120, 300, 360])  # magnetic forces and rectifiers
# A converter's forces repeat at even orders, raised by the motor's slip.
_CONVERTER_ORDERS, _MOTOR_SLIP, _MOTOR_SLIP_SPREAD = np.array([2, 4, 6, 8, 12]), 0.018, 0.014
# Its comb lies this near the shaft's, and the better of the two takes the support for that speed.
_RIVAL_COMB = 0.05
_MERGED_BINS = 1.5  # lines nearer than this show as one

Kind = Literal["bearing", "unlisted", "shaft", "electrical", "unknown"]


@dataclass(frozen=True)
class Origin:
    kind: Kind
    fault: str | None = None
    shaft: Shaft | None = None
    fitted: FittedBearing | None = None
    bearing: Bearing | None = None

    @property
    def order(self) -> float | None:
        """At which a known bearing's fault strikes, in turns of the first shaft."""
        return self.bearing.order(self.fault) * self.shaft.ratio if self.bearing and self.fault and self.shaft else None


@dataclass(frozen=True)
class Explanation:
    origin: Origin
    probability: float
    speed: float  # the first shaft's that suits it best, in bins
    as_stated: bool  # whether that speed is one that the user's statement admits


def explain(comb: Comb, machine: Machine, shaft_lines: ShaftLines, seconds: float | None) -> list[Explanation]:
    """The explanations of a comb, the likeliest first.

    Parameters
    ----------
    comb, machine, shaft_lines
        The comb, what could have made it, and what the other lines say of the speed.
    seconds
        The stretch's length, which places the mains' lines; None where a changing speed has smeared them.
    """
    speeds = shaft_lines.speeds
    origins, rows = zip(*_Weighing(comb, machine, shaft_lines, seconds).all(), strict=True)
    weights = np.array(rows)
    sides = np.array([speeds.inside, ~speeds.inside])
    totals = weights @ sides.T
    # Two coincidences at once, a wrong speed and an unknown source, would explain anything.
    totals[[origin.kind not in ("bearing", "shaft") for origin in origins], 1] = 0
    totals /= totals.sum()
    explanations = [
        Explanation(
            origins[row],
            float(totals[row, side]),
            float(speeds.values[(weights[row] * sides[side]).argmax()]),
            not side,
        )
        for row, side in np.argwhere(totals > _NEGLIGIBLE).tolist()
    ]
    return sorted(explanations, key=lambda explanation: -explanation.probability)


def is_near_a_fault(comb: Comb, machine: Machine, speeds: Speeds) -> bool:
    """Whether any listed bearing's fault could strike at a comb's rate, at a speed that the user's statement admits."""
    slowest, fastest = speeds.admitted
    middle, reach = math.log(comb.position / math.sqrt(slowest * fastest)), math.log(fastest / slowest) / 2
    for shaft in machine.shafts:
        if shaft.bearings:
            listed = _listed(shaft)
            slip = (middle - math.log(shaft.ratio) - listed.log_orders) * listed.skid_signs
            spread = np.hypot(math.hypot(_SKID_SPREAD, _scatter(comb)), listed.uncertainties)
            if (np.abs(slip - _SKID) < reach + _OUT_OF_REACH * spread).any():
                return True
    return False


def _scatter(comb: Comb) -> float:
    """Of its position, as a share."""
    return math.hypot(_SCATTER_BINS / comb.position, _SCATTER_SHARE)


@dataclass(frozen=True)
class _Listed:
    """Every fault of every geometry that the bearings of one shaft may have."""

    origins: list[Origin]
    priors: np.ndarray
    log_orders: np.ndarray
    uncertainties: np.ndarray
    skid_signs: np.ndarray  # a slower cage is passed more often by the inner race, and less often by all else
    cage_orders: np.ndarray


@lru_cache(maxsize=64)
def _listed(shaft: Shaft) -> _Listed:
    origins, columns = [], []
    for fitted in shaft.bearings:
        shares = np.where([bearing.estimated for bearing in fitted.candidates], _ESTIMATE_SHARE, 1)
        shares *= _NEXT_CANDIDATE_SHARE ** np.arange(len(shares))
        for bearing, share in zip(fitted.candidates, shares / shares.sum(), strict=True):
            for fault in FAULTS:
                order, sign = bearing.order(fault), 1 if fault == "inner_race" else -1
                origins.append(Origin("bearing", fault, shaft, fitted, bearing))
                prior = share * _FAULT_PRIORS[fault]
                columns.append((prior, np.log(order), bearing.uncertainty(fault), sign, bearing.ftf))
    return _Listed(origins, *np.array(columns, np.float32).T[..., None])


_Weights = Iterator[tuple[Origin, np.ndarray]]  # each origin's weight at every speed


@dataclass(frozen=True)
class _Weighing:
    comb: Comb
    machine: Machine
    shaft_lines: ShaftLines
    seconds: float | None

    def all(self) -> _Weights:
        listed = sum(len(shaft.bearings) for shaft in self.machine.shafts)
        unlisted_prior = (_UNLISTED_BEARING if listed else 1) / len(self.machine.shafts)
        as_no_ball = 1.0
        for shaft in self.machine.shafts:
            speeds = self.shaft_lines.speeds.values * shaft.ratio
            cage_lead = self.shape.cage_lead(speeds[self.belief.argmax()])
            races = self.shape.as_races(speeds, cage_lead)
            as_no_ball = min(as_no_ball, self.shape.as_no_ball(cage_lead))
            if shaft.bearings:
                yield from self._listed_faults(shaft, races, 1 / listed)
            yield from self._unlisted_faults(shaft, races, cage_lead, unlisted_prior)
            yield Origin("shaft", shaft=shaft), self._shaft(shaft, cage_lead)
        yield Origin("electrical"), self.belief * self._electrical() * as_no_ball
        yield (
            Origin("unknown"),
            self.belief * (_ANYTHING * self.shape.as_anything / np.log(_ANY_ORDERS[1] / _ANY_ORDERS[0])),
        )

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.comb)

    @cached_property
    def log_order(self) -> np.ndarray:
        """Of the comb, at each speed of the first shaft."""
        return np.log(self.comb.position / self.shaft_lines.speeds.values).astype(np.float32)

    @cached_property
    def votes(self) -> np.ndarray:
        return self.shaft_lines.votes_apart_from(self.comb)

    @cached_property
    def support(self) -> np.ndarray:
        return self.votes.sum(axis=0)

    def _belief(self, support: np.ndarray | float) -> np.ndarray:
        return self.shaft_lines.speeds.prior * np.exp(support - self.support.max())

    @cached_property
    def belief(self) -> np.ndarray:
        """In each speed, from all but this comb."""
        return self._belief(self.support)

    @cached_property
    def belief_given_fault(self) -> np.ndarray:
        """A short capture cannot part a fault's sidebands from the shaft's harmonics. Only 1x then tells the speed."""
        speeds, position = self.shaft_lines.speeds.values, self.comb.position
        multiple = np.maximum(np.rint(position / speeds), 1)
        merged = np.abs(position - multiple * speeds) < _MERGED_BINS
        locked = np.searchsorted(speeds[:-1], position / multiple)
        as_sidebands = self.votes[0] + (self.support - self.votes[0])[locked]
        return self._belief(np.where(merged, np.maximum(self.support, as_sidebands), self.support))

    def _listed_faults(self, shaft: Shaft, races: dict[str, np.ndarray], prior: float) -> _Weights:
        listed = _listed(shaft)
        slip = (self.log_order - float(np.log(shaft.ratio)) - listed.log_orders) * listed.skid_signs
        doubt = np.hypot(_scatter(self.comb), listed.uncertainties)
        density = (1 - _SKIDDING) * normal_density(slip, np.hypot(_SLIP, doubt))
        density += _SKIDDING * normal_density(slip - _SKID, np.hypot(_SKID_SPREAD, doubt))
        weights = prior * listed.priors * density * self.belief_given_fault
        # The cage's speed follows from the comb where the geometry is exact, and else from the shaft's.
        by_comb = self.comb.position * listed.cage_orders / np.exp(listed.log_orders)
        by_shaft = listed.cage_orders * _CAGE_SLIPS * self.shaft_lines.speeds.values[self.belief.argmax()] * shaft.ratio
        as_ball = self.shape.as_ball(np.hstack([by_comb, by_shaft]))
        for origin, row, ball in zip(listed.origins, weights, as_ball, strict=True):
            yield origin, row * races.get(str(origin.fault), ball if origin.fault == "ball" else self.shape.as_rate)

    def _unlisted_faults(self, shaft: Shaft, races: dict[str, np.ndarray], cage_lead: float, prior: float) -> _Weights:
        log_order = self.log_order - np.log(shaft.ratio)
        # With no geometry to go by, the sidebands alone part the races, so they count twice where both could strike.
        both = log_order > np.log(_SLOWEST_INNER_RACE)
        for fault, shape in races.items():
            density = race_density(fault, log_order) * np.where(both, shape**2, shape)
            yield Origin("unlisted", fault, shaft), prior * _FAULT_PRIORS[fault] * density * self.belief_given_fault
        lowest, highest = np.log(_BALL_ORDERS)
        weight = prior * _FAULT_PRIORS["ball"] * self.shape.as_any_ball(cage_lead) / (highest - lowest)
        yield Origin("unlisted", "ball", shaft), weight * ((log_order > lowest) & (log_order < highest)) * self.belief

    def _shaft(self, shaft: Shaft, cage_lead: float) -> np.ndarray:
        """A multiple of a shaft's speed: looseness, a rub, a tooth or vanes."""
        order = np.exp(self.log_order) / shaft.ratio
        multiple = np.maximum(np.rint(order), 1)
        prior = _SHAFT_MULTIPLE * self.shape.as_shaft_multiple(cage_lead) / multiple
        if shaft.vanes:
            prior += _STATED_VANES * (multiple % shaft.vanes == 0)
        as_first = _ONCE_A_TURN * self._belief(self.support[np.abs(order - 1) < _RIVAL_COMB].max(initial=0))
        return np.where(multiple == 1, as_first, prior * self.belief) * normal_density(
            order / multiple - 1, _scatter(self.comb)
        )

    def _electrical(self) -> np.ndarray:
        slip = self.log_order - np.log(_CONVERTER_ORDERS[:, None], dtype=np.float32)
        density = _CONVERTER * self.shape.as_swell * normal_density(slip - _MOTOR_SLIP, _MOTOR_SLIP_SPREAD).sum(axis=0)
        if self.seconds:
            miss = np.log(self.comb.position / self.seconds / _MAINS_HZ)
            # A rectifier's spikes are sharp, so sharpness never speaks against the mains.
            density += _MAINS * max(self.shape.as_swell, 1) * normal_density(miss, _scatter(self.comb)).sum()
        return density
