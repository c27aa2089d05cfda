"""trend."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from ..outputs import write_csv
from .display import emit, exit_status, note, progress_bar, say, table
from .options import NO_FACTS, Csv, FactOptions, Json, Overwrite, Report, Route, check_reports, sources_of, subject

if TYPE_CHECKING:
    from ..diagnosis.trends.result import History

_TREND_COLUMNS = (
    *("machine", "point", "file", "time", "channel", "state", "standing", "verdict"),
    *("rms", "unit", "kurtosis", "velocity_rms_mm_s", "reason", "error"),
    *("severity", "rpm", "growing", "doubling_days", "shaken_by"),
)
Restart = Annotated[
    tuple[str, ...],
    Parameter(help="A time or file name from which to learn the baseline anew; MACHINE=TIME for one of several."),
]
Dates = Annotated[
    Literal["day-first", "month-first"] | None, Parameter(help="How to read 01/02/2026, if no other date shows it.")
]


def trend(
    *folders: Annotated[Path, Parameter(help="For each measuring point, a folder of its snapshots.")],
    route: Route = None,
    restart: Restart = (),
    dates: Dates = None,
    report: Report = None,
    csv: Csv = None,
    overwrite: Overwrite = False,
    json: Json = False,
    facts: FactOptions = NO_FACTS,
) -> int:
    """Follow snapshots over time, and say when a machine starts to change."""
    from ..diagnosis.history import by_folder, follow
    from ..diagnosis.views import points_for

    sources = by_folder(sources_of(folders, route, facts), folders)
    check_reports([route, *(source.path for source in sources)], overwrite, report=report, csv=csv)
    with progress_bar() as bar:
        task = bar.add_task("Reading snapshots", total=len(sources))
        points = points_for(len(sources)) if report else 0
        found = follow(sources, restart, dates, points=points, on_file=lambda: bar.advance(task))
    if json:
        for row in found.rows():
            emit(row)
    else:
        for history in found.histories:
            _print(history)
    if csv:
        write_csv(csv, _TREND_COLUMNS, found.rows())
    if report:
        from ..report.page import write_page
        from ..report.trends import trend_page

        write_page(report, trend_page(found, subject(folders, route)))
        note(f"Report: {report}")
    return exit_status([failure.error for _, failure in found.failures], json)


def _print(history: History) -> None:
    last, last_run = history.last, history.last_run
    standing = f" ({last.standing} when it last ran)" if last.standing != last.state else ""
    role = f", perhaps only shaken by {last_run.shaken_by}" if last_run.shaken_by else ""
    role = ", the likely source" if last_run.shakes else role
    say("", f"{history.name}: {last.state}{standing}{role}, after {len(history.snapshots)} snapshots")
    shown = sorted({*history.changes, *([last_run] if last_run.reason else [])}, key=history.snapshots.index)
    table(
        ("from", "state", "verdict", "why"),
        (
            [row["time"] or Path(row["file"]).name, row["state"], row["verdict"], row["reason"]]
            for row in (snapshot.to_dict() for snapshot in shown)
        ),
    )
    if last_run.diagnosis.severity in ("low", "medium", "high"):
        say(last_run.diagnosis.advice)
    say(*(f"Warning: {warning}" for warning in (*last.warnings, *last.diagnosis.warnings)))
    if earlier := sum(
        snapshot.diagnosis.warnings not in ([], last.diagnosis.warnings) for snapshot in history.snapshots
    ):
        say(f"{earlier} earlier snapshot(s) have other warnings, which --json lists.")
