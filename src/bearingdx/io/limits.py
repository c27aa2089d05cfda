"""The limits on input, checked before anything large is allocated."""

import zipfile
from pathlib import Path

from ..errors import InputError

MAX_BYTES = 4 << 30
MAX_CHANNELS = 256
MAX_NESTING = 16
FIRST_VALUES = 4096  # of a column: enough to tell what it is
# Measured vibration hardly compresses; anything large that shrank this much is not a recording.
MAX_RATIO = 100
_RATIO_APPLIES_FROM = 128 << 20


def check_file(path: Path) -> None:
    size = path.stat().st_size
    if size == 0:
        raise InputError("is empty; save or download it again")
    check_unpacked(size, path)


def check_unpacked(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise InputError(f"holds {size / 2**30:.1f} GiB, over the limit of {MAX_BYTES >> 30} GiB; split it")
    if size > _RATIO_APPLIES_FROM and size > MAX_RATIO * path.stat().st_size:
        raise InputError(
            f"unpacks to {size >> 20} MiB, over the limit of {MAX_RATIO} times its size; save it uncompressed"
        )


def check_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path)


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(f"has {count} columns or channels, over the limit of {MAX_CHANNELS}; save fewer")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"is nested deeper than the limit of {MAX_NESTING} levels; save the signal itself")
