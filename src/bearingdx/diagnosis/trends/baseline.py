"""What a snapshot would read if the machine were as it was at first, and how far over that is a change.

Each indicator's logarithm is fitted against that of the speed and against the visit's number. The baseline is the fit
at the first visits, so steady growth neither lifts it nor passes for scatter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .indicators import INDICATORS, IS_LEVEL, PLACE, WHOLE, Measures

LEARNING_SNAPSHOTS = 6
# Later normal snapshots, up to this many in all, still teach the scatter and the effect of speed.
MOST_LEARNED = 24
# A rise is this many standard deviations, and more while few snapshots have shown the scatter.
_DEVIATIONS, _WIDENING = 3.2, 2.0
# A large scatter comes from where a hand puts the sensor, which has wider tails than a fixed sensor's noise.
_DEVIATIONS_PER_SCATTER = 4.0
# Until snapshots show otherwise, they are taken to scatter as hand-held readings do. This counts as one snapshot.
_USUAL_SCATTER = 0.15
_GROWTH_DOUBT = 0.1  # of the logarithm, from one visit to the next
# At one speed, a level's alert limit lies between these factors whatever its scatter, and its alarm limit is at least
# the next, and at most that over the alert limit.
_LEAST_ALERT, _MOST_ALERT, _ALARM = 1.15, 2.6, 2.0
_LEAST_RATIO_ALERT = 1.6
_SUSPECT, _LEAST_SUSPECT = 0.6, 1.8  # a share of the way to the alert limit, and a factor
_LASTING_DEVIATIONS, _LEAST_LASTING = 4.0, 1.6
_SAME_SPEED = 0.08

_EXPONENTS, _DOUBTS = np.array([(indicator.exponent, indicator.doubt) for indicator in INDICATORS.values()]).T
# These hold most of the signal, so no scatter excuses a large rise in them.
MAIN = np.isin(np.arange(len(PLACE)), [PLACE[name] for name in ("velocity", "overall", "high_frequency")])


@dataclass(frozen=True)
class Comparison:
    """A snapshot against the baseline. Each array has a value for each indicator, or NaN."""

    top: int  # of the band that they share
    values: np.ndarray
    baseline: np.ndarray
    alert: np.ndarray
    alarm: np.ndarray
    exponents: np.ndarray  # of the speed
    corrected: bool  # whether the speeds differ

    @property
    def ratios(self) -> np.ndarray:
        return self.values / self.baseline

    @property
    def suspect(self) -> bool:
        """Whether a main level is so near its limit that learning it could hide a step."""
        return bool((self.ratios > np.maximum((self.alert / self.baseline) ** _SUSPECT, _LEAST_SUSPECT))[MAIN].any())


def compare(now: Measures, learned: Sequence[tuple[int, Measures]]) -> Comparison:
    """`learned` holds the baseline's snapshots in one family of units, each with the number of its visit."""
    top = shared_top(now, [measures for _, measures in learned])
    values = now.values(top)
    if not learned:
        unknown = np.full(len(values), np.nan)
        return Comparison(top, values, unknown, unknown, unknown, _EXPONENTS, False)
    visits = np.array([visit for visit, _ in learned], float)
    logs, speeds = comparable_logs(now, [measures for _, measures in learned], top)
    centre, scatter, doubt, freedom, exponents = _fit(logs - _EXPONENTS * speeds[:, None], speeds, visits)
    exponents += _EXPONENTS

    unknown_speed = (np.hypot(exponents, _DOUBTS) * now.speed_doubt) ** 2
    deviations = (_DEVIATIONS + _DEVIATIONS_PER_SCATTER * scatter) * (1 + _WIDENING / freedom)
    rise = deviations * np.sqrt(scatter**2 + doubt**2 + unknown_speed)
    # What remains of the doubt if all snapshots are averaged is that about the effect of speed.
    speed_doubt = np.sqrt(np.minimum(doubt, _DOUBTS * abs(speeds.mean())) ** 2 + unknown_speed)
    rise = np.where(MAIN, np.minimum(rise, np.hypot(math.log(_MOST_ALERT), _DEVIATIONS * speed_doubt)), rise)
    rise = np.maximum(rise, np.log(np.where(IS_LEVEL, _LEAST_ALERT, _LEAST_RATIO_ALERT)))
    alarm = np.where(IS_LEVEL, np.clip(2 * rise, math.log(_ALARM), rise + math.log(_ALARM)), np.nan)
    corrected = bool(np.abs(speeds).max() > _SAME_SPEED)
    return Comparison(top, values, np.exp(centre), np.exp(centre + rise), np.exp(centre + alarm), exponents, corrected)


