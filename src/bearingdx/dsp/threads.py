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
    return ThreadPoolExecutor(cores() - 1)  # one for each process: threads do not survive a fork


def in_threads[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`work` on each job, with the results in order.

    The caller takes each job that no thread has begun. Were it to sleep, the threads would often wake on one core.
    """
    jobs = list(jobs)
    if len(jobs) < 2 or cores() < 2:
        return list(map(work, jobs))
    futures = [_pool(os.getpid()).submit(work, job) for job in jobs]
    try:
        own = {future: work(job) for future, job in zip(futures, jobs, strict=True) if future.cancel()}
        return [own[future] if future in own else future.result() for future in futures]
    finally:
        for future in futures:  # after an error or Ctrl-C
            future.cancel()


def chunks(count: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
