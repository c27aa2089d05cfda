"""Finding the recordings in a folder."""

import re
from pathlib import Path

from ..outputs import is_our_csv
from . import FORMATS
from .listing import is_listing

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".asc", "")


def recordings_in(folder: Path) -> list[Path]:
    """The recordings under a folder in natural order, without hidden files, listings or our own outputs."""
    found = [
        path
        for path in folder.rglob("*")
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
        and _is_recording(path)
    ]
    return sorted(found, key=natural_order)


def natural_order(path: Path | str) -> list[tuple[int, str]]:
    """A sort key under which run2 comes before run10."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [(int(part), "") if n % 2 else (0, part) for n, part in enumerate(parts)]


def _is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in FORMATS:
        return True
    # A name that is a time, such as 2004.02.12.10.32.39, has digits for a suffix.
    if not (suffix in _TEXT or suffix[1:].isdecimal()) or path.stem.upper() in ("README", "LICENSE", "NOTES"):
        return False
    try:
        return not (is_our_csv(path) or is_listing(path))
    except OSError:
        return True  # reading it will report the cause
