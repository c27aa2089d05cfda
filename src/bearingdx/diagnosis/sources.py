"""What to diagnose: files, folders or a route, each file with what is known about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import BearingdxError, InputError, first_line
from ..facts import COLUMNS, Facts
from ..io import Contents, Wanted, read_contents
from ..io.folders import Scan, expanded, scan
from ..io.listing import read_listing
from ..recording import Recording
from .result import Failure


@dataclass(frozen=True)
class Source:
    path: Path
    facts: Facts = field(default_factory=Facts)
    cells: Mapping[str, str] = field(default_factory=dict)  # of its row in a route
    line: str = ""  # which row that is
    problem: str = ""  # why this file cannot be used, if that is known before it is read
    copy: Path | None = None  # where to read it, if it was sent from another computer
    notes: tuple[str, ...] = ()  # on what else its folder holds; the folder's first source carries them

    @property
    def place(self) -> dict[str, str]:
        """The machine and point that a route names."""
        return {column: self.cells[column] for column in ("machine", "point") if column in self.cells}

    def contents(self, *, vibration_only: bool) -> Contents:
        if self.problem:
            raise InputError(self.problem)
        found = read_contents(self.copy or self.path, Wanted(**self.facts.for_reading(), vibration_only=vibration_only))
        named = [replace(each, file=str(self.path), notes=each.notes + self.notes) for each in found.recordings]
        return replace(found, recordings=named)

    def read(self) -> list[Recording]:
        return self.contents(vibration_only=True).recordings

    def each_channel[Result](self, work: Callable[[Recording], Result]) -> list[Result | Failure]:
        """`work` on each vibration channel. One bad file or channel never stops the rest."""
        try:
            recordings = self.read()
            recordings[0].require_rate()
        except Exception as error:
            return [self.failure(error)]
        results: list[Result | Failure] = []
        for recording in recordings:
            try:
                results.append(work(recording))
            except Exception as error:
                results.append(self.failure(error, recording.channel))
        return results

    def failure(self, error: Exception, channel: str | None = None) -> Failure:
        expected = isinstance(error, BearingdxError)
        message = str(error) if expected else f"{self.path}: failed ({first_line(error)}); please report this"
        message = ". ".join([message.replace(str(self.copy or self.path), str(self.path)), *self.notes])
        return Failure(str(self.path), message, channel)


def from_paths(paths: Sequence[Path], facts: Facts) -> list[Source]:
    """A source for each file, and for each recording in each folder."""
    facts.checked()
    sources = []
    for path in (match for typed in paths for match in expanded(typed)):
        found = scan(path) if path.is_dir() else Scan([path], ())
        sources += [Source(file, facts, notes=() if n else found.notes) for n, file in enumerate(found.recordings)]
        if not found.recordings:
            problem = f"{path}: holds no recordings; check the folder"
            sources.append(Source(path, facts, problem=problem, notes=found.notes))
    return sources


def from_route(route: Path, facts: Facts) -> list[Source]:
    """A source for each row. `facts` fill in the empty cells, and a bad row spoils only itself."""
    facts.checked()
    sources = []
    alike: dict[tuple[str | None, ...], Facts] = {}  # a history repeats each point's facts, which are worked out once
    for row in read_listing(route):
        key = tuple(map(row.cells.get, COLUMNS.values()))
        try:
            alike[key] = alike.get(key) or facts.with_cells(row.cells, route.parent)
            sources.append(Source(row.path, alike[key], row.cells, row.place))
        except BearingdxError as error:
            sources.append(Source(row.path, facts, row.cells, row.place, problem=f"{row.place}: {error}"))
    return sources
