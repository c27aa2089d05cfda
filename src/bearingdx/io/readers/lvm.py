"""LabVIEW measurement files. Segments that carry on from one another are joined, and the others stay apart."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from ...errors import InputError
from ..decoding import decode
from ..roles import CLOCK
from ..stated import Stated, started, stated
from ..tables import Column, Table
from ..timing import timing_of_step

_LONGEST_PAUSE = 10.0  # seconds between segments of one recording


def load(path: Path) -> list[Table]:
    text = decode(path.read_bytes()).replace("\r\n", "\n")
    if not re.search(r"^Channels[\t,]", text, re.MULTILINE):  # saved with "No headers"
        from .text import read_table

        return [read_table(io.StringIO(text))]
    # The parser starts a segment at each blank line, and needs one before each segment's header.
    tidy = re.sub(r"(?m)^(?=Channels[\t,])", "\n", re.sub(r"(?m)^[\t,]?\n", "", text.rstrip("\n ") + "\n"))
    # lvm_read.read unpickles a neighbouring .pkl file whatever its options say; read_str never does.
    content = lvm_read.read_str(tidy)
    segments = [content[n] for n in range(content["Segments"]) if len(content[n]["data"])]
    if segments and len(segments[-1]["data"]) < np.nanmax(segments[-1].get("Samples", [0])) and not text.endswith("\n"):
        raise InputError(f"declares {np.nanmax(segments[-1]['Samples']):.0f} samples, but is cut short; copy it again")

    runs: list[list[tuple[list[Column], float | None]]] = []
    for before, segment in zip([None, *segments], segments, strict=False):
        pause = _pause(before, segment) if before else None
        if pause is None:
            runs.append([])
        runs[-1].append((_columns(segment), pause))
    return [_joined(run, f"segment {number}") for number, run in enumerate(runs, 1)]


def _columns(segment: dict[str, Any]) -> list[Column]:
    columns, names = [], segment["Channel names"]
    for place, (name, values) in enumerate(zip(names, segment["data"].T, strict=False)):
        # Header cells stand one column to the right of their label, as the data do of the first X.
        at = place - (names[0] == "X_Value")
        cell = {key: row[at] for key, row in segment.items() if isinstance(row, list) and 0 <= at < len(row)}
        if name == "X_Value" and not np.isnan(values).all():
            columns.append(Column(name, values, role=CLOCK))
        elif name not in ("X_Value", "Comment"):
            step = cell.get("Delta_X", 1)
            known = Stated(
                step=step if step > 0 and step != 1 else None,  # 1 is LabVIEW's "unknown"
                axis_unit=stated({"X_Dimension": cell.get("X_Dimension")}).axis_unit,
                start=started(f"{cell.get('Date')} {cell.get('Time')}").start,
            )
            columns.append(Column(name, values, cell.get("Y_Unit_Label"), known))
    return columns


def _pause(before: dict[str, Any], segment: dict[str, Any]) -> float | None:
    """The seconds that are missing between two segments; None if they are not of one recording."""
    if any(str(before.get(key)) != str(segment.get(key)) for key in ("Channel names", "Y_Unit_Label", "Delta_X")):
        return None
    first, second = (_columns(each)[-1].stated for each in (before, segment))
    by_axis = segment.get("X0", [0])[0] - before.get("X0", [0])[0]
    by_clock = (second.start - first.start).total_seconds() if first.start and second.start else 0
    if not first.step or not (by_axis > 0 or by_clock):
        return 0.0
    timing = timing_of_step(first.step)
    seconds = len(before["data"]) / timing.rate
    pause = (by_axis if by_axis > 0 else by_clock) - seconds
    if abs(pause) <= first.step + timing.error * seconds:
        return 0.0
    return abs(pause) if abs(pause) <= _LONGEST_PAUSE else None


def _joined(run: list[tuple[list[Column], float | None]], name: str) -> Table:
    parts = [columns for columns, _ in run]
    starts = np.cumsum([0, *(len(columns[0].values) for columns in parts)])
    columns = [replace(same[0], values=np.concatenate([c.values for c in same])) for same in zip(*parts, strict=True)]
    return Table(columns, name=name, breaks=[int(starts[n]) for n, (_, pause) in enumerate(run) if pause])
