"""One recording to one diagnosis, with or without a model."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..io import read
from ..physics.bearing import FAULTS, Bearing, as_bearing
from ..physics.levels import check_machine_class, iso_zone, measure
from ..physics.machine import FittedBearing, Machine, Shaft
from ..physics.stated_speed import StatedSpeed
from ..recording import Recording
from ..units import quantity
from .physical import Assessment, examine
from .result import INCONCLUSIVE, NO_FAULT, SEVERITIES, Diagnosis
from .sensor import SensorCheck, check_sensor

if TYPE_CHECKING:
    from ..predictor.model import Model

_SHORTEST = 64
_ADVICE = {
    "none": "Keep to the usual measuring interval.",
    "unknown": "Do not take this for a clean result. Settle the point above, and measure again.",
    "low": "Check the lubrication, and measure again within a few weeks to see whether it grows.",
    "medium": "Confirm with a second measurement, measure weekly, and plan the repair for the next stop.",
    "high": "Confirm with a second measurement now, and plan the repair without delay.",
}
# How a model's label is matched with a physical verdict.
_LABEL_WORDS = {
    "inner_race": r"inner|bpfi|\bir\b",
    "outer_race": r"outer|bpfo|\bor\b",
    "ball": r"\bball|roll|bsf",
    "cage": r"cage|ftf",
    NO_FAULT: r"\bhealth|\bnormal|\bgood|\bok\b|baseline|no fault",
}


def diagnose(
    recording: Recording | str | Path | ArrayLike,
    bearing: Bearing | str | None = None,
    *,
    rpm: float | None = None,
    rate: float | None = None,
    unit: str | None = None,
    channel: str | int | None = None,
    model: "Model | str | Path | None" = None,
    group: int | None = None,
    support: str | None = None,
) -> Diagnosis:
    """Diagnose a recording, a file or an array of samples.

    >>> from bearingdx.physics.simulator import simulate
    >>> diagnose(simulate("outer_race"), "6205").verdict
    'outer_race'
    """
    check_machine_class(group, support)
    bearing = as_bearing(bearing)
    recording = _as_recording(recording, rate, unit, rpm, channel)
    recording.require_rate()
    recording.require_finite()
    if len(recording) < _SHORTEST:
        raise InputError(f"{recording.name}: is too short at {len(recording)} samples; record for a second or more")

    machine = Machine((Shaft(bearings=(FittedBearing(bearing.name, (bearing,)),) if bearing else ()),))
    speed = StatedSpeed.near(recording.rpm) if recording.rpm else None
    sensor = check_sensor(recording)
    finding = (
        Assessment(INCONCLUSIVE, sensor.unusable)
        if sensor.unusable
        else examine(recording, machine, speed, sensor.stretches)
    )
    levels = measure(recording, finding.rpm or recording.rpm)
    zone = iso_zone(levels, group, support)
    warnings = sensor.warnings + finding.warnings
    if group and not zone:
        lacking = "a unit (--unit)" if levels.velocity_rms_mm_s is None else "a longer recording at 2560 Hz or more"
        warnings.append(f"There is no ISO zone, which needs {lacking}.")
    if recording.unit and not quantity(recording.unit):
        warnings.append(f"The unit {recording.unit!r} is not known, so there is no velocity. Give one with --unit.")
    if finding.verdict == NO_FAULT and (objection := _objection(recording, sensor, zone, levels.rotor_hint)):
        finding = replace(finding, verdict=INCONCLUSIVE, reason=objection, confidence=0.0, severity="unknown")
    elif zone in ("C", "D"):
        warnings.append(f"The velocity is in ISO zone {zone}. {levels.rotor_hint}".strip())

    result = Diagnosis(
        file=recording.file,
        channel=recording.channel,
        verdict=finding.verdict,
        confidence=finding.confidence,
        severity=finding.severity,
        reason=finding.reason,
        advice="",
        levels=levels,
        unit=recording.unit,
        rpm=finding.rpm or recording.rpm,
        stated_rpm=recording.rpm,
        bearing=bearing.name if bearing else None,
        iso_zone=zone,
        other_faults=finding.other_faults,
        evidence=finding.evidence,
        warnings=warnings,
        envelope=finding.envelope,
    )
    if model is not None:
        result = _with_model(result, model, recording, bearing, sensor)
    severity = max(result.severity, {"C": "medium", "D": "high"}.get(str(zone), "none"), key=SEVERITIES.index)
    advice = _ADVICE[severity]
    if severity == "unknown" and result.verdict != INCONCLUSIVE:
        advice = (
            "Confirm with a second measurement. With the bearing and speed, the physical evidence can confirm it too."
        )
    return replace(result, severity=severity, advice=advice)


def _as_recording(
    source: Recording | str | Path | ArrayLike,
    rate: float | None,
    unit: str | None,
    rpm: float | None,
    channel: str | int | None,
) -> Recording:
    if isinstance(source, str | Path):
        return read(source, channel=channel, rate=rate, unit=unit, rpm=rpm)
    recording = source if isinstance(source, Recording) else Recording(np.asarray(source))
    return replace(recording, rate=rate or recording.rate, unit=unit or recording.unit, rpm=rpm or recording.rpm)


def _objection(recording: Recording, sensor: SensorCheck, zone: str | None, rotor_hint: str) -> str:
    """Why a bearing without fault lines is still not called sound."""
    if zone in ("C", "D"):
        return (
            f"No bearing fault shows, but the velocity is in ISO zone {zone}. "
            f"{rotor_hint or 'Its cause was not found.'}"
        )
    if sensor.heavily_clipped:
        return "No fault shows, but the clipping could hide impacts."
    if quantity(recording.unit) == "displacement":
        return "No fault shows, but displacement hides the high frequencies that a defect rings. Use an accelerometer."
    return ""


def label_meaning(label: str) -> str | None:
    """The physical verdict that a model's label stands for, if its words name exactly one."""
    words = re.sub(r"[\d_\W]+", " ", label.casefold())
    meanings = [verdict for verdict, pattern in _LABEL_WORDS.items() if re.search(pattern, words)]
    return meanings[0] if len(meanings) == 1 else None


