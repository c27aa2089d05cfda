"""Where a comb comes from: a fault of a known bearing, of some other bearing, the shaft, or the supply.

Speed and origin are weighed together. Each explanation has a weight at every speed: its prior, times how densely it
predicts a comb at this very place, times how well the comb's shape suits it. The weights are summed over the speeds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from .bearing import FAULTS, Bearing
from .combs import NEAREST_SIDEBAND, Comb
from .machine import FittedBearing, Machine, Shaft
from .speed import ShaftLines

# How often a large comb has each origin. Only their ratios matter.
_FAULT_PRIORS = {"inner_race": 0.35, "outer_race": 0.35, "ball": 0.2, "cage": 0.05}
_UNLISTED_BEARING = 0.07  # against a listed one: a neighbour's, or the one that is really fitted
_SHAFT_HARMONIC, _STATED_VANES, _MAINS, _CONVERTER, _ANYTHING = 0.1, 1.0, 0.02, 0.01, 0.05
_ESTIMATE_SHARE, _NEXT_CANDIDATE_SHARE = 0.15, 0.8  # against a sourced geometry, and against the one before
_SLOWEST_INNER_RACE = 3.8  # in orders, with six elements
_ANYTHING_SPAN = np.log(20 / 0.3)  # from a third of shaft speed to twenty times it

# Slip is mostly within the first share. Sometimes the elements skid, which slows the cage by about the second.
_SLIP, _SKID, _SKID_SPREAD, _SKIDDING = 0.006, 0.012, 0.018, 0.2
# A comb's position is this sure: in bins, and as a share.
_SCATTER_BINS, _SCATTER_SHARE = 0.08, 0.001
_MAINS_HZ = (50, 60, 100, 120, 300, 360)  # magnetic forces and rectifiers
# A converter's forces repeat at even orders, raised by the motor's slip.
_CONVERTER_ORDERS, _MOTOR_SLIP, _MOTOR_SLIP_SPREAD = (2, 4, 6, 8, 12), 0.018, 0.014

# How well a comb's shape suits an origin: at a measure's first value, the first factor, and so on.
# An inner race or an element passes through the load zone, so it has sidebands; an outer race has them less often.
_NEEDS_SIDEBANDS = ([0.06, 0.2], [0.04, 1])
_MAY_HAVE_SIDEBANDS = ([0.1, 0.4], [1, 0.3])
# Where the tallest sidebands are plain, a fault must account for them: by the share of their height at its spacing.
_PLAIN_SIDEBANDS, _EXPLAINS_SIDEBANDS, _ELEMENT_GROUPS = 0.3, ([0.25, 0.5], [0.05, 1]), np.arange(2, 25)
# Sidebands at a cage's speed that outgrow those at the shaft's mark an element, and speak against a race.
_CAGE_ORDERS, _BALL_ORDERS = (0.33, 0.47), (2.5, 16)
_RACE_BY_CAGE_LEAD, _BALL_BY_CAGE_LEAD = ([0.15, 0.35], [1, 0.02]), ([0.15, 0.35], [0, 1])
# By prominence. A comb that does not outgrow its neighbours is a harmonic or a sideband of something else.
_IS_A_RATE = ([0.9, 1.0, 1.12], [0.01, 0.15, 1])
_IS_A_HARMONIC = ([1.03, 1.08, 1.15], [30, 5, 1])
# By kurtosis. Vanes and magnetic forces swell smoothly, where damage strikes.
_IS_SMOOTH = ([0.4, 1.5, 5], [8, 1, 0.06])
_MAY_BE_SMOOTH = ([3, 5], [8, 1])  # at most, by the harmonics that stand out
_IS_ONE_LINE = 30
# A converter's comb lies this near the shaft's, and the better of the two takes the support for that speed.
_RIVAL_COMB = 0.05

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
    """Every explanation of a comb, the likeliest first. `seconds` is None where the mains' lines are smeared."""
    speeds = shaft_lines.speeds
    weighing = _Weighing(comb, machine, shaft_lines, seconds)
    found = []
    for origin, chosen, weights in weighing.all():
        for as_stated in (True, False):
            part = weights * (speeds.inside[chosen] == as_stated)
            # Two coincidences at once, a wrong speed and an unknown source, would explain anything.
            if part.any() and (as_stated or origin.kind in ("bearing", "shaft")):
                found.append((origin, float(part.sum()), float(speeds.values[chosen][part.argmax()]), as_stated))
    total = sum(weight for _, weight, _, _ in found)
    explanations = [Explanation(origin, weight / total, speed, as_stated) for origin, weight, speed, as_stated in found]
    return sorted(explanations, key=lambda explanation: -explanation.probability)


