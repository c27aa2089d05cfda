"""Tables to channels: each column gets its role, its clock, and what the file states about it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from ..units import si_factor
from .clock import Timing, timing_of_clock
from .limits import check_channels
from .roles import CLOCK, INDEX, PULSE_TIMES, SETTING, VIBRATION, is_signal, roles_of
from .stated import Stated, field_key, stated
from .tables import Column, Table

# A clock with no unit is in seconds only if that gives a rate that vibration is sampled at.
_PLAUSIBLE_RATES = (200.0, 1e7)
_UNIX_TIMES = (1e9, 4e9)  # in seconds: the years 2001 to 2096
_SPREADSHEET_DAYS = (36_526, 73_050)  # 2000 to 2099
_AXIS_COLUMN = re.compile(
    r"axis|axes|achse|channel|ch|kanal|sensor|direction|dir|variable|(?:sensor|channel)(?:id|name)"
)
_ABSCISSA = re.compile(r"x(?:axis|values?|data)?|abscissa|(?:col|column|var|unnamed)\d*|.*time.*")
_MOST_AXES = 16


@dataclass(frozen=True)
class Clock:
    name: str
    timing: Timing  # in Hz if `timed`; else only its gaps count
    timed: bool
    origin: float = 0.0  # its first reading, in seconds
    start: datetime | None = None


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    role: str
    values: np.ndarray
    unit: str | None
    stated: Stated
    clock: Clock | None
    breaks: tuple[int, ...]
    full_scale: float | None
    rows: int  # with the empty cells at its end
    table: int
    place: int  # among its table's columns


def channels_of(tables: list[Table]) -> list[Channel]:
    """Every column of a file, under a name of its own."""
    check_channels(sum(len(table.columns) for table in tables))
    channels = [
        channel
        for number, table in enumerate(tables)
        for part in _split_by_axis(table)
        for channel in _channels(part, number)
    ]
    check_channels(len(channels))
    several = len({tables[channel.table].name for channel in channels if is_signal(channel.role)}) > 1
    names = [f"{tables[c.table].name}/{c.name}".strip("/") if several else c.name for c in channels]
    # Signals that have no name, or share one, go by their number.
    uses = Counter(name for name, channel in zip(names, channels, strict=True) if is_signal(channel.role))
    numbers = np.cumsum([is_signal(channel.role) for channel in channels])
    for n, (name, channel) in enumerate(zip(names, channels, strict=True)):
        if not is_signal(channel.role):
            name = name if channel.name else f"column {channel.place + 1}"
        elif not channel.name or uses[name] > 1:
            name = f"{name}{' ' if channel.name else '/' if name else ''}{numbers[n]}"
        channels[n] = replace(channel, name=name)
    return channels


def names_axes(title: str, labels: np.ndarray) -> bool:
    """Whether a column says which axis each row belongs to, by its title or by taking turns."""
    head = labels[:256]
    if _AXIS_COLUMN.fullmatch(field_key(title)):
        return len(set(head.tolist())) <= min(_MOST_AXES, len(head) // 2)
    count = len(set(head.tolist()))
    in_turn = 1 < count <= min(_MOST_AXES, len(head) // 4) and (head[count:] == head[:-count]).all()
    return labels.dtype.kind not in "fiu" and bool(in_turn)


def _split_by_axis(table: Table) -> list[Table]:
    """A table with a row for each axis as a table for each."""
    key = next((c for c in table.columns if len(c.values) > 1 and names_axes(c.name, c.values)), None)
    labels = list(dict.fromkeys(key.values.tolist())) if key else []
    if key is None or not 1 < len(labels) <= _MOST_AXES:
        return [replace(table, columns=[replace(c, role=c.role or SETTING) if c is key else c for c in table.columns])]
    others = [column for column in table.columns if column is not key]
    parts = []
    for label in labels:
        rows = np.flatnonzero(key.values == label)
        columns = [replace(c, values=c.values[rows]) if len(c.values) == len(key.values) else c for c in others]
        roles = roles_of([_with_stated(column, table) for column in columns])
        suffix = f"{label:g}" if isinstance(label, float) else label
        columns = [replace(c, name=f"{c.name} {suffix}".strip(), role=r) for c, r in zip(columns, roles, strict=True)]
        parts.append(replace(table, columns=columns, breaks=np.searchsorted(rows, table.breaks).tolist()))
    return parts


def _with_stated(column: Column, table: Table) -> Column:
    return replace(column, stated=column.stated.over(table.stated))


def _channels(table: Table, number: int) -> list[Channel]:
    columns = [_with_stated(column, table) for column in table.columns]
    roles = roles_of(columns)
    # Rising values that match no other column's length order no rows: they are the times of events.
    lengths = Counter(len(column.values) for column in columns)
    roles = [
        PULSE_TIMES if role in (CLOCK, INDEX) and lengths[len(column.values)] == 1 < len(columns) else role
        for column, role in zip(columns, roles, strict=True)
    ]
    clocks = {
        place: _clock(column, role)
        for place, (column, role) in enumerate(zip(columns, roles, strict=True))
        if role in (CLOCK, INDEX)
    }
    settings = stated(
        {c.name: float(c.values[0]) for c, role in zip(columns, roles, strict=True) if role == SETTING and _numeric(c)}
    )
    channels = []
    for place, (column, role) in enumerate(zip(columns, roles, strict=True)):
        clock = _clock_for(place, {p: c for p, c in clocks.items() if len(columns[p].values) == len(column.values)})
        values = _without_empty_tail(column.values) if _numeric(column) else column.values
        breaks = {*table.breaks, *(clock.timing.breaks if clock else ())}
        known = column.stated.over(settings)
        channels.append(
            Channel(
                name=column.name,
                role=CLOCK if place in clocks and clocks[place].timed else role,
                values=values,
                unit=column.unit or (known.unit if role == VIBRATION else None),
                stated=known,
                clock=clock,
                breaks=tuple(sorted(row for row in breaks if 0 < row < len(values))),
                full_scale=column.full_scale,
                rows=len(column.values),
                table=number,
                place=place,
            )
        )
    return channels


def _clock(column: Column, role: str) -> Clock:
    """A time or index column as a clock. One that has no unit is timed only where a single unit makes sense."""
    times = _without_empty_tail(column.values)
    timing, origin, name = timing_of_clock(times), float(times[np.isfinite(times[:4096]).argmax()]), column.name
    counts_rows = abs(timing.rate - 1) < 1e-9
    seconds = si_factor(column.unit, "time")
    if not seconds and not counts_rows and (role == CLOCK or _is_abscissa(name)):
        seconds = si_factor(column.stated.axis_unit, "time") or _evident_unit(origin, timing.rate)
    if not seconds:
        # Gaps show in a counter, but a rising measurement jumps as it likes.
        trusted = role == CLOCK or counts_rows or abs(timing.rate - 1) < timing.error < 0.01
        return Clock(name if role == CLOCK else "", timing if trusted else Timing(), timed=False)
    unix = _UNIX_TIMES[0] < origin * seconds < _UNIX_TIMES[1] and seconds <= 1
    start = column.stated.start or (datetime.fromtimestamp(origin * seconds, UTC) if unix else None)
    return Clock(name or "time", timing.in_hertz(seconds), True, origin * seconds, start)


def _is_abscissa(name: str) -> bool:
    """Whether a rising column's name leaves it free to be the time, as 'angle' or 'distance' does not."""
    return not name or name.isdecimal() or any(_ABSCISSA.fullmatch(field_key(part)) for part in name.split("."))


