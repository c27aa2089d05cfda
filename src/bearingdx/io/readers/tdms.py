"""National Instruments TDMS files."""

import logging
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling

from ...errors import InputError
from ...units import si_factor
from ..limits import check_unpacked
from ..stated import Stated, stated
from ..tables import Column, Table

_PROPERTIES = {
    "wf_increment": "dt",
    "wf_xunit_string": "x unit",
    "wf_start_time": "start",
    "unit_string": "unit",
    "NI_CM_Speed": "rpm",
}
_EPOCH_YEAR = 1904  # LabVIEW's zero, written when a channel has no start time

log_manager.set_level(logging.CRITICAL)  # we report damage ourselves, in one line


def load(path: Path) -> list[Table]:
    with TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("is cut short; copy it again, or close it in the logger first")
        groups = [(group, [channel for channel in group.channels() if len(channel)]) for group in file.groups()]
        check_unpacked(sum(len(c) * c.dtype.itemsize for _, channels in groups for c in channels), path)
        tables = []
        for group, channels in groups:
            table = Table([], _stated(group.properties).over(_stated(file.properties)), group.name)
            for channel in channels:
                table.columns.append(_column(channel))
                if _is_unscaled(channel.properties, group.properties, file.properties):
                    table.columns[-1].unit = "counts"
                    table.notes.append(f"The scale of channel {channel.name!r} is not understood, so it is in counts.")
            tables.append(table)
    return tables


def _column(channel: Any) -> Column:
    if channel.dtype.kind == "M":
        return Column.of_times(channel.name, channel[:])
    known = _stated(channel.properties)
    offset = channel.properties.get("wf_start_offset", 0) * (si_factor(known.axis_unit, "time") or 1)
    if known.start:
        known = replace(known, start=known.start + timedelta(seconds=offset))
    return Column(channel.name, channel[:] if channel.dtype.kind in "fiuc" else channel[:1], known.unit, known)


def _stated(properties: dict[str, Any]) -> Stated:
    fields = {
        _PROPERTIES.get(name, name): value.item() if isinstance(value, np.generic) else value
        for name, value in properties.items()
    }
    if fields.get("dt") == 1 and fields.get("x unit", "s") in ("s", ""):  # LabVIEW's default for an unknown step
        del fields["dt"]
    known = stated(fields)
    return replace(known, start=None) if known.start and known.start.year == _EPOCH_YEAR else known


def _is_unscaled(*properties: dict[str, Any]) -> bool:
    """Whether a scale is declared that npTDMS skips, which it only logs."""
    declared = any(
        each.get("NI_Scaling_Status") != "scaled" and any(name.endswith("]_Scale_Type") for name in each)
        for each in properties
    )
    return declared and get_scaling(*properties) is None
