"""Tables that list recordings: manifests (with labels) and routes (without)."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, first_line
from .stated import field_key, parse_number

_ALIASES = {"filename": "file", "path": "file", "samplerate": "rate", "ratehz": "rate", "speedrpm": "rpm"}
_SUFFIXES = {"rate": {"hz": 1.0, "khz": 1e3, "k": 1e3}, "rpm": {"rpm": 1.0, "hz": 60.0}}
_MAX_BYTES = 64 << 20
# Cells that differ only in letter case or spacing mean the same, and take their first spelling.
_NAMES = ("label", "specimen", "condition", "machine", "point")


@dataclass(frozen=True)
class Row:
    """One listed file. `cells` holds the non-empty cells by lower-case column name."""

    path: Path
    cells: dict[str, str]
    place: str

    def number(self, column: str) -> float | None:
        if column not in self.cells:
            return None
        try:
            value, suffix = parse_number(self.cells[column])
            scale = _SUFFIXES.get(column, {})
            if value <= 0 or (suffix and suffix not in scale):
                raise InputError(f"{self.cells[column]!r} is not a number above zero; correct it")
        except InputError as error:
            raise InputError(f"{self.place}, {column}: {error}") from error
        return value * scale.get(suffix, 1)


def read_listing(path: Path) -> list[Row]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: is over the limit of {_MAX_BYTES >> 20} MiB for a list of files")
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        skipped, separator, columns = _header(lines, path)
        reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
        table = [(skipped + reader.line_num, cells) for cells in reader]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save the list of files as CSV UTF-8") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read ({first_line(error)}); check the path and file") from error

    rows = []
    spellings: dict[tuple[str, str], str] = {}
    for line, values in table:
        values = [value.strip() for value in values]
        if not any(values) or values[0].startswith("# "):
            continue
        place = f"{path}, line {line}"
        if any(values[len(columns) :]):
            raise InputError(f"{place}: has more cells than the header; quote cells that hold {separator!r}")
        cells = {column: value for column, value in zip(columns, values, strict=False) if value}
        if "file" not in cells:
            raise InputError(f"{place}: names no file; fill it in or remove the line")
        for column in cells.keys() & _NAMES:
            tidy = " ".join(unicodedata.normalize("NFC", cells[column]).split())
            cells[column] = spellings.setdefault((column, tidy.casefold()), tidy)
        rows.append(Row(_locate(path.parent, cells["file"]), cells, place))
    if not rows:
        raise InputError(f"{path}: lists no files; add a line for each recording")
    return rows


def is_listing(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb'(?i)\W*(?:[^\n]*[,;\t][ "]*)?file[ "]*[,;\t\r\n]', file.readline(4096)))


def _header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The lines up to and including the header, its separator, and its column names."""
    for number, line in enumerate(lines[:50], 1):
        for separator in sorted(",;\t|", key=line.count, reverse=True)[:1]:
            keys = [field_key(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            columns = [key if _ALIASES.get(key) in keys else _ALIASES.get(key, key) for key in keys]
            if "file" in columns:
                if twice := [column for column in columns if column and columns.count(column) > 1]:
                    raise InputError(f"{path}: has two columns named {twice[0]!r}; keep one")
                return number, separator, columns
    raise InputError(f"{path}: has no column named 'file'; a manifest or route needs one in its header")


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
