"""All the signs in one stretch of signal, weighed against each other, and the speed that goes with them."""

from dataclasses import dataclass, replace

import numpy as np

from .bearing import FAULTS
from .bursts import Bursts, find_bursts, pairs_by_chance
from .combs import HARMONICS, Comb
from .evidence import MORE_THAN_DRIFT, Evidence, Source
from .origins import Origin
from .signs import (
    DAMAGE_SIZE,
    HEAVY_SIZE,
    SUSPECTING,
    Sign,
    damage_probability,
    is_kin,
    is_stranger,
    may_be_a_rate,
    signs_of,
    unmarked_sign,
)
from .speed import CONVINCING

# A comb is named beside a larger one, a fault's or an unexplained one, only from this share of its size.
_SECOND_SHARE = 0.55
_SLOWER_THAN_ANY_RACE = 0.25  # a comb under this share of another's rate is its cage's, and no rival
_NEAR = 0.02  # how far from its expected place a fault's lines are read, where no comb is put down to it
_FAULT_MOVES_SPEED = 0.01  # nearer than this, slip explains a fault's place as well as another speed does

# Random knocks seldom reach this score for their bursts, and the share of it from which they raise a doubt.
_BURSTS_SCORE, _DOUBTFUL_BURSTS = 5.2, 0.8
_PAIRS_TO_DOUBT, _PAIRS_TO_NAME = 0.05, 0.002  # the chance of as many impacts one period apart
_BURSTS_LEAD = 0.95  # the share of its best rival that a hump must reach
_HUMP_REACH, _ONE_OF_MANY = 0.05, 0.35  # a hump's half width, and the most of its power that one of its peaks holds
_FEW_IMPACTS = 1.0  # a kurtosis under which no band holds bursts


@dataclass(frozen=True)
class Reading:
    evidence: Evidence
    signs: dict[str, Sign]
    strangers: list[Source]  # large combs that may be damage, but fit no bearing as stated
    speed: float  # in bins
    speed_source: str

    @property
    def named(self) -> list[str]:
        """The faults that are named, the main one first."""
        faults = [fault for fault, sign in self.signs.items() if sign.named]
        return sorted(faults, key=lambda fault: -self.signs[fault].comb.size)


def read_signs(evidence: Evidence) -> Reading:
    """Put each comb down to a fault or not, and settle the speed with them."""
    signs, strangers = _attributed(evidence)
    leader = max((sign for sign in signs.values() if sign.doubtful), key=_standing, default=None)
    speed, speed_source = _speed(evidence, leader)
    signs = _with_unmarked_faults(signs, evidence, speed)
    if not any(sign.named for fault, sign in signs.items() if fault != "cage"):
        signs = _with_bursts(signs, evidence, speed, strangers)
    signs = _with_even_wear(signs)
    if "cage" in signs and any(sign.named for fault, sign in signs.items() if fault != "cage"):
        # Elements differ in size, and carry their own spalls round, so every other fault has cage lines too.
        signs["cage"] = replace(signs["cage"], probability=0.0, doubtful=False)
    return Reading(evidence, signs, strangers, speed, speed_source)


def _standing(sign: Sign) -> tuple[bool, float]:
    return sign.doubtful, sign.probability


def _attributed(evidence: Evidence) -> tuple[dict[str, Sign], list[Source]]:
    """The best sign of each fault, and the large combs that are no fault's, taking the likeliest rates first."""
    signs: dict[str, Sign] = {}
    strangers: list[Source] = []
    for source in evidence.sources:
        named = [sign for sign in signs.values() if sign.named]
        if any(_accounts_for(sign, source.comb) for sign in named if sign.origin.fault != "cage"):
            continue
        found = signs_of(source, evidence)
        if _is_outweighed(source, named, strangers):
            found = {fault: sign.held_back("stronger lines come from something else") for fault, sign in found.items()}
        signs |= {fault: max(signs.get(fault, sign), sign, key=_standing) for fault, sign in found.items()}
        if not any(sign.named for sign in found.values()) and is_stranger(source, evidence):
            strangers.append(source)
    return signs, strangers


