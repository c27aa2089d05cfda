"""What to do about a diagnosis."""

from .findings import ADVICE
from .result import INCONCLUSIVE, SEVERITIES, Diagnosis

_FOR_A_BEARING = {
    "none": "Keep to the usual measuring interval.",
    "unknown": "Confirm with a second measurement. With the bearing and speed, the physical evidence can confirm it.",
    "low": "Check the lubrication, and measure again within a few weeks to see whether it grows.",
    "medium": "Confirm with a second measurement, measure weekly, and plan the repair for the next stop.",
    "high": "Confirm with a second measurement now, and plan the repair without delay.",
}
_WHILE_OPEN = "Do not take the bearing for sound. Settle what the reason names, and measure again."
# A finding's own advice says what to do, and this says when.
_WHEN = {
    "low": "Watch whether it grows.",
    "medium": "Plan the work for the next stop, and measure weekly until then.",
    "high": "Act without delay.",
}


def advice(found: Diagnosis) -> str:
    """For the verdict and each finding that calls for something, the most urgent first."""
    bearing = _WHILE_OPEN if found.verdict == INCONCLUSIVE else _FOR_A_BEARING[found.bearing_severity]
    notable = [finding for finding in found.findings if finding.severity != "none"]
    if not notable:
        return bearing
    leader = notable[0].severity
    explained = any(finding.severity == leader and finding.kind != "high_vibration" for finding in notable)
    steps = [ADVICE[finding.kind] for finding in notable if finding.kind != "high_vibration" or not explained]
    if SEVERITIES.index(found.bearing_severity) >= SEVERITIES.index(leader):
        return " ".join([bearing, *steps])
    steps.insert(0 if leader == "high" else len(steps), _WHEN[leader])
    return " ".join(steps if found.bearing_severity == "none" else [*steps, bearing])
