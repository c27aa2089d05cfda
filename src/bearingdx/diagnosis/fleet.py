"""Diagnosing many files, on all cores once that pays."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..recording import Recording
from ..runner import run_jobs
from .answer import answer
from .result import Diagnosis, Failure
from .sources import Source

if TYPE_CHECKING:
    from ..predictor.model import Model

# Starting worker processes pays only for more work than this.
_SECONDS_WORTH_PROCESSES = 3.0
_FILES_PER_JOB = 8


@dataclass(frozen=True)
class Outcome:
    """What became of one channel of a source, or of the whole source if it could not be read."""

    source: Source
    result: Diagnosis | Failure

    def to_dict(self) -> dict[str, Any]:
        return self.source.place | self.result.to_dict()


def diagnose_source(source: Source, model: Model | None = None, points: int = 0) -> list[Diagnosis | Failure]:
    """The answer for each channel of a file; see `answer` for `points`."""

    def work(recording: Recording) -> Diagnosis:
        return without_spectrum(answer(recording, source.facts, model, points=points))

    return source.each_channel(work)


def without_spectrum(found: Diagnosis) -> Diagnosis:
    """A diagnosis that is light enough to keep by the thousand. Its views hold the thinned spectra."""
    envelope = found.envelope and replace(found.envelope, hz=np.empty(0), depth=np.empty(0))
    return replace(found, envelope=envelope, survey=None)


def diagnose_all(
    sources: Sequence[Source], model: Path | None = None, points: int = 0
) -> Iterator[tuple[int, list[Diagnosis | Failure]]]:
    """Yield (place in `sources`, its results) as each file is done."""
    loaded = model and cached_model(model)  # a bad model stops the run before it starts
    # PyTorch spreads a large network over the cores by itself, and a copy for each would fill the memory.
    large = bool(loaded and loaded.spec.front_end.image_size)
    return map_sources(partial(_with_model_file, model, points), sources, spread=not large)


def map_sources[Result](
    work: Callable[[Source], Result], sources: Sequence[Source], *, spread: bool = True
) -> Iterator[tuple[int, Result]]:
    """Start in this process, and move to all cores once the rest is seen to be worth it."""
    began = time.perf_counter()
    for done, source in enumerate(sources):
        if done == 1:
            began = time.perf_counter()  # the first one also paid for the imports
        elif (
            spread
            and done > 2
            and (time.perf_counter() - began) / (done - 1) * (len(sources) - done) > _SECONDS_WORTH_PROCESSES
        ):
            size = min(_FILES_PER_JOB, 1 + (len(sources) - done) // 64)
            batches = batched(sources[done:], size, strict=False)
            for number, results in run_jobs(partial(_on_each, work), batches, processes=True):
                yield from enumerate(results, done + number * size)
            return
        yield done, work(source)


def cached_model(path: Path) -> Model:
    """Loaded once in each process."""
    return _load(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=1)
def _load(path: Path, modified: int) -> Model:
    from ..predictor.storage import load_model

    return load_model(path)


def _on_each[Result](work: Callable[[Source], Result], sources: Sequence[Source]) -> list[Result]:
    return [work(source) for source in sources]


def _with_model_file(model: Path | None, points: int, source: Source) -> list[Diagnosis | Failure]:
    return diagnose_source(source, cached_model(model) if model else None, points)
