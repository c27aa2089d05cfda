"""Tables to finished runs: plans the work, shares it between cells, and never repeats a stored run."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import torch

from ..datasets.examples import Dataset
from ..datasets.sources import load_dataset
from ..errors import UsageError
from ..models.registry import DEFAULT, PLUGIN_PREFIX, architecture
from ..outputs import write_bytes
from ..runner import run_jobs
from .protocols import at_condition
from .robustness import by_location, hold_out_bearing
from .runs import Job, Run, estimate_seconds, perform
from .tables import Line, Table

_RUN_FIELDS = {field.name for field in fields(Run)}


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    protocol: str
    paper: float | None
    measure: str
    keys: list[str]  # of its runs, one a seed


@dataclass(frozen=True)
class Plan:
    table: Table
    dataset: Dataset
    budget: str
    cells: list[Cell]
    jobs: dict[str, Job]
    other: Dataset | None = None

    @property
    def is_stand_in(self) -> bool:
        return self.dataset.name != self.table.data


def plan(
    table: Table,
    data: str | None = None,
    *,
    budget: str = "quick",
    archs: Sequence[str] = (),
    seeds: int | None = None,
    other_data: str | None = None,
) -> Plan:
    source = data or table.data
    if source is None:
        raise UsageError("the paper's rig is not public; give this table your own recordings with --data")
    dataset = load_dataset(source)
    if table.labels and set(table.labels) <= set(dataset.labels):
        dataset = replace(dataset, examples=[example for example in dataset.examples if example.label in table.labels])
    other, columns = None, table.columns
    if table.other_data:
        dataset = by_location(dataset)
        hold_out_bearing(dataset, 0)  # refuse unfit data before any work
        if other_data or not data:  # the user's own data start no download
            other = by_location(load_dataset(other_data or table.other_data))
        else:
            columns = tuple(column for column in columns if not column.measure.startswith("other"))
    examples = dataset.examples + (other.examples if other else [])
    fingerprint = hashlib.sha256("".join(example.fingerprint() for example in examples).encode()).hexdigest()
    repeats = seeds or (table.quick_repeats if budget == "quick" else table.repeats)

    cells = []
    jobs: dict[str, Job] = {}
    for row in _rows(table, [DEFAULT, *archs], budget):
        # A row at full size would take most of a quick run's time, so it gets one seed.
        count = 1 if budget == "quick" and "image_size" in row.changes and not seeds else repeats
        for place, column in enumerate(columns):
            changes = table.shared | column.changes | row.changes
            at_condition(dataset, changes.get("condition"))  # refuse unfit data before any work
            for protocol in table.protocols:
                options = {name: value for name, value in changes.items() if name in _RUN_FIELDS}
                runs = [Run(protocol=protocol, budget=budget, seed=seed, **options).settled() for seed in range(count)]
                own = {
                    job.key(fingerprint): job
                    for job in (
                        Job(run, dataset, architecture(run.arch), torch.get_num_threads(), other) for run in runs
                    )
                }
                jobs |= own
                paper = row.paper[place] if place < len(row.paper) else None
                cells.append(
                    Cell(row.label, column.label, protocol, paper, column.measure.format(**changes), list(own))
                )
    return Plan(table, dataset, budget, cells, jobs, other)


def _rows(table: Table, extra: list[str], budget: str) -> list[Line]:
    """The paper's rows, and for each extra architecture the rows that the paper's own method has."""
    rows = [row for row in table.rows if budget == "quick" or "image_size" not in row.changes]
    own = table.rows[-1].changes["arch"] if rows else None
    patterns = [
        row for row in rows if row.changes["arch"] == own and not row.changes.keys() & {"pretrained", "image_size"}
    ]
    for arch in dict.fromkeys(extra):
        if all(row.changes["arch"] != arch for row in rows):
            rows += [
                Line(row.label.replace(str(own), arch, 1), row.changes | {"arch": architecture(arch).name})
                for row in patterns
            ]
    return rows


class Store:
    """Finished runs, one file each, named by their settings, seed and data, and by the code that made them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __contains__(self, key: str) -> bool:
        try:
            return "measures" in self[key]
        except OSError, ValueError:
            return False

    def __getitem__(self, key: str) -> dict[str, Any]:
        return json.loads((self.folder / f"{key}.json").read_bytes())

    def __setitem__(self, key: str, result: dict[str, Any]) -> None:
        write_bytes(self.folder / f"{key}.json", json.dumps(result).encode())


def pending(plans: Sequence[Plan], store: Store) -> dict[str, Job]:
    return {key: job for each in plans for key, job in each.jobs.items() if key not in store}


def estimate(jobs: dict[str, Job]) -> float:
    """Seconds on this machine, if no run stops early."""
    return sum(estimate_seconds(job.run, job.dataset) for job in jobs.values())


def execute(jobs: dict[str, Job], store: Store, ray: str | None = None) -> Iterator[Run]:
    """Store each run as it ends, and yield it."""
    keys = list(jobs)
    threads, gpu = torch.get_num_threads(), os.environ.get("BEARINGDX_DEVICE") != "cpu"
    for number, result in run_jobs(perform, jobs.values(), ray=ray, threads=threads, gpu=gpu, by_value=PLUGIN_PREFIX):
        store[keys[number]] = result
        yield jobs[keys[number]].run
