"""The training-free verdict: from fault evidence to a named fault, none, or the reason for doubt."""

from bisect import bisect
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy.special import expit

from ..physics.bearing import FAULTS, Bearing
from ..physics.classifier import describe, fault_logits
from ..physics.evidence import LEAST_REVOLUTIONS, Evidence, gather, lowest_rate
from ..physics.machine import Machine
from ..physics.stated_speed import StatedSpeed
from ..recording import Recording
from .result import FAULT_WORDS, INCONCLUSIVE, NO_FAULT, EnvelopeView, FaultEvidence, Finding, SpeedCurve

# People stop machines on a named fault, so naming one takes more than ruling one out takes doubt.
NAMING, SUSPECTING = 0.8, 0.35
# A long recording is read in segments, which bounds memory and the smear from a wandering speed.
_SEGMENT_REVOLUTIONS, _SEGMENT_SAMPLES = 400, 1 << 21
# Below this rate the resonances that a small defect rings are out of reach, so silence proves nothing.
_RATE_TO_RULE_OUT = 4000
_LEAST_SCORE, _LEAST_HUMP = 2.0, 1.5
_STRANGE_SCORE = 5.0
# Where medium and high start, in the whole band. Impacts that come in bursts raise its kurtosis, but no comb.
_SEVERITY_SCORES, _SEVERITY_KURTOSES = (4.0, 7.0), (2.0, 20.0)
_DB_PER_STRENGTH, _NOISE_DB = 10 / np.log(10), 4.8


@dataclass(frozen=True)
class Assessment:
    """What the envelope spectra say about the bearings."""

    verdict: str
    reason: str
    confidence: float = 0.0
    severity: str = "unknown"
    other_faults: list[str] = field(default_factory=list)
    rpm: float | None = None
    evidence: dict[str, FaultEvidence] = field(default_factory=dict)
    envelope: EnvelopeView | None = None
    warnings: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    bearing: Bearing | None = None  # the geometry that the evidence was read with
    shaft: str | None = None
    other_bearings: list[str] = field(default_factory=list)  # that the lines fit as well
    speed_source: str | None = None  # stated, tachometer, shaft lines or fault lines
    speed_curve: SpeedCurve | None = None
    missing: tuple[str, ...] = ()  # Facts fields whose lack alone leaves the question open: nothing was held against it


def examine(
    recording: Recording, machine: Machine, speed: StatedSpeed | None, stretches: list[tuple[int, int]]
) -> Assessment:
    """Judge the unbroken `stretches` of a recording."""
    bearing = next((fitted.candidates[0] for fitted in machine.shafts[0].bearings), None)
    rate, rpm = recording.require_rate(), speed.nominal if speed else None
    if rpm is None:
        missing = ("rpm",) if bearing else ("rpm", "bearing")
        return Assessment(INCONCLUSIVE, "Only overall levels can be given without the shaft speed.", missing=missing)
    if rate < (needed := lowest_rate(rpm, bearing)):
        return Assessment(
            INCONCLUSIVE,
            f"A rate of {rate:g} Hz is too low for this bearing and speed. "
            f"Record at {max(needed, 10_000):.0f} Hz or more.",
        )
    segments = _segments(stretches, 60 * rate / rpm)
    if not segments:
        turns = max(stop - start for start, stop in stretches) / rate * rpm / 60
        return Assessment(
            INCONCLUSIVE,
            f"Too few revolutions: {turns:.1f} without a break, where {LEAST_REVOLUTIONS} are needed. "
            f"Record for {6000 / rpm:.2g} s or more.",
        )

    # Of each segment only its probabilities and doubts are kept, and the evidence of the most telling one.
    probabilities, doubts, speeds, best = [], [], [], None
    for start, stop in segments:
        evidence = gather(recording.samples[start:stop], rate, rpm, bearing)
        found = _probabilities(evidence, bearing) if bearing else np.zeros(len(FAULTS))
        if best is None or found.max() > np.max(probabilities):
            best = evidence
        probabilities.append(found)
        doubts.append(_doubt(evidence))
        speeds.append(evidence.shaft_hz)
    assert best is not None
    mean = np.average(probabilities, axis=0, weights=[stop - start for start, stop in segments])
    doubt = max(doubts, key=len) if np.mean([bool(doubt) for doubt in doubts]) > 0.1 else ""
    if bearing is None:
        lacking = "No fault can be named without the bearing."
        finding = Assessment(INCONCLUSIVE, f"{lacking} {doubt}".strip(), missing=() if doubt else ("bearing",))
    else:
        finding = _verdict(dict(zip(FAULTS, mean.tolist(), strict=True)), np.array(probabilities), best, doubt, rate)
        finding = replace(finding, evidence=_readings(best, bearing, mean), bearing=bearing)
    leader = finding.verdict if finding.verdict in FAULTS else FAULTS[int(mean.argmax())]
    row = best.combs[leader].row if mean.max() >= SUSPECTING else int(best.kurtosis.argmax()) if doubt else 0
    refined = 60 * float(np.median(speeds))
    if not best.speed.confirmed and bearing and finding.verdict in FAULTS:
        refined = 60 * best.shaft_hz * best.combs[leader].order / bearing.order(leader)
    return replace(finding, rpm=refined, envelope=_view(best, row), warnings=_speed_warnings(best, rpm, refined))


