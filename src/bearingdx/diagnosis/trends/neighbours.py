"""Telling a failing bearing from those on the same machine that it only shakes."""

from dataclasses import dataclass, field, replace
from itertools import groupby

from ...physics.bearing import FAULTS
from ..result import INCONCLUSIVE
from .indicators import INDICATORS
from .result import RAISED, History, Snapshot

# The source's levels have risen this much more than those of what it shakes.
_LEAD = 1.2


@dataclass
class _Episode:
    """A history's present run of raised snapshots."""

    since: float
    latest: Snapshot
    peaks: dict[str, float] = field(default_factory=dict)  # each level's highest ratio to its baseline

    def add(self, snapshot: Snapshot) -> None:
        self.latest = snapshot
        for name, reading in snapshot.readings.items():
            if reading.baseline and INDICATORS[name].is_level:
                self.peaks[name] = max(self.peaks.get(name, 0), reading.value / reading.baseline)

    @property
    def rise(self) -> float:
        return max(self.peaks.get(name, 0.0) for name in ("overall", "high_frequency", "velocity"))

    def explains(self, other: _Episode) -> bool:
        """Whether this one rose no later and more, and shows the other's named fault and risen levels too."""
        own, its = self.latest.diagnosis, other.latest.diagnosis
        if (
            its.verdict in FAULTS
            and own.verdict != INCONCLUSIVE
            and its.verdict not in (own.verdict, *own.other_faults)
        ):
            return False
        shared = all(self.peaks.get(name, 0) > _LEAD for name in other.latest.cited if INDICATORS[name].is_level)
        return shared and self.since <= other.since and 0 < _LEAD * other.rise < self.rise


def mark_sources(histories: list[History]) -> None:
    """Among one machine's histories, mark in place each raised snapshot that another's rise may explain, and that one.

    Vibration fades with distance, so the source rises first and most. No state changes: a second bearing may fail too.
    """
    timed = all(history.last.time for history in histories)
    events = sorted(
        (snapshot.time.timestamp() if timed and snapshot.time else place, which, place)
        for which, history in enumerate(histories)
        for place, snapshot in enumerate(history.snapshots)
    )
    raised: dict[int, _Episode] = {}
    for moment, group in groupby(events, key=lambda event: event[0]):
        places = {which: place for _, which, place in group}
        for which, place in places.items():
            snapshot = histories[which].snapshots[place]
            if snapshot.state in RAISED:
                raised.setdefault(which, _Episode(moment, snapshot)).add(snapshot)
            elif snapshot.standing not in RAISED:
                raised.pop(which, None)
        if len(raised) < 2:
            continue
        first = max(raised, key=lambda which: raised[which].rise)
        shaken = [which for which in sorted(raised) if raised[first].explains(raised[which])]
        for which, place in places.items():
            snapshot = histories[which].snapshots[place]
            if snapshot.state in RAISED and which in shaken:
                name = histories[first].name
                reason = f"{snapshot.reason} It may only be shaken by {name}, which rose more, and no later."
                histories[which].snapshots[place] = replace(snapshot, shaken_by=name, reason=reason)
            elif snapshot.state in RAISED and which == first and shaken:
                names = tuple(histories[other].name for other in shaken)
                reason = f"{snapshot.reason} It is the likely source of the rise on {', '.join(names)}."
                histories[which].snapshots[place] = replace(snapshot, shakes=names, reason=reason)