_Weights = tuple[Origin, np.ndarray, np.ndarray]  # an origin, the speeds at which it has weight, and those weights


@dataclass(frozen=True)
class _Weighing:
    comb: Comb
    machine: Machine
    shaft_lines: ShaftLines
    seconds: float | None

    @cached_property
    def log_order(self) -> np.ndarray:
        """Of the comb, at each speed of the first shaft."""
        return np.log(self.comb.position / self.shaft_lines.speeds.values)

    @cached_property
    def scatter(self) -> float:
        return float(np.hypot(_SCATTER_BINS / self.comb.position, _SCATTER_SHARE))

    @cached_property
    def support(self) -> np.ndarray:
        return self.shaft_lines.support_apart_from(self.comb.position)

    @cached_property
    def belief(self) -> np.ndarray:
        """In each speed, from all but this comb."""
        return self.shaft_lines.speeds.prior * np.exp(self.support - self.support.max())

    @cached_property
    def belief_given_fault(self) -> np.ndarray:
        """A short capture cannot part a fault's sidebands from the shaft's harmonics. Only 1x then tells the speed."""
        speeds = self.shaft_lines.speeds
        order = self.comb.position / speeds.values
        nearest = np.maximum(np.rint(order), 1)
        merged = np.abs(order - nearest) * speeds.values < 1.5
        first = self.shaft_lines.support_apart_from(self.comb.position, harmonics=1)
        locked = np.searchsorted(speeds.values, self.comb.position / nearest).clip(max=len(order) - 1)
        as_sidebands = first + (self.support - first)[locked]
        support = np.where(merged, np.maximum(self.support, as_sidebands), self.support)
        return speeds.prior * np.exp(support - self.support.max())

    @cached_property
    def smoothness(self) -> float:
        if self.comb.harmonics < 2:
            return _IS_ONE_LINE
        return float(min(np.interp(self.comb.kurtosis, *_IS_SMOOTH), np.interp(self.comb.harmonics, *_MAY_BE_SMOOTH)))

    def all(self) -> Iterator[_Weights]:
        listed = [(shaft, fitted) for shaft in self.machine.shafts for fitted in shaft.bearings]
        for shaft, fitted in listed:
            for bearing, share in zip(fitted.candidates, _shares(fitted.candidates), strict=True):
                for fault in FAULTS:
                    yield self._fault(Origin("bearing", fault, shaft, fitted, bearing), share / len(listed))
        for shaft in self.machine.shafts:
            prior = (_UNLISTED_BEARING if listed else 1) / len(self.machine.shafts)
            yield from (self._unlisted(fault, shaft, prior) for fault in ("inner_race", "outer_race"))
            yield self._unlisted_ball(shaft, prior)
            yield self._shaft(shaft)
        everywhere = np.arange(len(self.belief))
        yield Origin("electrical"), everywhere, self.belief * self._electrical()
        yield Origin("unknown"), everywhere, self.belief * _ANYTHING / _ANYTHING_SPAN

    def _fault(self, origin: Origin, prior: float) -> _Weights:
        fault, shaft, bearing = origin.fault, origin.shaft, origin.bearing
        assert fault and shaft and bearing
        miss = self.log_order - np.log(bearing.order(fault) * shaft.ratio)
        chosen = np.flatnonzero(np.abs(miss) < _SKID + 3 * np.hypot(_SKID_SPREAD, bearing.uncertainty(fault)))
        # A slower cage is passed more often by the inner race, and less often by all else.
        slip = miss[chosen] * (1 if fault == "inner_race" else -1)
        doubt = np.hypot(self.scatter, bearing.uncertainty(fault))
        density = (1 - _SKIDDING) * _normal(slip, np.hypot(_SLIP, doubt))
        density += _SKIDDING * _normal(slip - _SKID, np.hypot(_SKID_SPREAD, doubt))
        if fault == "ball":
            spacings = np.array([self.comb.position * bearing.ftf / bearing.order(fault)])
        else:
            spacings = self.shaft_lines.speeds.values[chosen] * shaft.ratio
        weights = prior * _FAULT_PRIORS[fault] * density * self._shape(fault, shaft, spacings)
        return origin, chosen, weights * self.belief_given_fault[chosen]

    def _unlisted(self, fault: str, shaft: Shaft, prior: float) -> _Weights:
        chosen = np.flatnonzero(self.shaft_lines.speeds.inside)
        density = np.interp(self.log_order[chosen] - np.log(shaft.ratio), *_race_orders(fault), left=0, right=0)
        shape = self._shape(fault, shaft, self.shaft_lines.speeds.values[chosen] * shaft.ratio)
        # With no geometry to go by, the sidebands alone part the races, so they count twice where both could strike.
        shape = np.where(np.exp(self.log_order[chosen]) / shaft.ratio > _SLOWEST_INNER_RACE, shape**2, shape)
        weights = prior * _FAULT_PRIORS[fault] * density * shape
        return Origin("unlisted", fault, shaft), chosen, weights * self.belief_given_fault[chosen]

    def _unlisted_ball(self, shaft: Shaft, prior: float) -> _Weights:
        log_order = self.log_order - np.log(shaft.ratio)
        lowest, highest = np.log(_BALL_ORDERS)
        chosen = np.flatnonzero((log_order > lowest) & (log_order < highest))
        weight = prior * _FAULT_PRIORS["ball"] / (highest - lowest)
        weight *= np.interp(self.cage_leads[shaft], *_BALL_BY_CAGE_LEAD) * np.interp(self.comb.prominence, *_IS_A_RATE)
        return Origin("unlisted", "ball", shaft), chosen, weight * self.belief[chosen]

    @cached_property
    def cage_leads(self) -> dict[Shaft, float]:
        """On each shaft, how much taller its sidebands are at any cage's speed than at the shaft's."""
        leads = {}
        for shaft in self.machine.shafts:
            speed = self.shaft_lines.speeds.values[self.belief.argmax()] * shaft.ratio
            slowest, fastest = np.multiply(_CAGE_ORDERS, speed)
            cage = self.comb.sidebands(np.arange(max(slowest, NEAREST_SIDEBAND), fastest, 0.25)).max(initial=0)
            leads[shaft] = float(cage - self.comb.sidebands(np.array([speed]))[0] - self.comb.noise / 2)
        return leads

    def _shape(self, fault: str, shaft: Shaft, spacings: np.ndarray) -> np.ndarray:
        """How well the comb suits a fault whose sidebands would have these spacings."""
        comb = self.comb
        is_a_rate = np.interp([comb.prominence], *_IS_A_RATE)
        if fault == "cage":
            return is_a_rate
        sidebands = np.maximum(comb.sidebands(spacings), comb.sidebands(2 * spacings))
        if (tallest := 1 / comb.prominence) - comb.noise > _PLAIN_SIDEBANDS:
            # Unequal elements give an outer race sidebands at whole fractions of its rate.
            own = comb.sidebands(comb.position / _ELEMENT_GROUPS).max() if fault == "outer_race" else 0
            is_a_rate = is_a_rate * np.interp(np.maximum(sidebands, own) / tallest, *_EXPLAINS_SIDEBANDS)
        if fault != "ball":
            is_a_rate *= np.interp(self.cage_leads[shaft], *_RACE_BY_CAGE_LEAD)
        if fault == "outer_race":
            return is_a_rate * np.interp(sidebands - comb.noise, *_MAY_HAVE_SIDEBANDS)
        return is_a_rate * np.interp(sidebands + comb.noise / 2, *_NEEDS_SIDEBANDS)

    def _shaft(self, shaft: Shaft) -> _Weights:
        """A multiple of a shaft's speed: looseness, a rub, a tooth or vanes."""
        order = np.exp(self.log_order) / shaft.ratio
        multiple = np.maximum(np.rint(order), 1)
        miss = np.log(order / multiple)
        chosen = np.flatnonzero(np.abs(miss) < 6 * self.scatter)
        multiple = multiple[chosen]
        shape = np.interp(self.comb.prominence, *_IS_A_HARMONIC) - 1 + self.smoothness
        prior = np.where(multiple == 1, 1, shape * _SHAFT_HARMONIC / multiple)
        if shaft.vanes:
            prior += _STATED_VANES * (multiple % shaft.vanes == 0)
        near = self.support[np.abs(np.log(order)) < _RIVAL_COMB].max(initial=0)
        as_first = self.shaft_lines.speeds.prior[chosen] * np.exp(near - self.support.max())
        belief = np.where(multiple == 1, as_first, self.belief[chosen])
        return Origin("shaft", shaft=shaft), chosen, prior * _normal(miss[chosen], self.scatter) * belief

    def _electrical(self) -> np.ndarray:
        slip = self.log_order[:, None] - np.log(_CONVERTER_ORDERS)
        density = _CONVERTER * _normal(slip - _MOTOR_SLIP, _MOTOR_SLIP_SPREAD).sum(axis=1) * self.smoothness
        if self.seconds:
            miss = np.log(self.comb.position / self.seconds / np.array(_MAINS_HZ))
            # A rectifier's spikes are sharp, so sharpness never speaks against the mains.
            density += _MAINS * _normal(miss, self.scatter).sum() * max(self.smoothness, 1)
        return density


