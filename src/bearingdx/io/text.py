"""CSV, TSV and other text tables."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from ..errors import InputError
from ..recording import Recording
from .columns import Column, titled, to_recordings
from .frames import seconds_since
from .layout import COMMENT, MISSING, Layout, find_layout
from .stated import parse_time, stated
from .timebase import is_ramp

_HEAD_BYTES = 1 << 18
_HEAD_LINES = 400
# A longer file is parsed block by block, and its signals are kept in single precision.
_WHOLE_BYTES = 1 << 27
_BLOCK_BYTES = 1 << 24


def load(path: Path) -> list[Recording]:
    with path.open("rb") as file:
        return read_table(file, path)


def read_table(file: BinaryIO, path: Path | None = None) -> list[Recording]:
    head = file.read(_HEAD_BYTES)
    if b"\0" in head:
        raise InputError("is not UTF-8 text (UTF-16 or binary?); save it as CSV UTF-8, or give it its suffix")
    if b"\n" not in head and b"\r" in head:  # Excel's "CSV (Macintosh)"
        return read_table(io.BytesIO((head + file.read()).replace(b"\r", b"\n")))
    lines = head.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]
    if len(head) == _HEAD_BYTES and len(lines) < _HEAD_LINES:
        lines = lines[:-1] or lines  # the last one is cut
    layout = find_layout([line.decode("utf-8-sig", errors="replace").rstrip("\r") for line in lines])
    offset = sum(len(line) + 1 for line in lines[: layout.first_row])
    size = file.seek(0, io.SEEK_END)
    file.seek(offset)

    table = _Table(layout, single=size > _WHOLE_BYTES)
    # Polars maps a file that it opens itself, which saves a copy.
    if not (path and size <= _WHOLE_BYTES and table.add_plain(path, skip=layout.first_row)):
        for block in _blocks(file, _BLOCK_BYTES if size > _WHOLE_BYTES else size):
            if not table.add_plain(block):
                table.add_untidy(block)
    known = stated(layout.fields)
    return to_recordings(table.columns(), replace(known, start=known.start or table.start))


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while block := file.read(size):
        yield block + file.readline()


class _Table:
    """The columns of a table, growing as its blocks are parsed."""

    def __init__(self, layout: Layout, *, single: bool) -> None:
        self.layout = layout
        self.single = single
        self.start: datetime | None = None
        self.lines_read = layout.first_row
        self.origins: dict[str, int] = {}
        self.kinds = {str(i): kind for i, kind in enumerate(layout.kinds)}
        # A column that starts empty but has a title may still hold a signal further down.
        self.numeric = [
            name
            for (name, kind), title in zip(self.kinds.items(), layout.titles, strict=True)
            if kind == "number" or (kind == "empty" and title and not re.search("(?i)comment|note", title))
        ]
        self.values: dict[str, np.ndarray] = {}

    def add_plain(self, source: Path | bytes, skip: int = 0) -> bool:
        """The fast path, for rows of nothing but full cells; False if these rows need more care."""
        if self.layout.separator == " ":
            return False
        try:
            frame = self._parse(source, pl.Float64, skip)
        except pl.exceptions.PolarsError:
            return False
        if any(frame[name].has_nulls() for name in self.numeric):
            return False
        self._append(frame)
        self.lines_read += len(frame)
        return True

    def add_untidy(self, block: bytes) -> None:
        if self.layout.separator == " ":
            block = b"\n".join(b"\t".join(line.split()) for line in block.split(b"\n"))
        lines = block.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        separator = self.layout.separator.replace(" ", "\t").encode()
        rows = self._data_rows(lines, separator)
        numbers = [self.lines_read + 1 + n for n in rows]
        self.lines_read += len(lines) - 1
        if not rows:
            return
        width = len(self.kinds)
        # One spare column shows rows that are too long, as a stray separator makes them.
        text = b"\n".join([separator * width, *(lines[n] or b'""' for n in rows)])
        frame = self._parse(text, pl.String, spare=True).slice(1)
        if len(frame) != len(rows):
            raise InputError(f"has an unclosed quotation mark after line {numbers[0]}; remove it")
        frame = frame.select(pl.all().str.strip_chars(' \t\r"\xa0'))
        if (long := frame["spare"].fill_null("") != "").any() and self.layout.kinds[-1] != "text":
            raise InputError(f"line {numbers[long.arg_max() or 0]} has more cells than the others; correct it")
        self._append(frame.with_columns(self._to_numbers(frame[name], numbers) for name in self.numeric))

    def _data_rows(self, lines: list[bytes], separator: bytes) -> list[int]:
        """The lines that hold a sample. In a lone column a blank line is an empty cell, and stays."""
        comment = re.compile(COMMENT.encode())
        kept = [n for n, line in enumerate(lines) if line[:1] != b"#" or not comment.match(line)]
        filled = [n for n in kept if lines[n].strip(separator + b' \t\r"\x1a')]
        double_spaced = len(filled) > 1 and bool((np.diff(filled) == 2).all())
        if len(self.numeric) > 1 or "moment" in self.layout.kinds or double_spaced or not filled:
            return filled
        first = 0 if self.values else filled[0]
        return [n for n in kept if first <= n <= filled[-1]]

    def _to_numbers(self, cells: pl.Series, line_numbers: list[int]) -> pl.Series:
        plain = cells.str.replace("−", "-", literal=True)
        if self.layout.decimal_comma:
            plain = plain.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        values = plain.cast(pl.Float64, strict=False)
        bad = values.is_null() & ~cells.fill_null("").str.to_lowercase().is_in(MISSING)
        if bad.any():
            row = bad.arg_max() or 0
            raise InputError(
                f"line {line_numbers[row]} has {cells[row][:40]!r} where a plain number belongs; correct or remove it"
            )
        return values

    def _parse(
        self, source: Path | bytes, number: type[pl.DataType], skip: int = 0, spare: bool = False
    ) -> pl.DataFrame:
        schema = {name: number if name in self.numeric else pl.String for name in self.kinds}
        return pl.read_csv(
            source,
            has_header=False,
            skip_lines=skip,
            schema=schema | ({"spare": pl.String} if spare else {}),
            separator=self.layout.separator.replace(" ", "\t"),
            decimal_comma=self.layout.decimal_comma and not spare,
            truncate_ragged_lines=spare,
            encoding="utf8-lossy" if spare else "utf8",
            glob=False,
        )

    def _append(self, frame: pl.DataFrame) -> None:
        for name, kind in self.kinds.items():
            if name not in self.numeric and kind != "moment":
                continue
            series = self._seconds(frame[name]) if kind == "moment" else frame[name]
            values = series.to_numpy()
            if name not in self.values:
                narrow = np.float64 if is_ramp(values) else np.float32
                self.values[name] = values.astype(narrow) if self.single else values
            else:
                kept = self.values[name]
                kept.resize(len(kept) + len(values), refcheck=False)  # in place: no second copy
                kept[len(kept) - len(values) :] = values

    def _seconds(self, cells: pl.Series) -> pl.Series:
        # Only the time of day is parsed: it gives the rate whichever way round the date is written.
        clock = cells.str.extract(r"(\d{1,2}:\d\d:\d\d(?:[.,]\d+)?)").str.replace(",", ".", literal=True)
        times = clock.str.to_time("%H:%M:%S%.f", strict=False)
        self.start = self.start or parse_time(cells[0])
        origin = self.origins.setdefault(cells.name, times.to_physical()[0])
        return seconds_since(times, origin) % 43_200  # across noon and midnight

    def columns(self) -> list[Column]:
        layout = self.layout
        return [
            Column("time", values, "s")
            if self.kinds[name] == "moment"
            else titled(layout.titles[int(name)], values, layout.units[int(name)])
            for name, values in self.values.items()
            if self.kinds[name] != "moment" or values[-1] != values[0]  # one timestamp on every row
        ]
