"""Samples from a pipe, as text or raw numbers, in whatever pieces they arrive."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ..errors import InputError
from .choosing import Contents, Wanted, contents_of
from .decoding import encoding_of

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


def read_stream(pipe: io.BufferedIOBase, wanted: Wanted) -> tuple[Contents, Iterator[np.ndarray]]:
    """A text stream, read by the rules for a file. A cell that is no number is NaN, in its place.

    Returns the contents of its first lines, which give each chosen channel's name, rate, unit and notes; and all
    samples as they were sent, in arrays shaped (samples, channels). A tachometer is one more column, the last.
    """
    from .readers.layout import find_layout
    from .readers.rows import Rows

    try:
        blocks = _blocks(pipe)
        lines: list[str] = []
        while len(lines) < _HEAD_LINES and (block := next(blocks, None)) is not None:
            lines += block.split("\n")
        rows = Rows(find_layout(lines[:_HEAD_LINES]), stream=True)
    except InputError as error:
        raise InputError(f"standard input: {error}; for raw samples give --dtype") from error
    first = rows.parse("\n".join(lines[len(rows.layout.above) : _HEAD_LINES]))
    try:
        if rows.axes:
            raise InputError("has a row for each axis; send a column for each")
        contents = contents_of([rows.table(first)], replace(wanted, sensitivity=None, vibration_only=True))
    except InputError as error:
        raise InputError(f"standard input: {error}") from error

    places = [rows.kept[channel.place] for channel in [*contents.channels, contents.turning] if channel]
    rest = chain(["\n".join(lines[_HEAD_LINES:])] if lines[_HEAD_LINES:] else [], blocks)
    parsed = chain([first], (rows.parse(block + "\n") for block in rest))
    return contents, (np.column_stack([values[n] for n in places]) for values in parsed)


def _blocks(pipe: io.BufferedIOBase) -> Iterator[str]:
    """Whole lines as they arrive, without the last one's end."""
    head = b""
    while head.count(b"\n") < _HEAD_LINES and len(head) < _CHUNK and (chunk := pipe.read1(_CHUNK)):
        head += chunk
    decoder = codecs.getincrementaldecoder(encoding_of(head))(errors="replace")
    text, pending = io.IncrementalNewlineDecoder(decoder, translate=True), ""
    for chunk in chain([head], iter(lambda: pipe.read1(_CHUNK), b"")):
        whole, end, pending = (pending + text.decode(chunk)).rpartition("\n")
        pending = pending[:_LONGEST_LINE]
        if end:
            yield whole
    if pending:
        yield pending
