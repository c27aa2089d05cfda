"""diagnose."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ..facts import option_name, worded_all
from ..outputs import partial_name, write_csv
from .display import cell, emit, exit_status, note, progress_bar, say, table
from .options import (
    NO_FACTS,
    Csv,
    FactOptions,
    Json,
    ModelFile,
    Overwrite,
    Ray,
    Report,
    Route,
    check_reports,
    sources_of,
    subject,
)

if TYPE_CHECKING:
    from ..diagnosis.fleet import Outcome
    from ..diagnosis.result import Diagnosis

_MOST_IN_FULL = 4
_MOST_IN_SUMMARY = 20
_COLUMNS = (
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
    *("findings", "shaft", "advice"),
)


def diagnose(
    *paths: Annotated[Path, Parameter(help="Recordings, or folders of them.")],
    route: Route = None,
    model: ModelFile = None,
    report: Report = None,
    csv: Csv = None,
    overwrite: Overwrite = False,
    ray: Ray = None,
    json: Json = False,
    facts: FactOptions = NO_FACTS,
) -> int:
    """Name the fault in each recording, or say that there is none, or why that cannot be known."""
    from ..diagnosis.fleet import Outcome, cached_model, diagnose_all
    from ..diagnosis.remote import diagnose_on_ray
    from ..diagnosis.result import Diagnosis, Failure, urgency
    from ..diagnosis.views import points_for

    sources = sources_of(paths, route, facts)
    check_reports([route, model, *(source.path for source in sources)], overwrite, report=report, csv=csv)
    points = points_for(len(sources)) if report else 0
    arriving = diagnose_on_ray(sources, model, points, ray) if ray else diagnose_all(sources, model, points)
    in_full = len(sources) <= _MOST_IN_FULL
    done: dict[int, list[Outcome]] = {}
    printed = 0
    try:
        with progress_bar(len(sources) > 1) as bar:
            task = bar.add_task("Diagnosing", total=len(sources))
            for number, results in arriving:
                bar.advance(task)
                done[number] = [Outcome(sources[number], result) for result in results]
                while printed in done:  # as they come, but in the order given
                    for outcome in done[printed]:
                        if json:
                            emit(outcome.to_dict())
                        elif isinstance(found := outcome.result, Diagnosis):
                            say(_one_line(found, outcome.source.place), *(details(found) if in_full else ()))
                    printed += 1
    finally:
        outcomes = [outcome for number in sorted(done) for outcome in done[number]]
        ranked = sorted(outcomes, key=lambda outcome: urgency(outcome.result))
        if csv and ranked:
            # An interrupted run keeps what it finished, but never in the place of a whole earlier table.
            write_csv(kept := csv if len(done) == len(sources) else partial_name(csv), _COLUMNS, map(_csv_row, ranked))
            if kept != csv:
                note(f"The rows that were finished are in {kept}")
    if not json and not in_full:
        _summarise(ranked)
    if report:
        from ..report.diagnoses import diagnosis_page
        from ..report.page import write_page

        write_page(report, diagnosis_page(outcomes, cached_model(model) if model else None, name=subject(paths, route)))
        note(f"Report: {report}")
    return exit_status([outcome.result.error for outcome in outcomes if isinstance(outcome.result, Failure)], json)


def in_words(found: Diagnosis) -> list[str]:
    return [_one_line(found, {}), *details(found)]


def details(found: Diagnosis) -> list[str]:
    unit, levels = f" {found.unit}" if found.unit else "", found.levels
    measured = f"RMS {cell(levels.rms)}{unit}, peak {cell(levels.peak)}{unit}, "
    measured += f"crest factor {levels.crest_factor:.1f}, kurtosis {levels.kurtosis:.1f}"
    if levels.velocity_rms_mm_s is not None:
        measured += f", velocity {levels.velocity_rms_mm_s:.3g} mm/s"
        measured += f" (ISO zone {found.iso_zone})" if found.iso_zone else ""
    speed = f"{found.rpm:.0f} rpm ({found.speed_source})" if found.rpm else None
    basis = ", ".join(filter(None, [found.bearing, found.shaft and f"on shaft {found.shaft}", speed]))
    lines = [
        found.reason,
        *(f"Also {finding.kind} ({finding.severity}): {finding.reason}" for finding in found.findings),
        found.advice,
        measured,
        basis and f"Taken as: {basis}",
        f"The lines also fit: {', '.join(found.other_bearings)}" if found.other_bearings else "",
        found.physical_verdict and f"Physical evidence: {found.physical_verdict}",
        *(f"Note: {warning}" for warning in found.warnings),
    ]
    return [f"  {line}" for line in lines if line]


def _one_line(found: Diagnosis, place: dict[str, str]) -> str:
    name = " ".join([*place.values(), str(found.file)])
    verdict = " and ".join([found.verdict, *found.other_faults])
    sure = f"confidence {min(found.confidence, 0.99):.0%}, " if found.confidence else ""
    also = f"; also {', '.join(finding.kind for finding in found.findings)}" if found.findings else ""
    return f"{name} [{found.channel}]: {verdict} ({sure}severity {found.severity}{also})"


def _csv_row(outcome: Outcome) -> dict[str, Any]:
    row = worded_all(outcome.to_dict(), option_name)
    return row | {"findings": ["{kind} ({severity})".format_map(finding) for finding in row.get("findings", ())]}


def _summarise(ranked: list[Outcome]) -> None:
    from ..diagnosis.result import Diagnosis

    urgent = [o for o in ranked if isinstance(o.result, Diagnosis) and o.result.severity != "none"]
    if rows := [_csv_row(outcome) for outcome in urgent[:_MOST_IN_SUMMARY]]:
        wanted = ("machine", "point", "file", "channel", "verdict", "severity", "confidence", "findings")
        rows = [row | {"findings": ", ".join(row["findings"]) or None} for row in rows]
        columns = [column for column in wanted if any(row.get(column) is not None for row in rows)]
        say("", "Most severe first:")
        table(columns, ([row.get(column) for column in columns] for row in rows))
