"""What a trend says."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..result import INCONCLUSIVE, Diagnosis, Failure

Row = dict[str, Any]
STATES = ("alarm", "alert", "sensor_fault", "stopped", "learning", "normal")  # the most urgent first
RAISED = ("alarm", "alert")
_FROM_DIAGNOSIS = (
    *("file", "channel", "verdict", "confidence", "severity", "rms", "unit", "kurtosis", "velocity_rms_mm_s"),
    *("iso_zone", "rpm", "bearing", "findings", "advice", "warnings"),
)


@dataclass(frozen=True, slots=True)
class Reading:
    """One indicator in one snapshot. The baseline and limits are for its speed and band, and None until known."""

    value: float
    unit: str  # empty for a ratio, or where the recording states none
    baseline: float | None = None
    alert: float | None = None  # the lower of the baseline's limit and any absolute one
    alarm: float | None = None


@dataclass(frozen=True, slots=True)
class Growth:
    """How fast an indicator has lately grown. It is no forecast."""

    indicator: str
    doubling_snapshots: float
    doubling_days: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """One channel at one visit."""

    diagnosis: Diagnosis
    time: datetime | None  # with its zone, if it had one
    state: str
    standing: str  # the state when the machine last ran and could be measured
    reason: str
    readings: dict[str, Reading] = field(default_factory=dict)  # by the names in `indicators.INDICATORS`
    cited: tuple[str, ...] = ()  # the indicators behind the state, the main one first
    growth: Growth | None = None
    visit: int = 0  # its number among the visits of its point, from 0
    restarted: bool = False  # the first after a stated repair
    shaken_by: str | None = None  # the history on the same machine whose rise may explain this one's
    shakes: tuple[str, ...] = ()  # the histories whose rise this one may explain
    warnings: tuple[str, ...] = ()  # about its place in the history, beside the diagnosis's own

    @property
    def file(self) -> str:
        return self.diagnosis.file or ""

    def to_dict(self) -> Row:
        found = self.diagnosis.to_dict()
        row = {name: found[name] for name in _FROM_DIAGNOSIS}
        if self.state == "stopped" or (self.state == "sensor_fault" and row["severity"] == "none"):
            row |= {"verdict": INCONCLUSIVE, "confidence": 0.0, "severity": "unknown", "advice": ""}
        return row | {
            "warnings": [*row["warnings"], *self.warnings],
            "time": self.time and self.time.isoformat(),
            "state": self.state,
            "standing": self.standing,
            "reason": self.reason,
            "indicators": {
                name: {part: getattr(reading, part) for part in Reading.__slots__}
                for name, reading in self.readings.items()
            },
            "cited": list(self.cited),
            "growing": self.growth and self.growth.indicator,
            "doubling_days": self.growth and self.growth.doubling_days,
            "shaken_by": self.shaken_by,
            "shakes": list(self.shakes),
        }


@dataclass(frozen=True)
class History:
    """One channel of one measuring point, in time order. Every snapshot has a time, or none has."""

    place: dict[str, str]  # `machine` and `point`, where they are known
    channel: str
    snapshots: list[Snapshot]

    @property
    def name(self) -> str:
        return " / ".join([*self.place.values(), f"channel {self.channel}"])

    @property
    def last(self) -> Snapshot:
        return self.snapshots[-1]

    @property
    def changes(self) -> list[Snapshot]:
        """The first snapshot, each whose state is not that of the one before, and each after a repair."""
        states = [None, *(snapshot.state for snapshot in self.snapshots)]
        return [
            now for before, now in zip(states, self.snapshots, strict=False) if now.state != before or now.restarted
        ]

    @property
    def last_run(self) -> Snapshot:
        """The latest snapshot that could be judged, which is the one behind `last.standing`."""
        return next((s for s in reversed(self.snapshots) if s.state == s.standing), self.last)

    @property
    def urgency(self) -> tuple[int, bool]:
        """A sort key: the most urgent first, and a source of vibration before what it only shakes."""
        return min(map(STATES.index, (self.last.state, self.last.standing))), bool(self.last_run.shaken_by)


@dataclass(frozen=True)
class Trend:
    points: list[list[History]]  # the channels of each measuring point, in the order given
    failures: list[tuple[dict[str, str], Failure]]  # each with its place

    @property
    def histories(self) -> list[History]:
        """The most urgent first."""
        return sorted((history for point in self.points for history in point), key=lambda history: history.urgency)

    def rows(self) -> Iterator[Row]:
        """What `trend --json` prints: point by point in time order, then the failures."""
        for point in self.points:
            placed = [(history, snapshot) for history in point for snapshot in history.snapshots]
            for history, snapshot in sorted(placed, key=lambda entry: entry[1].visit):
                yield history.place | snapshot.to_dict()
        for place, failure in self.failures:
            yield place | failure.to_dict()
