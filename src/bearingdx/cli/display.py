"""What people and programs see. Text from files is never read as markup or as terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..facts import option_name, worded, worded_all

if TYPE_CHECKING:
    from rich.progress import Progress

_STYLES = {
    "high": "bold red",
    "alarm": "bold red",
    "medium": "yellow",
    "alert": "yellow",
    "none": "green",
    "normal": "green",
}


def printable(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", worded(str(text), option_name))


def emit(row: dict[str, Any]) -> None:
    line = json.dumps(row, allow_nan=False)
    print(json.dumps(worded_all(row, option_name)) if "`" in line else line, flush=True)  # few rows name a fact


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def note(*lines: str) -> None:
    """To standard error, which keeps standard output for results."""
    for line in lines:
        print(printable(line), file=sys.stderr, flush=True)


def exit_status(errors: Sequence[str], json: bool) -> int:
    """1 if some input could not be used. JSON output holds the errors already."""
    if not json:
        note(*(f"bearingdx: {error}" for error in errors))
    return 1 if errors else 0


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
    return "-" if value is None else printable(value)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(
        *(Column(Text(printable(name)), overflow="fold") for name in columns),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for row in rows:
        grid.add_row(*(Text(cell(value), _STYLES.get(str(value), "")) for value in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Progress]:
    """On standard error, and only at a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (wanted and sys.stderr.isatty()),
    ) as bar:
        yield bar