def _normal(x: np.ndarray, spread: float | np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(np.square(x / spread), 100) / 2) / (np.sqrt(2 * np.pi) * spread)


def _shares(candidates: tuple[Bearing, ...]) -> np.ndarray:
    """Sourced geometries outweigh estimates, and earlier ones later ones."""
    weights = np.where([bearing.estimated for bearing in candidates], _ESTIMATE_SHARE, 1)
    weights *= _NEXT_CANDIDATE_SHARE ** np.arange(len(candidates))
    return weights / weights.sum()


# Elements nearly fill their circle, so with n of them BPFO = n / 2 - k and BPFI = n / 2 + k, with k set by the design.
# For each design: its share of all bearings, k and its spread, and the usual n and its spread as a share.
_DESIGNS = (
    (0.55, 0.92, 0.04, 8.7, 0.2),  # deep groove
    (0.35, 1.22, 0.13, 14.0, 0.25),  # angular contact and rollers
    (0.10, 1.0, 0.25, 10.0, 0.35),  # all others
)


@cache
def _race_orders(fault: str) -> tuple[np.ndarray, np.ndarray]:
    """Log orders, and the density at each with which a race of any bearing strikes there."""
    log_orders = np.arange(np.log(1.5), np.log(20), 0.002)
    orders, counts = np.exp(log_orders), np.arange(6, 33)
    density = np.zeros(len(orders))
    for share, k, spread, usual, variety in _DESIGNS:
        shares = _normal(np.log(counts / usual), variety) / counts
        centres = counts / 2 + (k if fault == "inner_race" else -k)
        spreads = np.hypot(spread, _SLIP * centres)
        density += share * orders * (_normal(orders[:, None] - centres, spreads) @ shares) / shares.sum()
    return log_orders, density


def elements_implied(fault: str, order: float) -> int:
    """The likeliest number of rolling elements for a race that strikes at this order."""
    counts = np.arange(6, 41)
    k = (order - counts / 2) * (1 if fault == "inner_race" else -1)
    likelihood = sum(
        share * _normal(k - usual_k, spread + 0.03) * _normal(np.log(counts / usual), variety)
        for share, usual_k, spread, usual, variety in _DESIGNS
    )
    return int(counts[np.argmax(likelihood)])
