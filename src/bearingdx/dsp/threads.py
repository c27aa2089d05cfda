"""Spreading array work over the cores. NumPy and SciPy release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def cores() -> int:
    """The cores that this process may use; worker processes are held to theirs by OMP_NUM_THREADS."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(limit))
    return os.process_cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores())  # one for each process: threads do not survive a fork


def in_threads[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`work` on each job, in order. It must not itself call `in_threads`."""
    jobs = list(jobs)
    return list(_pool(os.getpid()).map(work, jobs) if len(jobs) > 1 and cores() > 1 else map(work, jobs))


def chunks(count: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
