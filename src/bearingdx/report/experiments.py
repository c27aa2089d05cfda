"""The page of one reproduced table."""

from typing import Any

import numpy as np

from ..diagnosis.views import Wave
from ..dsp.noise import with_noise
from ..experiments.reproduce import Plan, Store
from ..experiments.tables import PROTOCOLS, SNRS
from ..recording import Recording
from ..training.results import Epoch
from .figures import Figure, figure, label
from .models import accuracy_curves, confusion_figure, loss_curves
from .page import render
from .signals import scalogram, waveform

Rows = list[dict[str, Any]]
_SAMPLES_SHOWN = 1024
_MOST_CLASSES_SHOWN = 12


def experiment_page(plan: Plan, store: Store, rows: Rows, notes: list[str]) -> str:
    cells = {(row["row"], row["column"], row["protocol"]): row for row in rows}
    names, columns = (list(dict.fromkeys(row[key] for row in rows)) for key in ("row", "column"))
    figures: dict[str, Figure] = {}
    for kind in plan.table.figures:
        figures |= _FIGURES[kind](plan, store, rows)
    return render("experiment.html", plan=plan, cells=cells, names=names, columns=columns, notes=notes, figures=figures)


def _scores(rows: Rows) -> Rows:
    """Without the times, which do not fit on a scale of percentages."""
    return [row for row in rows if not row["column"].startswith("Seconds")]


def _by_model(rows: Rows, protocol: str) -> dict[str, Rows]:
    scores = [row for row in _scores(rows) if row["protocol"] == protocol]
    return {
        label(name): [row for row in scores if row["row"] == name]
        for name in dict.fromkeys(row["row"] for row in scores)
    }


def _bars(plan: Plan, store: Store, rows: Rows) -> dict[str, Figure]:
    return {
        f"The {protocol} protocol": figure(
            [
                {"type": "bar", "name": name, "x": [r["column"] for r in own], "y": [r["mean"] for r in own]}
                for name, own in _by_model(rows, protocol).items()
            ],
            y="%",
            height=300 + 20 * len(_by_model(rows, protocol)),
            xaxis={"type": "category"},
            yaxis={"range": [0, 100]},
        )
        for protocol in PROTOCOLS
    }


def _radar(plan: Plan, store: Store, rows: Rows) -> dict[str, Figure]:
    def traces(protocol: str) -> list[dict[str, Any]]:
        closed = {name: own + own[:1] for name, own in _by_model(rows, protocol).items()}
        return [
            {"type": "scatterpolar", "name": name, "theta": [r["column"] for r in own], "r": [r["mean"] for r in own]}
            for name, own in closed.items()
        ]

    lowest = min(row["mean"] for row in _scores(rows))
    polar = {
        "radialaxis": {"range": [lowest - 0.2 * (100.5 - lowest), 100]},
        "domain": {"x": [0.05, 0.85], "y": [0.08, 0.96]},
    }
    return {f"Metrics, {p} protocol": figure(traces(p), height=420, polar=polar) for p in PROTOCOLS}


def _first_runs(plan: Plan, store: Store) -> dict[str, dict[str, Any]]:
    """The first seed of each distinct strict run."""
    firsts = {cell.keys[0]: cell for cell in reversed(plan.cells) if cell.protocol == "strict"}
    several = len(firsts) > len({cell.row for cell in firsts.values()})
    return {f"{cell.row}, {cell.column}" if several else cell.row: store[key] for key, cell in reversed(firsts.items())}


def _curves(plan: Plan, store: Store, rows: Rows) -> dict[str, Figure]:
    histories = {
        name: [Epoch(**epoch) for epoch in result["history"]] for name, result in _first_runs(plan, store).items()
    }
    return {
        "Validation accuracy, strict protocol": accuracy_curves(histories),
        "Validation loss, strict protocol": loss_curves(histories),
    }


def _confusion(plan: Plan, store: Store, rows: Rows) -> dict[str, Figure]:
    return {
        f"{name}, strict protocol": confusion_figure(r["labels"], r["confusion"])
        for name, r in _first_runs(plan, store).items()
    }


def _signal_and_scalogram(name: str, recording: Recording) -> dict[str, Figure]:
    wave = Wave.of(recording.samples, recording.require_rate(), _SAMPLES_SHOWN)
    return {
        name: waveform(wave, recording.unit, height=200),
        f"{name}: scalogram": scalogram(wave, columns=128, height=200),
    }


def _classes(plan: Plan, store: Store, rows: Rows) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for name in plan.dataset.labels[:_MOST_CLASSES_SHOWN]:
        example = next(example for example in plan.dataset.examples if example.label == name)
        figures |= _signal_and_scalogram(
            name, example.at_rate(plan.dataset.lowest_rate).recording.cut(0, _SAMPLES_SHOWN)
        )
    return figures


def _noise(plan: Plan, store: Store, rows: Rows) -> dict[str, Figure]:
    example = plan.dataset.examples[-1]
    clean = example.recording.cut(0, _SAMPLES_SHOWN)
    figures = _signal_and_scalogram(f"{example.label}, clean", clean)
    for snr in reversed(SNRS):
        noisy = Recording(with_noise(clean.samples, snr, np.random.default_rng(0)), clean.rate, clean.unit)
        figures |= _signal_and_scalogram(f"{example.label}, {snr} dB", noisy)
    return figures


_FIGURES = {
    "bars": _bars,
    "radar": _radar,
    "curves": _curves,
    "confusion": _confusion,
    "classes": _classes,
    "noise": _noise,
}
