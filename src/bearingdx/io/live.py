"""Samples from a pipe, as text or raw numbers, in whatever pieces they arrive."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .choosing import Contents, Wanted, contents_of
from .clocks import Clock
from .decoding import encoding_of
from .roles import CLOCK, RAMP
from .tables import without_empty_tail

_CHUNK = 1 << 16
_HEAD_LINES, _MOST_HEAD_LINES = 200, 1 << 17
_NEARLY = 0.9  # of a block, so that the first answer never waits for more than that block
_LONGEST_FOOTER = 50  # lines
_LONGEST_LINE = 1 << 16


class Frame(NamedTuple):
    """Some rows of a stream, as they were sent."""

    samples: np.ndarray  # shaped (samples, channels)
    tacho: np.ndarray | None = None
    clock: np.ndarray | None = None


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


def read_stream(pipe: io.BufferedIOBase, wanted: Wanted, seconds: float = 1.0) -> tuple[Contents, Iterator[Frame]]:
    """A text stream, read by the rules for a file. A cell that is no number is NaN, in its place.

    Returns the contents of its first `seconds` or so, which give each chosen channel's name, rate, unit and notes;
    and all its rows.
    """
    from .readers.layout import find_layout
    from .readers.rows import Rows

    blocks, lines = _blocks(pipe), list[str]()

    def first_lines(count: int) -> list[str]:
        while len(lines) < count and (block := next(blocks, None)) is not None:
            lines.extend(block.split("\n"))
        return lines[:count]

    try:
        layout = find_layout(first_lines(_HEAD_LINES))
    except InputError as error:
        raise InputError(f"standard input: {error}; for raw samples give --dtype") from error
    wanted, count = replace(wanted, sensitivity=None, vibration_only=True, live=True), _HEAD_LINES
    while True:
        rows = Rows(layout, stream=True)
        first = rows.parse("\n".join(first_lines(count)[len(layout.above) :]))
        try:
            if rows.axes:
                raise InputError("has a row for each axis; send a column for each")
            contents = contents_of([rows.table(first)], wanted)
        except InputError as error:
            raise InputError(f"standard input: {error}") from error
        enough = min(_lines_to_tell(contents, count, seconds), _MOST_HEAD_LINES)
        if len(rows.kept) == 1 or len(lines) < count or enough <= count:
            break
        count = enough

    places = [rows.kept[channel.place] for channel in contents.channels]
    tacho, clock = (rows.kept[each.place] if each else -1 for each in (contents.turning, _clock(contents)))
    rest = chain(["\n".join(lines[count:])] if lines[count:] else [], blocks)
    parsed = _without_footer(chain([first], (rows.parse(block + "\n") for block in rest)), places)
    return contents, (Frame(np.column_stack([v[n] for n in places]), v.get(tacho), v.get(clock)) for v in parsed)


def _clock(contents: Contents) -> Clock | None:
    clock = contents.channels[0].clock
    return clock if clock and clock.role != RAMP else None


def _lines_to_tell(contents: Contents, count: int, seconds: float) -> int:
    """How many lines show what the columns are: a tachometer needs some turns, and a coarse clock some ticks."""
    if rate := contents.recordings[0].rate:
        return round(_NEARLY * seconds * rate)
    clock = _clock(contents)
    return count + count // 2 if clock and clock.role == CLOCK and not clock.timing.usable else count


def _without_footer(parsed: Iterator[dict[int, np.ndarray]], places: list[int]) -> Iterator[dict[int, np.ndarray]]:
    """A few last lines without a sample wait for the next sample. If none comes, they were a footer."""
    waiting: dict[int, np.ndarray] = {}
    for values in parsed:
        values = {n: np.r_[waiting[n], column] for n, column in values.items()} if waiting else values
        count = len(values[places[0]])
        end = max(len(without_empty_tail(values[n])) for n in places)
        end = end if count - end <= _LONGEST_FOOTER else count
        waiting = {n: column[end:] for n, column in values.items()} if end < count else {}
        yield {n: column[:end] for n, column in values.items()}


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