def _with_model(
    physical: Diagnosis, model: "Model | str | Path", recording: Recording, bearing: Bearing | None, sensor: SensorCheck
) -> Diagnosis:
    """The model gives the verdict, and the physical evidence stands beside it."""
    from ..predictor.storage import load_model

    model = load_model(model) if isinstance(model, str | Path) else model
    if sensor.unusable:
        return replace(physical, probabilities={})
    prediction = model.predict(recording, bearing)
    meaning = label_meaning(prediction.verdict)
    physical_verdict = physical.verdict if physical.evidence else None
    warnings, agrees = list(physical.warnings), None
    if meaning and physical_verdict not in (None, INCONCLUSIVE):
        agrees = meaning in (physical_verdict, *physical.other_faults)
        if not agrees:
            warnings.append(
                f"The model and the physical evidence disagree: the evidence says {physical_verdict}. {physical.reason}"
            )
    elif physical_verdict in FAULTS:
        warnings.append(f"The physical evidence says {physical_verdict}. {physical.reason}")
    sound = meaning == NO_FAULT and physical_verdict not in FAULTS
    return replace(
        physical,
        verdict=prediction.verdict,
        confidence=prediction.confidence,
        severity="none" if sound else physical.severity if physical_verdict in FAULTS else "unknown",
        reason=prediction.reason or f"The model ({model.spec.arch}) says {prediction.verdict}.",
        warnings=warnings,
        probabilities=prediction.probabilities,
        unfamiliarity=prediction.unfamiliarity,
        physical_verdict=physical_verdict,
        agrees=agrees,
    )
