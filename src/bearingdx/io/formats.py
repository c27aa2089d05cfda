"""Which reader opens a file, and what a failure to read it means."""

import re
from importlib import import_module
from pathlib import Path

from ..errors import BearingdxError, InputError, UsageError, first_line
from . import limits
from .tables import Table

# Suffix: the module in `readers` whose `load(path)` returns the file's tables.
FORMATS = {
    **dict.fromkeys([".wav", ".flac"], "audio"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], "hdf5"),
    **dict.fromkeys([".npy", ".npz"], "npy"),
    **dict.fromkeys([".xlsx", ".xlsm"], "sheets"),
    **dict.fromkeys([".uff", ".unv"], "uff"),
    ".lvm": "lvm",
    ".mat": "mat",
    ".parquet": "parquet",
    ".tdms": "tdms",
}
# A file with any other suffix goes by its first bytes: .xls is as often text as a workbook.
_SIGNATURES = {
    "audio": rb"(?:RIFF|RF64)....WAVE|fLaC",
    "hdf5": rb"\x89HDF",
    "lvm": rb"LabVIEW Measurement",
    "mat": rb"MATLAB \d",
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1",
    "sheets": rb"\xd0\xcf\x11\xe0",
    "tdms": rb"TDSm",
    "uff": rb"    -1\s*\n +\d+",
}
_NOT_READ = {
    rb"(?i)\W*<(?:!doctype html|html|head)": "is a web page, not a recording; the download failed, so fetch it again",
    rb"\W*<\?xml": "is XML, which is not read; export it as CSV, WAV, UFF, TDMS or MAT",
}
_JSON = rb'[\s\[]*\{\s*"[^"]*"\s*:'
_ARCHIVE = rb"PK\x03\x04|\x1f\x8b|7z\xbc\xaf|Rar!"


def reader_of(path: Path) -> str:
    """The name of the reader for a file: by its suffix, else by its first bytes, else text."""
    with path.open("rb") as file:
        head = file.read(512)
        if re.match(_JSON, head):  # a line of it may also stand above a table
            file.seek(max(path.stat().st_size - 512, 0))
            if file.read().rstrip().endswith((b"}", b"]")):
                raise InputError("is JSON, which is not read; export it as CSV, WAV, UFF, TDMS or MAT")
    for signature, message in _NOT_READ.items():
        if re.match(signature, head):
            raise InputError(message)
    by_content = (name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    reader = FORMATS.get(path.suffix.lower()) or next(by_content, "text")
    if reader == "text" and re.match(_ARCHIVE, head):
        raise InputError("is an archive, or in a packed format that is not read; unpack it, or export it as CSV")
    return reader


def load(path: Path) -> list[Table]:
    if not path.is_file():
        raise InputError("is not a file; name a recording" if path.exists() else "no such file; check the path")
    try:
        limits.check_file(path)
        tables: list[Table] = import_module(f".readers.{reader_of(path)}", __package__).load(path)
    except UsageError as error:  # a value that the file itself states
        raise InputError(f"{error}; correct the file") from error
    except BearingdxError:
        raise
    except PermissionError as error:
        raise InputError("permission denied; make the file readable") from error
    except Exception as error:  # parsers raise almost anything on damaged bytes
        kind = path.suffix[1:].upper() if path.suffix.lower() in FORMATS else "a recording"
        raise InputError(
            f"cannot be read as {kind} ({first_line(error)}); it is damaged or cut short, so save it again"
        ) from error
    return tables
