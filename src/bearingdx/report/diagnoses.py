"""The report on one recording or many."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..diagnosis.fleet import Outcome
from ..diagnosis.result import SEVERITIES, Diagnosis, urgency
from ..diagnosis.views import points_for
from .evidence import Evidence, headline
from .page import render

if TYPE_CHECKING:
    from ..predictor.model import Model


@dataclass(frozen=True)
class Entry:
    """A row of the report, which opens to its evidence."""

    anchor: str
    machine: str  # the file's name, where no route gives one
    point: str
    headline: str
    severity: str  # or "unused"
    evidence: Evidence | None
    error: str = ""


def diagnosis_page(outcomes: Sequence[Outcome], model: Model | None = None, *, name: str = "", note: str = "") -> str:
    """What to do on which machine, and then every measurement with its evidence, the most severe first.

    `name` says what was diagnosed, such as a route; by default it is made from the files' names.
    """
    ranked = sorted(outcomes, key=lambda outcome: urgency(outcome.result))
    channels = Counter(outcome.source.path for outcome in outcomes)
    names = Counter(path.name for path in channels)
    points = points_for(len(outcomes))
    entries = [
        _entry(f"r{number}", outcome, points, channels[path := outcome.source.path] > 1, names[path.name] > 1)
        for number, outcome in enumerate(ranked)
    ]
    actions: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.severity in ("high", "medium", "low"):
            actions.setdefault(entry.machine, []).append(entry)
    counted = Counter(entry.severity for entry in entries)
    return render(
        "diagnosis.html",
        name=name or (next(iter(names)) if len(channels) == 1 else f"{len(channels)} recordings"),
        entries=entries,
        counts={severity: counted[severity] for severity in (*reversed(SEVERITIES), "unused")},
        actions=actions,
        note=note,
        model=model.spec if model else None,
    )


def _entry(anchor: str, outcome: Outcome, points: int, several_channels: bool, name_is_shared: bool) -> Entry:
    source, result = outcome.source, outcome.result
    file = str(source.path) if name_is_shared else Path(result.file or source.path).name
    machine = source.place.get("machine", file)
    channel = f"channel {result.channel}" if several_channels and result.channel else ""
    point = " · ".join(filter(None, [source.place.get("point"), channel]))
    if isinstance(result, Diagnosis):
        return Entry(anchor, machine, point, headline(result), result.severity, Evidence.of(result, source, points))
    return Entry(anchor, machine, point, headline(result), "unused", None, result.error)
