"""MATLAB files, versions 4 to 7.3."""

import math
import mmap
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

from pymatreader import read_mat
from scipy.io.matlab import matfile_version

from ...errors import InputError
from ..limits import check_nesting, check_unpacked
from ..tables import Table
from .variables import from_variables

_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CONTAINERS = {1, 2, 3, 16, 17}  # cell, struct, object, function, opaque
_SPARSE, _OPAQUE = 5, 17
_INFLATE = 1 << 16
_OBJECT = (
    "A MATLAB table, timetable, timeseries or other object cannot be read outside MATLAB. "
    "Save its numbers as plain arrays (table2array), or as CSV (writetable)."
)


def load(path: Path) -> list[Table]:
    version = matfile_version(path)[0]
    objects = _hdf5_objects(path) if version == 2 else []
    holds_object = _check_version_5(path) if version == 1 else bool(objects)
    with warnings.catch_warnings(action="ignore"):  # about MATLAB's objects, which are named below
        tables = from_variables(read_mat(path, ignore_fields=["#subsystem#", *objects]))
    return [*tables, Table([], notes=[_OBJECT])] if holds_object else tables


def _hdf5_objects(path: Path) -> list[str]:
    """The names of the variables that are MATLAB objects, whose numbers only point into `#subsystem#`."""
    from .hdf5 import opened

    with opened(path) as items:
        return [name.rpartition("/")[2] for name, item in items.items() if "MATLAB_object_decode" in item.attrs]


def _check_version_5(path: Path) -> bool:
    """Walk the element tags, and say whether there is an object.

    SciPy trusts the tags: a wrong type crashes it, and it unpacks any size.
    """
    unpacked, holds_object = 0, False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        order = "<" if data[126:128] == b"IM" else ">"
        position = 128
        while position + 8 <= len(data):
            kind, size = struct.unpack_from(order + "II", data, position)
            if position + 8 + size > len(data):
                raise InputError("is cut short; copy or download it again")
            element: Any = data
            start = position
            if kind == _COMPRESSED:
                packed = data[position + 8 : position + 8 + min(size, _INFLATE)]
                element, start = zlib.decompressobj().decompress(packed, _INFLATE), 0
            unpacked += struct.unpack_from(order + "I", element, start + 4)[0]
            check_unpacked(unpacked, path)
            _check_matrix(element, start, order, depth=0)
            holds_object |= b"\4\0MCOS" in element[start : start + _INFLATE]
            position += 8 + size
    return holds_object


def _check_matrix(data: Any, start: int, order: str, depth: int) -> None:
    check_nesting(depth)
    kind, size = struct.unpack_from(order + "II", data, start)
    end, position = start + 8 + size, start + 24
    if kind != _MATRIX:
        raise ValueError("a variable has a wrong tag")
    if size == 0 or position + 8 > len(data):
        return
    flags = struct.unpack_from(order + "I", data, start + 16)[0]
    array_class, parts = flags & 0xFF, 0
    while position < end and position + 8 <= len(data):
        kind, length = struct.unpack_from(order + "II", data, position)
        if kind >> 16:  # a small element, packed into its tag
            kind, length = kind & 0xFFFF, 0
        if position + 8 + length > end:
            raise ValueError("a variable overruns its place")
        if kind == _MATRIX and array_class in _CONTAINERS:
            _check_matrix(data, position, order, depth + 1)
        elif kind not in _DATA_TYPES:
            raise ValueError("a variable has an unknown type")
        elif parts == 0 and array_class not in (_SPARSE, _OPAQUE) and position + 8 + length <= len(data):
            shape = struct.unpack_from(f"{order}{length // 4}I", data, position + 8)
            if math.prod(shape) > size:
                raise ValueError("a variable is larger than its data")
        position += 8 + length + -length % 8
        parts += 1
    # Shape, name, then the real and any imaginary part, after two index parts if sparse.
    needed = 3 + bool(flags & 0x800) + 2 * (array_class == _SPARSE)
    if position >= end and array_class not in _CONTAINERS and parts < needed:
        raise ValueError("a variable lacks its data")
