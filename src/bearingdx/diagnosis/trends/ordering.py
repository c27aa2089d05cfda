"""Which snapshots make one history, and in which order."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from itertools import pairwise

from ...errors import InputError
from ...io.folders import natural_order
from ...io.times import DateOrder, UnsettledDates, WrittenTime, settle, time_in_cell, time_in_name, yes_or_no
from ..result import Diagnosis, Failure
from ..sources import Source
from .indicators import Measures

# Columns that hold a snapshot's date, and perhaps its time of day, as `read_listing` spells them.
_DATE_COLUMNS = ("date", "datetime", "timestamp", "datum", "measured", "start", "starttime", "recorded")
_CLOCK_COLUMNS = ("time", "zeit", "uhrzeit")
_ONLY_A_CLOCK = re.compile(r"\d\d?[:.h]\d\d(?:[:.]\d\d)?(?![-./\d]*[-./]\d).*", re.IGNORECASE)
_PART_OF_A_DAY = re.compile(r"0(?:[.,]\d+)?")  # as Excel stores a time of day
BY_NAME = "No snapshot has a time, so they are taken in the order of their names."


@dataclass
class Visit:
    """One file of one measuring point."""

    source: Source
    place: dict[str, str]
    channels: list[tuple[Diagnosis, Measures]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    time: datetime | None = None
    restart: bool = False
    problem: str = ""  # why it has no place in its history


def visits_of(sources: Sequence[Source], dates: DateOrder | None) -> list[Visit]:
    """With what a route's cells say. Dates that stay ambiguous stop the run before any file is read."""
    visits, written = [Visit(source, source.place) for source in sources], list[WrittenTime | None]()
    for visit in visits:
        written.append(None)
        try:
            written[-1] = _time_in_row(visit.source)
        except InputError as error:
            visit.problem = f"{visit.source.line}: {error}"
        try:
            visit.restart = yes_or_no(visit.source.cells.get("restart", ""))
        except InputError as error:
            visit.problem = f"{visit.source.line}, restart: {error}"
    try:
        times = settle(written, dates)
    except UnsettledDates as error:
        raise InputError(f"{sources[0].line.rpartition(', line')[0]}: {error}") from error
    for visit, time in zip(visits, times, strict=True):
        visit.time = time
    return visits


def _time_in_row(source: Source) -> WrittenTime | None:
    day = next((source.cells[column] for column in _DATE_COLUMNS if column in source.cells), None)
    clock = next((source.cells[column] for column in _CLOCK_COLUMNS if column in source.cells), None)
    if not (day and clock and (_ONLY_A_CLOCK.fullmatch(clock) or _PART_OF_A_DAY.fullmatch(clock))):
        return time_in_cell(text) if (text := clock or day) else None
    any_day = datetime(2000, 1, 1)
    if _PART_OF_A_DAY.fullmatch(clock):
        at = any_day + timedelta(seconds=round(86_400 * float(clock.replace(",", "."))))
    else:
        at = time_in_cell(f"{any_day:%Y-%m-%d} {clock}").readings[""]
    written = time_in_cell(day)
    return replace(
        written, readings={key: datetime.combine(date, at.timetz()) for key, date in written.readings.items()}
    )


def points_of(visits: list[Visit], dates: DateOrder | None) -> list[list[Visit]]:
    """The visits of each measuring point, in order. One that cannot be placed has its `problem` set, and comes last."""
    by_place = defaultdict(list)
    for visit in visits:
        by_place[tuple(visit.place.items())].append(visit)
    names = _times_in_names(list(by_place.values()), dates)
    points = []
    for point in by_place.values():
        _fill_in_times(point, names)
        points += [point] if point[0].source.line else _series(point)
    return [_in_order(point) for point in points]


def _names(point: list[Visit]) -> list[str]:
    """Each file's path from the folder that holds them all."""
    paths = [visit.source.path.absolute() for visit in point]
    root = os.path.commonpath([path.parent for path in paths]) if len({path.anchor for path in paths}) == 1 else ""
    return [(path.relative_to(root) if root else path).as_posix() for path in paths]


def _times_in_names(points: list[list[Visit]], dates: DateOrder | None) -> dict[int, datetime | InputError | None]:
    """By the id of each visit without a time. Where a point's own names leave the order open, the others settle it."""
    groups = []
    for point in points:
        pairs = zip(point, _names(point), strict=True)
        groups.append({id(visit): _time_in_path(name) for visit, name in pairs if not visit.time})
    everything = {key: written for group in groups for key, written in group.items()}
    try:
        return dict(zip(everything, settle(list(everything.values()), dates), strict=True))
    except UnsettledDates:
        found: dict[int, datetime | InputError | None] = {}
    for group in groups:
        try:
            found |= zip(group, settle(list(group.values()), dates), strict=True)
        except UnsettledDates as error:
            found |= dict.fromkeys(group, error)
    return found


