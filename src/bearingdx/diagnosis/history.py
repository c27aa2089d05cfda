"""Snapshots over time to a state for each: one history for each machine, point and channel."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, UsageError
from ..facts import Facts
from ..io.folders import natural_order
from ..io.stated import parse_time
from ..physics.bearing import Bearing
from ..physics.spectrum import spectrum_of
from ..recording import Recording
from ..units import quantity, to_si
from .answer import answer
from .baseline import Baseline
from .fleet import map_sources
from .result import Failure
from .sources import Source, from_paths, from_route

Row = dict[str, Any]
_TIME_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_.T ]{0,3}(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?)?"
)
_BAND_EDGES = (0, 1 / 16, 1 / 4, 1 / 2, 1.01)  # shares of half the rate


@dataclass(frozen=True)
class _Snapshot:
    row: Row
    indicators: np.ndarray
    setup: tuple[float | None, str | None]  # levels compare only at one rate, and in one kind of unit
    time: datetime | None
    dead: bool
    faint: bool
    restart: bool


def trend(
    folder: str | Path | None = None,
    bearing: Bearing | str | Sequence[Bearing | str] | None = None,
    *,
    route: str | Path | None = None,
    restart: Sequence[str] = (),
    **facts: Any,
) -> list[Row]:
    """A row for each snapshot and channel of a folder or a route, in time order, then any errors.

    `restart` gives times or file names from which the baseline is learned anew, as after a repair.
    `facts` are any fields of `Facts`.
    """
    if (folder is None) == (route is None):
        raise UsageError("give a folder or a route, and not both")
    facts["bearing"] = bearing
    known = Facts(**facts)
    return follow(from_route(Path(route), known) if route else from_paths([Path(str(folder))], known), restart)


def follow(
    sources: Sequence[Source], restart: Sequence[str] = (), on_file: Callable[[], None] = lambda: None
) -> list[Row]:
    names = {source.path.name for source in sources}
    if unknown := [text for text in restart if text not in names and not _time_of(text)]:
        raise UsageError(f"--restart {unknown[0]} is neither a snapshot's file name nor a time like 2026-03-14T09:30")
    results = {}
    for number, found in map_sources(_measure, sources):
        results[number] = found
        on_file()
    measured = [item for number in sorted(results) for item in results[number]]
    histories = defaultdict(list)
    for item in measured:
        if isinstance(item, _Snapshot):
            histories[item.row.get("machine"), item.row.get("point")].append(item)
    rows = [row for snapshots in histories.values() for row in _judge(snapshots, restart)]
    return rows + [item for item in measured if not isinstance(item, _Snapshot)]


def _time_of(name: str) -> datetime | None:
    if match := _TIME_IN_NAME.search(name):
        with suppress(ValueError):  # digits that only look like a time
            return datetime(*(int(part or 0) for part in match.groups()))  # type: ignore[arg-type]
    return parse_time(name)


def _measure(source: Source) -> list[_Snapshot | Row]:
    def work(recording: Recording) -> _Snapshot:
        time = parse_time(source.cells.get("time"))
        if "time" in source.cells and time is None:
            raise InputError(
                f"{source.line}: cannot read the time {source.cells['time']!r}; write it like 2026-03-14 09:30"
            )
        found = answer(recording, source.facts)
        sensor = found.sensor
        spectrum = spectrum_of(recording, frame_seconds=0.5)
        hz, power = spectrum.hz, spectrum.power
        scale = to_si(str(recording.unit)) if quantity(recording.unit) else 1.0
        bands = scale * np.sqrt(np.histogram(hz, np.multiply(_BAND_EDGES, hz[-1]), weights=power)[0])
        kept = (
            "file",
            "channel",
            "verdict",
            "confidence",
            "severity",
            "rms",
            "unit",
            "kurtosis",
            "velocity_rms_mm_s",
            "iso_zone",
            "findings",
            "warnings",
        )
        fields = found.to_dict()
        return _Snapshot(
            source.place | {name: fields[name] for name in kept},
            np.array([scale * found.levels.rms, found.levels.kurtosis, *bands]),
            (round(recording.require_rate(), -2), quantity(recording.unit)),
            time or recording.start or _time_of(source.path.name),
            sensor.dead,
            sensor.faint,
            source.cells.get("restart", "no").lower() not in ("no", "n", "false", "0"),
        )

    return [source.place | item.to_dict() if isinstance(item, Failure) else item for item in source.each_channel(work)]


def _judge(snapshots: list[_Snapshot], restart: Sequence[str]) -> list[Row]:
    """The rows of one machine and point."""
    files = defaultdict(list)
    for snapshot in snapshots:
        files[snapshot.row["file"]].append(snapshot)
    timed = all(snapshot.time for snapshot in snapshots)
    order = sorted(files, key=lambda file: (files[file][0].time if timed else 0, natural_order(file)))
    pending = set(restart)
    baselines: dict[tuple[str, object], Baseline] = defaultdict(Baseline)
    rows = []
    for file in order:
        channels = files[file]
        time = channels[0].time
        due = {
            text for text in pending if text == Path(file).name or (time and time >= (_time_of(text) or datetime.max))
        }
        if due or any(snapshot.restart for snapshot in channels):
            pending -= due
            baselines.clear()
        own = [baselines[snapshot.row["channel"], snapshot.setup] for snapshot in channels]
        quiet = [s.dead or s.faint or b.is_quiet(s.indicators[0]) for s, b in zip(channels, own, strict=True)]
        for snapshot, baseline, is_quiet in zip(channels, own, quiet, strict=True):
            row = snapshot.row
            if snapshot.dead:
                state, reason = "sensor_fault", "The signal does not change at all."
            elif is_quiet and not all(quiet):
                state, reason = ("sensor_fault", "This channel is silent while others show the machine running.")
            elif is_quiet:
                state, reason = "stopped", "Every channel shows only the sensor's own noise."
            else:
                state, reason = baseline.judge(snapshot.indicators, row["verdict"], row["severity"])
            if is_quiet:
                row = row | {"verdict": "inconclusive", "confidence": 0.0, "severity": "unknown"}
            stamp = snapshot.time and snapshot.time.isoformat()
            rows.append(row | {"time": stamp, "state": state, "standing": baseline.standing, "reason": reason})
    return rows
