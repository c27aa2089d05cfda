"""Tuning of the whole process's allocator and garbage collector, which a program may do and a library may not."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Python's 700 to 2000 would search the imported modules again and again


@contextmanager
def few_collections() -> Iterator[None]:
    """Around a whole program, which then also ends without a last search for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    yield
    if "torch" not in sys.modules:  # its Triton would report what was never collected as leaks
        gc.freeze()


def keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the system, only to fault them in again next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
