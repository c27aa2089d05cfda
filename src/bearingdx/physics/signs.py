"""What one comb says about each fault: whether it names it, raises a doubt, or is a sound bearing's faint line."""

from dataclasses import dataclass, replace

import numpy as np

from .bearing import FAULTS
from .bursts import Bursts
from .combs import NEAREST_SIDEBAND, Comb
from .evidence import Evidence, Source
from .origins import Explanation, Origin, is_near_a_fault
from .speed import CONVINCING

# People stop machines on a named fault, so naming one takes more than ruling one out takes doubt.
NAMING, SUSPECTING = 0.8, 0.3
_SUSPECTING_IF_SHARP = 0.12  # for a large comb with many harmonics
_UNSHOWN = 0.5  # the most for a fault that an analyst could not be shown

# The size from which a comb is damage. Sound races show shallow lines and sound cages rattle; sound elements do not.
DAMAGE_SIZE = {"inner_race": 0.42, "outer_race": 0.42, "ball": 0.25, "cage": 1.1}
HEAVY_SIZE = 0.8
_WITHOUT_GEOMETRY = 1.35  # times as large, since an element's smaller comb could be anywhere
_DAMAGE_ODDS, _STEEPNESS = 5, 8  # at the size of damage, and the power of the size by which they grow
_STRIKES = ([0.8, 2.5], [1, 1.3])  # a size counts for more where the band's kurtosis shows impacts, and not a swell

# From this share of the size of damage a comb is too large to pass for a sound bearing's.
_DOUBTFUL = 0.57
# A sound bearing's lines are mostly the first harmonic or two, so with this many the doubt starts sooner.
_MANY_HARMONICS, _DOUBTFUL_IF_SHARP = 4, 0.4
# Where under this share of the signal is the machine's own, the bands that would show a comb deepest may be buried.
_BURIED, _DOUBTFUL_IF_BURIED = 0.3, 0.25
_THROUGH_NOISE = 20  # in surprise
# For a cage the share falls as the kurtosis rises: hard impacts at its speed are those of a damaged element.
_DOUBTFUL_CAGE = ([6, 15], [0.9, 0.3])

PROMINENT = 1.05  # the prominence from which a comb may be a rate of impacts
_BALL_PROMINENCE = 1.12  # any harmonic of a slow comb has neighbours that pass for an element's sidebands
_VISIBLE_SIDEBANDS = 0.1  # their height above the noise, over the harmonics'
_CAGE_SHARPNESS, _LOCKED_COHERENCE, _TURNS_TO_SHOW_SLIP = 0.35, 0.6, 20
_TURNS_WITHOUT_GEOMETRY = 5  # in fewer, an element's sidebands cannot be seen, and it would pass for an outer race
_SLOWEST_RACE = 1.8  # in orders
_KIN_BINS, _KIN_SHARE = 0.5, 0.002


@dataclass(frozen=True)
class Sign:
    """The best reading of one fault. Without a bearing a sign exists only where a comb suggests it."""

    origin: Origin
    comb: Comb
    source: Source | None = None  # None where no real comb is put down to this fault
    probability: float = 0.0
    doubtful: bool = False  # whether it forbids clearing the bearing
    speed: float | None = None  # that goes with this reading, in bins
    bursts: Bursts | None = None
    by_bursts: bool = False  # whether the probability rests on them
    lacking: str = ""  # why it was held back, as a clause

    @property
    def named(self) -> bool:
        return self.probability >= NAMING

    def held_back(self, lacking: str) -> Sign:
        """The same, but too unsure to be named."""
        return replace(self, probability=min(self.probability, _UNSHOWN), lacking=self.lacking or lacking)

    @property
    def position(self) -> float:
        """Of the lines or humps that the probability rests on."""
        return self.bursts.position if self.bursts and self.by_bursts else self.comb.position

    @property
    def row(self) -> int:
        """The band that shows them."""
        return self.bursts.row if self.bursts and self.by_bursts else self.comb.row

    def sideband_spacing(self, speed: float) -> float | None:
        """How often the defect passes the load zone, in bins, with the first shaft at `speed`."""
        origin = self.origin
        if origin.fault == "ball" and origin.bearing and origin.shaft:
            return self.comb.cage_speed(origin.bearing.ftf * origin.shaft.ratio * speed)
        return speed * origin.shaft.ratio if origin.shaft and origin.fault != "cage" else None


