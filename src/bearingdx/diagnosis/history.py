"""Snapshots over time to a state for each: one history for each machine, point and channel."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ..errors import InputError, UsageError
from ..facts import Facts
from ..io.times import DateOrder, settle, time_in_name
from ..physics.bearing import Bearing
from ..recording import Recording
from .answer import answer
from .fleet import map_sources, without_spectrum
from .result import Diagnosis, Failure
from .sources import Source, from_paths, from_route
from .trends.indicators import Measures
from .trends.neighbours import mark_sources
from .trends.ordering import BY_NAME, Visit, channel_keys, instant, points_of, visits_of
from .trends.result import RAISED, History, Row, Snapshot, Trend
from .trends.states import Channel, is_quiet


def trend(
    folder: str | Path | Sequence[str | Path] | None = None,
    bearing: Bearing | str | Sequence[Bearing | str] | None = None,
    *,
    route: str | Path | None = None,
    restart: str | Sequence[str] = (),
    dates: DateOrder | None = None,
    **facts: Any,
) -> list[Row]:
    """Follow snapshots over time, and say when a machine starts to change.

    Parameters
    ----------
    folder
        One measuring point's snapshots, or a list with a folder for each point.
    bearing
        With it, faults are named too.
    route
        Instead of folders, a table with a row for each snapshot.
    restart
        Times or file names from which the baseline is learned anew, as after a repair. ``"Fan 2=2026-03-14"``
        holds for that machine alone.
    dates
        ``"day-first"`` or ``"month-first"``, where the dates themselves do not show it.
    **facts
        Any fields of `Facts`.

    Returns
    -------
    The rows of ``trend --json``: one for each snapshot and channel, in time order, and then any errors.
    """
    if (folder is None) == (route is None):
        raise UsageError("give a folder or a route, and not both")
    facts["bearing"] = bearing
    known = Facts(**facts)
    folders = [folder] if isinstance(folder, str | Path) else folder or ()
    sources = from_route(Path(route), known) if route else from_paths([Path(path) for path in folders], known)
    restarts = [restart] if isinstance(restart, str) else restart
    return list(follow(by_folder(sources, [Path(path) for path in folders]), restarts, dates).rows())


def by_folder(sources: Sequence[Source], given: Sequence[Path]) -> list[Source]:
    """Several folders are several machines, named after them. Folders that are only periods, like 2026, are one."""
    folders = [path for path in dict.fromkeys(given) if path.is_dir()]
    periods = [bool((time := time_in_name(f"{path.name}-01")) and time.rest in ("", "-01")) for path in folders]
    machines = {path: path.parent if period else path for path, period in zip(folders, periods, strict=True)}
    if len(distinct := set(machines.values())) < 2:
        return list(sources)
    short = len({path.name for path in distinct}) == len(distinct) and all(path.name for path in distinct)
    named = []
    for source in sources:
        machine = next((machines[path] for path in (source.path, *source.path.parents) if path in machines), None)
        named.append(replace(source, cells={"machine": machine.name if short else str(machine)}) if machine else source)
    return named


def follow(
    sources: Sequence[Source],
    restart: Sequence[str] = (),
    dates: DateOrder | None = None,
    *,
    points: int = 0,
    on_file: Callable[[], None] = lambda: None,
) -> Trend:
    """The typed result behind `trend`. See `answer` for `points`; `on_file` is called as each file is done."""
    if dates not in (None, "day-first", "month-first"):
        raise UsageError(f"dates must be day-first or month-first, not {dates!r}")
    file_names = {source.path.name for source in sources}
    repairs = [_Repair.of(text, file_names, dates) for text in restart]
    visits = visits_of(sources, dates)
    for number, results in map_sources(partial(_measure, points), sources):
        visits[number].channels = [result for result in results if not isinstance(result, Failure)]
        visits[number].failures = [result for result in results if isinstance(result, Failure)]
        on_file()

    ordered = points_of(visits, dates)
    marked = {repair: [point for point in ordered if repair.mark(point)] for repair in repairs}
    judged = {id(point): _judge(point) for point in ordered}
    for repair, found in marked.items():
        repair.check([judged[id(point)] for point in found])
    machines: dict[Hashable, list[History]] = defaultdict(list)
    for point in ordered:
        machines[point[0].place.get("machine") or id(point)] += judged[id(point)]
    for histories in machines.values():
        mark_sources(histories)
    failures = [(visit.place, failure) for visit in visits for failure in _failures(visit)]
    return Trend([histories for histories in judged.values() if histories], failures)


def _measure(points: int, source: Source) -> list[tuple[Diagnosis, Measures] | Failure]:
    def work(recording: Recording) -> tuple[Diagnosis, Measures]:
        if written := recording.written_start:  # the other snapshots' dates settle what this one leaves open
            recording = replace(recording, notes=tuple(note for note in recording.notes if written not in note))
        found = answer(recording, source.facts, points=points)
        speed_range = source.facts.rpm if isinstance(source.facts.rpm, tuple) else None
        return without_spectrum(found), Measures.of(found, speed_range)

    return source.each_channel(work)


def _failures(visit: Visit) -> list[Failure]:
    if not visit.problem:
        return visit.failures
    # It is in no history, so what it shows is said here.
    bad = [found for found, _ in visit.channels if found.severity in ("low", "medium", "high")]
    shown = f". By itself it has a severity of {bad[0].severity}" if bad else ""
    return [Failure(str(visit.source.path), visit.problem + shown), *visit.failures]


@dataclass(frozen=True)
class _Repair:
    """One `restart`: a file's name or a time, for one machine or for all."""

    text: str
    machine: str | None
    file: str | None
    time: datetime | None

    @classmethod
    def of(cls, text: str, file_names: set[str], dates: DateOrder | None) -> _Repair:
        machine, _, when = ("", "", text) if text in file_names else map(str.strip, text.rpartition("="))
        if when in file_names:
            return cls(text, machine or None, when, None)
        try:
            (time,) = settle([time_in_name(when)], dates)
        except InputError as error:
            raise UsageError(f"restart: {error}") from error
        if not time:
            raise UsageError(f"restart {text} is neither a snapshot's file name nor a time like 2026-03-14T09:30")
        return cls(text, machine or None, None, time)

    def mark(self, point: list[Visit]) -> bool:
        """Mark the point's first visit after this repair, and say whether the repair can concern the point."""
        place = point[0].place
        if self.machine and self.machine.casefold() not in (
            place.get("machine", "").casefold(),
            " / ".join(place.values()).casefold(),
        ):
            return False
        for visit in point:
            later = self.time and visit.time and instant(visit.time, self.time) >= instant(self.time, visit.time)
            if later or visit.source.path.name == self.file:
                visit.restart = True
                return True
        return bool(self.time and point[0].time)

    def check(self, points: list[list[History]]) -> None:
        """One repair is one machine's, and must not end the others' alarms."""
        if not points:
            raise UsageError(f"restart {self.text} fits no snapshot; check the machine's name, or give a file's name")
        ended = {
            history.place.get("machine", "")
            for point in points
            for history in point
            for before, after in zip(history.snapshots, history.snapshots[1:], strict=False)
            if after.restarted and before.standing in RAISED and self._is_between(before, after)
        }
        if len(ended) > 1:
            raise UsageError(
                f"restart {self.text} would end the alerts of {', '.join(sorted(ended))}; "
                f'name the repaired machine, like "{min(ended)}={self.text}"'
            )

    def _is_between(self, before: Snapshot, after: Snapshot) -> bool:
        if not (self.time and before.time and after.time):
            return Path(after.file).name == self.file
        return instant(before.time, self.time) < instant(self.time, after.time) <= instant(after.time, self.time)


