"""The one answer that every interface gives. The worst credible sign wins, and the reason says where it came from."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import InputError
from ..facts import Facts
from ..physics.bearing import FAULTS
from ..physics.levels import Levels, iso_zone, survey
from ..physics.machine import Machine
from ..physics.stated_speed import StatedSpeed
from ..recording import Recording
from ..units import quantity
from .advice import advice
from .assessment import Assessment
from .findings import spectrum_findings
from .physical import examine
from .result import INCONCLUSIVE, NO_FAULT, Diagnosis, Finding, worst, worst_of_each_kind
from .second_opinion import with_model
from .sensor import SensorCheck, vetted
from .views import signal_views

if TYPE_CHECKING:
    from ..predictor.model import Model

FEWEST_SAMPLES = 64
# Outside these a rate is a slip of the pen or of a unit, and the arithmetic would overflow.
_RATES = (1.0, 1e9)


def answer(recording: Recording, facts: Facts, model: Model | None = None, *, points: int = 0) -> Diagnosis:
    """Weigh the sensor check, the fault evidence, the levels and any model.

    Parameters
    ----------
    recording
        One channel, with its rate and unit as they finally stand.
    facts
        Of these, the speed and the machine are read.
    model
        It can add to what the rest says, and never clears what they hold against the machine.
    points
        Above 0, `Diagnosis.views` keeps what a page draws, in this many numbers a figure.
    """
    _require_usable(recording)
    recording, sensor = vetted(recording)
    machine, speed = facts.machine, facts.speed(recording.rpm)
    assessment = _assess(recording, machine, speed, sensor)
    stated_rpm = speed.nominal if speed else None
    rpm = assessment.rpm or stated_rpm
    surveyed = survey(recording, machine, rpm, sensor.stretches, assessment.speed_curve)
    levels = surveyed.levels
    zone = iso_zone(levels, machine.group, machine.support)
    findings = assessment.findings + spectrum_findings(surveyed, machine, damaged=assessment.verdict in FAULTS)
    remedy = f" Add {' and '.join(f'`{fact}`' for fact in assessment.missing)}." if assessment.missing else ""

    found = Diagnosis(
        file=recording.file,
        channel=recording.channel,
        verdict=assessment.verdict,
        meaning=assessment.verdict,
        confidence=assessment.confidence,
        severity="",
        bearing_severity=assessment.severity,
        reason=assessment.reason + remedy,
        advice="",
        levels=levels,
        unit=recording.unit,
        rpm=rpm,
        stated_rpm=stated_rpm,
        speed_source=assessment.speed_source or ("stated" if rpm else None),
        speed_curve=assessment.speed_curve,
        bearing=geometry.name if (geometry := assessment.bearing or facts.first_bearing) else None,
        geometry=geometry,
        shaft=assessment.shaft,
        other_bearings=assessment.other_bearings,
        iso_zone=zone,
        other_faults=assessment.other_faults,
        findings=_merged(findings),
        evidence=assessment.evidence,
        warnings=[
            *sensor.warnings,
            *recording.notes,
            *assessment.warnings,
            *_level_warnings(recording, machine, levels, zone),
        ],
        missing=assessment.missing,
        rate=recording.require_rate(),
        seconds=recording.seconds,
        start=recording.start,
        written_start=recording.written_start,
        machine=machine,
        sensor=sensor,
        survey=surveyed,
        envelope=assessment.envelope,
    )
    if model and sensor.unusable:
        found = replace(found, probabilities={})
    elif model:
        prediction = model.predict(recording, machine, speed, stretches=sensor.stretches, assessment=assessment)
        found = with_model(found, model.spec, prediction)
    if points:
        envelope = (found.envelope.hz, found.envelope.depth) if found.envelope else None
        found = replace(found, views=signal_views(recording, surveyed.spectrum, rpm, envelope, points))
    severity = worst(found.bearing_severity, *(finding.severity for finding in found.findings))
    return replace(found, severity=severity, advice=advice(found))


def _require_usable(recording: Recording) -> None:
    if not _RATES[0] <= (rate := recording.require_rate()) <= _RATES[1]:
        raise InputError(f"{recording.name}: {rate:g} Hz is no sample rate for vibration; give `rate` in Hz")
    recording.require_finite()
    if len(recording) < FEWEST_SAMPLES:
        raise InputError(f"{recording.name}: is too short at {len(recording)} samples; record for a second or more")


def _assess(recording: Recording, machine: Machine, speed: StatedSpeed | None, sensor: SensorCheck) -> Assessment:
    """The evidence's word, but no clean result from a measurement that could not have shown a fault."""
    if sensor.unusable:
        return Assessment(INCONCLUSIVE, sensor.unusable)
    if speed and not recording.tacho and speed.high / 60 > (rate := recording.require_rate()):
        reason = f"At {rate:g} Hz a turn at {speed.high:g} rpm is shorter than a sample. Check `rpm` and `rate`."
        return Assessment(INCONCLUSIVE, reason)
    assessment = examine(recording, machine, speed, sensor.stretches)
    objection = sensor.objection
    if quantity(recording.unit) == "displacement":
        objection = (
            "No fault shows, but displacement hides the high frequencies that a defect rings. Use an accelerometer."
        )
    if objection and (assessment.verdict == NO_FAULT or assessment.missing):
        reason = f"{assessment.reason} {objection}" if assessment.missing else objection
        return replace(assessment, verdict=INCONCLUSIVE, reason=reason, confidence=0.0, severity="unknown", missing=())
    return assessment


def _merged(findings: list[Finding]) -> list[Finding]:
    """One of each kind, with every reason for it: the envelope and the spectrum can both point to a gear."""
    return [
        replace(leader, reason=" ".join(finding.reason for finding in findings if finding.kind == leader.kind))
        for leader in worst_of_each_kind(findings)
    ]


def _level_warnings(recording: Recording, machine: Machine, levels: Levels, zone: str | None) -> list[str]:
    warnings = []
    if machine.group and machine.support and not zone:
        lacking = "`unit`" if levels.velocity_rms_mm_s is None else "a longer recording at 2560 Hz or more"
        warnings.append(f"There is no ISO zone, which needs {lacking}.")
    if (machine.alert_mm_s or machine.alarm_mm_s) and levels.velocity_rms_mm_s is None:
        warnings.append("Your velocity limits were not applied, as they need `unit`.")
    if recording.unit and not quantity(recording.unit):
        warnings.append(f"The unit {recording.unit!r} is not known, so there is no velocity. Give `unit`.")
    return warnings
