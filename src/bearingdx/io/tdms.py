"""National Instruments TDMS files."""

import logging
from dataclasses import replace
from pathlib import Path

from nptdms import TdmsFile
from nptdms.log import log_manager

from ..errors import InputError
from ..recording import Recording
from .columns import Column, to_recordings
from .limits import check_unpacked
from .stated import stated
from .timebase import is_ramp

_PROPERTIES = {"wf_increment": "dt", "wf_start_time": "start", "unit_string": "unit", "NI_CM_Speed": "rpm"}
_EPOCH_YEAR = 1904  # LabVIEW's zero, written when a channel has no start time

log_manager.set_level(logging.CRITICAL)  # we report damage ourselves, in one line


def load(path: Path) -> list[Recording]:
    recordings: list[Recording] = []
    with TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("is cut short; copy it again, or close it in the logger first")
        groups = [
            (group, channels)
            for group in file.groups()
            if (channels := [c for c in group.channels() if len(c) and c.dtype.kind in "fiu"])
        ]
        check_unpacked(sum(len(c) * c.dtype.itemsize for _, channels in groups for c in channels), path)
        for group, channels in groups:
            columns = [Column(c.name, c[:], c.properties.get("unit_string")) for c in channels]
            times = [column for column in columns if len(columns) > 1 and is_ramp(column.values)]
            for channel, column in zip(channels, columns, strict=True):
                if any(column is time for time in times):
                    continue
                if str(channel.properties.get("wf_xunit_string", "")).lower() == "hz":
                    continue  # a spectrum
                properties = {**file.properties, **group.properties, **channel.properties}
                if properties.get("wf_increment") == 1:  # LabVIEW's default when the step is unknown
                    del properties["wf_increment"]
                known = stated({_PROPERTIES.get(name, name): value for name, value in properties.items()})
                if known.start and known.start.year == _EPOCH_YEAR:
                    known = replace(known, start=None)
                if len(groups) > 1:
                    column.name = f"{group.name}/{column.name}"
                recordings += to_recordings([*times, column], known)
    return recordings
