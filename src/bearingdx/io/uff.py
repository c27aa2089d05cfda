"""Universal File Format, data sets 58 and 58b."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyuff

from ..errors import InputError
from ..recording import Recording
from .limits import check_channels
from .timebase import rate_from_step, sampling_rate

_TIME_RESPONSE, _GENERAL, _TIME_AXIS = 1, 0, 17


def load(path: Path) -> list[Recording]:
    file = pyuff.UFF(str(path))
    numbers = [number for number, kind in enumerate(file.get_set_types()) if kind == 58]
    check_channels(len(numbers))
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - 256))
        if not raw.read().rstrip().endswith(b"-1"):
            raise InputError("is cut short; export it again")
    functions = [file.read_sets(number) for number in numbers]
    signals = [
        function
        for function in functions
        if function["func_type"] == _TIME_RESPONSE
        or (function["func_type"], function["abscissa_spec_data_type"]) == (_GENERAL, _TIME_AXIS)
    ]
    if functions and not signals:
        raise InputError("holds a spectrum or another function, not a time signal; export the time history")
    names = [_name(signal) for signal in signals]
    return [
        _recording(signal, name if name and names.count(name) == 1 else f"{name} {n}".strip())
        for n, (signal, name) in enumerate(zip(signals, names, strict=True), 1)
    ]


def _name(function: dict[str, Any]) -> str:
    names = (function[key].strip() for key in ("rsp_ent_name", "ordinate_axis_lab", "id1"))
    return next((name for name in names if name not in ("", "NONE")), "")


def _recording(function: dict[str, Any], name: str) -> Recording:
    samples = function["data"]
    if len(samples) != function["num_pts"]:
        raise InputError(f"declares {function['num_pts']:,} samples but holds {len(samples):,}; export it again")
    even = function["abscissa_spacing"]
    rate = rate_from_step(function["abscissa_inc"]) if even else sampling_rate(function["x"], "abscissa")
    start = None
    with suppress(ValueError):  # the line is free text
        start = datetime.strptime(function["id3"].strip(), "%d-%b-%y %H:%M:%S")
    unit = function["ordinate_axis_units_lab"].strip()
    return Recording(samples, rate, unit=None if unit == "NONE" else unit, channel=name, start=start)
