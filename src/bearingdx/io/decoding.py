"""Bytes to text, for every file and stream."""

from ..errors import InputError

# What loggers and spreadsheets write. Given every code page, a detector takes the µ of a short header for Thai.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "cp932")


def encoding_of(data: bytes) -> str:
    """The encoding of text, from all of it or from its start."""
    import chardet  # here, so that reading a binary format does not wait for it

    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=max(len(data), 1))["encoding"]
    if encoding is None:
        raise InputError("is binary, in a format that is not read; export it as CSV, WAV, UFF, TDMS or MAT")
    return encoding


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")
