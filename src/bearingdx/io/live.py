"""Samples from a pipe, as text or raw numbers, in whatever pieces they arrive."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from ..errors import InputError
from ..units import quantity
from .columns import is_signal, titled
from .layout import find_layout, split_cells

_CHUNK = 1 << 16
_HEAD_LINES = 200
_LONGEST_LINE = 1 << 16


def raw_frames(pipe: io.BufferedIOBase, dtype: str, channels: int) -> Iterator[np.ndarray]:
    """Interleaved little-endian samples, as arrays shaped (samples, channels)."""
    kind = np.dtype(dtype).newbyteorder("<")
    pending = b""
    while chunk := pipe.read1(_CHUNK):
        pending += chunk
        whole = len(pending) - len(pending) % (kind.itemsize * channels)
        with np.errstate(invalid="ignore"):  # stray bytes can spell a signalling NaN
            yield np.frombuffer(pending[:whole], kind).reshape(-1, channels).astype(np.float64)
        pending = pending[whole:]


def text_frames(pipe: io.BufferedIOBase) -> tuple[list[str], Iterator[np.ndarray]]:
    """Channel names, and arrays shaped (samples, channels). A cell that is no number is NaN, in its place."""
    batches = _line_batches(pipe)
    head: list[str] = []
    while len(head) < _HEAD_LINES and (batch := next(batches, None)) is not None:
        head += batch
    try:
        layout = find_layout(head[:_HEAD_LINES])
    except InputError as error:
        raise InputError(f"standard input: {error}; for raw samples give --dtype") from error

    def parse(lines: list[str], columns: list[int]) -> np.ndarray:
        if len(layout.kinds) == 1:
            with suppress(ValueError):  # the usual case, many times faster
                return np.array(lines, float)[:, None]
        rows = (split_cells(line, layout.separator) if len(layout.kinds) > 1 else [line] for line in lines)
        values = [_number(row, column, layout.decimal_comma) for row in rows for column in columns]
        return np.array(values).reshape(-1, len(columns))

    numeric = [column for column, kind in enumerate(layout.kinds) if kind == "number"]
    start = parse(head[layout.first_row : _HEAD_LINES], numeric)
    found = {c: titled(layout.titles[c], values, layout.units[c]) for c, values in zip(numeric, start.T, strict=True)}
    signals = [c for c, column in found.items() if is_signal(column) and quantity(column.unit) != "other"] or numeric
    frames = (parse(lines, signals) for lines in chain([head[layout.first_row :]], batches))
    return [found[c].name or str(number) for number, c in enumerate(signals, 1)], frames


def _line_batches(pipe: io.BufferedIOBase) -> Iterator[list[str]]:
    pending = b""
    while chunk := pipe.read1(_CHUNK):
        whole, end, pending = (pending + chunk).rpartition(b"\n")
        pending = pending[:_LONGEST_LINE]
        if end:
            yield _lines(whole)
    if pending:
        yield _lines(pending)


def _lines(block: bytes) -> list[str]:
    return [line[:_LONGEST_LINE] for line in block.decode("utf-8-sig", errors="replace").replace("\r", "").split("\n")]


def _number(row: list[str], column: int, decimal_comma: bool) -> float:
    try:
        return float(row[column].replace(",", ".") if decimal_comma else row[column])
    except (ValueError, IndexError):
        return np.nan
