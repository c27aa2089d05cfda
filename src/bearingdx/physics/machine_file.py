"""A machine from its description in TOML. A mistake is reported with its line and the remedy."""

import math
import re
import tomllib
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..errors import InputError, UsageError, first_line
from ..io.decoding import decode
from .bearing import Bearing
from .machine import FittedBearing, Machine, Shaft

_MAX_CHARACTERS, _MAX_SHAFTS, _MAX_BEARINGS = 100_000, 32, 16
_MAX_RATIO = 10_000
_MACHINE_KEYS = ("name", "group", "support", "alert_mm_s", "alarm_mm_s", "shaft")
_SHAFT_KEYS = ("name", "bearings", "vanes", "driven_by", "teeth", "ratio")


def load_machine(path: str | Path) -> Machine:
    """Read a machine file; see `parse_machine`."""
    try:
        with Path(path).open("rb") as file:
            text = decode(file.read(4 * _MAX_CHARACTERS + 1))
    except InputError as error:
        raise UsageError(f"{path}: is not text; a machine file is TOML") from error
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({first_line(error)}); check the machine file's path") from error
    return parse_machine(text, str(path))


def parse_machine(text: str, source: str = "the machine file") -> Machine:
    """A machine from the text of a machine file.

    Parameters
    ----------
    text
        TOML with the optional keys `group`, `support`, `alert_mm_s` and `alarm_mm_s`, and a `[[shaft]]` table for
        each shaft. A shaft has a `name`, and may have `bearings`, `vanes`, `driven_by` (by default the shaft
        before it), and `teeth = [driving, driven]` or `ratio`, its speed over its driver's. A bearing is a
        designation, or a table with a `name` and its geometry (`balls`, `ball`, `pitch`, `angle`) or its orders
        (`bpfo`, `bpfi`, `bsf`, `ftf`).
    source
        What messages call the text.

    Raises
    ------
    UsageError
        For any mistake, with its line.
    """
    if len(text) > _MAX_CHARACTERS:
        raise UsageError(f"{source}: is over the limit of {_MAX_CHARACTERS} characters; describe one machine in it")
    lines = list(enumerate(text.removeprefix("\ufeff").split("\n"), 1))
    try:
        values = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        line = match[1] if (match := re.search(r"at line (\d+)", str(error))) else len(text.rstrip().split("\n"))
        raise UsageError(
            f"{source}, line {line}: is not TOML ({first_line(error).split(' (at ')[0]}); write each key once, "
            'text in straight quotes and numbers with a point, like bearings = ["6312"] or ratio = 0.62'
        ) from error
    top = _Table(values, lines, source)
    top.allow_only(_MACHINE_KEYS)
    machine = Machine(
        _shafts(top) or (Shaft(),),
        top.choice("group", (1, 2)),
        top.choice("support", ("rigid", "flexible")),
        top.number("alert_mm_s"),
        top.number("alarm_mm_s"),
    )
    if machine.alert_mm_s and machine.alarm_mm_s and machine.alert_mm_s > machine.alarm_mm_s:
        raise top.mistake("alert_mm_s", "alert_mm_s is over alarm_mm_s; swap them")
    return machine


@dataclass(frozen=True)
class _Table:
    """A table's values with its numbered lines, as `tomllib` keeps no places."""

    values: dict[str, Any]
    lines: list[tuple[int, str]]
    source: str

    def mistake(self, key: str, message: str, holding: str = "") -> UsageError:
        """At the key's line, or at the first line from there on that holds some text."""
        sets_key = re.compile(rf"""[\s\["']*{re.escape(key)}["']?\s*[=.\]]""")
        start = next((index for index, (_, line) in enumerate(self.lines) if sets_key.match(line)), 0)
        number = next((number for number, line in self.lines[start:] if holding in line), self.lines[start][0])
        return UsageError(f"{self.source}, line {number}: {message}")

    def allow_only(self, keys: tuple[str, ...]) -> None:
        for key in self.values:
            if key in keys:
                continue
            if key in _MACHINE_KEYS + _SHAFT_KEYS:
                remedy = "move it above the first [[shaft]]" if key in _MACHINE_KEYS else "put it under a [[shaft]]"
            elif close := get_close_matches(key.lower(), keys, 1):
                remedy = f"write {close[0]}"
            else:
                remedy = f"use {', '.join(keys)}"
            raise self.mistake(key, f"{key!r} is not a key here; {remedy}")

    def choice(self, key: str, allowed: tuple[Any, ...]) -> Any:
        if key not in self.values:
            return None
        for option in allowed:
            if str(self.values[key]).lower() == str(option):
                return option
        raise self.mistake(key, f"{key} cannot be {self.values[key]!r}; write {' or '.join(map(repr, allowed))}")

    def number(self, key: str) -> float | None:
        value = self.values.get(key)
        if value is not None and not (type(value) in (int, float) and 0 < value < math.inf):
            raise self.mistake(key, f"{key} cannot be {value!r}; write a number above zero, without quotes")
        return value


