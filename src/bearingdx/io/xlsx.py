"""Excel workbooks. Each sheet is read as the text table that it would be saved as."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineWorkbook

from ..errors import InputError
from ..recording import Recording
from .layout import NoTableError
from .limits import MAX_CHANNELS, check_zip
from .text import read_table

# The parser allocates the whole rectangle up to the farthest cell. Column 256 is IV.
_FAR_CELL = re.compile(rb'<c r="(?:[A-Z]{3}|[J-Z][A-Z]|I[W-Z])\d')


def load(path: Path) -> list[Recording]:
    check_zip(path)
    with zipfile.ZipFile(path) as archive:
        if any(_FAR_CELL.search(archive.read(name)) for name in archive.namelist() if "worksheets/" in name):
            raise InputError(f"has cells beyond the limit of {MAX_CHANNELS} columns; put signals in columns")
    sheets = {}
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            text = io.StringIO()
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
            try:
                sheets[name] = read_table(io.BytesIO(text.getvalue().encode()))
            except NoTableError:
                continue  # a sheet of notes
    return [
        replace(found, channel=f"{name}/{found.channel}") if len(sheets) > 1 else found
        for name, channels in sheets.items()
        for found in channels
    ]
