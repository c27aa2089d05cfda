"""Why a bearing in which no fault is named may still not be called sound."""

from collections.abc import Iterator

from ..physics.bearing import FAULTS
from ..physics.bursts import rhythm_by_chance
from ..physics.evidence import Source, fastest_order
from ..physics.origins import Explanation
from ..physics.reading import Reading
from ..physics.signs import SUSPECTING, Sign, is_damage
from .result import FAULT_WORDS
from .wording import bearing_name, fault_name, order_and_elements, rate_of

# The resonances that a small defect rings start about here, and the band must hold this many of a fault's harmonics.
_BAND_TO_RULE_OUT, _HARMONICS_TO_RULE_OUT = 1900.0, 4
# Under this band most of a fault's ringing may lie outside it, so the size of its lines says little.
BAND_TO_JUDGE_SIZE, _PLAIN_SWELL = 3000.0, 0.3
# An inner race must have passed the load zone this often.
_REVOLUTIONS_TO_RULE_OUT = 5
# A harmless comb of this size and kurtosis could hide a fault: within this many bins, or with this probability.
_HIDING_SIZE, _IMPULSIVE, _UNRESOLVED_BINS, _CONCEIVABLE = 0.8, 1.5, 0.5, 0.01
_MAY_BE_A_RATE, _PLAINLY_A_RATE = 1.03, 1.3  # in prominence
_SLOWEST_RACE = 3  # the lowest multiple of shaft speed that a race may strike at
_WORTH_NAMING_A_RIVAL = 0.11  # the probability of all other origins together
_RHYTHM_BY_CHANCE = 1e-4
_ADVICE = "Record at 10000 Hz or more."


def doubt_about(reading: Reading) -> str:
    """The first reason for doubt; empty if there is none."""
    return next(_doubts(reading), "")


def _doubts(reading: Reading) -> Iterator[str]:
    evidence = reading.evidence
    doubtful = sorted((sign for sign in reading.signs.values() if sign.doubtful), key=lambda sign: -sign.comb.size)
    strangers = sorted(reading.strangers, key=lambda source: -source.comb.size)
    if strangers and not (doubtful and doubtful[0].comb.size >= strangers[0].comb.size):
        yield _stranger(strangers[0], reading)
    yield from (_unnamed(sign, reading) for sign in doubtful)
    yield from _coincidences(reading)
    if _has_hidden_rhythm(reading):
        yield "Impacts come in a rhythm, but leave no steady lines. Check the speed, and any tachometer and its pulses."

    bandwidth = evidence.envelopes.bandwidth
    fastest_hz = evidence.hz(fastest_order(evidence.machine) * reading.speed)
    if bandwidth < max(_BAND_TO_RULE_OUT, _HARMONICS_TO_RULE_OUT * fastest_hz):
        yield f"No fault shows, but the signal ends at {bandwidth:.0f} Hz, which is too low to rule one out. {_ADVICE}"
    for fault, sign in reading.signs.items():
        if sign.source and fault != "cage" and bandwidth < BAND_TO_JUDGE_SIZE:
            yield (
                f"There are faint lines at the {FAULT_WORDS[fault]} frequency, and the signal ends at "
                f"{bandwidth:.0f} Hz, under where most damage rings. {_ADVICE}"
            )
    if bandwidth < BAND_TO_JUDGE_SIZE and any(map(_may_ring_higher, evidence.sources)):
        yield (
            f"The signal swells in a rhythm, but it ends at {bandwidth:.0f} Hz, too low to show whether impacts "
            f"cause that. {_ADVICE}"
        )
    slowest = min((shaft.ratio for shaft in evidence.machine.shafts if shaft.bearings), default=1.0)
    if (turns := reading.speed * slowest) < _REVOLUTIONS_TO_RULE_OUT:
        yield (
            f"Too few revolutions to rule a fault out: {turns:.1f}, where {_REVOLUTIONS_TO_RULE_OUT} are needed. "
            f"Record for {4 * _REVOLUTIONS_TO_RULE_OUT / evidence.hz(turns):.2g} s or more."
        )
    if not evidence.speeds.nominal and reading.speed_source == "stated":
        yield (
            "No fault shows, but neither does the speed, and a speed that changes unseen would smear a fault's lines. "
            "Give the speed more closely, or record a tachometer."
        )


def _has_hidden_rhythm(reading: Reading) -> bool:
    """Whether there are regular impacts that no large comb accounts for."""
    evidence, envelopes = reading.evidence, reading.evidence.in_time
    row = int((envelopes.kurtosis * envelopes.whitened).argmax())
    if envelopes.kurtosis[row] < _IMPULSIVE or any(s.comb.size > _HIDING_SIZE / 2 for s in evidence.sources):
        return False
    return rhythm_by_chance(envelopes, row) < _RHYTHM_BY_CHANCE


