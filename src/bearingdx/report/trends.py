"""The report on histories."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..diagnosis.result import FAULT_WORDS
from ..diagnosis.trends.indicators import INDICATORS
from ..diagnosis.trends.result import RAISED, STATES, History, Snapshot, Trend
from ..diagnosis.views import points_for
from .evidence import Evidence, headline
from .figures import Figure
from .histories import history_figures
from .page import moment, render

# Snapshots with figures, beyond each history's latest. More would make a page too large to mail.
MOST_WITH_FIGURES = 600
_ADVICE = {
    "alarm": "Confirm with a second measurement now, and find the cause without delay.",
    "alert": "Measure more often, and find the cause.",
    "sensor_fault": "Check the sensor, its cable and its power, and measure again.",
}


@dataclass(frozen=True)
class Visit:
    """A snapshot's row."""

    anchor: str
    when: str
    snapshot: Snapshot
    headline: str
    evidence: Evidence | None


@dataclass(frozen=True)
class Section:
    """A history's row."""

    anchor: str
    history: History
    state: str  # the more urgent of its last state and the one from when it last ran
    headline: str
    advice: str
    change: str  # since the visit before the last; empty if there is none
    figures: dict[str, Figure]
    visits: list[Visit]


def trend_page(trend: Trend, name: str = "") -> str:
    """What changed and what to do, and then each history with its indicators, waterfalls and snapshots."""
    histories = trend.histories
    drawn = _worth_figures(histories)
    points, cells = points_for(len(drawn) + len(histories)), points_for(len(histories))
    sections = [_section(f"h{number}", history, drawn, points, cells) for number, history in enumerate(histories)]
    counted = Counter(section.state for section in sections)
    snapshots = sum(len(history.snapshots) for history in histories)
    return render(
        "trend.html",
        name=name or f"{snapshots} snapshot{'s' * (snapshots != 1)}",
        sections=sections,
        counts={state: counted[state] for state in STATES},
        errors=[" / ".join([*place.values(), failure.error]) for place, failure in trend.failures],
    )


def _worth_figures(histories: list[History]) -> set[Snapshot]:
    """Each history's latest; then those that raised a state; then the newest, of raised histories first."""
    ranked: list[tuple[tuple[bool, bool, int], Snapshot]] = []
    for history in histories:
        raising = {snapshot for snapshot in history.changes if snapshot.state in RAISED}
        is_calm = history.last.standing not in RAISED
        ranked += [((s not in raising, is_calm, age), s) for age, s in enumerate(reversed(history.snapshots))]
    ranked.sort(key=lambda entry: entry[0])
    room = max(MOST_WITH_FIGURES - len(histories), MOST_WITH_FIGURES // 6)
    return {history.last_run for history in histories} | {snapshot for _, snapshot in ranked[:room]}


def _section(anchor: str, history: History, drawn: set[Snapshot], points: int, cells: int) -> Section:
    visits = [
        Visit(
            f"{anchor}-{number}",
            moment(snapshot.time) if snapshot.time else Path(snapshot.file).name,
            snapshot,
            _finding(snapshot),
            Evidence.of(snapshot.diagnosis, None, points, snapshot.time) if snapshot in drawn else None,
        )
        for number, snapshot in enumerate(history.snapshots)
    ]
    state = min(history.last.state, history.last.standing, key=STATES.index)
    since = {"stopped": "; now stopped", "sensor_fault": "; the sensor now gives nothing"}
    title = _headline(history) + (since.get(history.last.state, "") if history.last is not history.last_run else "")
    figures = history_figures(history, [visit.when for visit in visits], [visit.anchor for visit in visits], cells)
    return Section(anchor, history, state, title, _advice(history, state), _change(visits), figures, visits)


def _finding(snapshot: Snapshot) -> str:
    """What a snapshot shows, in a few words."""
    found = snapshot.diagnosis
    if snapshot.state != snapshot.standing:
        return {"stopped": "The machine stood still", "sensor_fault": "The sensor gave nothing"}[snapshot.state]
    if snapshot.cited and found.severity in ("none", "unknown"):
        return f"The {INDICATORS[snapshot.cited[0]].label} has risen"
    return "Levels only" if found.missing and found.severity == "unknown" else headline(found)


def _headline(history: History) -> str:
    run = history.last_run
    text = _finding(run)
    if run.shaken_by:
        return f"Perhaps only shaken by {run.shaken_by} ({text[0].lower()}{text[1:]})"
    named = [s.diagnosis.verdict for s in history.snapshots if s.diagnosis.verdict in FAULT_WORDS]
    if run.state in RAISED and named and run.diagnosis.verdict not in FAULT_WORDS:
        text += f"; earlier, {FAULT_WORDS[named[-1]]} fault"
    return f"{text}, the likely source" if run.shakes else text


def _advice(history: History, state: str) -> str:
    run = history.last_run
    if state in RAISED and run.shaken_by:
        return f"Attend to {run.shaken_by} first, and then measure here again."
    own = run.diagnosis.severity in (("high",) if state == "alarm" else ("low", "medium", "high"))
    return run.diagnosis.advice if state in RAISED and own else _ADVICE.get(state, "")


def _change(visits: list[Visit]) -> str:
    if len(visits) < 2:
        return ""
    before, now = (visit.snapshot for visit in visits[-2:])
    if now.restarted:
        return f"Repaired, and now {now.state}"
    if before.state != now.state:
        return f"From {before.state} to {now.state}".replace("_", " ")
    if now.state in RAISED and visits[-2].headline != visits[-1].headline:
        return f"{visits[-1].headline} (before: {visits[-2].headline.lower()})"
    return ""
