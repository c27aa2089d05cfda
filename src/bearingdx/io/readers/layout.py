"""Finding the table in a text file: its separator, its first row, and what each column holds."""

import re
from collections import Counter
from dataclasses import dataclass

from ...errors import InputError
from ...units import known_unit
from ..limits import check_channels
from .cells import COMMENT, DATE, EMPTY, ERROR, MOMENT, NUMBER, TEXT, Style, kind_of, split_cells, styles_of
from .header import read_header

_SAMPLE_ROWS = 48
_BLANK = ' \t,;|"\0\x1a'


class NoTableError(InputError):
    """The text holds no rows of numbers."""


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of blanks
    above: list[str]  # the lines before the data
    kinds: list[str]  # of each column's cells
    styles: list[Style]
    titles: list[str]
    units: list[str]
    fields: dict[str, str]  # "name: value" above the table or beside it
    sample: list[list[str]]  # some of each column's cells


def is_blank(line: str) -> bool:
    return not line.strip(_BLANK)


def find_layout(lines: list[str]) -> Layout:
    """The layout of a table from its first lines. The body is judged first, by the last of them."""
    body = [line for line in lines if re.search(r"\d", line) and not COMMENT.match(line)][-_SAMPLE_ROWS:]
    body = [without_comment(line) for line in body]
    separator = _separator(body, lines)
    rows = [row for line in body if NUMBER in map(kind_of, row := split_cells(line, separator))]
    if not rows:
        raise NoTableError("holds no table of numbers; export the samples as a column, or as WAV, UFF, TDMS or MAT")
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    check_channels(width)
    sample = [list(cells) for cells in zip(*(row for row in rows if len(row) == width), strict=True)]
    kinds = [_column_kind(cells) for cells in sample]
    if NUMBER not in kinds:
        raise NoTableError("holds no column of numbers; save the samples as plain numbers")

    first_row = _first_row(lines, separator, kinds)
    above = [line for line in lines[:first_row] if not is_blank(line) and not line.startswith("```")]
    titles, units, fields = read_header(above, lines[first_row : first_row + _SAMPLE_ROWS], separator, kinds)
    styles = styles_of([cells if kind == NUMBER else [] for cells, kind in zip(sample, kinds, strict=True)], separator)
    units = [unit or style.unit or "" for unit, style in zip(units, styles, strict=True)]
    return Layout(separator, lines[:first_row], kinds, styles, titles, units, fields, sample)


def without_comment(line: str) -> str:
    return re.sub(rf"(?:\s+|(?<=\d))(?:(?!{ERROR})#|//).*", "", line) if "#" in line or "//" in line else line


def _column_kind(cells: list[str]) -> str:
    kinds = Counter(map(kind_of, cells))
    del kinds[EMPTY]
    return max(kinds, key=lambda kind: (kinds[kind], kind == NUMBER), default=EMPTY)


def _separator(body: list[str], lines: list[str]) -> str:
    for separator in "\t;|, ":
        rows = [split_cells(line, separator) for line in body if separator in line]
        fitting = [row for row in rows if len(row) > 1 and NUMBER in map(kind_of, row)]
        if 2 * len(fitting) <= len(body):
            continue
        if separator == " " and all(len(row) == 2 and (row[0] in "+-" or known_unit(row[1])) for row in fitting):
            continue  # one column, with a blank after its sign or before its unit
        if separator == "," and any(
            re.search(r"\d\s+-?\d+,|^\s*-?\d+,\d+\s+-?\d", line) and ":" not in line for line in body[-2:]
        ):
            continue  # decimal commas between blanks
        if separator == "," and all(re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", ",".join(row)) for row in fitting):
            return "," if _commas_part_columns(fitting, lines) else "\t"
        return separator
    return "\t"  # one column


def _commas_part_columns(rows: list[list[str]], lines: list[str]) -> bool:
    """Whether lines like 12,5 are two whole numbers and not one with a decimal comma."""
    if any(row[0] == "-0" or re.match(r"0\d|\d+[eE]", row[1]) for row in rows):
        return False
    first_number = next(n for n, line in enumerate(lines) if re.fullmatch(r'[-\d\s"]+,[\d\s"]+', line))
    titles = [line for line in lines[:first_number] if re.search(r"[^\W\d]", line)]
    if not titles:
        raise InputError(
            f"has lines like {','.join(rows[0])!r}, which are two columns or one with a decimal comma; "
            "add a first line that names each column"
        )
    return len(split_cells(titles[-1], ",")) == 2


def _first_row(lines: list[str], separator: str, kinds: list[str]) -> int:
    def is_data(line: str) -> bool:
        cells = split_cells(without_comment(line), separator)
        # Beside a decimal number, a spoiled one is still data. The parser will name it.
        spoiled = rf"{ERROR}|.*\d\W\d+|\w+ \d+" if any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells) else ERROR
        found = [NUMBER if kind_of(c) == TEXT and re.fullmatch(spoiled, c) else kind_of(c) for c in cells]
        wanted = [(i, kind) for i, kind in enumerate(kinds) if kind in (NUMBER, MOMENT, DATE)]
        fits = all(i < len(found) and found[i] in (kind, EMPTY) for i, kind in wanted)
        labelled = kinds[:2] == [EMPTY, NUMBER] and found[:1] == [TEXT]  # a field, above data that start with a comma
        return fits and not labelled and any(found[i] == NUMBER for i, _ in wanted) and not COMMENT.match(line)

    filled = [n for n, line in enumerate(lines) if not is_blank(line) and not (n and COMMENT.match(line))]
    # A lone number among the lines above the header is not yet the table.
    first = next((i for i in range(len(filled)) if all(is_data(lines[n]) for n in filled[i : i + 3])), None)
    if first is None:
        raise NoTableError("holds no rows of numbers; save the samples as a column")
    # A full row before that is data with a bad cell after it, which the parser will name.
    full = (i for i in range(first) if is_data(line := lines[filled[i]]) and all(split_cells(line, separator)))
    first = next(full, first) if len(kinds) > 1 else first
    numbers = [str(n) for n in range(len(kinds))]
    cells = split_cells(lines[filled[first]], separator)
    # pandas titles unnamed columns 0, 1, 2.
    unnamed = cells in (numbers, ["", *numbers[:-1]]) and any("." in line for line in lines[1:4])
    return filled[first] + (unnamed and first == 0 and (len(kinds) > 1 or len(lines[1]) > 8))