def signs_of(source: Source, evidence: Evidence) -> dict[str, Sign]:
    """A real comb read as each fault that it is likely to be."""
    machine = evidence.machine
    if machine.has_bearings and not is_near_a_fault(source.comb, machine, evidence.speeds):
        return {}  # which spares explaining it
    return {fault: sign for fault in FAULTS if (sign := _sign_of(source, fault, evidence))}


def _sign_of(source: Source, fault: str, evidence: Evidence) -> Sign | None:
    fitting = [e for e in source.explanations if e.origin.fault == fault and is_damage(e, evidence)]
    belonging = sum(explanation.probability for explanation in fitting)
    if belonging < SUSPECTING:
        return None
    comb = source.comb
    share = _damage_share(fault, comb)
    doubtful = share > _doubtful_share(fault, comb, evidence)
    origin = fitting[0].origin
    probability = belonging * damage_probability(share if origin.bearing else share / _WITHOUT_GEOMETRY)
    sign = Sign(origin, comb, source, probability, doubtful, fitting[0].speed)
    lacking = _lacking(sign, fitting[0].speed, evidence)
    return sign.held_back(lacking) if lacking else sign


def unmarked_sign(origin: Origin, comb: Comb, speed: float, evidence: Evidence) -> Sign:
    """What lies at a fault's place where the search put no comb down to it."""
    off_the_shaft = abs(comb.position - round(comb.position / speed) * speed) > NEAREST_SIDEBAND
    # Sound bearings' lines do not show through that much noise, so any that do raise a doubt, whatever their size.
    through_noise = evidence.envelopes.own_share[0] < _BURIED and comb.surprise > _THROUGH_NOISE and comb.harmonics > 1
    if off_the_shaft and through_noise and str(origin.fault).endswith("race"):
        return Sign(origin, comb, doubtful=True, lacking="the noise is too strong to judge their size")
    return Sign(origin, comb)


def _lacking(sign: Sign, speed: float, evidence: Evidence) -> str:
    """The mark that an analyst would look for and not find; empty if the comb has them all."""
    comb, fault = sign.comb, sign.origin.fault
    if comb.harmonics < 2:  # one line is a swell, and not a train of impacts
        return "only one harmonic shows"
    if sign.origin.bearing is None and speed < _TURNS_WITHOUT_GEOMETRY:
        return "there are too few revolutions to tell the races from the elements"
    if fault == "cage" and comb.sharpness < _CAGE_SHARPNESS:
        return "they only swell, as when the cage carries a damaged element round"
    if fault == "cage" and comb.coherence > _LOCKED_COHERENCE:
        return "they never slip, so they may be a gear's on a slower shaft; describe any in `machine_file`"
    if fault == "ball" and not (comb.prominence > _BALL_PROMINENCE and _has_sidebands(sign, speed)):
        return "they lack an element's sidebands at cage speed"
    if fault == "inner_race" and not (_has_sidebands(sign, speed) or _is_confirmed(speed, comb, evidence)):
        return "they lack its sidebands, and an outer race at a higher speed would give them too; check the speed"
    return ""


def _has_sidebands(sign: Sign, speed: float) -> bool:
    spacings = (sign.sideband_spacing(speed) or 0) * np.array([1, 2])
    tallest = sign.comb.clear_sidebands(spacings[spacings > NEAREST_SIDEBAND]).max(initial=0)
    return bool(tallest - sign.comb.noise / 2 > _VISIBLE_SIDEBANDS)


