"""Finished runs to the rows of a results table."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from ..dsp.segments import best_length, candidate_lengths
from ..models.registry import architecture
from .protocols import class_lengths, conditions_of
from .reproduce import Plan, Store
from .runs import QUICK_EPOCHS, QUICK_IMAGE, QUICK_TEST_WINDOWS, QUICK_WINDOWS

COLUMNS = (
    "row",
    "column",
    "protocol",
    "paper",
    "mean",
    "std",
    "ci95",
    "p_value",
    "seeds",
    "split",
    "window",
    "test_windows",
)


def summarise(plan: Plan, store: Store) -> list[dict[str, Any]]:
    """A row for each cell and protocol. `p_value` is a paired t-test against the table's baseline."""
    if not plan.table.rows:
        return _lengths(plan)
    results = {key: store[key] for key in plan.jobs}
    values = {
        (c.row, c.column, c.protocol): np.array([results[key]["measures"][c.measure] for key in c.keys])
        for c in plan.cells
    }
    rows = []
    for cell in plan.cells:
        own, first = values[cell.row, cell.column, cell.protocol], results[cell.keys[0]]
        row = {
            "row": cell.row,
            "column": cell.column,
            "protocol": cell.protocol,
            "paper": cell.paper,
            "mean": float(own.mean()),
        }
        row |= {"seeds": len(own), "split": first["split"], "window": first["window"]}
        row["test_windows"] = first["windows"][cell.measure]
        if len(own) > 1:
            std = float(own.std(ddof=1))
            row |= {"std": std, "ci95": float(stats.t.ppf(0.975, len(own) - 1) * std / np.sqrt(len(own)))}
            baseline = values.get((str(plan.table.baseline), cell.column, cell.protocol))
            if baseline is not None and np.ptp(own - baseline) > 1e-9:  # equal differences leave the test undefined
                row["p_value"] = float(stats.ttest_rel(own, baseline).pvalue)
        rows.append(row)
    return rows


def _lengths(plan: Plan) -> list[dict[str, Any]]:
    rows = []
    for place, condition in enumerate(conditions_of(plan.dataset)):
        own = replace(plan.dataset, examples=[e for e in plan.dataset.examples if e.condition == condition])
        by_label = class_lengths(own)
        examples = own.at_rate(own.lowest_rate).examples
        candidates = candidate_lengths(own.lowest_rate, min(e.recording.rpm or 0 for e in examples))
        single = best_length([example.recording.samples for example in examples], candidates)
        for label, length in by_label.items():
            printed = plan.table.paper_lengths.get(label, ())
            cell = {
                "row": label,
                "column": f"Length at {condition}" if condition else "Length",
                "paper": printed[place] if place < len(printed) else None,
            }
            rows += [cell | {"protocol": "paper", "mean": length}, cell | {"protocol": "strict", "mean": single}]
    return rows


def notes(plan: Plan, rows: list[dict[str, Any]]) -> list[str]:
    """What a reader must know before comparing the figures."""
    table = plan.table
    stand_in = (
        f"These data are a stand-in for the paper's ({table.data or 'its own rig'}), so its figures are only a guide."
    )
    found = list(filter(None, [stand_in if plan.is_stand_in else table.data_note, table.note]))
    if not plan.jobs:
        return [
            *found,
            "The paper's protocol gives each class its own length, which reveals the label. "
            "The strict one has one length.",
        ]
    runs = [job.run for job in plan.jobs.values()]
    if any(run.condition is not None for run in runs):
        found.append(", ".join(f"N{n} is {name}" for n, name in enumerate(conditions_of(plan.dataset)[:3], 1)) + ".")
    if plan.other:
        found.append(f"The other data are {plan.other.name}, as far as they have the same labels.")
    if "paper" in plan.table.protocols:
        leak = "windows overlap across the split" if runs[0].overlap else "one recording serves both sides"
        leak = "each class has its own zero-padded length" if runs[0].paper == 1 else leak
        strict = next(row for row in rows if row["protocol"] == "strict")
        found.append(
            f"The paper's protocol splits windows at random, {leak}, and files at another rate are taken as they are. "
            f"The strict one brings all to one rate, and splits by {strict['split']} before cutting windows."
        )
    if runs[0].denoise:
        found.append("Every network gets denoised samples, under both protocols.")
    for arch in dict.fromkeys(run.arch for run in runs):
        if (noise := architecture(arch).recipe.noise_db) is not None:
            found.append(
                f"{arch} always trains with added noise, down to {noise:g} dB, and the other rows do not. "
                "Under the strict protocol it uses its own window length."
            )
    if plan.budget == "quick":
        found.append(
            f"Cut for the quick budget: {max(row['seeds'] for row in rows)} seed(s) for the paper's "
            f"{plan.table.repeats}; training ends after "
            f"about {QUICK_WINDOWS[runs[0].paper]} windows, after {QUICK_EPOCHS[runs[0].paper]} epochs, "
            f"or as soon as validation has converged "
            f"(a fixed schedule is cut to a third); at most {QUICK_TEST_WINDOWS} test windows"
            + (f"; images of {QUICK_IMAGE} px unless a row says otherwise." if runs[0].paper == 1 else ".")
        )
    return found