def _evident_unit(origin: float, rate: float) -> float | None:
    """The seconds in a clock's unit, if only one gives a plausible rate: seconds, a Unix time, or spreadsheet days."""
    units = [1.0, *(unit for unit in (1e-3, 1e-6, 1e-9) if _UNIX_TIMES[0] < origin * unit < _UNIX_TIMES[1])]
    if _SPREADSHEET_DAYS[0] < origin < _SPREADSHEET_DAYS[1]:
        units.append(86_400.0)
    return next((unit for unit in units if _PLAUSIBLE_RATES[0] <= rate / unit <= _PLAUSIBLE_RATES[1]), None)


def _clock_for(place: int, clocks: dict[int, Clock]) -> Clock | None:
    """The finest of the clocks that stand just before a column, as each may have its own; else of all."""
    last = max((p for p in clocks if p < place), default=-1)
    before = [p for p in clocks if p <= last and all(between in clocks for between in range(p, last))]
    candidates = [clocks[p] for p in (before if any(clocks[p].timed for p in before) else clocks)]
    best = min(candidates, key=lambda c: (not c.timed, not c.name, c.timing.error), default=None)
    if best is None:
        return None
    # A counter that skips shows lost samples that a coarse clock hides.
    gaps = (
        best.timing
        if best.timing.breaks
        else max((c.timing for c in candidates if not c.timed), default=best.timing, key=lambda t: t.lost)
    )
    start = best.start or next((clock.start for clock in candidates if clock.start), None)
    return replace(best, timing=replace(best.timing, breaks=gaps.breaks, lost=gaps.lost), start=start)


def _numeric(column: Column) -> bool:
    return column.values.dtype.kind in "fiu"


def _without_empty_tail(values: np.ndarray) -> np.ndarray:
    """Columns of different lengths end in empty cells, which hold no place in time."""
    if not len(values) or not np.isnan(values[-1]):
        return values
    present = ~np.isnan(values)
    return values[: len(values) - int(present[::-1].argmax())] if present.any() else values[:0]
