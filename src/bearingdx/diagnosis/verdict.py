"""One segment's signs to its verdict: a named fault, none, or the reason for doubt."""

import math
from dataclasses import replace

import numpy as np

from ..physics.combs import HARMONICS, STANDS_OUT
from ..physics.features import features_of
from ..physics.reading import Reading
from ..physics.signs import Sign, is_damage
from ..recording import Recording
from .assessment import Assessment
from .doubts import BAND_TO_JUDGE_SIZE, doubt_about
from .envelope_findings import envelope_findings
from .result import FAULT_WORDS, INCONCLUSIVE, NO_FAULT, EnvelopeView, FaultEvidence, SpeedCurve
from .severity import severity_of
from .wording import bearing_name, order_and_elements

_RIVAL_SHARE = 0.15  # of a fault's probability, from which a second bearing is listed
_CURVE_POINTS = 64
# Lines too shallow to show are never ruled out, so no bearing is cleared with more confidence than this.
_SUREST_CLEARING, _SUREST_IN_A_NARROW_BAND = 0.95, 0.7


def assess(reading: Reading, recording: Recording) -> Assessment:
    """The verdict on the stretch of signal that `reading` was taken from."""
    named = reading.named
    doubt = "" if named else doubt_about(reading)
    signs = reading.signs
    shown = signs[named[0]] if named else max(signs.values(), key=_suspicion, default=None)
    found = Assessment(
        INCONCLUSIVE,
        doubt,
        evidence={fault: _fault_evidence(sign, reading) for fault, sign in signs.items() if _shown(sign)},
        envelope=_view(reading, shown),
        findings=envelope_findings(reading),
        bearing=shown.origin.bearing if shown else None,
        shaft=shown.origin.shaft.name if shown and shown.origin.shaft else None,
        features=features_of(reading),
    )
    found = _with_speed(found, reading)
    if named:
        sign = signs[named[0]]
        rivals = _rival_bearings(sign, reading)
        return replace(
            found,
            verdict=named[0],
            reason=_reason(sign, reading, rivals),
            confidence=sign.probability,
            severity=severity_of(sign, reading.evidence, recording),
            other_faults=named[1:],
            other_bearings=rivals,
        )
    if doubt:
        unattributed = not found.bearing and (reading.strangers or any(sign.doubtful for sign in signs.values()))
        found = replace(found, other_bearings=_rival_bearings(shown, reading) if shown and shown.doubtful else [])
        return replace(found, reason=f"{doubt} Add `bearing`." if unattributed else doubt)
    where = "No fault frequency" if found.bearing else "No rate at which a bearing could strike"
    reason, surest = f"{where} stands out as damage in any band.", _SUREST_CLEARING
    if (bandwidth := reading.evidence.envelopes.bandwidth) < BAND_TO_JUDGE_SIZE:
        reason += f" The signal ends at {bandwidth:.0f} Hz, so early damage that rings higher would not show."
        surest = _SUREST_IN_A_NARROW_BAND
    return replace(
        found,
        verdict=NO_FAULT,
        reason=reason,
        confidence=surest * math.prod(1 - sign.probability for sign in signs.values()),
        severity="none",
    )


def _shown(sign: Sign) -> bool:
    return sign.origin.bearing is not None or sign.doubtful


def _suspicion(sign: Sign) -> tuple[bool, float]:
    return sign.doubtful, sign.probability


def _with_speed(found: Assessment, reading: Reading) -> Assessment:
    evidence = reading.evidence
    if reading.speed_source == "stated" and not evidence.speeds.nominal:
        return found
    rpm = 60 * evidence.hz(reading.speed)
    curve = None
    if evidence.speed_curve is not None:
        places = np.linspace(0, len(evidence.speed_curve) - 1, _CURVE_POINTS).astype(int)
        curve = SpeedCurve(
            np.linspace(0, evidence.envelopes.seconds, _CURVE_POINTS), rpm * evidence.speed_curve[places]
        )
    return replace(found, rpm=rpm, speed_source=reading.speed_source, speed_curve=curve)