def _shafts(top: _Table) -> tuple[Shaft, ...]:
    listed = top.values.get("shaft", [])
    if not isinstance(listed, list) or not all(isinstance(values, dict) for values in listed):
        raise top.mistake("shaft", "each shaft is a table of its own; start it with [[shaft]], in double brackets")
    if len(listed) > _MAX_SHAFTS:
        raise top.mistake("shaft", f"there are over {_MAX_SHAFTS} shafts; describe only those near the sensor")
    starts = [index for index, (_, line) in enumerate(top.lines) if re.match(r"\s*\[\[\W*shaft\W*\]\]", line)]
    starts = starts if len(starts) == len(listed) else [0] * len(listed)  # written inline
    tables, shafts = {}, dict[str, Shaft]()
    for values, start, stop in zip(listed, starts, [*starts[1:], 0], strict=False):
        table = _Table(values, top.lines[start : stop or None], top.source)
        shaft = _shaft(table, next(reversed(shafts), None))
        name = str(shaft.name)
        if name in shafts:
            raise table.mistake("name", f"two shafts are named {name!r}; give each its own name")
        tables[name], shafts[name] = table, shaft
    return tuple(replace(shaft, ratio=_overall_ratio(name, shafts, tables)) for name, shaft in shafts.items())


def _shaft(table: _Table, previous: str | None) -> Shaft:
    """A shaft whose `ratio` is still to the shaft that drives it."""
    table.allow_only(_SHAFT_KEYS)
    values = table.values
    if type(values.get("name")) not in (str, int) or not str(values["name"]).strip():
        raise table.mistake("name", 'this shaft has no name; add one, like name = "input"')
    if previous is None and (keys := [key for key in ("driven_by", "teeth", "ratio") if key in values]):
        raise table.mistake(
            keys[0], f"the first shaft turns at the given speed; move {keys[0]} to the shaft that is driven"
        )
    if "vanes" in values and not _is_count(values["vanes"]):
        raise table.mistake("vanes", f"vanes cannot be {values['vanes']!r}; write their number, like vanes = 5")
    ratio, teeth = table.number("ratio"), values.get("teeth")
    if teeth is not None:
        if not (isinstance(teeth, list) and len(teeth) == 2 and all(map(_is_count, teeth))):
            raise table.mistake("teeth", "teeth are two whole numbers; write [driving, driven], like [23, 61]")
        if ratio:
            raise table.mistake("ratio", "the teeth already give the ratio; keep teeth for gears, or ratio for a belt")
        ratio, teeth = teeth[0] / teeth[1], (teeth[0], teeth[1])
    driver = str(values["driven_by"]) if "driven_by" in values else previous
    return Shaft(str(values["name"]), ratio or 1.0, _bearings(table), values.get("vanes"), teeth, driver)


def _is_count(value: object) -> bool:
    return type(value) is int and 0 < value < 10_000


def _overall_ratio(name: str, shafts: dict[str, Shaft], tables: dict[str, _Table]) -> float:
    ratio, path = 1.0, [name]
    while (driver := shafts[path[-1]].driven_by) is not None:
        table = tables[path[-1]]
        if driver not in shafts:
            others = " or ".join(repr(other) for other in shafts if other != path[-1])
            raise table.mistake("driven_by", f"no shaft is named {driver!r}; write {others}")
        if driver in path:
            raise table.mistake(
                "driven_by", f"{driver!r} ends up driving itself; name the shaft that is nearer to the first one"
            )
        ratio *= shafts[path[-1]].ratio
        path.append(driver)
    if not 1 / _MAX_RATIO <= ratio <= _MAX_RATIO:
        raise tables[name].mistake(
            "ratio", f"{name!r} would turn {ratio:g} times as fast as the first shaft; check the ratios and teeth"
        )
    return ratio


def _bearings(table: _Table) -> tuple[FittedBearing, ...]:
    listed = table.values.get("bearings", [])
    listed = listed if isinstance(listed, list) else [listed]
    if len(listed) > _MAX_BEARINGS:
        raise table.mistake("bearings", f"there are over {_MAX_BEARINGS} bearings; list only those near the sensor")
    fitted = []
    for entry in listed:
        try:
            fitted.append(_bearing(entry))
        except UsageError as error:
            shown = next(iter(entry.values()), "") if isinstance(entry, dict) else entry
            raise table.mistake("bearings", str(error), holding=str(shown)) from error
    return tuple(dict.fromkeys(fitted))


def _bearing(entry: object) -> FittedBearing:
    """From a designation, text like 'balls=9,ball=7.94,pitch=39.04', or a table with such text or such keys."""
    parts = dict(entry) if isinstance(entry, dict) else {"geometry" if "=" in str(entry) else "name": entry}
    name = str(parts.pop("name", ""))
    if not parts:
        return FittedBearing.from_name(name)
    text = ",".join(str(value) if key in ("geometry", "orders") else f"{key}={value}" for key, value in parts.items())
    is_orders = re.search(r"(?i)bpf|bsf|ftf", text)
    bearing = Bearing.parse(orders=text) if is_orders else Bearing.parse(geometry=text or "nothing")
    assert bearing
    return FittedBearing.of(replace(bearing, name=name or bearing.name))
