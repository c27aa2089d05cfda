"""What the envelope spectra say about the bearings, before levels, the sensor check or a model have their say."""

from dataclasses import dataclass, field

from ..physics.bearing import Bearing
from .result import EnvelopeView, FaultEvidence, Finding, SpeedCurve


@dataclass(frozen=True)
class Assessment:
    verdict: str
    reason: str
    confidence: float = 0.0
    severity: str = "unknown"
    other_faults: list[str] = field(default_factory=list)
    rpm: float | None = None  # of the first shaft; None where a range was given and the signal shows no speed
    evidence: dict[str, FaultEvidence] = field(default_factory=dict)
    envelope: EnvelopeView | None = None
    warnings: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    bearing: Bearing | None = None  # the geometry that the evidence was read with
    shaft: str | None = None
    other_bearings: list[str] = field(default_factory=list)  # that the lines fit as well
    speed_source: str | None = None  # stated, tachometer, shaft lines or fault lines
    speed_curve: SpeedCurve | None = None
    missing: tuple[str, ...] = ()  # the facts that would settle an open question, by their names in `Facts`
    features: dict[str, float] = field(default_factory=dict)  # for models; empty where nothing could be read
