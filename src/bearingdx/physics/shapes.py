"""How well a comb's shape suits each origin, as a factor on that origin's weight.

Each table gives two or three values of a measure, and the factor at each; between them the factor is interpolated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .combs import HARMONICS, NEAREST_SIDEBAND, Comb

# By prominence. A comb that does not outgrow its neighbours is a harmonic or a sideband of something else.
_IS_A_RATE = ([0.9, 1.0, 1.12], [0.01, 0.15, 1])
_IS_A_HARMONIC = ([1.03, 1.08, 1.15], [29, 4, 0])
# By kurtosis, and at most by the harmonics that stand out. Vanes and magnetic forces swell, where damage strikes.
_IS_SMOOTH = ([0.4, 1.5, 5], [8, 1, 0.06])
_MAY_BE_SMOOTH = ([3, 5], [8, 0.4])
_IS_ONE_LINE = 30
# Sharp impacts are less likely a bearing's if they never slip: if after this many, their higher harmonics keep
# this share of the power within this many bins.
_IMPACTS_TO_SHOW_SLIP, _NEVER_SLIPS, _SLIP_REACH = 150, 0.8, 8
_IF_NEVER_SLIPS = 0.3
# By the height of the sidebands. An inner race or an element passes through the load zone, so it has them.
_NEEDS_SIDEBANDS = ([0.06, 0.2], [0.04, 1])
_MAY_HAVE_SIDEBANDS = ([0.1, 0.4], [1, 0.3])
# By their height over that of the tallest sidebands, where those are plain. A fault must account for them.
_EXPLAINS_SIDEBANDS, _PLAIN_SIDEBANDS = ([0.25, 0.5], [0.05, 1]), 0.3
_ELEMENT_GROUPS = np.arange(2, 25)  # unequal elements give an outer race sidebands at whole fractions of its rate
# By how far the sidebands at any cage's speed outgrow those at the shaft's, which marks an element.
_OTHERS_BY_CAGE_LEAD = ([0.15, 0.35], [1, 0.02])
_BALL_BY_CAGE_LEAD = ([0.15, 0.35], [0, 1])
_CAGE_ORDERS = (0.33, 0.47)


@dataclass(frozen=True)
class Shape:
    comb: Comb

    @cached_property
    def as_rate(self) -> float:
        """For any train of impacts at the comb's own rate."""
        return float(np.interp(self.comb.prominence, *_IS_A_RATE))

    @cached_property
    def as_swell(self) -> float:
        """For a force that rises and falls smoothly."""
        if self.comb.harmonics < 2:
            return _IS_ONE_LINE
        return float(min(np.interp(self.comb.kurtosis, *_IS_SMOOTH), np.interp(self.comb.harmonics, *_MAY_BE_SMOOTH)))

    @property
    def as_anything(self) -> float:
        """For a source that we have no name for. Few but bearings give a sharp train of impacts."""
        return min(self.as_swell, 1) ** 0.5

    def as_shaft_multiple(self, cage_lead: float) -> float:
        """For vanes, or a higher harmonic of impacts once a turn."""
        comb, as_vanes = self.comb, self.as_swell
        if comb.position > _IMPACTS_TO_SHOW_SLIP and comb.concentration(HARMONICS[3:], _SLIP_REACH) > _NEVER_SLIPS:
            as_vanes = max(as_vanes, _IF_NEVER_SLIPS)
        return as_vanes * self.as_no_ball(cage_lead) + float(np.interp(comb.prominence, *_IS_A_HARMONIC))

    def as_races(self, speeds: np.ndarray, cage_lead: float) -> dict[str, np.ndarray]:
        """For each race, at each speed of its shaft."""
        comb = self.comb
        sidebands = comb.load_zone_sidebands(speeds)
        common = self.as_rate * self.as_no_ball(cage_lead)
        of_elements = comb.sidebands(comb.position / _ELEMENT_GROUPS).max()
        outer = np.interp(sidebands - comb.noise, *_MAY_HAVE_SIDEBANDS)
        return {
            "inner_race": common * self._with_sidebands(sidebands),
            "outer_race": common * outer * self._explains(np.maximum(sidebands, of_elements)),
        }

    def as_ball(self, cage_speeds: np.ndarray) -> np.ndarray:
        """For the elements of several bearings, each with a row of speeds that its cage may have."""
        sidebands = self.comb.load_zone_sidebands(cage_speeds.ravel()).reshape(cage_speeds.shape).max(axis=1)
        return self.as_rate * self._with_sidebands(sidebands)

    @staticmethod
    def as_no_ball(cage_lead: float) -> float:
        """For anything but an element."""
        return float(np.interp(cage_lead, *_OTHERS_BY_CAGE_LEAD))

    def as_any_ball(self, cage_lead: float) -> float:
        """For an element of a bearing whose cage's speed is not known."""
        return self.as_rate * float(np.interp(cage_lead, *_BALL_BY_CAGE_LEAD))

    def cage_lead(self, speed: float) -> float:
        """How much taller the sidebands are at any cage's speed than at that of its shaft."""
        cage_speeds = np.arange(max(_CAGE_ORDERS[0] * speed, NEAREST_SIDEBAND), _CAGE_ORDERS[1] * speed, 0.25)
        sidebands = self.comb.load_zone_sidebands(np.append(cage_speeds, speed))
        return float(sidebands[:-1].max(initial=0) - sidebands[-1] - self.comb.noise / 2)

    def _with_sidebands(self, sidebands: np.ndarray) -> np.ndarray:
        """Noise could hide some, so it counts towards them."""
        return np.interp(sidebands + self.comb.noise / 2, *_NEEDS_SIDEBANDS) * self._explains(sidebands)

    def _explains(self, sidebands: np.ndarray) -> np.ndarray | float:
        tallest = 1 / self.comb.prominence
        if tallest - self.comb.noise < _PLAIN_SIDEBANDS:
            return 1.0
        return np.interp(sidebands / tallest, *_EXPLAINS_SIDEBANDS)
