"""Universal File Format: data sets 58 and 58b, in the units of data set 164."""

import math
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import pyuff

from ...errors import InputError
from ...units import known_unit, si_factor
from ..decoding import decode
from ..limits import check_channels
from ..roles import CLOCK, SPECTRUM
from ..stated import Stated, started
from ..tables import Column, Table

_FUNCTION, _UNITS = 58, 164
_GENERAL, _TIME_RESPONSE = 0, 1
# What an axis measures, by the format's codes.
_TIME, _FREQUENCY, _RPM, _ORDER = 17, 18, 19, 20
_MOTION = {8: "", 11: "/s", 12: "/s²"}  # what follows the unit of length
_ROLES = {2: "stress", 3: "strain", 5: "temperature", 9: "force", 13: "force", 15: "pressure", 21: "pressure"}
_LENGTHS = {"m": 1.0, "cm": 100.0, "mm": 1000.0, "in": 1 / 0.0254, "ft": 1 / 0.3048}  # in a metre
_BINARY_HEADER = re.compile(rb"^ {4}58b.*\n(?:.*\n){11}", re.MULTILINE)


def load(path: Path) -> list[Table]:
    # pyuff opens files by name, and takes their labels for UTF-8.
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "utf8.uff")).write_bytes(_in_utf8(path.read_bytes()))
        file = pyuff.UFF(str(copy))
        numbers = [number for number, kind in enumerate(file.get_dataset_types()) if kind in (_FUNCTION, _UNITS)]
        check_channels(len(numbers))
        sets = [file.read_datasets(number) for number in numbers]
    tables, length = [], None
    for each in sets:
        if each["type"] == _UNITS:
            length = next((unit for unit, n in _LENGTHS.items() if math.isclose(n, each["length"], rel_tol=1e-4)), None)
        else:
            tables.append(_table(each, length))
    return tables


def _in_utf8(content: bytes) -> bytes:
    content, binary = _BINARY_HEADER.subn(lambda header: decode(header[0]).encode(), content)
    content = content if binary else decode(content).encode()
    if not content[-256:].rstrip().endswith(b"-1"):
        raise InputError("is cut short; export it again")
    return content


def _table(function: dict[str, Any], length: str | None) -> Table:
    samples, axis, measured = function["data"], function["abscissa_spec_data_type"], function["ordinate_spec_data_type"]
    timed = function["func_type"] == _TIME_RESPONSE or (function["func_type"], axis) == (_GENERAL, _TIME)
    column = Column(
        _label(function, "rsp_ent_name", "ordinate_axis_lab", "id1"),
        samples,
        _label(function, "ordinate_axis_units_lab"),
    )
    if not timed or axis in (_FREQUENCY, _ORDER):
        column.role = SPECTRUM
        return Table([column])
    if len(samples) != function["num_pts"]:
        raise InputError(f"declares {function['num_pts']:,} samples but holds {len(samples):,}; export it again")
    if not known_unit(column.unit):
        column.role = _ROLES.get(measured)
        if measured == _RPM:
            column.unit = "rpm"
        elif length and measured in _MOTION:
            column.unit = known_unit(length + _MOTION[measured]) or column.unit

    seconds = si_factor(known_unit(_label(function, "abscissa_axis_units_lab")), "time") or 1.0
    known = started(function["id3"])
    with suppress(ValueError):  # the line is free text, though the format suggests this
        known = Stated(start=datetime.strptime(" ".join(function["id3"].split()), "%d-%b-%y %H:%M:%S"))
    if function["abscissa_spacing"]:
        return Table([column], replace(known, step=function["abscissa_inc"] * seconds or None))
    return Table([Column("abscissa", function["x"] * seconds, "s", role=CLOCK), column], known)


def _label(function: dict[str, Any], *keys: str) -> str:
    labels = (function[key].strip() for key in keys)
    return next((label for label in labels if label not in ("", "NONE")), "")
