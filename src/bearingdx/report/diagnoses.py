"""The report on one recording or many."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..diagnosis.fleet import Outcome
from ..diagnosis.result import FAULT_WORDS, INCONCLUSIVE, NO_FAULT, Diagnosis, urgency
from .page import render
from .signals import diagnosis_figures

if TYPE_CHECKING:
    from ..predictor.model import Model

MOST_DETAILED = 12


def headline(row: dict[str, Any]) -> str:
    verdict: str = row.get("verdict", "")
    if verdict in FAULT_WORDS:
        return f"{FAULT_WORDS[verdict].capitalize()} fault"
    return {NO_FAULT: "No fault found", INCONCLUSIVE: "Inconclusive", "": "Could not be used"}.get(verdict, verdict)


def diagnosis_page(outcomes: Sequence[Outcome], model: "Model | None" = None, note: str = "") -> str:
    """All rows in one table, most severe first, then the figures of the first few."""
    ranked = sorted(outcomes, key=lambda outcome: urgency(outcome.result))
    details: dict[int, dict[str, Any]] = {
        place: {"figures": diagnosis_figures(found), "seconds": found.seconds, "rate": found.rate}
        for place, outcome in enumerate(ranked[:MOST_DETAILED])
        if isinstance(found := outcome.result, Diagnosis)
    }
    rows = [row | {"headline": headline(row), "name": Path(row["file"]).name} for row in map(Outcome.to_dict, ranked)]
    return render(
        "diagnosis.html",
        rows=rows,
        details=details,
        words=FAULT_WORDS,
        note=note,
        caveat=model.spec.caveat if model else "",
    )
