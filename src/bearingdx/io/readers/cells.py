"""The cells of a text table: what counts as a number or a time, as loggers and spreadsheets write them."""

import csv
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from ...units import known_unit

NUMBER, MOMENT, DATE, TEXT, EMPTY = "number", "moment", "date", "text", "empty"
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-")
# A spreadsheet's error, such as #DIV/0!, stands for a sample and is no comment.
ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
COMMENT = re.compile(rf"\s*(?:(?!{ERROR})#|//|%|;[^\W\d]|```)")
TIME_OF_DAY = r"(\d{1,2}):(\d\d?)(?::(\d\d?))?(?:([.,:])(\d+))?"

_DATE = r"\d{1,4}[-/.](?:\d{1,2}|[A-Za-z]{3})[-/.]\d{1,4}"
_MOMENT = re.compile(rf"(?:{_DATE}[T _]+)?{TIME_OF_DAY}\s?(?:[AP]M|Z|UTC|[-+]\d\d:?\d\d)?")
_NUMBER = re.compile(
    r"(?P<sign>[-+(]?)\s*(?P<digits>\d{1,3}(?:[.,'’ ]\d{3})+(?:[.,]\d*)?|\d+[.,]?\d*|[.,]\d+|inf(?:inity)?|∞)"
    r"(?:[ed](?P<power>[-+]?\d+))?(?P<after>[-)]?)\s*(?P<unit>\D.*)?",
    re.IGNORECASE,
)
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Style:
    """How one column writes its numbers."""

    decimal: str = "."
    unit: str | None = None  # beside each number


def split_cells(line: str, separator: str) -> list[str]:
    """A space as the separator stands for any run of blanks."""
    if separator == " ":
        return re.findall(r"[(\[].*?[)\]]|\S+(?: [(\[].*?[)\]])?", line)
    cells = line.split(separator)
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(" \t\xa0\0\x1a") for cell in cells]


@lru_cache(maxsize=4096)  # finding a layout asks about each cell several times
def kind_of(cell: str) -> str:
    if cell.lower() in MISSING:
        return EMPTY
    if _parts(cell):
        return NUMBER
    if _MOMENT.fullmatch(cell):
        return MOMENT
    return DATE if re.fullmatch(_DATE, cell) else TEXT


def to_number(cell: str, style: Style) -> float | None:
    """A cell's value, NaN if it is marked as missing, and None if it is no number in this column's style."""
    if cell.lower() in MISSING:
        return math.nan
    parts = _parts(cell)
    if not parts or (parts["unit"] and known_unit(parts["unit"]) != style.unit):
        return None
    whole, _, fraction = parts["digits"].replace("∞", "inf").partition(style.decimal)
    if re.search(r"\W", fraction) or (re.search(r"\W", whole) and not re.fullmatch(r"[1-9]\d{0,2}(?:\W\d{3})+", whole)):
        return None
    digits = re.sub(r"\W", "", whole)
    value = math.inf if digits[:1].isalpha() else float(f"{digits or 0}.{fraction or 0}e{parts['power'] or 0}")
    return -value if parts["sign"] in ("-", "(") or parts["after"] == "-" else value


def styles_of(columns: list[list[str]], separator: str) -> list[Style]:
    """Each column's style. Where its own cells leave the decimal mark open (1.359), the other columns settle it."""
    numbers = [[parts for cell in cells if (parts := _parts(cell))] for cells in columns]
    marks = [_decimal_mark([parts["digits"] for parts in column]) for column in numbers]
    shown = "".join(parts["digits"] for column in numbers for parts in column)
    usual = next(filter(None, marks), "," if "," in shown and separator != "," else ".")
    units = [Counter(known_unit(parts["unit"]) for parts in column if parts["unit"]) for column in numbers]
    return [
        Style(mark or usual, unit.most_common(1)[0][0] if unit else None)
        for mark, unit in zip(marks, units, strict=True)
    ]


def _decimal_mark(numbers: list[str]) -> str | None:
    other = {".": ",", ",": "."}
    marked = [(digits, marks) for digits in numbers if (marks := re.findall("[.,]", digits))]
    certain = Counter(
        other[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]
        for digits, marks in marked
        if not _EITHER_MARK.fullmatch(digits)
    )
    if certain:
        return certain.most_common(1)[0][0]
    # Among whole numbers in the hundreds, 1.359 is in the thousands.
    hundreds = any(re.fullmatch(r"\d{3}", digits) for digits in numbers)
    return other[marked[0][1][0]] if marked and hundreds else None


@lru_cache(maxsize=4096)
def _parts(cell: str) -> re.Match[str] | None:
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    parts = _NUMBER.fullmatch(plain)
    if (
        not parts
        or (parts["sign"] == "(") != (parts["after"] == ")")
        or (parts["unit"] and not known_unit(parts["unit"]))
    ):
        return None
    return parts
