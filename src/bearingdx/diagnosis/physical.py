"""The training-free verdict on a whole recording, from the verdicts on its segments."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..physics.bearing import FAULTS
from ..physics.evidence import gather
from ..physics.machine import Machine
from ..physics.reading import read_signs
from ..physics.segments import LEAST_REVOLUTIONS, Segment, followed, segments_of
from ..physics.stated_speed import StatedSpeed
from ..recording import Recording
from .assessment import Assessment
from .result import FAULT_WORDS, INCONCLUSIVE, NO_FAULT, SEVERITIES, Finding, SpeedCurve
from .verdict import assess

# A fault is named if this many segments name it, or this share of them; doubt in the last share forbids clearing.
_NAMING_SEGMENTS, _NAMING_SHARE, _DOUBTING_SHARE = 3, 0.2, 0.1
_CURVE_POINTS = 512
_WORTH_SAYING = 0.01  # a change of speed, or a distance from the stated one
_GOOD_REVOLUTIONS = 100


def examine(
    recording: Recording, machine: Machine, speed: StatedSpeed | None, stretches: list[tuple[int, int]]
) -> Assessment:
    """Judge the bearings from the unbroken parts of a recording.

    Parameters
    ----------
    recording
        Its tachometer, if it has one that can be followed, outranks `speed`.
    machine
        Its shafts and bearings. With no bearing, a race can still be named.
    speed
        What the user states of the first shaft's speed.
    stretches
        The (start, stop) of each unbroken part, in samples.
    """
    rate = recording.require_rate()
    angle, warnings = followed(recording)
    rpm = angle.mean_rpm if angle else speed.usual if speed else None
    if rpm is None:
        reason = "Only overall levels can be given without the shaft speed."
        return Assessment(INCONCLUSIVE, " ".join([*warnings, reason]), missing=("rpm",))

    if recording.tacho and not angle:
        warnings.append("The stated speed is used in place of the tachometer.")
    pooled = _pooled(recording, machine, segments_of(stretches, rate, angle or speed))
    if pooled is None:
        turns = max(stop - start for start, stop in stretches) / rate * rpm / 60
        return Assessment(
            INCONCLUSIVE,
            f"Too few revolutions: {turns:.1f} without a break, where {LEAST_REVOLUTIONS} are needed. "
            f"Record for {60 * _GOOD_REVOLUTIONS / rpm:.2g} s or more.",
            warnings=warnings,
        )
    if angle:
        pooled = replace(pooled, speed_source="tachometer")
        if recording.tacho and recording.tacho.kind == "speed" and speed and speed.nominal == recording.rpm:
            speed = None  # nobody stated it: it is that channel's median
    return replace(pooled, warnings=[*warnings, *_speed_warnings(pooled, speed), *pooled.warnings])


def _pooled(recording: Recording, machine: Machine, segments: Iterable[Segment]) -> Assessment | None:
    """Of each segment only its verdict and speed are kept, and all of the most telling one for each verdict."""
    rate = recording.require_rate()
    counts: Counter[str] = Counter()
    telling: dict[str, Assessment] = {}
    findings: dict[str, Finding] = {}
    curves, sources = [], []
    for segment in segments:
        part = Recording(recording.samples[segment.start : segment.stop], rate, recording.unit)
        found = assess(read_signs(gather(part.samples, rate, machine, segment.speed, segment.measured)), part)
        counts[found.verdict] += 1
        telling[found.verdict] = max(telling.get(found.verdict, found), found, key=_weight)
        for finding in found.findings:
            findings[finding.kind] = max(findings.get(finding.kind, finding), finding, key=_severity)
        if found.rpm:
            curve = found.speed_curve or SpeedCurve(np.array([part.seconds / 2]), np.array([found.rpm]))
            curves.append(SpeedCurve(curve.seconds + segment.start / rate, curve.rpm))
            sources.append(found.speed_source)
    if not counts:
        return None
    chosen = replace(_verdict(counts, telling), findings=list(findings.values()))
    if 2 * len(curves) < counts.total():
        return replace(chosen, rpm=None, speed_source=None, speed_curve=None)
    # Where some segments show the speed, those that only repeat the stated one say nothing.
    source = Counter(source for source in sources if source != "stated").most_common(1) or [("stated", 0)]
    shown = [curve for curve, own in zip(curves, sources, strict=True) if own != "stated"] or curves
    rpm = float(np.mean([curve.rpm.mean() for curve in shown]))
    return replace(chosen, rpm=rpm, speed_source=source[0][0], speed_curve=_joined(shown))


def _severity(item: Assessment | Finding) -> int:
    return SEVERITIES.index(item.severity)


def _weight(assessment: Assessment) -> tuple[int, float]:
    return _severity(assessment), max((found.probability for found in assessment.evidence.values()), default=0)


def _verdict(counts: Counter[str], telling: dict[str, Assessment]) -> Assessment:
    total = counts.total()
    faults = [verdict for verdict, _ in counts.most_common() if verdict in FAULTS]
    named = [fault for fault in faults if counts[fault] >= min(_NAMING_SEGMENTS, _NAMING_SHARE * total)]
    if named:
        found = telling[named[0]]
        return replace(found, other_faults=list(dict.fromkeys([*found.other_faults, *named[1:]])))
    if faults:
        reason = f"There are signs of a fault ({FAULT_WORDS[faults[0]]}), in part of the recording only."
        return replace(
            telling[faults[0]], verdict=INCONCLUSIVE, reason=reason, confidence=0.0, severity="unknown", other_faults=[]
        )
    return telling[INCONCLUSIVE if counts[INCONCLUSIVE] > _DOUBTING_SHARE * total else NO_FAULT]


def _joined(curves: list[SpeedCurve]) -> SpeedCurve | None:
    """One curve of a bounded size; None for a steady speed."""
    seconds, rpm = np.concatenate([c.seconds for c in curves]), np.concatenate([c.rpm for c in curves])
    if np.ptp(rpm) < _WORTH_SAYING * rpm.mean():
        return None
    step = -(-len(rpm) // _CURVE_POINTS)
    return SpeedCurve(seconds[::step], rpm[::step])


def _speed_warnings(found: Assessment, stated: StatedSpeed | None) -> list[str]:
    if not found.rpm:
        return []
    witness = {
        "tachometer": "the tachometer",
        "shaft lines": "the shaft's own lines",
        "fault lines": "the fault's lines, as the shaft shows none",
    }.get(str(found.speed_source))
    warnings = []
    if stated and witness and not (stated.nominal and abs(found.rpm / stated.nominal - 1) < _WORTH_SAYING):
        not_stated = f", not the stated {stated.nominal:g}" if stated.nominal else ""
        warnings.append(f"The speed is {found.rpm:.0f} rpm{not_stated}, going by {witness}.")
    if curve := found.speed_curve:
        guide = "the tachometer" if found.speed_source == "tachometer" else "the signal's own lines"
        warnings.append(
            f"The speed drifts between {curve.rpm.min():.0f} and {curve.rpm.max():.0f} rpm, "
            f"and was followed by {guide}."
        )
    return warnings
