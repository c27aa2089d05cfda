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

from ..errors import InputError
from ..recording import Recording
from .limits import check_nesting, check_unpacked
from .variables import from_variables

_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CONTAINERS = {1, 2, 3, 16, 17}  # cell, struct, object, function, opaque
_SPARSE, _OPAQUE = 5, 17
_INFLATE = 1 << 16


def load(path: Path) -> list[Recording]:
    version = matfile_version(path)[0]
    if version == 1:
        _check_version_5(path)
    elif version == 2:
        _check_hdf5(path)
    with warnings.catch_warnings(action="ignore"):  # about MATLAB classes that hold no signal
        return from_variables(read_mat(path))


def _check_version_5(path: Path) -> None:
    """Walk the element tags. SciPy trusts them: a wrong type crashes it, and it unpacks any size."""
    unpacked = 0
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
            position += 8 + size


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


def _check_hdf5(path: Path) -> None:
    import h5py

    sizes = []
    with h5py.File(path, "r") as file:

        def visit(name: str, link: Any) -> None:
            check_nesting(name.count("/"))
            item = file[name] if isinstance(link, h5py.HardLink) else None
            if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
                raise InputError("links to data elsewhere; save the samples in the file itself")
            sizes.append(item.nbytes if isinstance(item, h5py.Dataset) else 0)

        links: list[tuple[str, Any]] = []
        file.visititems_links(lambda name, link: links.append((name, link)))
        for name, link in links:
            visit(name, link)
    check_unpacked(sum(sizes), path)
