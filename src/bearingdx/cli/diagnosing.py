"""inspect, diagnose and trend."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ..errors import InputError, UsageError
from ..outputs import write_csv
from .display import cell, emit, note, progress_bar, say, table
from .options import NO_FACTS, Csv, Facts, Group, Json, ModelFile, Overwrite, Ray, Report, Route, Support, check_reports

if TYPE_CHECKING:
    from ..diagnosis.sources import Source

Row = dict[str, Any]
_MOST_IN_FULL = 4
_DIAGNOSIS_COLUMNS = (
    *("machine", "point", "file", "channel", "verdict", "confidence", "severity", "other_faults", "rpm", "bearing"),
    *(
        "rms",
        "unit",
        "peak",
        "crest_factor",
        "kurtosis",
        "velocity_rms_mm_s",
        "iso_zone",
        "reason",
        "warnings",
        "error",
    ),
)
_TREND_COLUMNS = (
    *("machine", "point", "file", "time", "channel", "state", "standing", "verdict"),
    *("rms", "unit", "kurtosis", "velocity_rms_mm_s", "reason", "error"),
)


def inspect(*files: Path, facts: Facts = NO_FACTS, json: Json = False) -> int:
    """List each file's channels, with what is known about them."""
    from ..io import read_all

    rows: list[Row] = []
    for source in _sources(files, None, facts):
        try:
            if source.problem:
                raise InputError(source.problem)
            recordings = read_all(
                source.path, **{key: value for key, value in facts.known().items() if key != "bearing"}
            )
        except InputError as error:
            rows.append({"file": str(source.path), "error": str(error)})
            continue
        for found in recordings:
            row: Row = {
                "file": found.file,
                "channel": found.channel,
                "samples": len(found),
                "rate": found.rate,
                "unit": found.unit,
            }
            row |= {
                "rms": None,
                "seconds": found.rate and found.seconds,
                "rpm": found.rpm,
                "start": found.start and found.start.isoformat(),
            }
            try:
                found.require_finite()
                rows.append(row | {"rms": found.rms})
            except InputError as error:
                rows.append(row | {"error": str(error)})
    if json:
        for row in rows:
            emit(row)
    elif usable := [row for row in rows if "samples" in row]:
        columns = ("file", "channel", "samples", "rate", "seconds", "unit", "rms", "rpm", "start")
        table(columns, ([row[column] for column in columns] for row in usable))
    return _status(rows, json)


def diagnose(
    *paths: Annotated[Path, Parameter(help="Recordings, or folders of them.")],
    route: Route = None,
    model: ModelFile = None,
    group: Group = None,
    support: Support = None,
    report: Report = None,
    csv: Csv = None,
    overwrite: Overwrite = False,
    ray: Ray = None,
    json: Json = False,
    facts: Facts = NO_FACTS,
) -> int:
    """Name the fault in each recording, or say that there is none, or why that cannot be known."""
    from ..diagnosis.fleet import cached_model, diagnose_all
    from ..diagnosis.result import urgency

    sources = _sources(paths, route, facts, group, support)
    check_reports([route, model, *(source.path for source in sources)], overwrite, report=report, csv=csv)
    results: list[tuple[Source, Row]] = []
    waiting: dict[int, list[Row]] = {}
    printed = 0
    try:
        with progress_bar(len(sources) > 1) as bar:
            task = bar.add_task("Diagnosing", total=len(sources))
            for number, rows in diagnose_all(sources, model, ray=ray):
                bar.advance(task)
                waiting[number] = rows
                while printed in waiting:  # as they come, but in the order given
                    for row in waiting.pop(printed):
                        results.append((sources[printed], row))
                        if json:
                            emit(row)
                        elif "error" not in row:
                            say(*(describe(row) if len(sources) <= _MOST_IN_FULL else [_one_line(row)]))
                    printed += 1
    finally:
        ranked = sorted((row for _, row in results), key=urgency)
        # An interrupted run keeps what it finished, but never in the place of a whole earlier table.
        if csv and ranked:
            write_csv(csv if printed == len(sources) else csv.with_suffix(".partial.csv"), _DIAGNOSIS_COLUMNS, ranked)
    if (
        not json
        and len(sources) > _MOST_IN_FULL
        and (worst := [row for row in ranked if row.get("severity", "none") != "none"][:20])
    ):
        say("", "Most severe first:")
        columns = [
            key
            for key in ("machine", "point", "file", "channel", "verdict", "severity", "confidence")
            if any(key in r for r in worst)
        ]
        table(columns, ([row.get(column) for column in columns] for row in worst))
    if report:
        from ..report.diagnoses import diagnosis_page
        from ..report.page import write_page

        write_page(report, diagnosis_page(results, cached_model(model) if model else None))
        note(f"Report: {report}")
    return _status([row for _, row in results], json)


def trend(
    *folders: Annotated[Path, Parameter(help="A folder of one measuring point's snapshots.")],
    route: Route = None,
    restart: Annotated[
        tuple[str, ...], Parameter(help="A time or file name from which to learn the baseline anew.")
    ] = (),
    group: Group = None,
    support: Support = None,
    report: Report = None,
    csv: Csv = None,
    overwrite: Overwrite = False,
    json: Json = False,
    facts: Facts = NO_FACTS,
) -> int:
    """Follow snapshots over time, and say when a machine starts to change."""
    from ..diagnosis.history import follow
    from ..report.page import write_page
    from ..report.trends import histories, trend_page

    sources = _sources(folders, route, facts, group, support)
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
    return _status(rows, json)


def describe(row: Row) -> list[str]:
    unit = f" {row['unit']}" if row["unit"] else ""
    levels = f"RMS {cell(row['rms'])}{unit}, peak {cell(row['peak'])}{unit}, "
    levels += f"crest factor {row['crest_factor']:.1f}, kurtosis {row['kurtosis']:.1f}"
    if row["velocity_rms_mm_s"] is not None:
        levels += f", velocity {row['velocity_rms_mm_s']:.3g} mm/s" + (
            f" (ISO zone {row['iso_zone']})" if row["iso_zone"] else ""
        )
    basis = ", ".join(filter(None, [row["bearing"], row["rpm"] and f"{row['rpm']:.0f} rpm"]))
    lines = [row["reason"], row["advice"], levels, *([f"Taken as: {basis}"] if basis else [])]
    if row.get("physical_verdict"):
        lines.append(f"Physical evidence: {row['physical_verdict']}")
    return [_one_line(row), *(f"  {line}" for line in lines), *(f"  Note: {warning}" for warning in row["warnings"])]


def _one_line(row: Row) -> str:
    name = " ".join(row[key] for key in ("machine", "point", "file") if key in row)
    verdict = " and ".join([row["verdict"], *([] if "probabilities" in row else row["other_faults"])])
    sure = f"confidence {min(row['confidence'], 0.99):.0%}, " if row["confidence"] else ""
    return f"{name} [{row['channel']}]: {verdict} ({sure}severity {row['severity']})"


def _sources(
    paths: tuple[Path, ...], route: Path | None, facts: Facts, group: int | None = None, support: str | None = None
) -> list["Source"]:
    from ..diagnosis.sources import Source, from_paths, from_route

    if bool(paths) == bool(route):
        raise UsageError(
            "name recordings or a --route, and not both" if route else "name a recording or a folder of them"
        )
    known = Source(group=group, support=support, **facts.known())
    return from_route(route, known) if route else from_paths(paths, known)


def _status(rows: list[Row], json: bool) -> int:
    errors = [row["error"] for row in rows if "error" in row]
    if not json:
        note(*(f"bearingdx: {error}" for error in errors))
    return 1 if errors else 0