def _may_ring_higher(source: Source) -> bool:
    """In a narrow band all that shows of an inner race may be its passage through the load zone."""
    return source.comb.kurtosis > _IMPULSIVE or source.comb.size > _PLAIN_SWELL


def _unnamed(sign: Sign, reading: Reading) -> str:
    """Why lines that are too large to pass over name no fault."""
    fault = str(sign.origin.fault)
    word = FAULT_WORDS[fault]
    if sign.by_bursts:
        return f"Bursts of impacts hint at the {word} frequency, but {sign.lacking or 'too weakly to name that fault'}."
    rate = rate_of(sign.comb.position, reading)
    if source := sign.source:
        rivals = [e for e in source.explanations if e.origin.fault != fault or not is_damage(e, reading.evidence)]
        if sum(rival.probability for rival in rivals) > _WORTH_NAMING_A_RIVAL:
            whose = f" of {bearing_name(sign.origin)}" if sign.origin.fitted else ""
            return f"Impacts at {rate} fit {fault_name(fault)}{whose}, but {_rival(rivals[0], source, reading)}."
    lacking = sign.lacking or "they are too weak to name that fault"
    return f"There are lines at the {word} frequency, {rate}, but {lacking}."


def _rival(explanation: Explanation, source: Source, reading: Reading) -> str:
    if explanation.origin.kind == "electrical":  # a line on the shaft's harmonic and the mains' is told as the shaft's
        on_the_shaft = (e for e in source.explanations if e.origin.kind == "shaft" and e.probability > _CONCEIVABLE)
        explanation = next(on_the_shaft, explanation)
    origin = explanation.origin
    rpm = 60 * reading.evidence.hz(explanation.speed)
    if origin.kind == "shaft" and origin.shaft:
        multiple = round(source.comb.position / explanation.speed / origin.shaft.ratio)
        return f"the line coincides with {multiple}x of {rpm * origin.shaft.ratio:.0f} rpm, as from vanes or looseness"
    if origin.kind == "electrical":
        return "the line coincides with one of the mains or a converter"
    if origin.kind == "bearing":
        speed = "" if explanation.as_stated else f" at {rpm:.0f} rpm; check the speed"
        return f"they fit {fault_name(origin.fault)} of {bearing_name(origin)}{speed}"
    if origin.kind == "unlisted" and origin.fault == "ball":
        return "their sidebands at a cage's speed fit a rolling-element fault of some bearing"
    if origin.kind == "unlisted":
        place = order_and_elements(origin, source.comb.position, reading)
        return f"they fit {fault_name(origin.fault)} of another bearing, at {place}; check the bearing"
    return "they may come from something else"


def _stranger(source: Source, reading: Reading) -> str:
    rate = rate_of(source.comb.position, reading)
    likeliest = source.explanations[0]
    if likeliest.origin.fault in FAULTS and likeliest.probability > SUSPECTING:
        return f"Impacts at {rate} fit no fault frequency as stated, but {_rival(likeliest, source, reading)}."
    return f"There are impacts at {rate} that fit no fault frequency. Check the speed and the bearing."


def _coincidences(reading: Reading) -> Iterator[str]:
    """Impacts that keep time with the shaft or the supply, at a place where a fault's would be."""
    evidence = reading.evidence
    for source in evidence.sources:
        comb = source.comb
        if comb.size < _HIDING_SIZE or comb.kurtosis < _IMPULSIVE:
            continue
        likeliest = source.explanations[0]
        if likeliest.origin.kind not in ("shaft", "electrical"):
            continue
        damage = next((e for e in source.explanations if is_damage(e, evidence) and e.origin.fault != "cage"), None)
        if damage and damage.probability > _CONCEIVABLE and comb.prominence > _MAY_BE_A_RATE:
            rate, fault = rate_of(comb.position, reading), fault_name(damage.origin.fault)
            yield f"Impacts at {rate} fit {fault}, but {_rival(likeliest, source, reading)}."
        if (shaft := likeliest.origin.shaft) and not shaft.vanes and comb.prominence > _PLAINLY_A_RATE:
            multiple = round(comb.position / likeliest.speed / shaft.ratio)
            if multiple >= _SLOWEST_RACE and comb.harmonics >= _HARMONICS_TO_RULE_OUT:
                yield (
                    f"Sharp impacts repeat {multiple} times a turn. Vanes give those, and so does a damaged race whose "
                    "cage has locked to the shaft. Check the bearing, and state any vanes in `machine_file`."
                )
        for fault in ("outer_race", "inner_race"):
            sign = reading.signs.get(fault)
            if sign and (order := sign.origin.order):
                multiple = round(order * reading.speed / comb.position)
                if abs(multiple * comb.position - order * reading.speed) < _UNRESOLVED_BINS:
                    yield (
                        f"The {FAULT_WORDS[fault]} frequency coincides with {round(order)}x, where impacts that keep "
                        "time with the shaft could hide a fault. A longer recording would part them."
                    )
