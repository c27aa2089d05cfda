"""Tables that list recordings: manifests (with labels) and routes (without)."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, first_line
from ..units import known_unit, quantity
from .decoding import decode
from .stated import field_key, split_unit

_ALIASES = {
    **dict.fromkeys(["filename", "filepath", "path"], "file"),
    **dict.fromkeys(["samplerate", "samplingrate", "ratehz", "fs"], "rate"),
    "speedrpm": "rpm",
    "bearings": "bearing",
    "units": "unit",
    **dict.fromkeys(["tach", "tachometer"], "tacho"),
    **dict.fromkeys(["ppr", "pulsesperrev", "pulsesperrevolution"], "pulses"),
}
_NAMES_A_FILE = re.compile("file|path", re.IGNORECASE)
_MAX_BYTES = 64 << 20
_HEAD_BYTES, _HEAD_LINES = 8192, 50
_WORKBOOKS = (".xlsx", ".xlsm")
# Cells that differ only in letter case, spacing or a closing full stop mean the same, and take their first spelling.
_NAMES = ("label", "specimen", "condition", "machine", "point")
_KEYWORDS = ("support", "restart")
_NOTHING = ("-", "–", "—", "n/a")


@dataclass(frozen=True)
class Row:
    """One listed file. `cells` holds the non-empty cells by lower-case column name."""

    path: Path
    cells: dict[str, str]
    place: str


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    columns: list[str]
    units: dict[str, str]  # that a title gives its numbers: "rate (kHz)"


def read_listing(path: Path) -> list[Row]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"is over the limit of {_MAX_BYTES >> 20} MiB for a list of files")
        lines = _lines(path)
        header = _header(lines)
        if header is None:
            raise InputError("has no column named 'file'; a manifest or route needs one in its header")
        reader = csv.reader(lines[header.line :], delimiter=header.separator, skipinitialspace=True, strict=True)
        table = [(header.line + reader.line_num, cells) for cells in reader]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        raise InputError(f"{path}: cannot be read ({first_line(error)}); check the path and file") from error
    rows = list(_rows(path, header, table))
    if not rows:
        raise InputError(f"{path}: lists no files; add a line for each recording")
    return rows


def is_listing(path: Path) -> bool:
    """Whether a table lists files, going by its header and the name in its first row."""
    try:
        lines = _lines(path, only_start=True)
        header = _header(lines)
    except Exception:
        return False  # reading it as a recording will name the cause
    # A logger's "File,run7.csv" above its samples is a field, and no header.
    return header is not None and not any(re.fullmatch(r"[-+\d\s.,;eE]*\d\s*", line) for line in lines[-3:-1])


def _lines(path: Path, only_start: bool = False) -> list[str]:
    if path.suffix.lower() in _WORKBOOKS:
        from .readers.sheets import sheets_as_text

        sheets = [text.splitlines(keepends=True) for text in sheets_as_text(path, only_start).values()]
        return next((lines for lines in sheets if _header(lines)), [])
    with path.open("rb") as file:
        return io.StringIO(decode(file.read(_HEAD_BYTES if only_start else -1)), newline=None).readlines()


def _header(lines: list[str]) -> _Header | None:
    for number, line in enumerate(lines[:_HEAD_LINES], 1):
        if not _NAMES_A_FILE.search(unicodedata.normalize("NFKC", line)):  # a folder scan asks this of every recording
            continue
        separator = max(",;\t|", key=line.count)
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        titles = [split_unit(cell.strip()) for cell in cells]
        keys = [_key(name, unit) for name, unit in titles]
        columns = [key if _ALIASES.get(key) in keys else _ALIASES.get(key, key) for key in keys]
        # "File: route.csv" above the table names no column.
        if "file" in columns and not re.search(r"\.(?:csv|xlsx)$", cells[-1].strip(), re.IGNORECASE):
            if twice := [column for column in columns if column and columns.count(column) > 1]:
                raise InputError(f"has two columns named {twice[0]!r}; keep one")
            units = {c: unit for c, (_, unit) in zip(columns, titles, strict=True) if unit and c in ("rate", "rpm")}
            return _Header(number, separator, columns, units)
    return None


def _key(name: str, unit: str | None) -> str:
    key = field_key(name)
    if key == "speed" and quantity(unit) in ("speed", "frequency"):
        return "rpm"
    return key + "mms" if unit == "mm/s" else key


def _rows(path: Path, header: _Header, table: list[tuple[int, list[str]]]) -> Iterator[Row]:
    spellings: dict[tuple[str, str], str] = {}
    thousands = _thousands_mark(header, [values for _, values in table])
    for line, values in table:
        values = [value.strip().strip("\0\x1a") for value in values]
        pairs = zip(header.columns, values, strict=False)
        cells = {c: value for c, value in pairs if value and (c == "label" or value.lower() not in _NOTHING)}
        if _is_no_row(values, cells, path.parent):
            continue
        place = f"{path}, line {line}"
        if any(values[len(header.columns) :]):
            raise InputError(f"{place}: has more cells than the header; quote cells that hold {header.separator!r}")
        if "file" not in cells:
            raise InputError(f"{place}: names no file; fill it in or remove the line")
        for column in cells.keys() & _NAMES:
            tidy = " ".join(unicodedata.normalize("NFC", cells[column]).split())
            key = unicodedata.normalize("NFKC", tidy).casefold().removesuffix(".")
            cells[column] = spellings.setdefault((column, key), tidy)
        for column in cells.keys() & _KEYWORDS:
            cells[column] = unicodedata.normalize("NFKC", cells[column]).removesuffix(".")
        for column in cells.keys() & ("rate", "rpm") if thousands else ():
            cells[column] = re.sub(rf"(?<=\d)\{thousands}(?=\d{{3}}(?!\d|\s*k))", "", cells[column])
        if re.fullmatch(r"\d{1,2}[.,]\d{3}", cells.get("bearing", "")):  # a spreadsheet took 6205 for a number
            cells["bearing"] = re.sub("[.,]", "", cells["bearing"])
        cells |= {c: f"{cells[c]} {unit}" for c, unit in header.units.items() if cells.get(c, "")[-1:].isdigit()}
        yield Row(_locate(path.parent, cells["file"]), cells, place)


def _thousands_mark(header: _Header, rows: list[list[str]]) -> str | None:
    """The mark in a rate such as 12,000, which nobody means as 12 Hz. It settles a speed such as 1,797 too."""
    place = (
        header.columns.index("rate") if "rate" in header.columns and header.units.get("rate", "Hz") == "Hz" else None
    )
    rates = (row[place] for row in rows if place is not None and place < len(row))
    return next((match[1] for rate in rates if (match := re.fullmatch(r"\s*[1-9]\d{0,2}([.,])\d{3}\s*", rate))), None)


def _is_no_row(values: list[str], cells: dict[str, str], folder: Path) -> bool:
    """Whether a line is empty, a comment, a row of units, or a spreadsheet's totals."""
    if not any(values) or values[0].startswith(("# ", "```")):
        return True
    name = cells.get("file")
    if name is None and all(known_unit(value) or value[0] + value[-1] in ("()", "[]") for value in cells.values()):
        return True
    return field_key(next(filter(None, values))) in ("total", "totals", "sum") and not (
        name and (folder / name).exists()
    )


def _locate(folder: Path, name: str) -> Path:
    """A listed path, which may have been typed on Windows: backslashes, and any letter case."""
    exact = folder / name.replace("\\", "/")
    if exact.exists():
        return exact
    found = folder
    for part in Path(name.replace("\\", "/")).parts:
        entries = found.iterdir() if found.is_dir() and not (found / part).exists() else ()
        key = unicodedata.normalize("NFC", part).casefold()
        matches = [entry for entry in entries if unicodedata.normalize("NFC", entry.name).casefold() == key]
        found = matches[0] if len(matches) == 1 else found / part
    return found
