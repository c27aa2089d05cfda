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
_OF_A_VISIT = r"(?:measure(?:ment|d)|mess|record(?:ed|ing)|acq(?:uisition)?|collect(?:ed|ion)|survey|visit|start)"
_DATE = r"(?:date(?:and)?time|date|timestamp|datum(?:uhr)?zeit|datum|zeitpunkt|zeitstempel|fecha|日期|when)"
_DATE_COLUMN = re.compile(
    rf"{_OF_A_VISIT}?{_DATE}(?:of)?{_OF_A_VISIT}?(?:utc|local)?|start(?:time)?|(?:measur|record|collect)ed(?:at|on)?"
)
_CLOCK_COLUMN = re.compile(r"time(?:utc|local)?|zeit|uhrzeit|hora|heure|时间")
_ONLY_A_CLOCK = re.compile(r"\d\d?[:.h]\d\d(?:[:.]\d\d)?(?![-./\d]*[-./]\d).*", re.IGNORECASE)
_PART_OF_A_DAY = re.compile(r"0(?:[.,]\d+)?")  # as Excel stores a time of day
_Times = dict[int, datetime | InputError | None]  # by the id of each visit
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
    days = [text for column, text in source.cells.items() if _DATE_COLUMN.fullmatch(column)]
    clocks = [text for column, text in source.cells.items() if _CLOCK_COLUMN.fullmatch(column)]
    day, clock = source.cells.get("date") or next(iter(days), None), next(iter(clocks), None)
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
    starts, names = (_settled(list(map(found, by_place.values())), dates) for found in (_in_files, _in_names))
    points = []
    for point in by_place.values():
        _fill_in_times(point, starts, names)
        points += [point] if point[0].source.line else _series(point)
    return [_in_order(point) for point in points]


def _names(point: list[Visit]) -> list[str]:
    """Each file's path from the folder that holds them all."""
    paths = [visit.source.path.absolute() for visit in point]
    root = os.path.commonpath([path.parent for path in paths]) if len({path.anchor for path in paths}) == 1 else ""
    return [(path.relative_to(root) if root else path).as_posix() for path in paths]


def _settled(groups: list[dict[int, WrittenTime | None]], dates: DateOrder | None) -> _Times:
    """The times of each point's visits. Where a point's own leave day and month open, the others settle them."""
    everything = {key: written for group in groups for key, written in group.items()}
    try:
        return dict(zip(everything, settle(list(everything.values()), dates), strict=True))
    except UnsettledDates:
        found: _Times = {}
    for group in groups:
        try:
            found |= zip(group, settle(list(group.values()), dates), strict=True)
        except UnsettledDates as error:
            found |= dict.fromkeys(group, error)
    return found


def _in_names(point: list[Visit]) -> dict[int, WrittenTime | None]:
    names = {id(visit): name for visit, name in zip(point, _names(point), strict=True) if not visit.time}
    return {key: time_in_name(name.rpartition("/")[2]) or time_in_name(name) for key, name in names.items()}


def _in_files(point: list[Visit]) -> dict[int, WrittenTime | None]:
    texts = {id(visit): found.written_start for visit in point if not visit.time for found, _ in visit.channels}
    return {key: time_in_cell(text) for key, text in texts.items() if text}


def _fill_in_times(point: list[Visit], written: _Times, names: _Times) -> None:
    starts = [next((f.start for f, _ in visit.channels if f.start), written.get(id(visit))) for visit in point]
    stated = [start for start in starts if isinstance(start, datetime)]
    # A logger whose clock was never set gives every file the same start.
    stuck = len(set(stated)) == 1 and len({visit.source.path for visit in point}) > 1 and len(stated) > 1
    for visit, start in zip(point, starts, strict=True):
        offered = [visit.time, None if stuck else start, names.get(id(visit))]
        visit.time = next((time for time in offered if isinstance(time, datetime)), None)
        if not visit.time and (error := next(filter(None, offered), None)):
            visit.problem = visit.problem or f"{visit.source.path}: {error}"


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
