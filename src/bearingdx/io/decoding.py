"""Bytes to text, for every file and stream."""

from ..errors import InputError

# What loggers and spreadsheets write. Each further code page takes the ü or µ of some short headers for its own.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")


def encoding_of(data: bytes) -> str:
    """The encoding of text, from all of it or from its start."""
    import chardet  # here, so that reading a binary format does not wait for it

    # Rows of numbers say nothing about the encoding, and would drown the few words that do.
    telling = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii() or b"\0" in line)
    encoding = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=max(len(telling), 1))["encoding"]
    if encoding is None:
        raise InputError("is in a binary format that is not read; export it as CSV, WAV, UFF, TDMS or MAT")
    return encoding


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")