def _accounts_for(named: Sign, comb: Comb) -> bool:
    """Whether a comb can be no second fault beside a named one: it is too small, too slow, or one of its family."""
    slow = comb.position < _SLOWER_THAN_ANY_RACE * named.comb.position
    return slow or comb.size < _SECOND_SHARE * named.comb.size or is_kin(comb, named)


def _is_outweighed(source: Source, named: list[Sign], strangers: list[Source]) -> bool:
    # Where the lines say that the speed is wrong, any fit at the stated one is a sideband's coincidence.
    if any(not stranger.explanations[0].as_stated for stranger in strangers):
        return True
    earlier = [stranger.comb for stranger in strangers] + [sign.comb for sign in named]
    rivals = [comb for comb in earlier if comb.position > _SLOWER_THAN_ANY_RACE * source.comb.position]
    return any(source.comb.size < _SECOND_SHARE * comb.size for comb in rivals)


def _speed(evidence: Evidence, leader: Sign | None) -> tuple[float, str]:
    """The speed within its stated limits, and what shows it. A fault's own lines never count as the shaft's."""
    shaft_lines, speeds = evidence.shaft_lines, evidence.shaft_lines.speeds
    if speeds.low == speeds.high:
        return speeds.low, "stated"
    support = shaft_lines.votes_apart_from(leader.comb).sum(axis=0) if leader else shaft_lines.support
    if leader and leader.speed:
        best = int(np.searchsorted(speeds.values, leader.speed))
    else:
        best = int(np.argmax(np.where(speeds.inside, support + np.log(speeds.prior), -np.inf)))
    found = float(np.clip(speeds.values[best], speeds.low, speeds.high))
    if speeds.nominal:
        # A converter's lines can outvote the shaft's, but an analyst would keep a speed whose own 1x line fits better.
        first_line = shaft_lines.votes[0, 0]
        if first_line[np.searchsorted(speeds.values, speeds.nominal)] > max(first_line[best], CONVINCING / 2):
            found = speeds.nominal
    if support[best] > CONVINCING:
        return found, "shaft lines"
    if leader and leader.named and (not speeds.nominal or abs(found / speeds.nominal - 1) > _FAULT_MOVES_SPEED):
        return found, "fault lines"
    return speeds.nominal or float(np.sqrt(speeds.low * speeds.high)), "stated"


def _with_unmarked_faults(signs: dict[str, Sign], evidence: Evidence, speed: float) -> dict[str, Sign]:
    """Every fault read for one bearing: the one that leads, or else the first."""
    origins = [sign.origin for sign in sorted(signs.values(), key=lambda sign: -sign.probability)]
    origins += [
        Origin("bearing", None, shaft, fitted, fitted.candidates[0])
        for shaft in evidence.machine.shafts
        for fitted in shaft.bearings
    ]
    if not origins or not (bearing := origins[0].bearing) or not (shaft := origins[0].shaft):
        return signs
    unmarked = [fault for fault in FAULTS if fault not in signs]
    places = [_likeliest_place(bearing.order(fault) * shaft.ratio * speed, speed, evidence) for fault in unmarked]
    for fault, comb in zip(unmarked, evidence.reader.read(np.array(places)), strict=True):
        signs = signs | {fault: unmarked_sign(replace(origins[0], fault=fault), comb, speed, evidence)}
    return {fault: signs[fault] for fault in FAULTS}


def _likeliest_place(expected: float, speed: float, evidence: Evidence) -> float:
    """That of the strongest line near a fault's place which is not the shaft's, or else the place itself."""
    near = evidence.reader.peaks.strongest(3, expected * (1 - _NEAR), expected * (1 + _NEAR)).tolist()
    return next((place for place in near if abs(place - round(place / speed) * speed) > 1), expected)


