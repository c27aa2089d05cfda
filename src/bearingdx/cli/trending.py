"""trend."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..outputs import write_csv
from .display import emit, exit_status, note, progress_bar, say, table
from .options import NO_FACTS, Csv, FactOptions, Json, Overwrite, Report, Route, check_reports, sources_of

_TREND_COLUMNS = (
    *("machine", "point", "file", "time", "channel", "state", "standing", "verdict"),
    *("rms", "unit", "kurtosis", "velocity_rms_mm_s", "reason", "error"),
)


def trend(
    *folders: Annotated[Path, Parameter(help="A folder of one measuring point's snapshots.")],
    route: Route = None,
    restart: Annotated[
        tuple[str, ...], Parameter(help="A time or file name from which to learn the baseline anew.")
    ] = (),
    report: Report = None,
    csv: Csv = None,
    overwrite: Overwrite = False,
    json: Json = False,
    facts: FactOptions = NO_FACTS,
) -> int:
    """Follow snapshots over time, and say when a machine starts to change."""
    from ..diagnosis.history import follow
    from ..report.page import write_page
    from ..report.trends import histories, trend_page

    sources = sources_of(folders, route, facts)
    check_reports([route, *(source.path for source in sources)], overwrite, report=report, csv=csv)
    with progress_bar() as bar:
        task = bar.add_task("Reading snapshots", total=len(sources))
        rows = follow(sources, restart, lambda: bar.advance(task))
    if json:
        for row in rows:
            emit(row)
    for name, history in {} if json else histories(rows).items():
        last = history[-1]
        standing = f" ({last['standing']} when it last ran)" if last["standing"] != last["state"] else ""
        say("", f"{name}: {last['state']}{standing}, after {len(history)} snapshots")
        changes = [
            row
            for before, row in zip([None, *history], history, strict=False)
            if not before or before["state"] != row["state"]
        ]
        table(
            ("from", "state", "verdict", "why"),
            ([r["time"] or Path(r["file"]).name, r["state"], r["verdict"], r["reason"]] for r in changes),
        )
    if csv:
        write_csv(csv, _TREND_COLUMNS, rows)
    if report:
        write_page(report, trend_page(rows))
        note(f"Report: {report}")
    return exit_status([row["error"] for row in rows if "error" in row], json)