def _rival_bearings(sign: Sign, reading: Reading) -> list[str]:
    """The other bearings whose faults would give these very lines."""
    shares: dict[str, float] = {}
    for explanation in sign.source.explanations if sign.source else []:
        origin = explanation.origin
        if origin.fitted and is_damage(explanation, reading.evidence):
            shares[bearing_name(origin)] = shares.get(bearing_name(origin), 0) + explanation.probability
    shares.pop(bearing_name(sign.origin), None)
    return [name for name, share in shares.items() if share >= _RIVAL_SHARE * sign.probability]


def _reason(sign: Sign, reading: Reading, rivals: list[str]) -> str:
    evidence, origin = reading.evidence, sign.origin
    several = sum(len(shaft.bearings) for shaft in evidence.machine.shafts) > 1
    whose = f" of {bearing_name(origin)}" if several else ""
    where = f"the {FAULT_WORDS[str(origin.fault)]} frequency{whose} ({evidence.hz(sign.position):.1f} Hz)"
    if sign.by_bursts:
        return f"Bursts of impacts raise a broad peak at {where}, as when a spall turns in and out of the track."
    carrier = "cage" if origin.fault == "ball" else "shaft"
    beside = f", with sidebands at {carrier} speed" if _sidebands(sign, reading) else ""
    sentences = [f"Impacts repeat at {where}: {sign.comb.harmonics} harmonics stand out{beside}."]
    if origin.bearing is None:
        sentences.append(f"No bearing was given. This is {order_and_elements(origin, sign.comb.position, reading)}.")
    if rivals:
        sentences.append(f"The same lines fit {' and '.join(rivals)}, so inspect each.")
    return " ".join(sentences)


def _sidebands(sign: Sign, reading: Reading) -> list[float]:
    """The places of the sidebands that stand out around the first three harmonics, in the band that is shown."""
    if sign.source is None or sign.by_bursts or not (spacing := sign.sideband_spacing(reading.speed)):
        return []
    lines = reading.evidence.reader.lines
    places = sign.comb.position * HARMONICS[:3, None] + spacing * np.array([-2, -1, 1, 2])
    found = lines.at(places.ravel())[:, sign.comb.row]
    clear = found[(lines.power[found] > STANDS_OUT) & (lines.height[found] > 0.1 * sign.comb.depths.max())]
    return lines.position[clear].tolist() if len(clear) > 1 else []


def _fault_evidence(sign: Sign, reading: Reading) -> FaultEvidence:
    evidence, origin = reading.evidence, sign.origin
    expected = origin.order * reading.speed if origin.order else sign.comb.position
    powers, depths = sign.comb.powers, sign.comb.depths
    if sign.bursts and sign.by_bursts:
        powers, depths = sign.bursts.humps(evidence.reader.lines.magnitudes)
    band = evidence.envelopes.bands[sign.row]
    return FaultEvidence(
        probability=sign.probability,
        expected_hz=evidence.hz(expected),
        found_hz=evidence.hz(sign.position),
        harmonics_db=[round(10 * math.log10(max(power, 1)), 1) for power in powers.tolist()],
        modulation_depth=float(depths.max()),
        band_hz=band[:2],
        whitened=band.whitened,
        sidebands_hz=[evidence.hz(place) for place in _sidebands(sign, reading)],
    )


def _view(reading: Reading, sign: Sign | None) -> EnvelopeView:
    """The band that shows what the verdict speaks of."""
    evidence = reading.evidence
    if sign and sign.doubtful:
        row = sign.row
    else:
        row = next((source.comb.row for source in (*reading.strangers, *evidence.sources)), 0)
    depth, band = 2 * evidence.reader.lines.magnitudes[row], evidence.envelopes.bands[row]
    return EnvelopeView(np.arange(len(depth)) / evidence.envelopes.seconds, depth, band[:2], band.whitened)
