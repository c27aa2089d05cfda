"""Maps a function over jobs: in this process, on all cores, or on a Ray cluster."""

import copyreg
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO, cast

from .dsp.threads import cores
from .errors import BearingdxError, first_line, require_extra

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
_RAY_RETRIES = 3
_MOST_WINDOWS_WORKERS = 61  # ProcessPoolExecutor refuses more there


def run_jobs[Job, Result](
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    processes: bool = False,
    ray: str | None = None,
    threads: int = 1,
    gpu: bool = False,
    by_value: str | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield (job number, result) as each job ends. Jobs are drawn only as workers become free.

    On Ray each job reserves `threads` cores and, with `gpu`, a GPU if the cluster has any. It is run again if its
    worker dies. Modules whose names start with `by_value` are sent along, as the workers do not have them.
    """
    if ray:
        return _on_ray(work, enumerate(jobs), ray, threads, gpu, by_value)
    if processes and cores() > 1:
        return _in_processes(work, enumerate(jobs))
    return enumerate(map(work, jobs))


def _as_they_end(
    jobs: Iterator[tuple[int, Any]],
    room: int,
    submit: Callable[[Any], Any],
    ended: Callable[[list[Any]], Iterable[Any]],
) -> Iterator[tuple[int, Any]]:
    running: dict[Any, int] = {}
    while True:
        running |= {submit(job): number for number, job in islice(jobs, room - len(running))}
        if not running:
            return
        for handle in ended(list(running)):
            yield running.pop(handle), handle


def _in_processes[Job, Result](
    work: Callable[[Job], Result], jobs: Iterator[tuple[int, Job]]
) -> Iterator[tuple[int, Result]]:
    # Spawned, not forked: Polars and PyTorch hold threads that a fork would leave locked.
    workers = min(cores(), _MOST_WINDOWS_WORKERS) if sys.platform == "win32" else cores()
    pool = ProcessPoolExecutor(workers, get_context("spawn"), initializer=_start_worker)
    try:
        ends = _as_they_end(
            jobs,
            4 * workers,
            lambda job: _submit(pool, work, job),
            lambda futures: wait(futures, return_when=FIRST_COMPLETED).done,
        )
        for number, future in ends:
            yield number, future.result()
    except BrokenProcessPool as error:
        raise BearingdxError(
            "a worker process died, perhaps for want of memory; set OMP_NUM_THREADS to use fewer at once"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _submit[Job, Result](pool: ProcessPoolExecutor, work: Callable[[Job], Result], job: Job) -> Future[Result]:
    """This may start a worker, which would run the caller's script again. It may only if `work` is in it."""
    script = sys.modules["__main__"]
    if getattr(work, "func", work).__module__ != "__main__":
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        return pool.submit(work, job)
    finally:
        sys.modules["__main__"] = script


def _start_worker() -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports Ctrl-C, once
    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)


class _OwnOutput:
    """Standard output for this thread alone. Ray prints its notices from another, and they would spoil results."""

    def __init__(self) -> None:
        self._stream, self._thread = sys.stdout, threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream if threading.get_ident() == self._thread else sys.stderr, name)


def _on_ray[Job, Result](
    work: Callable[[Job], Result],
    jobs: Iterator[tuple[int, Job]],
    address: str,
    threads: int,
    gpu: bool,
    by_value: str | None,
) -> Iterator[tuple[int, Result]]:
    require_extra("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    joined = not ray.is_initialized()
    try:
        if joined:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, include_dashboard=False)
    except (ConnectionError, ValueError) as error:
        raise BearingdxError(f"no Ray cluster at {address} ({first_line(error)}); check the address") from error
    for name, module in list(sys.modules.items()):
        if by_value and name.startswith(by_value):
            ray.cloudpickle.register_pickle_by_value(module)
    copyreg.pickle(type(Path()), _path_as_text)
    try:
        needs = _reservation([node["Resources"] for node in ray.nodes() if node["Alive"]], threads, gpu)
        task: Any = ray.remote(**needs, max_retries=_RAY_RETRIES)(_call)
        shared = ray.put(work)  # sent once, however large it is
        room = 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))
        ends = _as_they_end(jobs, room, lambda job: task.remote(shared, job), lambda refs: ray.wait(refs)[0])
        with redirect_stdout(cast(TextIO, _OwnOutput())):
            for number, reference in ends:
                yield number, ray.get(reference)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        raise BearingdxError(f"a job on the Ray cluster failed: {first_line(cause)}") from error
    finally:
        if joined:
            ray.shutdown()


def _path_as_text(path: Path) -> tuple[Any, tuple[str]]:
    """A worker on another system cannot make our kind of path, so it gets text and makes its own."""
    return Path, (path.as_posix(),)


def _reservation(nodes: list[dict[str, float]], threads: int, gpu: bool) -> dict[str, Any]:
    """What a job reserves, such that one node can give all of it."""
    with_gpu = [node for node in nodes if gpu and node.get("GPU", 0) >= 1]
    largest = max(node.get("CPU", 0) for node in with_gpu or nodes)
    return {"num_cpus": min(threads, largest), "num_gpus": int(bool(with_gpu))}


def _call[Job, Result](work: Callable[[Job], Result], job: Job) -> Result:
    import ray

    if not ray.get_gpu_ids():  # or every job that reserved none would crowd onto the first one
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return work(job)
