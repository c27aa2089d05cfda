"""Excel workbooks. Each sheet is read as the text table that it would be saved as."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from ...errors import InputError
from ..limits import MAX_CHANNELS, check_zip
from ..tables import Table

# The parser allocates the whole rectangle up to the farthest cell. Column 256 is IV.
_FAR_CELL = re.compile(rb'<c r="(?:[A-Z]{3}|[J-Z][A-Z]|I[W-Z])\d')
_START_ROWS = 64
_ERROR_CELL = re.compile(rb'(<c [^>]*?)t="e"')


def load(path: Path) -> list[Table]:
    from .layout import NoTableError
    from .text import read_table

    tables, passed = [], []
    for name, text in sheets_as_text(path).items():
        try:
            tables.append(replace(read_table(io.StringIO(text)), name=name))
        except NoTableError:
            passed += [f"Sheet {name!r} holds no table of numbers."] if text.strip() else []
    return [*tables, Table([], notes=passed)]


def sheets_as_text(path: Path, only_start: bool = False) -> dict[str, str]:
    """Each sheet as lines of cells between tabs, by name."""
    sheets = {}
    with CalamineWorkbook.from_filelike(_with_errors_shown(path)) as book:
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, nrows=_START_ROWS if only_start else None
            )
            text = io.StringIO()
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows([map(_cell, row) for row in rows])
            sheets[name] = text.getvalue()
    return sheets


def _with_errors_shown(path: Path) -> io.BytesIO:
    """The workbook with its error cells marked as text. The parser would give #DIV/0! as an empty cell."""
    if not zipfile.is_zipfile(path):
        return io.BytesIO(path.read_bytes())
    check_zip(path)
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as shown:
        for name in archive.namelist():
            content = archive.read(name)
            if "worksheets/" in name and _FAR_CELL.search(content):
                raise InputError(f"has cells beyond the limit of {MAX_CHANNELS} columns; put signals in columns")
            shown.writestr(name, _ERROR_CELL.sub(rb'\1t="str"', content) if b't="e"' in content else content)
    copy.seek(0)
    return copy


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, timedelta):
        return (datetime.min + abs(value)).time()
    # The parser gives a time at midnight as a bare date.
    return datetime.combine(value, time()) if type(value) is date else value