def _segments(stretches: list[tuple[int, int]], samples_per_revolution: float) -> list[tuple[int, int]]:
    longest = max(
        min(_SEGMENT_REVOLUTIONS * samples_per_revolution, _SEGMENT_SAMPLES),
        4 * LEAST_REVOLUTIONS * samples_per_revolution,
    )
    segments: list[tuple[int, int]] = []
    for start, stop in stretches:
        if stop - start >= LEAST_REVOLUTIONS * samples_per_revolution:
            borders = np.linspace(start, stop, 1 + int(np.ceil((stop - start) / longest))).astype(int).tolist()
            segments += pairwise(borders)
    return segments


def _probabilities(evidence: Evidence, bearing: Bearing) -> np.ndarray:
    """The classifier's word, held under the naming level for a fault that an analyst could not be shown."""
    found = dict(zip(FAULTS, expit(fault_logits(describe(evidence, bearing))).tolist(), strict=True))
    for fault in FAULTS:
        score = max(evidence.alone[fault], evidence.combs["cage"].score / 1.5 if fault == "ball" else 0)
        if score < _LEAST_SCORE and (fault != "ball" or evidence.humps[fault][0] < _LEAST_HUMP):
            found[fault] = min(found[fault], 0.5)
    # The cage carries a damaged element through the load zone, so cage lines come with that fault too.
    found["cage"] *= 1 - found["ball"]
    return np.array(list(found.values()))


def _doubt(evidence: Evidence) -> str:
    """Why this signal may not be called free of faults, whatever the classifier says."""
    widths = np.array([band.high - band.low for band in evidence.bands])
    independent = widths * evidence.revolutions / evidence.shaft_hz
    order, score = evidence.strangest
    if (evidence.kurtosis > 1 + 16 / np.sqrt(independent)).any():
        if evidence.shaft_modulation > max(score, 3):
            return (
                "There are impacts at multiples of shaft speed, as from looseness, a rub or a gear, "
                "that fit no fault frequency."
            )
        rhythm = f", repeating at {order:.2f} times shaft speed," if score > _STRANGE_SCORE else ""
        return f"There are impacts{rhythm} that fit no fault frequency."
    if score > _STRANGE_SCORE:
        return f"There is a strong modulation at {order:.2f} times shaft speed that is not clearly a bearing fault."
    for fault, gain in evidence.hidden.items():
        if gain > 2 and gain + evidence.combs[fault].score > _STRANGE_SCORE:
            return (
                f"The {FAULT_WORDS[fault]} frequency coincides with strong shaft or mains lines, "
                "which could hide a fault."
            )
    return ""


