"""inspect."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from .display import emit, exit_status, table
from .options import NO_FACTS, FactOptions, Json, sources_of


def inspect(*files: Path, facts: FactOptions = NO_FACTS, json: Json = False) -> int:
    """List each file's channels, with what is known about them."""
    rows: list[dict[str, Any]] = []
    for source in sources_of(files, None, facts):
        try:
            recordings = source.read(vibration_only=False)
        except InputError as error:
            rows.append({"file": str(source.path), "error": str(error)})
            continue
        for found in recordings:
            row: dict[str, Any] = {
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
    return exit_status([row["error"] for row in rows if "error" in row], json)
