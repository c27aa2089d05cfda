"""What a diagnosis says."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..physics.levels import Levels

NO_FAULT, INCONCLUSIVE = "no_fault_found", "inconclusive"
SEVERITIES = ("none", "unknown", "low", "medium", "high")
FAULT_WORDS = {"inner_race": "inner-race", "outer_race": "outer-race", "ball": "rolling-element", "cage": "cage"}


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
    """Confidence is how sure the verdict is, and severity how far the fault has gone."""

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
    bearing: str | None = None
    iso_zone: str | None = None
    other_faults: list[str] = field(default_factory=list)
    evidence: dict[str, FaultEvidence] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    probabilities: dict[str, float] | None = None  # this and the next three come with a model
    unfamiliarity: float | None = None
    physical_verdict: str | None = None
    agrees: bool | None = None
    envelope: EnvelopeView | None = field(default=None, repr=False, compare=False)

    @property
    def velocity_rms_mm_s(self) -> float | None:
        return self.levels.velocity_rms_mm_s

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name not in ("levels", "envelope")}
        fields["evidence"] = {fault: dict(vars(found)) for fault, found in self.evidence.items()}
        fields |= asdict(self.levels)
        unused = ["covers_iso_band"]
        if self.probabilities is None:
            unused += ["probabilities", "unfamiliarity", "physical_verdict", "agrees"]
        return {name: value for name, value in fields.items() if name not in unused}


def urgency(row: dict[str, Any]) -> tuple[int, float]:
    """A sort key over `to_dict` rows and error rows, most severe first. An error ranks as unknown."""
    return -SEVERITIES.index(row.get("severity", "unknown")), -row.get("confidence", 0.0)
