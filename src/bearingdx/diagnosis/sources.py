"""What to diagnose: files, folders or a route, each file with what is known about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ..errors import BearingdxError, InputError, require_positive
from ..io import read_all
from ..io.folders import recordings_in
from ..io.listing import Row, read_listing
from ..io.stated import parse_time
from ..physics.bearing import Bearing
from ..physics.levels import check_machine_class
from ..recording import Recording
from ..units import require_unit


@dataclass(frozen=True)
class Source:
    path: Path = Path()
    channel: str | int | None = None
    rate: float | None = None
    unit: str | None = None
    rpm: float | None = None
    sensitivity: str | float | None = None
    bearing: Bearing | None = None
    group: int | None = None
    support: str | None = None
    machine: str | None = None
    point: str | None = None
    time: datetime | None = None
    restart: bool = False  # the first snapshot after a repair
    problem: str = ""  # why this file cannot be used, if that is known before it is read

    def __post_init__(self) -> None:
        require_positive(rate=self.rate, rpm=self.rpm)
        check_machine_class(self.group, self.support)
        if self.unit:
            require_unit(self.unit)

    def read(self) -> list[Recording]:
        if self.problem:
            raise InputError(self.problem)
        return read_all(
            self.path,
            channel=self.channel,
            rate=self.rate,
            unit=self.unit,
            rpm=self.rpm,
            sensitivity=self.sensitivity,
            vibration_only=True,
        )

    @property
    def place(self) -> dict[str, str]:
        return {name: value for name, value in (("machine", self.machine), ("point", self.point)) if value}


def from_paths(paths: Sequence[Path], known: Source) -> list[Source]:
    """A source for each file, and for each recording in each folder."""
    sources = []
    for path in paths:
        files = recordings_in(path) if path.is_dir() else [path]
        sources += [replace(known, path=file) for file in files]
        if not files:
            sources.append(replace(known, path=path, problem=f"{path}: holds no recordings; check the folder"))
    return sources


def from_route(route: Path, known: Source) -> list[Source]:
    """A source for each row. `known` fills in the empty cells, and a bad row spoils only itself."""
    sources = []
    for row in read_listing(route):
        try:
            sources.append(_from_row(row, known))
        except BearingdxError as error:
            problem = str(error) if str(error).startswith(row.place) else f"{row.place}: {error}"
            sources.append(
                Source(row.path, machine=row.cells.get("machine"), point=row.cells.get("point"), problem=problem)
            )
    return sources


def _from_row(row: Row, known: Source) -> Source:
    cells = row.cells
    time = parse_time(cells["time"]) if "time" in cells else None
    if "time" in cells and time is None:
        raise InputError(f"cannot read the time {cells['time']!r}; write it like 2026-03-14 09:30")
    group = row.number("group")
    return Source(
        row.path,
        channel=cells.get("channel", known.channel),
        rate=row.number("rate") or known.rate,
        unit=cells.get("unit", known.unit),
        rpm=row.number("rpm") or known.rpm,
        sensitivity=cells.get("sensitivity", known.sensitivity),
        bearing=Bearing.from_cells(cells) or known.bearing,
        group=int(group) if group else known.group,
        support=cells.get("support", "").lower() or known.support,
        machine=cells.get("machine"),
        point=cells.get("point"),
        time=time,
        restart=cells.get("restart", "no").lower() not in ("no", "n", "false", "0"),
    )
