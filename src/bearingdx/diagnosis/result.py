"""What a diagnosis says."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import numpy as np

from ..physics.bearing import Bearing
from ..physics.levels import Levels, Survey
from ..physics.machine import Machine
from .sensor import SensorCheck
from .views import SignalViews

NO_FAULT, INCONCLUSIVE = "no_fault_found", "inconclusive"
SEVERITIES = ("none", "unknown", "low", "medium", "high")
FAULT_WORDS = {"inner_race": "inner-race", "outer_race": "outer-race", "ball": "rolling-element", "cage": "cage"}
_WITH_A_MODEL = ("probabilities", "unfamiliarity", "model_verdict", "physical_verdict", "agrees")
_SPEEDS_IN_JSON = 50


@dataclass(frozen=True)
class Finding:
    """Something seen beside the question of bearing damage."""

    kind: str
    severity: str
    reason: str


@dataclass(frozen=True)
class SpeedCurve:
    """The first shaft's speed through a recording in which it changes."""

    seconds: np.ndarray
    rpm: np.ndarray


@dataclass(frozen=True)
class FaultEvidence:
    """What the envelope spectrum shows at one fault's frequency."""

    probability: float
    expected_hz: float
    found_hz: float
    harmonics_db: list[float]  # over the noise floor; 0 where there is no line
    modulation_depth: float
    band_hz: tuple[float, float]
    whitened: bool
    sidebands_hz: list[float] = field(default_factory=list)  # the places of those that stand out


@dataclass(frozen=True)
class EnvelopeView:
    """The envelope spectrum that shows the leading fault best."""

    hz: np.ndarray
    depth: np.ndarray
    band_hz: tuple[float, float]
    whitened: bool


@dataclass(frozen=True)
class Diagnosis:
    """One answer to three questions.

    `verdict` says whether a bearing is damaged, and `confidence` how sure that is. `findings` say what else was
    seen. `severity` and `advice` say how urgent the worst of these is.
    """

    file: str | None
    channel: str
    verdict: str
    confidence: float
    severity: str
    reason: str
    advice: str
    levels: Levels
    unit: str | None = None
    rpm: float | None = None  # refined from the signal where it shows the speed
    stated_rpm: float | None = None
    speed_source: str | None = None
    bearing: str | None = None
    shaft: str | None = None
    other_bearings: list[str] = field(default_factory=list)  # that the lines fit as well
    iso_zone: str | None = None
    other_faults: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # the most severe first
    evidence: dict[str, FaultEvidence] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    missing: tuple[str, ...] = ()  # the facts without which the evidence could not be read
    probabilities: dict[str, float] | None = None  # this and the next four come with a model
    unfamiliarity: float | None = None
    model_verdict: str | None = None
    physical_verdict: str | None = None
    agrees: bool | None = None
    speed_curve: SpeedCurve | None = field(default=None, compare=False)
    # The rest is for pages and streams, and is no part of the JSON.
    meaning: str | None = field(default=None, repr=False, compare=False)  # of the verdict, if it is a label
    bearing_severity: str = field(default="unknown", repr=False, compare=False)  # of the verdict alone
    rate: float = field(default=0.0, repr=False, compare=False)
    seconds: float = field(default=0.0, repr=False, compare=False)
    start: datetime | None = field(default=None, repr=False, compare=False)
    written_start: str | None = field(default=None, repr=False, compare=False)  # see Recording
    machine: Machine = field(default_factory=Machine, repr=False, compare=False)
    geometry: Bearing | None = field(default=None, repr=False, compare=False)  # that the evidence was read with
    sensor: SensorCheck = field(default_factory=SensorCheck, repr=False, compare=False)
    survey: Survey | None = field(default=None, repr=False, compare=False)
    envelope: EnvelopeView | None = field(default=None, repr=False, compare=False)
    views: SignalViews | None = field(default=None, repr=False, compare=False)  # kept only when a page is wanted

    @property
    def velocity_rms_mm_s(self) -> float | None:
        return self.levels.velocity_rms_mm_s

    def to_dict(self) -> dict[str, Any]:
        """The object that `diagnose --json` prints."""
        left_out = {"levels", "covers_iso_band", *(_WITH_A_MODEL if self.probabilities is None else ())}
        row = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.repr}
        row["evidence"] = {fault: dict(vars(found)) for fault, found in self.evidence.items()}
        row["findings"] = [dict(vars(finding)) for finding in self.findings]
        row["missing"] = list(self.missing)
        if curve := self.speed_curve:
            kept = np.unique(np.linspace(0, len(curve.rpm) - 1, _SPEEDS_IN_JSON).round().astype(int))
            kept = kept[np.isfinite(curve.rpm[kept])]
            row["speed_curve"] = {
                name: values[kept].astype(float).round(3).tolist() for name, values in vars(curve).items()
            }
        return {name: value for name, value in (row | vars(self.levels)).items() if name not in left_out}


@dataclass(frozen=True)
class Failure:
    """A file, or one channel of it, that could not be used."""

    file: str
    error: str
    channel: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def worst(*severities: str) -> str:
    return max(severities, key=SEVERITIES.index)


def worst_of_each_kind(findings: Iterable[Finding]) -> list[Finding]:
    """The most severe first. Of two that are alike in kind and severity, the earlier one stays."""
    kept: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity)):
        kept.setdefault(finding.kind, finding)
    return list(kept.values())


def urgency(result: Diagnosis | Failure) -> tuple[int, float]:
    """A sort key, most severe first. A failure ranks as unknown."""
    if isinstance(result, Failure):
        return -SEVERITIES.index("unknown"), 0.0
    return -SEVERITIES.index(result.severity), -result.confidence
