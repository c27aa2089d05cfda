"""Nested named variables (MAT, NPZ) to recordings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..recording import Recording
from ..units import known_unit
from .columns import Column, titled, to_recordings
from .limits import check_channels, check_nesting
from .stated import stated
from .timebase import is_ramp

Place = tuple[str, ...]
# Shorter vectors are settings, as is anything this many times shorter than its neighbour.
_SHORTEST_SIGNAL = 8
_SETTINGS_RATIO = 100


def from_variables(variables: Mapping[str, Any]) -> list[Recording]:
    leaves = dict(_leaves(variables, ()))
    fields = {place: value for place, value in leaves.items() if not isinstance(value, np.ndarray)}
    arrays = {place: _upright(value) for place, value in leaves.items() if isinstance(value, np.ndarray)}
    longest = max(map(len, arrays.values()), default=0)
    lengths = {len(array) for array in arrays.values() if not (np.diff(array[:, 0]) > 0).all()}
    marks = {p: a for p, a in arrays.items() if lengths and len(a) not in lengths and (np.diff(a[:, 0]) > 0).all()}
    arrays = {place: array for place, array in arrays.items() if not _is_stray(array, longest) and place not in marks}
    check_channels(sum(array.shape[1] for array in arrays.values()))
    ramps = {p: a for p, a in arrays.items() if len(arrays) > 1 and a.shape[1] == 1 and is_ramp(a[:, 0])}
    signals = {place: array for place, array in arrays.items() if place not in ramps}

    recordings = []
    for place, array in signals.items():
        near = _fields_near(place, fields, list(signals))
        known = stated(near)
        # Simcenter Testlab stores SI values, beside a display unit and the factor that leads to it.
        if "factor" in near and (shown := known_unit(str(near.get("label")))):
            array, known = array * near["factor"], replace(known, unit=shown)
        times = [
            titled(other[-1], ramp[:, 0])
            for other, ramp in ramps.items()
            if len(ramp) == len(array) and other[:-1] == place[: len(other) - 1]
        ]
        recordings += to_recordings([*times, *_columns(".".join(place), array)], known)
    return recordings + [Recording(array[:, 0], unit="s", channel=".".join(place)) for place, array in marks.items()]


def _is_stray(array: np.ndarray, longest: int) -> bool:
    """Whether an array is settings, or flags left over in the workspace, beside the longest one."""
    if len(array) < max(_SHORTEST_SIGNAL, longest / _SETTINGS_RATIO):
        return True
    return len(array) < longest and len(np.unique(array[:4096])) <= 3


def _leaves(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    check_nesting(len(place))
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, Mapping):
        for name, inner in value.items():
            if not name.startswith("__"):
                yield from _leaves(inner, (*place, name))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, inner in enumerate(np.ravel(value) if isinstance(value, np.ndarray) else value, 1):
            yield from _leaves(inner, (*place, str(number)))
    elif isinstance(value, np.ndarray | np.generic) and value.size == 1:
        yield from _leaves(value.item(), place)
    elif isinstance(value, str | int | float) or (isinstance(value, np.ndarray) and value.dtype.kind in "fiu"):
        yield place, value


def _upright(array: np.ndarray) -> np.ndarray:
    """Samples down the rows: time is the longer axis."""
    array = array.squeeze()
    if array.ndim > 2:
        raise InputError(f"holds an array shaped {array.shape}; save a vector, or samples by channels")
    array = np.atleast_2d(array)
    return array.T if array.shape[0] < array.shape[1] else array


def _columns(name: str, array: np.ndarray) -> list[Column]:
    if array.shape[1] == 1:
        return [titled(name, array[:, 0])]
    return [Column(f"{name}[{n}]" if name and not is_ramp(v) else "", v) for n, v in enumerate(array.T, 1)]


def _fields_near(signal: Place, fields: dict[Place, Any], signals: list[Place]) -> dict[str, Any]:
    """The fields that can describe a signal, the closest last. Another signal's own fields do not."""

    def shared(a: Place, b: Place) -> int:
        return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))

    def number(place: Place) -> str | None:
        match = re.match(r"[A-Za-z](\d{2,})", place[-1])
        return match[1] if match else None

    near = [
        place
        for place in fields
        if shared(place, signal) >= max(shared(place, other) for other in signals)
        and number(place) in (None, number(signal))
    ]
    return {place[-1]: fields[place] for place in sorted(near, key=lambda place: shared(place, signal))}
