"""inspect."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .display import emit, exit_status, say, table
from .options import NO_FACTS, FactOptions, Json, sources_of

if TYPE_CHECKING:
    from ..recording import Recording

_COLUMNS = ("file", "channel", "role", "samples", "rate", "seconds", "unit", "rms", "rpm", "start")


def inspect(*files: Path, facts: FactOptions = NO_FACTS, json: Json = False) -> int:
    """List each file's channels, with their roles and what is known about them."""
    rows: list[dict[str, Any]] = []
    for source in sources_of(files, None, facts):
        try:
            contents = source.contents(vibration_only=False)
            rows += [_row(found) | {"other_columns": contents.others} for found in contents.recordings]
        except InputError as error:
            rows.append({"file": str(source.path), "error": source.failure(error).error})
    if json:
        for row in rows:
            emit(row)
    elif usable := [row for row in rows if "samples" in row]:
        _show(usable)
    return exit_status([row["error"] for row in rows if "error" in row], json)


def _row(found: Recording) -> dict[str, Any]:
    row: dict[str, Any] = {
        "file": found.file,
        "channel": found.channel,
        "role": found.role,
        "samples": len(found),
        "rate": found.rate,
        "unit": found.unit,
        "rms": None,
        "seconds": found.rate and found.seconds,
        "rpm": found.rpm,
        "start": found.start and found.start.isoformat(),
        "warnings": [*found.notes, *([] if found.rate else [f"There is no rate: {found.why_no_rate}. Give `rate`."])],
    }
    try:
        found.require_finite()
    except InputError as error:
        # A temperature that is logged in every hundredth row is no fault of the file.
        return row | {"error": str(error)} if found.role == "vibration" else row
    return row | {"rms": found.rms}


def _show(rows: list[dict[str, Any]]) -> None:
    shown = []
    for row, following in zip(rows, [*rows[1:], {}], strict=True):
        shown.append(row)
        if following.get("file") != row["file"]:
            shown += [
                {"file": row["file"], "channel": name, "role": role} for name, role in row["other_columns"].items()
            ]
    table(_COLUMNS, ([row.get(column) for column in _COLUMNS] for row in shown))
    say(*dict.fromkeys(f"Note: {row['file']}: {warning}" for row in rows for warning in row["warnings"]))