def _with_even_wear(signs: dict[str, Sign]) -> dict[str, Sign]:
    """Running marks tick on both races about equally, where damage starts on one. Two faults must both be large."""
    races = {fault: sign for fault, sign in signs.items() if fault.endswith("race") and sign.source}
    sizes = sorted(sign.comb.size for sign in races.values())
    if len(sizes) < 2 or sizes[0] < _SECOND_SHARE * sizes[1] or sizes[1] > HEAVY_SIZE:
        return signs
    return signs | {
        fault: sign.held_back("the other race shows the same, as with running marks") for fault, sign in races.items()
    }


def _with_bursts(signs: dict[str, Sign], evidence: Evidence, speed: float, strangers: list[Source]) -> dict[str, Sign]:
    """Humps name a rolling element only where no large comb could have raised them."""
    envelopes = evidence.envelopes
    if "ball" not in signs or envelopes.kurtosis[envelopes.whitened].max() < _FEW_IMPACTS:
        return signs
    found = [
        (bursts, Origin("bearing", "ball", shaft, fitted, bearing))
        for shaft in evidence.machine.shafts
        for fitted in shaft.bearings
        for bearing in fitted.candidates
        if (bursts := find_bursts(envelopes, bearing.order("ball") * shaft.ratio * speed))
    ]
    if not found:
        return signs
    bursts, origin = max(found, key=lambda pair: pair[0].score)
    sign = replace(signs["ball"], bursts=bursts)
    # Each further geometry is a further chance for noise.
    share = max(bursts.score, 0) / np.sqrt(_BURSTS_SCORE**2 + 2 * np.log(len(found)))
    if share < _DOUBTFUL_BURSTS or any(_could_raise(source, bursts) for source in evidence.sources):
        return signs | {"ball": sign}
    chance = pairs_by_chance(envelopes, bursts)
    if share > 1 or chance < _PAIRS_TO_DOUBT:
        sign = replace(sign, origin=origin, probability=damage_probability(share), doubtful=True, by_bursts=True)
        unexplained = any(not _in_hump(source, bursts) for source in strangers)
        if _may_be_smeared(evidence):
            sign = sign.held_back("a race's lines would look the same if the speed was followed badly")
        if unexplained or chance > _PAIRS_TO_NAME or bursts.score < _BURSTS_LEAD * bursts.rival:
            sign = sign.held_back("they may be knocks that fell one period apart")
    return signs | {"ball": sign}


def _could_raise(source: Source, bursts: Bursts) -> bool:
    """Whether a comb is a train of impacts that is large enough to have raised the humps itself."""
    comb = source.comb
    return (
        comb.size > (DAMAGE_SIZE["outer_race"] if comb.position > bursts.position / 2 else HEAVY_SIZE)
        and comb.kurtosis > _FEW_IMPACTS
        and may_be_a_rate(source)
        and not _in_hump(source, bursts)
        and source.probability(lambda explanation: explanation.origin.fault == "cage") < SUSPECTING
    )


def _may_be_smeared(evidence: Evidence) -> bool:
    """Whether the speed changes widely, without both a tachometer and sharp shaft lines to vouch for it."""
    if evidence.speed_curve is None or np.ptp(evidence.speed_curve) < MORE_THAN_DRIFT:
        return False
    speeds = evidence.shaft_lines.speeds
    return speeds.low != speeds.high or bool(evidence.shaft_lines.support[speeds.inside].max() < 2 * CONVINCING)


def _in_hump(source: Source, bursts: Bursts) -> bool:
    """Whether a comb is only one of the many peaks that a hump is made of."""
    comb, reach = source.comb, _HUMP_REACH * bursts.position
    return abs(comb.position - bursts.position) < reach and comb.concentration(HARMONICS[:1], reach) < _ONE_OF_MANY