def _time_in_path(name: str) -> WrittenTime | None:
    return time_in_name(name.rpartition("/")[2]) or time_in_name(name)


def _fill_in_times(point: list[Visit], names: dict[int, datetime | InputError | None]) -> None:
    starts = [next((found.start for found, _ in visit.channels if found.start), None) for visit in point]
    stated = [start for start in starts if start]
    # A logger whose clock was never set gives every file the same start.
    stuck = len(set(stated)) == 1 and len({visit.source.path for visit in point}) > 1 and len(stated) > 1
    for visit, start in zip(point, starts, strict=True):
        time = visit.time or (None if stuck else start) or names[id(visit)]
        if isinstance(time, InputError):
            visit.problem = visit.problem or f"{visit.source.path}: {time}"
        else:
            visit.time = time


def instant(time: datetime, like: datetime | None = None) -> float:
    """Seconds for ordering. A time without a zone is taken to be in that of another time, or else in UTC."""
    return (time if time.tzinfo else time.replace(tzinfo=(like and like.tzinfo) or UTC)).timestamp()


def _in_order(point: list[Visit]) -> list[Visit]:
    zoned = next((visit.time for visit in point if visit.time and visit.time.tzinfo), None)
    timed = any(visit.time for visit in point)
    for visit in point:
        if visit.time and zoned and not visit.time.tzinfo:
            visit.time = visit.time.replace(tzinfo=zoned.tzinfo)
        elif timed and not visit.time and not visit.problem:
            remedy = "fill in its time" if visit.source.line else "put the date in its name"
            where = visit.source.line or visit.source.path
            visit.problem = f"{where}: has no time, while other snapshots of its point have; {remedy}"
    return sorted(
        point,
        key=lambda v: (timed and not v.time, instant(v.time) if v.time else 0, natural_order(v.source.path)),
    )


def _series(point: list[Visit]) -> list[list[Visit]]:
    """A folder's files, split where it holds several machines: by sub-folder, or by names whose times interleave."""
    names = _names(point)
    bare = [(written.rest if (written := time_in_name(name)) else name).strip("/") for name in names]
    stems = [re.sub(r"\.[a-z]\w*$", "", name, flags=re.IGNORECASE) for name in bare]
    folders = [name.rpartition("/")[0] for name in bare]
    if any(visit.time for visit in point):
        ways = [stems, [re.sub(r"\d+(?=[^/]*$)", "", stem) for stem in stems], folders]
    else:
        ways = [[re.sub(r"(?:^|/)\d+(?=/|$)", "", folder) for folder in folders]]
    for keys in ways:
        groups = defaultdict(list)
        for key, visit in zip(keys, point, strict=True):
            groups[key].append(visit)
        series = {key: visits for key, visits in groups.items() if len(visits) > 1}
        if len(series) < 2 or 2 * sum(map(len, series.values())) < len(point) or not _interleave(list(series.values())):
            continue
        for key in groups.keys() - series.keys():  # such as pump_again, which belongs to pump
            series[max(series, key=lambda other: SequenceMatcher(None, key, other).ratio())] += groups[key]
        for key, visits in series.items():
            name = re.sub(r"([-_. /])[-_. /]+", r"\1", key).strip("-_. /") or "."
            for visit in visits:
                visit.place = visit.place | {"point" if "machine" in visit.place else "machine": name}
        return list(series.values())
    return [point]


def _interleave(series: list[list[Visit]]) -> bool:
    """Whether they are not simply one after another, as before/ and after/ are. Without times, that cannot be known."""
    times = [[instant(visit.time) for visit in visits if visit.time] for visits in series]
    if not all(times):
        return True
    return any(later[0] <= earlier[1] for earlier, later in pairwise(sorted((min(t), max(t)) for t in times)))


def channel_keys(files: list[list[str]]) -> list[list[Hashable]]:
    """Which history each channel of each file belongs to: that of its name, or of the name that it takes over from."""
    last_seen = {name: number for number, names in enumerate(files) for name in names}
    key_of: dict[str, Hashable] = {}
    keys, before = [], list[str]()
    for number, names in enumerate(files):
        for place, name in enumerate(names):
            renamed = len(names) == len(before) and last_seen[before[place]] < number
            key_of.setdefault(name, key_of[before[place]] if renamed else name)
        keys.append([key_of[name] for name in names])
        before = names or before
    return keys
