"""LabVIEW measurement files."""

from pathlib import Path

import lvm_read
import numpy as np

from ..errors import InputError
from ..recording import Recording
from .stated import parse_time
from .timebase import rate_from_step, sampling_rate


def load(path: Path) -> list[Recording]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    # lvm_read.read unpickles a neighbouring .pkl file whatever its options say; read_str never does.
    content = lvm_read.read_str(text.rstrip("\n ") + "\n")
    segments = [content[n] for n in range(content["Segments"]) if "data" in content[n]]
    header = segments[0]
    if any(segment["Channel names"] != header["Channel names"] for segment in segments):
        raise InputError("holds segments with different channels; save each in its own file")
    data = np.concatenate([segment["data"] for segment in segments])
    times, recordings = None, []
    for place, (name, values) in enumerate(zip(header["Channel names"], data.T, strict=False)):
        if name == "X_Value":
            times = values
        elif name != "Comment":
            # Header cells stand one column to the right of their label, as the data do of the first X.
            at = place - (header["Channel names"][0] == "X_Value")
            cell = {key: row[at] for key, row in header.items() if isinstance(row, list) and at < len(row)}
            if cell.get("X_Dimension", "Time") != "Time":
                raise InputError("holds a spectrum or another function, not a time signal; save the waveform")
            if len(values) < cell.get("Samples", 0) and not text.endswith("\n"):
                raise InputError(f"declares {cell['Samples']:.0f} samples, but is cut short; copy it again")
            step = cell.get("Delta_X", 1)
            rate = rate_from_step(step) if step > 0 and step != 1 else None  # 1 is LabVIEW's "unknown"
            if times is not None and not np.isnan(times).all():
                timed = sampling_rate(times, "X_Value")
                rate = rate or (timed if timed != 1 else None)
            start = parse_time(f"{cell.get('Date')} {cell.get('Time')}")
            recordings.append(Recording(values, rate, cell.get("Y_Unit_Label"), channel=name, start=start))
    return recordings
