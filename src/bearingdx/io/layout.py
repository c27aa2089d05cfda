"""Finding the table in a text file: separator, decimal mark, header, units and the lines above them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from ..errors import InputError
from ..units import known_unit
from .limits import check_channels
from .timebase import SECONDS

MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-")
_NUMBER = re.compile(r"[-+−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?|inf)")
_MOMENT = re.compile(r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}[T ])?\d{1,2}:\d\d:\d\d\S*(?: [AP]M)?")
# A spreadsheet's error, such as #DIV/0!, stands for a sample and is no comment.
_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
COMMENT = rf"(?!{_ERROR})#"
_SAMPLE_ROWS = 64


class NoTableError(InputError):
    """The text holds no rows of numbers."""


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of blanks
    decimal_comma: bool
    first_row: int  # lines before the data
    kinds: list[str]  # of each column: number, moment, text or empty
    titles: list[str]
    units: list[str]
    fields: dict[str, str]  # "name: value" lines above the table


def find_layout(lines: list[str]) -> Layout:
    """The layout of a table from its first lines. The body is judged first, by the last of them."""
    body = [line for line in lines if re.search(r"\d", line) and not re.match(COMMENT, line)][-_SAMPLE_ROWS:]
    separator = _separator(body, lines)
    sample = [row for line in body if "number" in map(_kind, row := split_cells(line, separator))]
    if not sample:
        raise NoTableError("holds no table of numbers; save the samples as a column, or use a known suffix")
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    check_channels(width)
    sample = [row for row in sample if len(row) == width]
    kinds = [_column_kind([row[i] for row in sample]) for i in range(width)]
    if "number" not in kinds:
        raise NoTableError("holds no column of numbers; save the samples as plain numbers")

    first_row = _first_row(lines, separator, kinds)
    above = [line for line in lines[:first_row] if line.strip(' \t,;|"')]
    titles, units, used = _header([split_cells(line.lstrip("#% "), separator) for line in above[-3:]], kinds)
    numbers = [cell for row in sample for cell, kind in zip(row, kinds, strict=True) if kind == "number"]
    decimal_comma = any("," in cell and _NUMBER.fullmatch(cell) for cell in numbers)
    fields = _fields(above[: len(above) - used])
    return Layout(separator, decimal_comma, first_row, kinds, titles, units, fields)


def split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.findall(r"[(\[].*?[)\]]|\S+(?: [(\[].*?[)\]])?", line)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _kind(cell: str) -> str:
    if cell.lower() in MISSING:
        return "empty"
    return "number" if _NUMBER.fullmatch(cell) else "moment" if _MOMENT.fullmatch(cell) else "text"


def _column_kind(cells: list[str]) -> str:
    # Numbers with thousands marks count here, so that they are refused by line and not skipped as text.
    grouped = re.compile(r"-?\d{1,3}(?:[.,'’\s]\d{3})+(?:[.,]\d+)?")
    kinds = Counter("number" if grouped.fullmatch(cell) else _kind(cell) for cell in cells)
    del kinds["empty"]
    return max(kinds, key=lambda kind: (kinds[kind], kind == "number"), default="empty")


def _separator(body: list[str], lines: list[str]) -> str:
    for separator in "\t;|, ":
        rows = [split_cells(line, separator) for line in body]
        fitting = [row for row in rows if len(row) > 1 and "number" in map(_kind, row)]
        if 2 * len(fitting) <= len(rows):
            continue
        if separator == "," and any(re.search(r"\d\s+-?\d+,|^\s*-?\d+,\d+\s+-?\d", line) for line in body[-2:]):
            continue  # decimal commas between blanks
        if separator == "," and all(re.fullmatch(r"\s*-?\d+(,\d+([eE][-+]?\d+)?)?\s*", ",".join(r)) for r in fitting):
            return "," if _commas_part_columns(fitting, lines) else "\t"
        return separator
    return "\t"  # one column


def _commas_part_columns(rows: list[list[str]], lines: list[str]) -> bool:
    """Whether lines like 12,5 are two whole numbers and not one with a decimal comma."""
    if any(row[0] == "-0" or re.match(r"0\d|\d+[eE]", row[1]) for row in rows):
        return False
    titles = [line for line in lines if re.search(r"[^\W\d]", line)]
    if not titles:
        raise InputError(
            f"has lines like {','.join(rows[0])!r}, which are two columns or one with a decimal comma; "
            "add a first line that names each column"
        )
    return len(split_cells(titles[-1], ",")) == 2


def _first_row(lines: list[str], separator: str, kinds: list[str]) -> int:
    def is_data(line: str) -> bool:
        cells = split_cells(line, separator)
        # Beside a decimal number, a spoiled one is still data. The parser will name it.
        spoiled = rf"{_ERROR}|.*\d\W\d+" if any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells) else _ERROR
        found = ["number" if _kind(c) == "text" and re.fullmatch(spoiled, c) else _kind(c) for c in cells]
        wanted = [(i, kind) for i, kind in enumerate(kinds) if kind in ("number", "moment")]
        fits = all(i < len(found) and found[i] in (kind, "empty") for i, kind in wanted)
        return fits and "number" in found and not re.match(COMMENT, line)

    filled = [(n, is_data(line)) for n, line in enumerate(lines) if line.strip(' \t,;|"')]
    # A lone number among the lines above the header is not yet the table.
    runs = (i for i in range(len(filled)) if all(data for _, data in filled[i : i + 3]))
    first = next(runs, None)
    if first is None:
        raise NoTableError("holds no rows of numbers; save the samples as a column")
    earlier = [i for i in range(first) if filled[i][1]]
    if (
        earlier
        and len(kinds) > 1
        and all(_kind(c) != "empty" for c in split_cells(lines[filled[earlier[0]][0]], separator))
    ):
        first = earlier[0]  # data with a bad cell among its first rows, which the parser will name
    numbers = [str(n) for n in range(len(kinds))]
    cells = split_cells(lines[filled[first][0]], separator)
    # pandas titles unnamed columns 0, 1, 2.
    unnamed = cells in (numbers, ["", *numbers[:-1]]) and any("." in line for line in lines[1:4])
    return filled[first][0] + (unnamed and first == 0 and (len(kinds) > 1 or len(lines[1]) > 8))


def _header(rows: list[list[str]], kinds: list[str]) -> tuple[list[str], list[str], int]:
    """Titles and units from the rows just above the data, and how many rows they took."""
    width = max(i for i, kind in enumerate(kinds) if kind != "empty") + 1
    blank = [""] * len(kinds)

    def fits(row: list[str]) -> bool:
        is_field = bool(re.search(r"[:=]\s*\S", row[0])) or "number" in map(_kind, row[1:2] if row[0] else [])
        return width <= len(row) and not any(row[len(kinds) :]) and not is_field

    def is_units(row: list[str]) -> bool:
        cells = [cell.strip("()[]") for cell in row if cell.strip("()[]-")]
        return bool(cells) and 2 * sum(bool(known_unit(c)) or c.lower() in SECONDS for c in cells) >= len(cells)

    if not rows or not fits(rows[-1]):
        return blank, blank, 0
    last = (rows[-1] + blank)[: len(kinds)]
    if is_units(last) and len(rows) > 1 and fits(rows[-2]):
        return (rows[-2] + blank)[: len(kinds)], [cell.strip("()[]-") for cell in last], 2
    return last, blank, 1


def _fields(lines: list[str]) -> dict[str, str]:
    fields = {}
    for line in lines:
        for part in re.split(r"[,;]\s+(?=[^\W\d][\w ]*[:=])", line.replace('"', "")):
            if match := re.fullmatch(r"[#%\s]*([^\W\d][^:=,;\t]*?)(?:\s*[:=,;\t]+\s*|\s+(?=\d))(.+?)[,;\s]*", part):
                fields[match[1]] = match[2]
    return fields