def _verdict(mean: dict[str, float], by_segment: np.ndarray, best: Evidence, doubt: str, rate: float) -> Assessment:
    ranked = sorted(FAULTS, key=lambda fault: -mean[fault])
    named = [fault for fault in ranked if mean[fault] >= NAMING]
    if named:
        # Of two near certainties, the stronger comb is the main fault.
        fault, *others = sorted(named, key=lambda f: (mean[f] < mean[named[0]] - 0.02, -best.combs[f].score))
        return Assessment(fault, _explain(fault, best), mean[fault], _severity(fault, best), others)
    if mean[ranked[0]] >= SUSPECTING or by_segment.max() >= NAMING:
        fault = FAULTS[int(by_segment.max(axis=0).argmax())]
        extent = "in part of the recording only" if by_segment.max() >= NAMING else "but too weak to name it"
        return Assessment(INCONCLUSIVE, f"There are signs of a fault ({FAULT_WORDS[fault]}), {extent}. {doubt}".strip())
    if doubt:
        return Assessment(INCONCLUSIVE, doubt)
    if rate < _RATE_TO_RULE_OUT:
        return Assessment(
            INCONCLUSIVE,
            f"No fault shows, but a rate of {rate:g} Hz is too low to rule one out. Record at 10000 Hz or more.",
        )
    confidence = float(np.prod([1 - p for p in mean.values()]))
    return Assessment(
        NO_FAULT, "No fault frequency stands out in any band, and there are no unexplained impacts.", confidence, "none"
    )


def _severity(fault: str, evidence: Evidence) -> str:
    """How much of the whole signal the impacts make up, where confidence asks only whether they are there."""
    by_comb = bisect(_SEVERITY_SCORES, evidence.combs[fault].by_row[0])
    return ("low", "medium", "high")[max(by_comb, bisect(_SEVERITY_KURTOSES, evidence.kurtosis[0]))]


def _explain(fault: str, evidence: Evidence) -> str:
    comb = evidence.combs[fault]
    where = f"the {FAULT_WORDS[fault]} frequency ({comb.order * evidence.shaft_hz:.1f} Hz)"
    if comb.score >= _LEAST_SCORE and (harmonics := np.count_nonzero(comb.strengths > 1.5)):
        sidebands = {"inner_race": (comb.shaft_sidebands, "shaft"), "ball": (comb.cage_sidebands, "cage")}.get(fault)
        beside = f", with sidebands at {sidebands[1]} speed" if sidebands and sidebands[0] > 0.5 else ""
        lines = f"{harmonics} harmonics stand out" if harmonics > 1 else "one harmonic stands out"
        return f"Impacts repeat at {where}: {lines}{beside}."
    if evidence.humps[fault][0] >= _LEAST_HUMP or fault != "ball":
        return f"Bursts of impacts raise a broad peak at {where}."
    cage_hz = evidence.combs["cage"].order * evidence.shaft_hz
    return (
        f"Impacts swell once a turn of the cage ({cage_hz:.1f} Hz), "
        "as when a damaged rolling element passes the load zone."
    )


def _readings(evidence: Evidence, bearing: Bearing, probabilities: np.ndarray) -> dict[str, FaultEvidence]:
    return {
        fault: FaultEvidence(
            probability=float(probability),
            expected_hz=bearing.order(fault) * evidence.shaft_hz,
            found_hz=comb.order * evidence.shaft_hz,
            harmonics_db=[round(float(s * _DB_PER_STRENGTH + _NOISE_DB), 1) if s else 0.0 for s in comb.strengths],
            modulation_depth=float(comb.depths.max()),
            band_hz=evidence.bands[comb.row][:2],
            whitened=evidence.bands[comb.row].whitened,
        )
        for probability, (fault, comb) in zip(probabilities, evidence.combs.items(), strict=True)
    }


def _view(evidence: Evidence, row: int) -> EnvelopeView:
    hz = np.arange(evidence.magnitudes.shape[1]) * evidence.shaft_hz / evidence.revolutions
    return EnvelopeView(hz, 2 * evidence.magnitudes[row], evidence.bands[row][:2], evidence.bands[row].whitened)


def _speed_warnings(evidence: Evidence, stated: float, refined: float) -> list[str]:
    warnings = []
    if abs(refined / stated - 1) > 0.01:
        source = "shaft's own lines" if evidence.speed.confirmed else "fault's lines, as the shaft shows none"
        warnings.append(f"The speed is {refined:.0f} rpm, not the stated {stated:g}, going by the {source}.")
    if evidence.drift > 0.005:
        warnings.append(f"The speed drifts by {evidence.drift:.1%} during the recording, which was followed.")
    return warnings
