"""What the evidence of one stretch says about each fault, and about the speed."""

from dataclasses import dataclass, replace

import numpy as np

from .bearing import FAULTS
from .bursts import Bursts, find_bursts
from .combs import NEAREST_SIDEBAND, Comb
from .evidence import Evidence, Source
from .origins import Explanation, Origin

# People stop machines on a named fault, so naming one takes more than ruling one out takes doubt.
NAMING, SUSPECTING = 0.8, 0.3
_UNSHOWN = 0.5  # the most for a fault that an analyst could not be shown
# The size from which a comb is damage. Sound races show shallow lines and sound cages rattle; sound elements do not.
DAMAGE_SIZE = {"inner_race": 0.42, "outer_race": 0.42, "ball": 0.25, "cage": 1.1}
# From this share of that size a comb is too large to pass for a sound bearing's.
_DOUBTFUL = 0.57
# For a cage that share falls as the kurtosis rises: hard impacts at its speed are those of a damaged element.
_DOUBTFUL_CAGE = ([6, 15], [0.9, 0.3])
# Where under this share of the signal is the machine's own, the bands that would show a comb deepest may be buried.
_BURIED, _DOUBTFUL_IF_BURIED = 0.3, 0.25
# A sound bearing's lines are mostly the first harmonic or two, so with this many the doubt starts sooner.
_MANY_HARMONICS, _DOUBTFUL_IF_SHARP = 4, 0.45
# Lines of one size count for more where the band's kurtosis shows impacts, and not a swell.
_STRIKES = ([0.8, 2.5], [1, 1.3])
_CAGE_SIDEBANDS = 0.1  # their height above the noise, over the harmonics'
_STEEPNESS = 8  # of the odds of damage, as a power of the size
_DAMAGE_ODDS = 5  # at the size that counts as damage
_BURSTS_SCORE, _DOUBTFUL_BURSTS = 5.2, 0.85  # as the sizes above
_BURSTS_LEAD = 0.8  # the share of its best rival that a hump must reach
_FEW_IMPACTS = 1.0  # a kurtosis under which no band holds bursts
# A comb is named beside a larger one, a fault's or an unexplained one, only from this share of its size.
_SECOND_SHARE = 0.55
_CAGE_SHARPNESS, _LOCKED_COHERENCE, _TURNS_TO_SHOW_SLIP = 0.35, 0.6, 20
PROMINENT = 1.05  # the prominence from which a comb may be a rate of impacts
_SLOWEST_RACE = 1.8  # in orders
_HEAVY_SIZE = 0.8
_NEAR = 0.03  # how far from its expected place a fault's lines are read, where no comb is put down to it
_CONVINCING = 4.0  # log odds for a speed, as from one clear line at 1x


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

    @property
    def named(self) -> bool:
        return self.probability >= NAMING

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
        if origin.fault == "ball" and origin.bearing:
            return self.comb.position * origin.bearing.ftf / origin.bearing.order("ball")
        return speed * origin.shaft.ratio if origin.shaft and origin.fault != "cage" else None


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

    @property
    def probability(self) -> float:
        return max((sign.probability for sign in self.signs.values()), default=0.0)


def read_signs(evidence: Evidence) -> Reading:
    """Put each comb down to a fault or not, the strongest first, and settle the speed with them."""
    signs: dict[str, Sign] = {}
    strangers: list[Source] = []
    for source in evidence.sources:
        named = [sign for sign in signs.values() if sign.named]
        if any(_is_kin(source.comb, sign) for sign in named if sign.origin.fault != "cage"):
            continue
        rivals = [stranger.comb for stranger in strangers] + [sign.comb for sign in named]
        larger = [comb.size for comb in rivals if comb.position > source.comb.position / 4]  # but not a cage's
        outweighed = source.comb.size < _SECOND_SHARE * max(larger, default=0)
        # Where the lines say that the speed is wrong, any fit at the stated one is a sideband's coincidence.
        outweighed |= any(not stranger.explanations[0].as_stated for stranger in strangers)
        found = [sign for fault in FAULTS if (sign := _sign(source, fault, evidence, outweighed))]
        for sign in found:
            fault = str(sign.origin.fault)
            if fault not in signs or (sign.probability, sign.doubtful) > (
                signs[fault].probability,
                signs[fault].doubtful,
            ):
                signs[fault] = sign
        if not any(sign.named for sign in found) and _is_stranger(source, evidence):
            strangers.append(source)

    leader = max(signs.values(), key=lambda sign: sign.probability, default=None)
    speed, speed_source = _speed(evidence, leader if leader and leader.doubtful else None)
    signs = _with_unmarked_faults(signs, evidence, speed)
    signs = _with_bursts(signs, evidence, speed, may_name=not strangers)
    signs = _with_even_wear(signs)
    if "cage" in signs and any(sign.named for fault, sign in signs.items() if fault != "cage"):
        # Elements differ in size, and carry their own spalls round, so every other fault has cage lines too.
        signs["cage"] = replace(signs["cage"], probability=0.0, doubtful=False)
    return Reading(evidence, signs, strangers, speed, speed_source)


