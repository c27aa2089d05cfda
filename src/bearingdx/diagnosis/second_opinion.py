"""A model's word beside the physical evidence. It can add to a diagnosis, and cannot clear what stands against it."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from ..physics.bearing import FAULTS
from .result import INCONCLUSIVE, NO_FAULT, Diagnosis

if TYPE_CHECKING:
    from ..predictor.spec import ModelSpec
    from ..predictor.verdicts import Prediction

# Findings that may be a bearing's, so that a model cannot call it sound where the evidence was not read.
_BEARING_SIGNS = ("impacts", "faint_lines")


def with_model(physical: Diagnosis, spec: ModelSpec, prediction: Prediction) -> Diagnosis:
    """The model's label is the verdict, unless the evidence or the sensor check says something worse."""
    too_little_signal = not prediction.probabilities
    if not all(map(math.isfinite, [*prediction.probabilities.values(), prediction.unfamiliarity or 0])):
        reason = "The model gives no numbers for this signal."
        prediction = type(prediction)(INCONCLUSIVE, 0.0, {}, reason=reason)
    label = prediction.verdict
    meaning = INCONCLUSIVE if label == INCONCLUSIVE else spec.meanings[label]
    both_sure = meaning not in (None, INCONCLUSIVE) and physical.verdict != INCONCLUSIVE
    agrees = meaning in (physical.verdict, *physical.other_faults) if both_sure else None
    beside = replace(
        physical,
        probabilities=prediction.probabilities,
        unfamiliarity=prediction.unfamiliarity,
        model_verdict=label,
        physical_verdict=None if physical.missing else physical.verdict,
        agrees=agrees,
    )
    says = prediction.reason or f"The model ({spec.arch}) says {label}."
    if agrees is False:
        disagreement = f"The model and the physical evidence disagree: {label} against {physical.verdict}."
        beside = replace(beside, warnings=[*beside.warnings, disagreement])

    if physical.verdict in FAULTS:
        if not agrees:
            return replace(beside, reason=f"{physical.reason} This physical evidence outranks the model. {says}")
        others = [fault for fault in (physical.verdict, *physical.other_faults) if fault != meaning]
        beside = replace(beside, other_faults=others)
        severity, reason = physical.bearing_severity, f"{says} The physical evidence agrees. {physical.reason}"
    elif too_little_signal and physical.verdict == NO_FAULT:  # for the model, which then holds nothing against it
        return replace(beside, warnings=[*beside.warnings, says])
    elif meaning == NO_FAULT:
        if not _may_clear(physical):
            return replace(beside, reason=f"{physical.reason} {says} That does not settle it.")
        severity, reason = "none", says
    else:
        severity = "unknown"
        reason = f"{says} {physical.reason if physical.verdict == INCONCLUSIVE else 'The evidence shows no fault.'}"
    return replace(
        beside,
        verdict=label,
        meaning=meaning,
        confidence=prediction.confidence,
        bearing_severity=severity,
        reason=reason,
    )


def _may_clear(physical: Diagnosis) -> bool:
    """Whether the evidence found the bearing sound, or only lacked the facts to look."""
    signs = any(finding.kind in _BEARING_SIGNS for finding in physical.findings)
    return physical.verdict == NO_FAULT or (bool(physical.missing) and not signs)
