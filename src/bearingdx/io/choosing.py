"""Choosing among a file's channels, and telling the user of those that were left."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError, require_positive
from ..recording import Recording
from ..units import quantity, require_unit
from . import roles
from .channels import Channel, channels_of
from .tables import Table
from .tachometers import tachometer, typed_rpm
from .weighing import in_unit, recording_of


@dataclass(frozen=True)
class Wanted:
    """What the user asks for and knows, as `read_all` describes it."""

    channel: str | int | None = None
    rate: float | None = None
    unit: str | None = None
    rpm: float | None = None
    sensitivity: str | float | None = None
    tacho: str | int | None = None
    pulses: int | None = None
    vibration_only: bool = False
    live: bool = False  # these are a stream's first lines, so a speed that stands still may yet move

    def __post_init__(self) -> None:
        require_positive(rate=self.rate, rpm=self.rpm, pulses=self.pulses)
        object.__setattr__(self, "unit", require_unit(self.unit) if self.unit else None)


@dataclass(frozen=True)
class Contents:
    recordings: list[Recording]
    others: dict[str, str]  # the role of each remaining column, by name
    channels: list[Channel]  # that the recordings came from
    turning: Channel | None  # that the first one's tachometer came from


def contents_of(tables: list[Table], wanted: Wanted, file: str | None = None) -> Contents:
    channels = channels_of(tables)
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    own = _own_recording(channels, Path(file or "").stem)
    turning = _find(wanted.tacho, channels, own, "`tacho`") if wanted.tacho else None
    chosen = _choose(channels, own, turning, wanted, notes)

    speeds = [turning or (None if wanted.rpm else _speed_beside(channel, own, wanted.live)) for channel in chosen]
    left = [channel for channel in channels if channel not in chosen and channel not in speeds]
    if wanted.channel is None:
        notes += _left_out(left, own)
    elif chosen[0].role != roles.VIBRATION:
        notes.append(f"This channel seems to hold no vibration ({chosen[0].role}), and was taken as asked.")
    recordings = [_recording(channel, speed, wanted) for channel, speed in zip(chosen, speeds, strict=True)]
    others = {channel.name: channel.role for channel in channels if channel not in chosen}
    if turning and roles.is_signal(turning.role):
        others[turning.name] = roles.TACHOMETER
    named = [replace(found, file=file, notes=(*found.notes, *notes)) for found in recordings]
    return Contents(named, others, chosen, speeds[0] if named[0].tacho else None)


def listed(names: list[str], most: int = 32) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def _choose(
    channels: list[Channel], own: list[Channel], turning: Channel | None, wanted: Wanted, notes: list[str]
) -> list[Channel]:
    signals = [c for c in own if roles.is_signal(c.role) and c is not turning]
    if not signals and any(c.role == roles.SPECTRUM for c in channels):
        raise InputError("holds a spectrum or another function, not a time signal; export the time waveform")
    if not signals:
        found = f", only {_with_roles(channels)}" if channels else ""
        remedy = notes[0] if notes else "Save the samples as a column or vector of numbers."
        raise InputError(f"holds no signal{found}; {remedy[0].lower()}{remedy[1:].rstrip('.')}")
    if wanted.channel is not None:
        channel = _find(wanted.channel, channels, own, "`channel`")
        if channel is turning or not roles.is_signal(channel.role):
            role = roles.TACHOMETER if channel is turning else channel.role
            raise InputError(f"its channel {channel.name!r} is no waveform to judge ({role}); choose another")
        return [channel]
    vibration = [c for c in signals if c.role == roles.VIBRATION]
    if wanted.vibration_only and not vibration:
        raise InputError(
            f"holds no vibration channel, only {_with_roles(signals)}; name one with `channel` to use it anyway"
        )
    return vibration if wanted.vibration_only else signals


def _find(wanted: str | int, channels: list[Channel], own: list[Channel], option: str) -> Channel:
    """The channel with a number (from 1), a name, or a word of its name."""
    signals = [c for c in own if roles.is_signal(c.role)]
    name = str(wanted).strip()
    if name.isdecimal() and 1 <= int(name) <= len(signals):
        return signals[int(name) - 1]
    part = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
    for matches in (
        [c for c in signals if c.name == name],
        [c for c in channels if c.name == name],
        [c for c in channels if name.casefold() in (c.name.casefold(), f"{c.name} ({c.unit})".casefold())],
        [c for c in signals if part.search(c.name)],
        [c for c in own if part.search(c.name)],
    ):
        if len(matches) == 1:
            return matches[0]
    offered = signals if option == "`channel`" else [c for c in own if c.role not in (roles.TEXT, roles.EMPTY)]
    raise InputError(
        f"has no single channel {name!r}; give {option} a number or one of {listed([c.name for c in offered])}"
    )


def _own_recording(channels: list[Channel], stem: str) -> list[Channel]:
    """Without an earlier recording that was saved along by accident: 99.mat also holds X098_DE_time."""
    if not stem.isdecimal():
        return channels
    numbers = {c: re.match(r"[A-Za-z](\d{2,})_", c.name) for c in channels if roles.is_signal(c.role)}
    others = [c for c, number in numbers.items() if number and int(number[1]) != int(stem)]
    return (
        [c for c in channels if c not in others] if all(numbers.values()) and len(others) < len(numbers) else channels
    )


def _speed_beside(channel: Channel, channels: list[Channel], live: bool) -> Channel | None:
    """The file's own speed column, if its unit is known and it is not switched off."""
    may_start = live and not channel.stated.rpm
    speeds = [c for c in channels if c.role == roles.SPEED and c.unit and (may_start or np.nanmedian(c.values))]
    beside = [c for c in speeds if c.table == channel.table]
    return beside[0] if beside else speeds[0] if len(speeds) == 1 else None