def _is_confirmed(speed: float, comb: Comb, evidence: Evidence) -> bool:
    """Whether a speed was measured, or shows in lines that are not this comb's."""
    speeds = evidence.shaft_lines.speeds
    support = evidence.shaft_lines.votes_apart_from(comb).sum(axis=0)
    return speeds.low == speeds.high or bool(support[np.searchsorted(speeds.values, speed)] > CONVINCING)


def _damage_share(fault: str, comb: Comb) -> float:
    """A comb's size over that of damage."""
    return comb.size / DAMAGE_SIZE[fault] * (1 if fault == "cage" else float(np.interp(comb.kurtosis, *_STRIKES)))


def _doubtful_share(fault: str, comb: Comb, evidence: Evidence) -> float:
    """The share of the size of damage from which a comb is too large to pass for a sound bearing's."""
    if fault == "cage":
        return float(np.interp(comb.highest_kurtosis, *_DOUBTFUL_CAGE))
    if evidence.envelopes.own_share[0] < _BURIED and comb.harmonics > 1:
        return _DOUBTFUL_IF_BURIED
    return _DOUBTFUL_IF_SHARP if comb.harmonics >= _MANY_HARMONICS else _DOUBTFUL


def damage_probability(share: float) -> float:
    """From a size over that of damage."""
    odds = _DAMAGE_ODDS * share**_STEEPNESS
    return odds / (1 + odds)


def is_kin(comb: Comb, sign: Sign) -> bool:
    """Whether a comb lies on a named fault's harmonics, their halves, or their sidebands."""
    origin, position = sign.origin, sign.comb.position
    assert origin.shaft and sign.speed
    steps = np.arange(-4, 5)
    spacings = steps * sign.speed * origin.shaft.ratio
    if origin.bearing:
        spacings = np.append(
            spacings, steps * sign.comb.cage_speed(origin.bearing.ftf * origin.shaft.ratio * sign.speed)
        )
    places = np.append(position * np.arange(1, 4)[:, None] + spacings, position / 2 * np.array([1, 3]))
    return bool((np.abs(places - comb.position) < _KIN_BINS + _KIN_SHARE * comb.position).any())


def is_stranger(source: Source, evidence: Evidence) -> bool:
    """Whether a comb that names no fault is still large enough, and fast enough, to be a bearing's."""
    comb, speeds = source.comb, evidence.speeds
    slowest = speeds.low * min(shaft.ratio for shaft in evidence.machine.shafts)
    share = _damage_share("outer_race", comb)
    if share < _DOUBTFUL or comb.position < _SLOWEST_RACE * slowest or not may_be_a_rate(source):
        return False
    likeliest = source.explanations[0]
    at_another_speed = likeliest.origin.kind == "bearing" and not likeliest.as_stated
    if share < 1 and not at_another_speed:
        return False
    # A guess at another speed is no ground for passing over heavy impacts.
    trusted = [e for e in source.explanations if e.as_stated or comb.size < HEAVY_SIZE]
    harmless = [e for e in trusted if e.origin.kind in ("shaft", "electrical") or e.origin.fault == "cage"]
    enough = _SUSPECTING_IF_SHARP if comb.harmonics >= _MANY_HARMONICS else SUSPECTING
    return 1 - sum(explanation.probability for explanation in harmless) > enough


def may_be_a_rate(source: Source) -> bool:
    """Whether a comb is more than a harmonic or a sideband of another."""
    return source.comb.prominence > PROMINENT or source.probability(lambda e: e.origin.kind == "bearing") > 0.5


def is_damage(explanation: Explanation, evidence: Evidence) -> bool:
    """Whether an explanation is a fault of a bearing as stated, or of any race if none is."""
    origin = explanation.origin
    if evidence.machine.has_bearings:
        return explanation.as_stated and origin.kind == "bearing"
    return origin.kind == "unlisted" and origin.fault != "ball"


def is_locked(comb: Comb) -> bool:
    """Whether a slow comb keeps time as only a geared or belted shaft does."""
    return comb.position >= _TURNS_TO_SHOW_SLIP and comb.coherence > _LOCKED_COHERENCE
