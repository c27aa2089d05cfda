"""Tables to channels: each column gets its role, its clock, its name, and what the file states about it."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ..units import known_unit, quantity
from .axes import split_by_axis
from .clocks import Clock, clock_for, clock_of
from .limits import check_channels
from .roles import CLOCK, INDEX, SETTING, VIBRATION, is_signal, roles_of
from .stated import Stated, stated
from .tables import Column, Table, without_empty_tail

_LIKE_A_UNIT = re.compile(r"[(\[]([^()\[\]]*(?:/s|[²^]|\b(?:g|mm|mils?|[Vv])\s+\w)[^()\[\]]*)[)\]]$")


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


@np.errstate(invalid="ignore", over="ignore")  # an infinite sample is refused later, by its number
def channels_of(tables: list[Table]) -> list[Channel]:
    """Every column of a file, under a name of its own."""
    check_channels(sum(len(table.columns) for table in tables))
    channels = []
    for number, table in enumerate(tables):
        columns = [replace(column, stated=column.stated.over(table.stated)) for column in table.columns]
        for part in split_by_axis(replace(table, columns=columns)):
            channels += _channels(part, number)
    check_channels(len(channels))
    if len({tables[channel.table].name for channel in channels if is_signal(channel.role)}) > 1:
        channels = [replace(c, name=f"{tables[c.table].name}/{c.name}".removeprefix("/")) for c in channels]
    return _numbered(channels)


def _channels(table: Table, number: int) -> list[Channel]:
    columns, roles = table.columns, roles_of(table.columns)
    clocks = {n: clock_of(columns[n], role, n) for n, role in enumerate(roles) if role in (CLOCK, INDEX)}
    constants = [column for column, role in zip(columns, roles, strict=True) if role == SETTING]
    settings = stated({column.name: column.values[:1].tolist()[0] for column in constants})
    channels = []
    for place, (column, role) in enumerate(zip(columns, roles, strict=True)):
        rows, values, known = len(column.values), without_empty_tail(column.values), column.stated.over(settings)
        clock = clock_for(place, {p: each for p, each in clocks.items() if len(columns[p].values) == rows})
        breaks = {*table.breaks, *(clock.timing.breaks if clock else ())}
        channel = Channel(
            name=column.name,
            role=clocks[place].role if place in clocks else role,
            values=values,
            unit=_unit(column, known) if role == VIBRATION else column.unit,
            stated=known,
            clock=clock,
            breaks=tuple(sorted(row for row in breaks if 0 < row < len(values))),
            full_scale=column.full_scale,
            rows=rows,
            table=number,
            place=place,
        )
        channels.append(channel)
    return channels


def _unit(column: Column, known: Stated) -> str | None:
    """A vibration channel's own unit, else its table's, else what looks like one, so that the user hears of it."""
    own = None if quantity(column.unit) == "time" else column.unit
    unknown = _LIKE_A_UNIT.search(column.name)
    return known_unit(own) or known.unit or own or (unknown[1] if unknown else None)


def _numbered(channels: list[Channel]) -> list[Channel]:
    """Signals that have no name, or share one, go by their number, and other columns by their place."""
    uses = Counter(channel.name for channel in channels if is_signal(channel.role))
    named, number = [], 0
    for channel in channels:
        name, signal = channel.name, is_signal(channel.role)
        number += signal
        if not name or name.endswith("/"):
            name += str(number) if signal else f"column {channel.place + 1}"
        elif signal and uses[name] > 1:
            name += f" {number}"
        named.append(replace(channel, name=name))
    return named
