"""WAV files. Integer samples become fractions of full scale."""

import re
from pathlib import Path

import soundfile

from ..errors import InputError
from ..recording import Recording
from .limits import check_channels, check_unpacked

# Recorders that stream write one of these in place of a length that they do not know yet.
_UNKNOWN_LENGTH = 0x7FFF0000


def load(path: Path) -> list[Recording]:
    with path.open("rb") as raw, soundfile.SoundFile(raw) as file:
        # libsndfile reads a file that is cut short without complaint, and only logs it.
        short = re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
        if short and int(short[2]) < int(short[1]) < _UNKNOWN_LENGTH:
            raise InputError("is cut short; copy or download it again")
        check_channels(file.channels)
        check_unpacked(file.frames * file.channels * 4, path)
        samples = file.read(dtype="float64" if file.subtype == "DOUBLE" else "float32", always_2d=True)
        return [Recording(row, float(file.samplerate), channel=str(n)) for n, row in enumerate(samples.T, 1)]