def is_damage(explanation: Explanation, evidence: Evidence) -> bool:
    """Whether an explanation is a fault of a bearing as stated, or of any race if none is."""
    origin = explanation.origin
    if any(shaft.bearings for shaft in evidence.machine.shafts):
        return explanation.as_stated and origin.kind == "bearing"
    return origin.kind == "unlisted" and origin.fault != "ball"


def is_locked(comb: Comb) -> bool:
    """Whether a slow comb keeps time as only a geared or belted shaft does."""
    return comb.position >= _TURNS_TO_SHOW_SLIP and comb.coherence > _LOCKED_COHERENCE


def _sign(source: Source, fault: str, evidence: Evidence, outweighed: bool) -> Sign | None:
    fitting = [e for e in source.explanations if e.origin.fault == fault and is_damage(e, evidence)]
    belonging = sum(explanation.probability for explanation in fitting)
    comb = source.comb
    if belonging < SUSPECTING:
        return None
    share = _damage_share(fault, comb)
    probability = belonging * _damage_probability(share)
    # One line is a swell and not a train of impacts, and a cage that only swells is carrying a damaged element.
    shown = comb.harmonics > 1
    if fault == "cage":
        shown &= comb.sharpness > _CAGE_SHARPNESS and comb.coherence < _LOCKED_COHERENCE
    doubtful = share > _doubtful_share(fault, comb, evidence)
    sign = Sign(fitting[0].origin, comb, source, probability, doubtful, fitting[0].speed)
    if fault == "ball":
        spacings = np.multiply(sign.sideband_spacing(fitting[0].speed) or 0, [1, 2])
        shown &= comb.sidebands(spacings[spacings > NEAREST_SIDEBAND]).max(initial=0) - comb.noise / 2 > _CAGE_SIDEBANDS
    return sign if shown and not outweighed else replace(sign, probability=min(probability, _UNSHOWN))


def _damage_share(fault: str, comb: Comb) -> float:
    """A comb's size over that of damage."""
    return comb.size / DAMAGE_SIZE[fault] * (1 if fault == "cage" else float(np.interp(comb.kurtosis, *_STRIKES)))


def _doubtful_share(fault: str, comb: Comb, evidence: Evidence) -> float:
    """The share of the size of damage from which a comb is too large to pass for a sound bearing's."""
    if fault == "cage":
        return float(np.interp(comb.kurtosis, *_DOUBTFUL_CAGE))
    if evidence.envelopes.own_share[0] < _BURIED and comb.harmonics > 1:
        return _DOUBTFUL_IF_BURIED
    return _DOUBTFUL_IF_SHARP if comb.harmonics >= _MANY_HARMONICS else _DOUBTFUL


def _damage_probability(share: float) -> float:
    odds = _DAMAGE_ODDS * share**_STEEPNESS
    return odds / (1 + odds)


def _is_kin(comb: Comb, sign: Sign) -> bool:
    """Whether a comb lies on a named fault's harmonics, their halves, or their sidebands."""
    origin, position = sign.origin, sign.comb.position
    assert origin.shaft and sign.speed
    steps = np.arange(-4, 5)
    spacings = steps * sign.speed * origin.shaft.ratio
    if origin.bearing and origin.fault:
        spacings = np.append(spacings, steps * position * origin.bearing.ftf / origin.bearing.order(origin.fault))
    places = np.append(position * np.arange(1, 4)[:, None] + spacings, position / 2 * np.array([1, 3]))
    return bool((np.abs(places - comb.position) < 0.5 + 0.002 * comb.position).any())


