"""Nested named variables (MAT, NPZ, HDF5) to tables: the arrays of each struct, with the fields nearest to each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...units import known_unit, quantity
from ..decoding import decode
from ..limits import FIRST_VALUES, check_channels, check_nesting
from ..roles import SHORT_LIST
from ..stated import Stated, field_key, stated
from ..tables import Column, Table, titled
from ..timing import rises

Place = tuple[str, ...]
# Shorter vectors are settings, as is anything this many times shorter than its neighbour.
_SHORTEST_SIGNAL = 8
_SETTINGS_RATIO = 100
_MOST_SETTING_VALUES = 3  # distinct ones; a shorter array with more is a signal too
_NAMES = re.compile(r"names?|channels?|channelnames?|columns|columnnames|labels")


def from_variables(variables: Mapping[str, Any]) -> list[Table]:
    return from_leaves(dict(leaves_of(variables, ())))


def leaves_of(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """Each array, number, text and tuple of texts within a value, with the names that lead to it."""
    check_nesting(len(place))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        value = value.item() if value.size == 1 else value.ravel().tolist()
    if isinstance(value, Mapping):
        for name, inner in _records(value).items():
            if not name.startswith("__"):
                yield from leaves_of(inner, (*place, name))
    elif isinstance(value, list) and value and all(isinstance(inner, str | bytes) for inner in value):
        yield place, tuple(_text(inner) for inner in value[:256])
    elif isinstance(value, list):
        for number, inner in enumerate(value, 1):
            yield from leaves_of(inner, (*place, str(number)))
    elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "M" and value.size == 1:
        yield place, str(value.ravel()[0])
    elif isinstance(value, np.ndarray | np.generic) and value.size == 1:
        yield from leaves_of(value.item(), place)
    elif isinstance(value, str | bytes):
        yield place, _text(value)
    elif isinstance(value, int | float) or (isinstance(value, np.ndarray) and value.dtype.kind in "fiucM"):
        yield place, value


def from_leaves(leaves: dict[Place, Any]) -> list[Table]:
    fields = {place: value for place, value in leaves.items() if not isinstance(value, np.ndarray)}
    shaped = {place: value.squeeze() for place, value in leaves.items() if place not in fields and value.size}
    notes = [
        f"The array {'.'.join(place)!r} is shaped {array.shape}, and was not read. Save samples by channels."
        for place, array in shaped.items()
        if array.ndim > 2
    ]
    arrays = {place: _upright(array) for place, array in shaped.items() if array.ndim <= 2}
    arrays = {place: array for place, array in arrays.items() if len(array) >= _SHORTEST_SIGNAL or _rising(array)}
    check_channels(sum(array.shape[1] for array in arrays.values()))
    axes = {place: array for place, array in arrays.items() if _rising(array)}
    signals = [place for place in arrays if place not in axes]
    longest = max((len(arrays[place]) for place in signals), default=0)

    tables: dict[Place, list[Column]] = {}
    for place in [*axes, *signals]:
        columns = _columns(place, arrays[place], _fields_near(place, fields, [place, *signals], own=place in axes))
        if place not in axes and _is_stray(arrays[place], longest):  # but a speed is logged far more slowly
            columns = [c if quantity(c.unit) == "speed" else replace(c, role=SHORT_LIST) for c in columns]
        tables.setdefault(place[:-1], []).extend(columns)
    for group, columns in tables.items():
        # A struct with no time vector of its own takes the nearest one of its length.
        lengths = {len(c.values) for c in columns} - {len(array) for p, array in axes.items() if p[:-1] == group}
        for length in lengths:
            if fitting := [place for place, array in axes.items() if len(array) == length]:
                nearest = max(fitting, key=lambda place: _shared(place, group))
                columns[:0] = _columns(nearest, axes[nearest], _fields_near(nearest, fields, [nearest], own=True))
    return [*(Table(columns) for columns in tables.values()), Table([], notes=notes)]


def _text(value: str | bytes) -> str:
    try:
        return value if isinstance(value, str) else decode(value)
    except InputError:
        return ""  # a program's own bytes, and no field


def _records(struct: Mapping[str, Any]) -> Mapping[str, Any]:
    """An array of structs that each have a name, which arrives as a list for each field, as a struct for each name."""
    names = next((value for field, value in struct.items() if field.casefold() == "name"), None)
    if not isinstance(names, list) or not all(isinstance(name, str) and names.count(name) == 1 for name in names):
        return struct
    if not all(isinstance(value, list) and len(value) == len(names) for value in struct.values()):
        return struct
    return {name: {field: values[n] for field, values in struct.items()} for n, name in enumerate(names)}


def _upright(array: np.ndarray) -> np.ndarray:
    """Samples down the rows: time is the longer axis."""
    array = np.atleast_2d(array)
    return array.T if array.shape[0] < array.shape[1] else array


def _rising(array: np.ndarray) -> bool:
    """Whether an array is one vector of times, or of other places along an axis."""
    if array.shape[1] > 1 or len(array) < 3 or array.dtype.kind == "c":
        return False
    return array.dtype.kind == "M" or rises(array[:, 0]) or bool((array[1:64] > array[:63][: len(array) - 1]).all())


def _is_stray(array: np.ndarray, longest: int) -> bool:
    """Whether an array is settings, or flags left over in the workspace, beside the longest one."""
    if len(array) < longest / _SETTINGS_RATIO:
        return True
    return len(array) < longest and len(np.unique(array[:FIRST_VALUES])) <= _MOST_SETTING_VALUES


def _columns(place: Place, array: np.ndarray, near: dict[str, Any]) -> list[Column]:
    name, known, width = ".".join(place), stated(near), array.shape[1]
    if array.dtype.kind == "M":
        return [Column.of_times(name, array[:, 0])]
    # Simcenter Testlab stores SI values, beside a display unit and the factor that leads to it.
    if isinstance(near.get("factor"), float | int) and (shown := known_unit(str(near.get("label")))):
        array, known = array * near["factor"], replace(known, unit=shown)
    if isinstance(near.get("scale_factor"), float | int):  # netCDF's convention for packed samples
        array = array * near["scale_factor"] + near.get("add_offset", 0)
    lists = {
        field_key(key): list(value) for key, value in near.items() if isinstance(value, tuple) and len(value) == width
    }
    titles = next((texts for key, texts in lists.items() if _NAMES.fullmatch(key)), None) or _titles(name, array)
    columns = titled(titles, list(array.T), lists.get("units") or lists.get("unit"))
    if _rising(array):  # its own unit, and none of the signals' facts
        return [replace(column, unit=column.unit or known.unit, stated=Stated()) for column in columns]
    return [replace(column, stated=known) for column in columns]


def _titles(name: str, array: np.ndarray) -> list[str]:
    """The variable's name, numbered if it has several columns. One that rises may be a clock, and gets none."""
    if array.shape[1] == 1:
        return [name]
    return [f"{name}[{n}]" if name and not rises(values.real) else "" for n, values in enumerate(array.T, 1)]


def _shared(a: Place, b: Place) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _fields_near(array: Place, fields: dict[Place, Any], rivals: list[Place], own: bool) -> dict[str, Any]:
    """The fields that can describe an array, the closest last. Another array's own fields do not."""

    def number(place: Place) -> str | None:
        match = re.match(r"[A-Za-z](\d{2,})", place[-1])
        return match[1] if match else None

    near = [
        place
        for place in fields
        if _shared(place, array) >= (len(array) if own else max(_shared(place, other) for other in rivals))
        and number(place) in (None, number(array))
    ]
    return {place[-1]: fields[place] for place in sorted(near, key=lambda place: _shared(place, array))}
