"""WAV and FLAC files. Whole-number samples become fractions of full scale, unless the file is calibrated."""

import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import soundfile

from ...errors import InputError
from ...units import G
from ..decoding import decode
from ..limits import check_channels, check_unpacked
from ..stated import stated
from ..tables import Column, Table
from .header import fields_in

# Recorders that stream write one of these in place of a length that they do not know yet.
_UNKNOWN_LENGTH = 0x7FFF0000
_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_24": 24, "PCM_32": 32}  # the rest are decoded to 16
_MOST_CHUNKS = 64
# Digiducer's: version 1, a serial number, then each channel's 24-bit counts for 1 m/s².
_CALIBRATION = re.compile(rb"\S+\s+\S+\s+1\d{6}(\d{5})(\d{5})")
_BROADCAST_TIME = slice(320, 338)  # of a bext chunk: 2026-03-1409:30:00


def load(path: Path) -> list[Table]:
    with path.open("rb") as raw:
        chunks = _chunks(raw)
        raw.seek(0)
        with soundfile.SoundFile(raw) as file:
            _refuse_if_cut(file.extra_info)
            check_channels(file.channels)
            check_unpacked(file.frames * file.channels * 4, path)
            samples = file.read(dtype="float64" if file.subtype == "DOUBLE" else "float32", always_2d=True)
            if len(samples) < file.frames:
                raise InputError("is cut short; copy or download it again")
            fields = {"date": file.date} | fields_in(file.comment.splitlines())
            rate = float(file.samplerate)
            full_scale = None if file.subtype in ("FLOAT", "DOUBLE") else 2.0 ** (_BITS.get(file.subtype, 16) - 1)
    if (moment := chunks.get(b"bext", b"")[_BROADCAST_TIME])[:1].isdigit():
        fields |= {"date": decode(moment[:10]), "time": decode(moment[10:]).replace("-", ":")}
    columns = [Column(str(n), row, full_scale=full_scale) for n, row in enumerate(samples.T, 1)]
    known = stated(fields)
    table = Table(columns, replace(known, rate=rate, step=None, unit=None if full_scale else known.unit))
    return [_calibrated(table, chunks[b"CAL1"]) if b"CAL1" in chunks else table]


def _refuse_if_cut(log: str) -> None:
    """libsndfile reads a file that is cut short without complaint, and only logs it."""
    short = re.search(r"^data : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    short64 = re.search(r"frame count (\d+) does not match value from 'ds64' chunk of (\d+)", log)
    if (short and int(short[2]) < int(short[1]) < _UNKNOWN_LENGTH) or (short64 and int(short64[1]) < int(short64[2])):
        raise InputError("is cut short; copy or download it again")


def _chunks(file: BinaryIO) -> dict[bytes, bytes]:
    """The start of each RIFF chunk, by name."""
    chunks: dict[bytes, bytes] = {}
    place = 12
    for _ in range(_MOST_CHUNKS if file.read(4) in (b"RIFF", b"RF64") else 0):
        file.seek(place)
        if len(head := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", head)
        chunks[name] = file.read(min(size, 512))
        place += 8 + size + size % 2
    return chunks


def _calibrated(table: Table, chunk: bytes) -> Table:
    match = _CALIBRATION.match(chunk)
    gains = [int(gain) for gain in match.groups()] if match else []
    if len(table.columns) > len(gains) or not all(gains):
        return replace(table, notes=["The file's calibration (CAL1) was not understood, so its levels have no unit."])
    columns = [
        Column(column.name, column.values * (2**23 / gain / G), "g")
        for column, gain in zip(table.columns, gains, strict=False)
    ]
    return replace(table, columns=columns)