def lasting_rise(latest: Sequence[Measures], learned: Sequence[tuple[int, Measures]]) -> np.ndarray:
    """For each main level, the mean ratio of the latest snapshots to the baseline, if it is beyond chance; else NaN.

    A step can stay within the scatter of single snapshots, and would then be learned. Their mean scatters less.
    """
    now, earlier = latest[-1], [measures for _, measures in learned]
    top = shared_top(now, earlier)
    logs, speeds = comparable_logs(now, [*earlier, *latest], top)
    speeds -= speeds[len(earlier) :].mean()
    logs -= _EXPONENTS * speeds[:, None]
    visits = np.array([visit for visit, _ in learned], float)
    centre, scatter, doubt, freedom, _ = _fit(logs[: len(earlier)], speeds[: len(earlier)], visits)
    rise = logs[len(earlier) :].mean(axis=0) - centre
    variance = scatter**2 + (_EXPONENTS * now.speed_doubt) ** 2
    limit = _LASTING_DEVIATIONS * (1 + _WIDENING / freedom) * np.sqrt(variance / len(latest) + doubt**2)
    return np.where(MAIN & (rise > np.maximum(limit, math.log(_LEAST_LASTING))), np.exp(rise), np.nan)


def shared_top(now: Measures, others: Sequence[Measures]) -> int:
    """The top of the band that a snapshot shares with at least half of the others."""
    if all(abs(other.rate / now.rate - 1) < 0.01 for other in others):
        return WHOLE
    return max(0, min(now.top, sorted(other.top for other in others)[len(others) // 2]))


def comparable_logs(now: Measures, others: Sequence[Measures], top: int) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of the others' indicators, NaN where they do not compare, and of their speeds over this one's."""
    logs = np.log([other.values(top) for other in others])
    speeds = np.array([math.log(other.rpm / now.rpm) if other.rpm and now.rpm else 0.0 for other in others])
    # Kurtosis changes with the rate, and a line's height with the length too.
    alike = [
        math.isclose(old.rate, now.rate, rel_tol=0.1) and math.isclose(old.seconds, now.seconds, rel_tol=0.3)
        for old in others
    ]
    logs[np.outer(np.logical_not(alike), ~IS_LEVEL)] = np.nan
    return logs, speeds


def _fit(logs: np.ndarray, speeds: np.ndarray, visits: np.ndarray) -> tuple[np.ndarray, ...]:
    """A ridge regression for each column of `logs`.

    Returns
    -------
    The baseline at a speed of 0, the scatter, the baseline's own standard deviation, the degrees of freedom behind
    the scatter, and the slope against the speed.
    """
    known = np.isfinite(logs).T
    logs = np.nan_to_num(logs).T
    early = known & (np.cumsum(known, axis=1) <= LEARNING_SNAPSHOTS)
    since = visits - (early @ visits / np.maximum(early.sum(axis=1), 1))[:, None]
    design = np.stack([known, known * speeds, known * since], axis=1)
    normal, target = design @ design.transpose(0, 2, 1), design @ logs[..., None]
    priors = np.zeros_like(normal)
    priors[:, 0, 0], priors[:, 1, 1], priors[:, 2, 2] = 1e-9, _DOUBTS**-2.0, _GROWTH_DOUBT**-2.0
    variance = np.full(len(logs), _USUAL_SCATTER**2)
    for _ in range(2):  # the scatter sets how much the priors weigh, and the fit sets the scatter
        inverse = np.linalg.inv(normal + variance[:, None, None] * priors)
        slopes = inverse @ target
        residuals = logs - (slopes * design).sum(axis=1)
        freedom = 1 + known.sum(axis=1) - np.einsum("kij,kji->k", inverse, normal)
        variance = (_USUAL_SCATTER**2 + np.square(residuals).sum(axis=1)) / freedom
    centre, exponents, growth = slopes[..., 0].T
    # A machine that has settled since, as after running in, is held to its lower level.
    centre = centre + np.minimum(growth, 0) * normal[:, 0, 2] / np.maximum(normal[:, 0, 0], 1)
    centre[~known.any(axis=1)] = np.nan
    return centre, np.sqrt(variance), np.sqrt(variance * inverse[:, 0, 0]), freedom, exponents
