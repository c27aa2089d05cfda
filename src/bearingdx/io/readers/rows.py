"""The rows of a text table to numbers, a block at a time: by Polars where they are plain, else cell by cell."""

import mmap
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ...errors import InputError
from ..axes import names_axes
from ..roles import CLOCK
from ..stated import started, stated
from ..tables import Column, Table, titled
from ..timing import rises
from .cells import COMMENT, DATE, EMPTY, MOMENT, NUMBER, TEXT, TIME_OF_DAY, kind_of, split_cells, to_number
from .layout import Layout, is_blank, without_comment

Block = dict[int, np.ndarray]  # values by column
_LONGEST_FOOTER = 500  # lines
_FOOTER_BYTES = 1 << 15
_FOOTER = rb"\n[^\d\n]*[A-Za-z]{3}|\n\r?\n"  # a line that starts with a word, or an empty one
_MOST_TOTALS = 8


class Rows:
    """Parses a table's blocks in order. A cell that is no number is refused by line; in a stream it is NaN."""

    def __init__(self, layout: Layout, *, stream: bool = False) -> None:
        self.layout, self.stream = layout, stream
        self.separator = layout.separator.replace(" ", "\t")
        self.lines_read, self.rows_read = len(layout.above), 0
        self.breaks: list[int] = []
        self.notes: list[str] = []
        self.first_cells: list[str] = []
        kinds = list(enumerate(zip(layout.kinds, layout.titles, layout.sample, strict=True)))
        # A column that starts empty but has a title may still hold a signal further down.
        self.numeric = [
            n
            for n, (kind, title, _) in kinds
            if kind == NUMBER or (kind == EMPTY and title and not re.search("(?i)comment|note|remark", title))
        ]
        self.moments = [n for n, (kind, _, _) in kinds if kind == MOMENT]
        self.axes = [n for n, (kind, title, cells) in kinds if kind == TEXT and names_axes(title, np.array(cells))]
        self.kept = [n for n, (kind, _, _) in kinds if n in self.numeric or kind in (MOMENT, TEXT)]

    def parse_file(self, path: Path, encoding: str) -> Block | None:
        """A whole file at once, which Polars maps into memory; None if more than its last lines need care."""
        if self.layout.separator == " ":
            return None
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = sum(len(content.readline()) for _ in self.layout.above)
            end = content.rfind(b"\n", start, max(len(content) - _FOOTER_BYTES, 0)) + 1
            if not (end and re.search(_FOOTER, content[-256:])):
                end = len(content)
            if not self._is_plain(has_point=content.find(b".", start, end) >= 0):
                return None
            if end == len(content):
                return self._plain(path, len(self.layout.above))
            body, tail = self._plain(content[start:end]), content[end:].decode(encoding, errors="replace")
        rest = self.parse(tail.replace("\r\n", "\n"), last=True) if body else {}
        return body and {n: np.concatenate([values, rest[n]]) for n, values in body.items()}

    def parse(self, text: str, last: bool = False) -> Block:
        """Whole lines. Only the `last` block may end in a footer."""
        if self.layout.separator == " ":
            trimmed = pl.Series([text]).str.replace_all(r"(?m)^[ \t]+|[ \t]+$", "")
            text = trimmed.str.replace_all(r"[ \t]+", "\t").item()
        plain = self._is_plain(has_point="." in text)
        return (plain and self._plain(text.encode())) or self._untidy(text.removesuffix("\n").split("\n"), last)

    def table(self, values: Block) -> Table:
        layout, kept = self.layout, self.kept
        first = self.first_cells or [""] * len(layout.kinds)
        cells = [values.get(n, np.array(layout.sample[n][:1])) for n in kept]
        columns = titled([layout.titles[n] for n in kept], cells, [layout.units[n] for n in kept])
        date = next((first[n] for n, kind in enumerate(layout.kinds) if kind == DATE), "")
        for place, n in enumerate(kept):
            if n in self.moments:
                start = started(first[n], f"{date} {first[n]}")
                columns[place] = replace(columns[place], unit="s", role=CLOCK, stated=start)
        return Table(self._without_totals(columns), stated(layout.fields), breaks=self.breaks, notes=self.notes)

    def _without_totals(self, columns: list[Column]) -> list[Column]:
        """A few last rows that have no time, where all others have one, are a spreadsheet's sums or means."""
        times = columns[0].values
        if len(columns) < 2 or times.dtype.kind != "f" or not np.isnan(times[-1:]).any() or not rises(times):
            return columns
        timed = len(times) - int(np.isnan(times[::-1][:_MOST_TOTALS]).argmin())
        if timed < len(times):
            self.notes.append(f"The last {len(times) - timed} row(s) have no time, and are not data.")
        return [replace(column, values=column.values[:timed]) for column in columns]

    def _is_plain(self, has_point: bool) -> bool:
        """Whether Polars can be trusted with the numbers. It takes a point for a decimal mark whatever it is told."""
        marks = {self.layout.styles[n].decimal for n in self.numeric}
        return marks == {"."} or (marks == {","} and not has_point)

    def _plain(self, source: Path | bytes, skip: int = 0) -> Block | None:
        schema = {str(n): pl.Float64 if n in self.numeric else pl.String for n in range(len(self.layout.kinds))}
        try:
            frame = pl.read_csv(
                source,
                has_header=False,
                skip_lines=skip,
                schema=schema,
                separator=self.separator,
                decimal_comma=self.layout.styles[self.numeric[0]].decimal == ",",
                glob=False,
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.is_empty() or any(frame[str(n)].has_nulls() for n in self.numeric):
            return None
        self.lines_read += len(frame)
        return self._block(frame, {n: frame[str(n)].to_numpy() for n in self.numeric})

    def _untidy(self, lines: list[str], last: bool) -> Block:
        places = self._data_lines(lines, last)
        frame = self._cells([without_comment(lines[place]) for place in places])
        parsed = {n: self._numbers(frame[str(n)], n) for n in self.numeric}
        overlong, end = self._overlong(frame), len(places)
        bad = overlong | np.any([spoiled for _, spoiled in parsed.values()], axis=0)
        if bad.any() and not self.stream:
            end = int(bad.argmax())
            number, line = self.lines_read + places[end] + 1, lines[places[end]].strip()
            cell = next((frame[str(n)][end] for n, (_, spoiled) in parsed.items() if spoiled[end]), None)
            if cell is None:
                raise InputError(f"line {number} has more cells than the others; correct or remove it")
            if not (last and _is_footer(bad[end:], rows_before=self.rows_read + end)):
                raise InputError(f"line {number} has {cell[:40]!r} where a plain number belongs; correct or remove it")
            self.notes.append(f"Line {number} ({line[:40]!r}) and any after it are not data.")
        self.lines_read += len(lines)
        return self._block(frame[:end], {n: np.where(overlong, np.nan, v)[:end] for n, (v, _) in parsed.items()})

    def _overlong(self, frame: pl.DataFrame) -> np.ndarray:
        """The rows with a number beyond the last column, which comes of a stray separator. Text there is a remark."""
        spare, overlong = frame[str(len(self.layout.kinds))], np.zeros(len(frame), bool)
        if self.layout.kinds[-1] != TEXT:
            rows = (spare != "").arg_true().to_list()
            overlong[rows] = [kind_of(spare[row]) == NUMBER for row in rows]
        return overlong

    def _data_lines(self, lines: list[str], last: bool) -> list[int]:
        """The lines that hold a sample. In a lone column a blank line is an empty cell, and stays."""
        header = {" ".join(line.split()) for line in self.layout.above if re.search(r"[^\W\d]{2}|^\D*$", line)} - {""}
        kept, filled, repeats = [], [], []
        for place, line in enumerate(lines):
            if line[:1].isdigit() or (line[:1] == "-" and len(line) > 1):
                filled.append(place)
            elif COMMENT.match(line):
                continue
            elif not is_blank(line):
                if " ".join(line.lstrip("\ufeff").split()) in header:  # the logger started anew
                    repeats.append(place)
                    continue
                filled.append(place)
            kept.append(place)
        double_spaced = len(filled) > 1 and bool((np.diff(filled) == 2).all())
        if len(self.layout.kinds) - self.layout.kinds.count(EMPTY) > 1 or double_spaced:
            kept = filled
        elif not self.stream:
            kept = [place for place in kept if filled and (not last or place <= filled[-1])]
        self.breaks += (self.rows_read + np.searchsorted(kept, repeats)).tolist()
        return kept

    def _cells(self, lines: list[str]) -> pl.DataFrame:
        """The lines' cells as text, with one spare column."""
        width = len(self.layout.kinds) + 1
        # Split line by line, so that an unclosed quotation mark spoils only its own.
        lines = [
            "\x1f".join(split_cells(line, self.separator)) if '"' in line else line.replace(self.separator, "\x1f")
            for line in lines
        ]
        cells = pl.Series(lines, dtype=pl.String).str.split_exact("\x1f", width - 1).struct.unnest()
        cells.columns = [str(n) for n in range(width)]
        return cells.select(pl.all().fill_null("").str.strip_chars(" \t\xa0\0\x1a"))

    def _numbers(self, cells: pl.Series, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A column's values, and which of its cells are no numbers."""
        style = self.layout.styles[column]
        plain = cells if style.decimal == "." else cells.str.replace_many([".", ","], ["?", "."])
        quick = plain.cast(pl.Float64, strict=False)
        rest = quick.is_null().arg_true()
        careful = [to_number(cell, style) for cell in cells.gather(rest).to_list()]
        values, spoiled = quick.to_numpy(writable=True), np.zeros(len(cells), bool)
        values[rest.to_numpy()] = np.array(careful, float)
        spoiled[rest.to_numpy()] = [value is None for value in careful]
        return values, spoiled

    def _block(self, frame: pl.DataFrame, numbers: Block) -> Block:
        if len(frame) and not self.first_cells:
            self.first_cells = [str(cell).strip() for cell in frame.row(0)]
        self.rows_read += len(frame)
        moments = {n: _seconds_of_day(frame[str(n)]) for n in self.moments}
        axes = {n: frame[str(n)].fill_null("").str.strip_chars().to_numpy().astype("U16") for n in self.axes}
        return numbers | moments | axes


def _is_footer(bad: np.ndarray, rows_before: int) -> bool:
    """Whether a file's last lines, of which `bad` marks those that are no data, are few and mostly text."""
    return bool(len(bad) <= _LONGEST_FOOTER and len(bad) < rows_before and bad.mean() >= 0.5)


def _seconds_of_day(cells: pl.Series) -> np.ndarray:
    """Only the time of day is parsed: it gives the rate whichever way round the date is written."""
    parts = cells.str.extract_groups(TIME_OF_DAY).struct.unnest()
    first, second, third, _, digits = (part.cast(pl.Float64, strict=False).to_numpy() for part in parts)
    places = parts["5"].str.len_bytes().fill_null(0).to_numpy()
    milliseconds = (parts["4"] == ":").fill_null(False).to_numpy()  # they follow a colon, padded or not
    fraction = np.nan_to_num(digits) / 10.0 ** np.where(milliseconds, np.maximum(places, 3), places)
    # A spreadsheet shows a fine time as 04:05.1, and a coarse one as 03:04.
    short = np.where(places > 0, 60 * first + second, 3600 * first + 60 * second)
    return np.asarray(np.where(np.isnan(third), short, 3600 * first + 60 * second + third) + fraction)
