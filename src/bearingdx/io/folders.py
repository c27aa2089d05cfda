"""Finding the files that a user means: those that a wildcard matches, and the recordings in a folder."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..outputs import is_our_csv
from .choosing import listed
from .formats import FORMATS, reader_of
from .listing import is_listing

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".xls", "")
_PROSE = ("README", "LICENSE", "NOTES")
_MOST_NAMED = 50


@dataclass(frozen=True)
class Scan:
    recordings: list[Path]
    notes: tuple[str, ...]  # on the files that were passed over


def scan(folder: Path) -> Scan:
    """The recordings under a folder in natural order. Only hidden files and our own tables go unnamed."""
    recordings, passed = [], []
    # A linked sub-folder is followed, as labels are often gathered that way; deeper links could loop.
    linked = [path for path in folder.iterdir() if path.is_symlink() and path.is_dir()]
    paths = {path for top in [folder, *linked] for path in top.rglob("*")}
    for path in sorted(paths, key=lambda path: [natural_order(part) for part in path.parts]):
        name = path.relative_to(folder)
        if (
            any(part.startswith((".", "~$")) for part in name.parts)
            or path in linked
            or (path.is_dir() and not path.is_symlink())
        ):
            continue
        why = _why_passed_over(path)
        if why is None:
            recordings.append(path)
        elif why:
            passed.append(f"{name.as_posix()} ({why})")
    return Scan(recordings, (f"Passed over in {folder}: {listed(passed, _MOST_NAMED)}.",) if passed else ())


def expanded(path: Path) -> list[Path]:
    """What a wildcard matches, since Windows' shells leave that to the program; else the path itself."""
    if path.exists() or not re.search(r"[*?]", str(path)):
        return [path]
    pattern = str(path).replace("[", "[[]")  # brackets are common in names, and no shell there expands them
    return [Path(match) for match in sorted(glob.glob(pattern, recursive=True), key=natural_order)] or [path]  # noqa: PTH207


def natural_order(path: Path | str) -> list[tuple[int, str]]:
    """A sort key under which run2 comes before run10."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [(int(part), "") if n % 2 else (0, part) for n, part in enumerate(parts)]


def _why_passed_over(path: Path) -> str | None:
    """None for a recording, and nothing for a table that we wrote."""
    suffix = path.suffix.lower()
    if not path.is_file():
        return "a link, or no file"
    # A name that is a time, such as 2004.02.12.10.32.39, has digits for a suffix.
    textual = (suffix in _TEXT or suffix[1:].isdecimal()) and path.stem.upper() not in _PROSE
    try:
        if textual or suffix in (".xlsx", ".xlsm"):
            return "" if is_our_csv(path) else "a list of files" if is_listing(path) else None
        return None if suffix in FORMATS or reader_of(path) != "text" else "not named as a recording"
    except OSError:
        return None  # reading it will report the cause
    except InputError:
        return "a format that is not read"
