"""Writing results so that nothing is lost and nothing turns into a formula."""

import csv
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from .errors import BearingdxError, UsageError, first_line

# The last column of every CSV that we write, by which a folder scan knows to skip it.
CSV_MARK = "written_by"


def check_output(path: Path, *, inputs: Iterable[str | Path] = (), overwrite: bool = True) -> None:
    """Refuse, before any work starts, an output that cannot or must not be written."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file to write")
    if path.exists():
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise UsageError(f"{path} is an input, and is never replaced; choose another name")
        if not overwrite:
            raise UsageError(f"{path} exists; choose another name, or add --overwrite to replace it")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"{path}: cannot write in {folder}; choose another place")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces it only once it is whole and on disk."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise BearingdxError(
            f"{path}: could not be written ({first_line(error)}); free some space or choose another place"
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return value


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows for a spreadsheet; the byte-order mark is how Excel knows that they are UTF-8."""
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow([*map(_cell, columns), CSV_MARK])
        writer.writerows([*(_cell(row.get(column)) for column in columns), "bearingdx"] for row in rows)


def partial_name(path: Path) -> Path:
    """Where the rows of an interrupted run go: beside `path`, and never over a file that we did not write."""
    names = (path.with_suffix(f".partial{f'-{number}' if number > 1 else ''}.csv") for number in count(1))
    return next(name for name in names if not name.exists() or (name.is_file() and is_our_csv(name)))


def is_our_csv(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(4096).rstrip().endswith(f",{CSV_MARK}".encode())
