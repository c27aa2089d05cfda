"""CSV, TSV and other text tables."""

import io
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from ..axes import MOST_AXES
from ..decoding import encoding_of
from ..limits import MAX_CHANNELS
from ..tables import Table
from ..timing import could_be_clock
from .cells import split_cells
from .layout import find_layout
from .rows import Block, Rows

_HEAD_BYTES = 1 << 14
_LONGEST_LINE = 1 << 16
_HEAD_LINES = 400
# A longer file's signals are kept in single precision.
_WHOLE_BYTES = 1 << 27
_BLOCK_CHARACTERS = 1 << 21


def load(path: Path) -> list[Table]:
    with path.open("rb") as file:
        encoding = encoding_of(file.read(_HEAD_BYTES))
    with path.open(encoding=encoding, errors="replace") as text:
        return [read_table(text, path)]


def read_table(text: TextIO, path: Path | None = None) -> Table:
    """The table in a text, which is the file at `path` if that is given."""
    head = [line.removesuffix("\n") for _ in range(_HEAD_LINES) if (line := text.readline(_LONGEST_LINE))]
    if len(head) < _HEAD_LINES or max(map(len, head)) == _LONGEST_LINE:
        text.seek(0)
        if turned := _turned(text):
            return read_table(io.StringIO(turned))
    rows = Rows(find_layout(head))
    long = path is not None and path.stat().st_size > _WHOLE_BYTES
    if path and not long and (whole := rows.parse_file(path, text.encoding)):
        return rows.table(whole)

    text.seek(0)
    for _ in rows.layout.above:
        text.readline()
    values: Block = {}
    for block, last in _blocks(text):
        _extend(values, rows.parse(block, last), single=long)
    return rows.table(values)


def _turned(text: TextIO) -> str | None:
    """A text with a long row for each channel, with a column for each instead."""
    lines = [line for line in text.read(_WHOLE_BYTES).split("\n", _HEAD_LINES) if line.strip()]
    if not lines or text.read(1):
        return None
    separator = next((mark for mark in "\t;, " if lines[-1].count(mark) > MAX_CHANNELS), None)
    if separator is None:
        return None
    above = [line for line in lines if line.count(separator) <= MAX_CHANNELS]
    if len(lines) - len(above) > MOST_AXES:
        return None
    rows = [split_cells(line, separator) for line in lines if line.count(separator) > MAX_CHANNELS]
    return "\n".join([*above, *("\t".join(cells) for cells in zip_longest(*rows, fillvalue=""))])


def _blocks(text: TextIO) -> Iterator[tuple[str, bool]]:
    """Whole lines, and whether they are the last. The last block is never short, so that it holds all of a footer."""
    block = text.read(_BLOCK_CHARACTERS) + text.readline()
    while len(following := text.read(_BLOCK_CHARACTERS) + text.readline()) >= _BLOCK_CHARACTERS:
        yield block, False
        block = following
    yield block + following, True


def _extend(values: Block, block: Block, single: bool) -> None:
    for column, more in block.items():
        if column not in values:
            narrow = single and more.dtype.kind == "f" and not could_be_clock(more)
            values[column] = more.astype(np.float32 if narrow else more.dtype)
        else:
            kept = values[column]
            kept.resize(len(kept) + len(more), refcheck=False)  # in place: no second copy
            kept[len(kept) - len(more) :] = more