def _recording(channel: Channel, speed: Channel | None, wanted: Wanted) -> Recording:
    found = recording_of(channel, wanted.rate, wanted.rpm)
    if channel.role == roles.VIBRATION or wanted.channel is not None:
        found = in_unit(found, channel.full_scale, wanted.unit, wanted.sensitivity)
    if channel.stated.sensitivity and quantity(found.unit) == "raw" and not wanted.live:
        note = f"The file names a sensitivity of {channel.stated.sensitivity}. To convert by it, give `sensitivity`."
        found = replace(found, notes=(*found.notes, note))
    if speed is None:
        return found
    if speed.values.dtype.kind not in "fiu":
        raise InputError(f"its channel {speed.name!r} holds no numbers; give `tacho` another")
    if not (wanted.tacho or wanted.live) and (typed := typed_rpm(speed.values, speed.unit)):
        return replace(found, rpm=typed)
    turning = recording_of(speed, None)
    if turning.rate == recording_of(channel, None).rate:
        # The file's one rate cannot be that of a channel with far fewer or more rows, which spans the same time.
        in_step = math.isclose(speed.rows, channel.rows, rel_tol=0.1)
        turning = replace(turning, rate=found.rate if in_step else None)
    tacho = tachometer(turning, found, wanted.pulses or 1, channel.clock.origin if channel.clock else 0.0)
    median = float(np.median(tacho.values)) if tacho.kind == "speed" else None
    return replace(found, tacho=tacho, rpm=wanted.rpm or median or found.rpm)


def _left_out(channels: list[Channel], own: list[Channel]) -> list[str]:
    silent = (roles.CLOCK, roles.INDEX, roles.SETTING, roles.FREQUENCY_AXIS)
    left = [c if c in own else replace(c, role="another recording") for c in channels if c.role not in silent]
    return [f"Not judged: {_with_roles(left)}."] if left else []


def _with_roles(channels: list[Channel]) -> str:
    def described(channel: Channel) -> str:
        example = (
            f", such as {str(channel.values[0])[:30]!r}" if channel.role == roles.TEXT and len(channel.values) else ""
        )
        return f"{channel.name!r} ({channel.role}{example})"

    return listed(list(dict.fromkeys(map(described, channels))))
