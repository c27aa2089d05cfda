"""The report on one recording or many."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..diagnosis.fleet import Row
from ..diagnosis.result import FAULT_WORDS, INCONCLUSIVE, NO_FAULT, urgency
from ..diagnosis.single import diagnose
from ..diagnosis.sources import Source
from ..errors import BearingdxError
from .page import render
from .signals import diagnosis_figures

if TYPE_CHECKING:
    from ..predictor.model import Model

MOST_DETAILED = 12


def headline(row: Row) -> str:
    verdict: str = row.get("verdict", "")
    if verdict in FAULT_WORDS:
        return f"{FAULT_WORDS[verdict].capitalize()} fault"
    return {NO_FAULT: "No fault found", INCONCLUSIVE: "Inconclusive", "": "Could not be used"}.get(verdict, verdict)


def diagnosis_page(results: Sequence[tuple[Source, Row]], model: "Model | None" = None, note: str = "") -> str:
    """All rows in one table, most severe first, then the figures of the first few, which are read again."""
    ranked = sorted(results, key=lambda result: urgency(result[1]))
    details: dict[int, dict[str, Any]] = {}
    for place, (source, row) in enumerate(ranked):
        if "error" in row or len(details) == MOST_DETAILED:
            continue
        try:
            recording = next(found for found in source.read() if found.channel == row["channel"])
            figures = diagnosis_figures(diagnose(recording, source.bearing), recording)
        except (BearingdxError, StopIteration):
            continue  # the file has changed since; its row still stands
        details[place] = {"figures": figures, "seconds": recording.seconds, "rate": recording.rate}
    rows = [row | {"headline": headline(row), "name": Path(row["file"]).name} for _, row in ranked]
    return render(
        "diagnosis.html",
        rows=rows,
        details=details,
        words=FAULT_WORDS,
        note=note,
        caveat=model.spec.caveat if model else "",
    )