def _is_stranger(source: Source, evidence: Evidence) -> bool:
    comb, speeds = source.comb, evidence.shaft_lines.speeds
    slowest = speeds.low * min(shaft.ratio for shaft in evidence.machine.shafts)
    likeliest = source.explanations[0]
    at_another_speed = likeliest.origin.kind == "bearing" and not likeliest.as_stated
    least_share = _DOUBTFUL if at_another_speed else 1
    if _damage_share("outer_race", comb) < least_share or comb.position < _SLOWEST_RACE * slowest:
        return False
    if not _may_be_a_rate(source):
        return False
    # A guess at another speed is no ground for passing over heavy impacts.
    trusted = [e for e in source.explanations if e.as_stated or comb.size < _HEAVY_SIZE]
    harmless = [e for e in trusted if e.origin.kind in ("shaft", "electrical") or e.origin.fault == "cage"]
    return 1 - sum(explanation.probability for explanation in harmless) > SUSPECTING


def _may_be_a_rate(source: Source) -> bool:
    return source.comb.prominence > PROMINENT or source.probability(lambda e: e.origin.kind == "bearing") > 0.5


def _speed(evidence: Evidence, leader: Sign | None) -> tuple[float, str]:
    """The speed within its stated limits, and what shows it. A fault's own lines never count as the shaft's."""
    shaft_lines, speeds = evidence.shaft_lines, evidence.shaft_lines.speeds
    if speeds.low == speeds.high:
        return speeds.low, "stated"
    support = shaft_lines.support_apart_from(leader.comb.position) if leader else shaft_lines.support
    if leader and leader.speed:
        best = int(np.searchsorted(speeds.values, leader.speed))
    else:
        best = int(np.argmax(np.where(speeds.inside, support + np.log(speeds.prior), -np.inf)))
    found = float(np.clip(speeds.values[best], speeds.low, speeds.high))
    if support[best] > _CONVINCING:
        return found, "shaft lines"
    if leader and leader.named and (not speeds.nominal or abs(found / speeds.nominal - 1) > 0.01):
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
    expected = np.array([bearing.order(fault) for fault in FAULTS]) * speed * shaft.ratio
    complete = {}
    for fault, place, there in zip(FAULTS, expected, evidence.reader.read(expected), strict=True):
        near = (comb for comb in evidence.combs if abs(comb.position / place - 1) < _NEAR)
        off_the_shaft = (comb for comb in near if abs(comb.position - round(comb.position / speed) * speed) > 1)
        complete[fault] = signs.get(fault) or Sign(replace(origins[0], fault=fault), next(off_the_shaft, there))
    return complete


def _with_even_wear(signs: dict[str, Sign]) -> dict[str, Sign]:
    """Running marks tick on both races about equally, where damage starts on one. Two faults must both be large."""
    races = {fault: sign for fault, sign in signs.items() if fault.endswith("race") and sign.source}
    sizes = sorted(sign.comb.size for sign in races.values())
    if len(sizes) < 2 or sizes[0] < _SECOND_SHARE * sizes[1] or sizes[1] > _HEAVY_SIZE:
        return signs
    return signs | {fault: replace(sign, probability=min(sign.probability, _UNSHOWN)) for fault, sign in races.items()}


def _with_bursts(signs: dict[str, Sign], evidence: Evidence, speed: float, *, may_name: bool) -> dict[str, Sign]:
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
    rivalled = any(
        source.comb.size > (DAMAGE_SIZE["outer_race"] if source.comb.position > bursts.position / 2 else _HEAVY_SIZE)
        and source.probability(lambda explanation: explanation.origin.fault == "cage") < SUSPECTING
        for source in evidence.sources
        if source.comb.kurtosis > _FEW_IMPACTS and _may_be_a_rate(source)
    )
    if not (sign.named or rivalled) and share > _DOUBTFUL_BURSTS:
        probability = _damage_probability(share)
        if not may_name or bursts.score < _BURSTS_LEAD * bursts.rival:
            probability = min(probability, _UNSHOWN)
        sign = replace(sign, origin=origin, probability=probability, doubtful=True, by_bursts=True)
    return signs | {"ball": sign}
