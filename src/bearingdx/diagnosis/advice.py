"""What to do about a diagnosis."""

from .result import INCONCLUSIVE, SEVERITIES, Diagnosis

_FOR_A_BEARING = {
    "none": "Keep to the usual measuring interval.",
    "unknown": "Confirm with a second measurement. With the bearing and speed, the physical evidence can confirm it.",
    "low": "Check the lubrication, and measure again within a few weeks to see whether it grows.",
    "medium": "Confirm with a second measurement, measure weekly, and plan the repair for the next stop.",
    "high": "Confirm with a second measurement now, and plan the repair without delay.",
}
_WHILE_OPEN = "Do not take the bearing for sound. Settle what the reason names, and measure again."


def advice(found: Diagnosis) -> str:
    """For the verdict and each finding that calls for something, the most urgent first."""
    bearing = _WHILE_OPEN if found.verdict == INCONCLUSIVE else _FOR_A_BEARING[found.bearing_severity]
    steps = [(found.bearing_severity, bearing)]
    steps += [(finding.severity, "Find the cause of the vibration.") for finding in found.findings]
    steps.sort(key=lambda step: -SEVERITIES.index(step[0]))
    return " ".join(dict.fromkeys(text for severity, text in steps if severity != "none")) or bearing