def _judge(point: list[Visit]) -> list[History]:
    """The histories of one point's channels."""
    # A route may give each channel of a file its own row.
    files = [list(rows) for _, rows in groupby(point, key=lambda visit: (visit.source.path, visit.time))]
    usable = [[channel for visit in rows if not visit.problem for channel in visit.channels] for rows in files]
    keys = channel_keys([[found.channel for found, _ in channels] for channels in usable])
    states: dict[Hashable, Channel] = {}
    snapshots: dict[Hashable, list[Snapshot]] = defaultdict(list)
    for number, (rows, channels) in enumerate(zip(files, usable, strict=True)):
        time = rows[0].time
        if any(visit.restart for visit in rows):
            states.clear()
        restarted = [key not in states and key in snapshots for key in keys[number]]
        judged = _judge_file([states.setdefault(key, Channel()) for key in keys[number]], channels, time)
        for key, snapshot, is_first in zip(keys[number], judged, restarted, strict=True):
            warnings = () if time else (BY_NAME,)
            snapshots[key].append(replace(snapshot, visit=number, restarted=is_first, warnings=warnings))
    passed_over = tuple(text for visit in point for text in visit.source.notes)
    for found in snapshots.values():
        found[-1] = replace(found[-1], warnings=found[-1].warnings + passed_over)
    for visit in point:
        visit.channels = visit.channels if visit.problem else []  # frees the measures
    return [History(point[0].place, found[-1].diagnosis.channel, found) for found in snapshots.values()]


def _judge_file(
    states: list[Channel], channels: list[tuple[Diagnosis, Measures]], time: datetime | None
) -> list[Snapshot]:
    compared = [(found, *state.compare(measures)) for state, (found, measures) in zip(states, channels, strict=True)]
    quiet = [is_quiet(found, against) for found, _, against in compared]
    snapshots = []
    for channel, (found, measures, against), silent in zip(states, compared, quiet, strict=True):
        if not silent:
            snapshots.append(channel.judge(found, measures, against, time))
            continue
        if found.sensor.dead:
            state, reason = "sensor_fault", "The signal does not change at all."
        elif all(quiet):
            state, reason = "stopped", "Every channel shows only the sensor's own noise."
        else:
            state, reason = "sensor_fault", "This channel is silent while others show the machine running."
        snapshots.append(channel.unjudged(found, time, state, reason))
    return snapshots
