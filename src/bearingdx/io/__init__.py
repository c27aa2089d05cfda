"""Files to recordings: one `read` for every format."""

import math
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ..errors import BearingdxError, InputError, UsageError, first_line, require_positive
from ..recording import Recording
from ..units import quantity, require_unit, sensor_gain
from . import limits
from .tachometers import tachometer

# Suffix: the module whose `load(path)` returns the file's channels. Any other file is read as text.
FORMATS = {
    ".mat": "mat",
    ".wav": "wav",
    ".npy": "npy",
    ".npz": "npy",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".tdms": "tdms",
    ".uff": "uff",
    ".unv": "uff",
    ".lvm": "lvm",
}


def read_all(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    unit: str | None = None,
    rpm: float | None = None,
    sensitivity: str | float | None = None,
    tacho: str | int | None = None,
    pulses: int | None = None,
    vibration_only: bool = False,
) -> list[Recording]:
    """Every signal channel of a file, or the one named or numbered (from 1) by `channel`.

    `rate` and `unit` fill in what the file does not state and may not contradict it; `rpm` overrides it.
    `vibration_only` drops channels whose unit rules out vibration, unless `channel` asks for one.
    """
    require_positive(rate=rate, rpm=rpm, pulses=pulses)
    unit = require_unit(unit) if unit else None
    try:
        loaded = _load(Path(path))
        speeds = [found for found in loaded if found.unit == "rpm"]
        turning = _select(loaded, Path(path), tacho)[0] if tacho else speeds[0] if speeds and not rpm else None
        loaded = [found for found in loaded if found is not turning and found.unit not in ("rpm", "s")]
        channels = _select(loaded, Path(path), channel)
        if turning:
            channels = [_with_tacho(found, turning, rate, pulses or 1) for found in channels]
        if vibration_only and channel is None:
            channels = _vibration(channels)
        return [_complete(found, str(path), rate, unit, rpm, sensitivity) for found in channels]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    unit: str | None = None,
    rpm: float | None = None,
    sensitivity: str | float | None = None,
    tacho: str | int | None = None,
    pulses: int | None = None,
) -> Recording:
    """One channel of a file; see `read_all`. A file with several vibration channels needs `channel`."""
    channels = read_all(
        path,
        channel=channel,
        rate=rate,
        unit=unit,
        rpm=rpm,
        sensitivity=sensitivity,
        tacho=tacho,
        pulses=pulses,
        vibration_only=True,
    )
    if len(channels) > 1:
        raise InputError(
            f"{path}: holds several channels ({_names(channels)}); "
            "choose one with --channel or a manifest's channel column"
        )
    return channels[0]


def _with_tacho(found: Recording, turning: Recording, rate: float | None, pulses: int) -> Recording:
    rate = found.rate or rate
    own_rate = turning.rate if turning.rate != found.rate else rate and rate * len(turning) / len(found)
    tacho = tachometer(turning.channel, turning.samples, turning.unit, own_rate, pulses)
    median = float(np.nanmedian(tacho.values)) if tacho.kind == "speed" else 0
    return replace(found, tacho=tacho, rpm=median or found.rpm)


def _load(path: Path) -> list[Recording]:
    if not path.is_file():
        raise InputError("is not a file; name a recording" if path.exists() else "no such file; check the path")
    kind = FORMATS.get(path.suffix.lower(), "text")
    reader = import_module(f".{kind}", __name__)
    try:
        limits.check_file(path)
        channels: list[Recording] = [found for found in reader.load(path) if len(found)]
    except UsageError as error:  # a value that the file itself states
        raise InputError(f"{error}; correct the file") from error
    except BearingdxError:
        raise
    except PermissionError as error:
        raise InputError("permission denied; make the file readable") from error
    except Exception as error:  # parsers raise almost anything on damaged bytes
        raise InputError(
            f"cannot be read as {kind} ({first_line(error)}); it is damaged or cut short, so save it again"
        ) from error
    if not channels:
        raise InputError("holds no signal; save the samples as a column or vector of numbers")
    limits.check_channels(len(channels))
    return channels


def _select(channels: list[Recording], path: Path, wanted: str | int | None) -> list[Recording]:
    own = _own_recording(channels, path)
    if wanted is None:
        return own
    name = str(wanted).strip()
    if name.isdecimal() and 1 <= int(name) <= len(own):
        return [own[int(name) - 1]]
    part = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
    for matches in (
        [found for found in channels if found.channel == name],
        [found for found in channels if found.channel.casefold() == name.casefold()],
        [found for found in own if part.search(found.channel)],
    ):
        if len(matches) == 1:
            return matches
    raise InputError(f"has no single channel {name!r}; give --channel a number or one of {_names(own)}")


def _own_recording(channels: list[Recording], path: Path) -> list[Recording]:
    """Drop an earlier recording saved along by accident: 99.mat also holds X098_DE_time."""
    numbers = [re.match(r"[A-Za-z](\d{2,})_", found.channel) for found in channels]
    if not path.stem.isdecimal() or not all(numbers):
        return channels
    own = [found for found, n in zip(channels, numbers, strict=True) if n and int(n[1]) == int(path.stem)]
    return own or channels


def _vibration(channels: list[Recording]) -> list[Recording]:
    if kept := [found for found in channels if quantity(found.unit) != "other"]:
        return kept
    units = ", ".join(sorted({str(found.unit) for found in channels}))
    raise InputError(f"holds no vibration channel, only {units}; name one with --channel to use it anyway")


def _complete(
    found: Recording,
    file: str,
    rate: float | None,
    unit: str | None,
    rpm: float | None,
    sensitivity: str | float | None,
) -> Recording:
    if rate and found.rate and not math.isclose(rate, found.rate, rel_tol=2e-3):
        raise InputError(f"states {found.rate:g} Hz, but {rate:g} Hz was given; drop --rate or correct it")
    if unit and quantity(found.unit) and unit != found.unit:
        remedy = "convert it with --sensitivity" if quantity(found.unit) == "raw" else "drop --unit"
        raise InputError(f"states {found.unit} for channel {found.channel}, but {unit} was given; {remedy}")
    samples, unit = found.samples, unit or found.unit
    if sensitivity is not None and quantity(unit) in ("raw", None):
        if unit == "counts" and Path(file).suffix.lower() == ".wav":
            raise InputError("is read as fractions of full scale; use --unit V, taking full scale as 1 V")
        gain, unit = sensor_gain(sensitivity, unit)
        samples = samples * gain
    return replace(found, samples=samples, file=file, rate=rate or found.rate, unit=unit, rpm=rpm or found.rpm)


def _names(channels: list[Recording]) -> str:
    return ", ".join(found.channel for found in channels[:8]) + (", ..." if len(channels) > 8 else "")
