"""Diagnosing many files. One bad file or channel never stops the rest."""

import hashlib
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import BearingdxError, first_line
from ..io.limits import MAX_BYTES
from ..recording import Recording
from ..runner import run_jobs
from .single import diagnose
from .sources import Source

if TYPE_CHECKING:
    from ..predictor.model import Model

Row = dict[str, Any]
Result = TypeVar("Result")
# Starting worker processes pays only for more work than this.
_SECONDS_WORTH_PROCESSES = 3.0
_FILES_PER_JOB = 8


def each_channel(source: Source, work: Callable[[Recording], Result]) -> list[Result | Row]:
    """`work` on each channel of a file, or in its place a row with `file` and `error`."""

    def failure(error: Exception, **more: str) -> Row:
        message = (
            str(error)
            if isinstance(error, BearingdxError)
            else f"{source.path}: failed ({first_line(error)}); please report this"
        )
        return {"file": str(source.path), **source.place, **more, "error": message}

    try:
        recordings = source.read()
        recordings[0].require_rate()
    except Exception as error:
        return [failure(error)]
    results: list[Result | Row] = []
    for recording in recordings:
        try:
            results.append(work(recording))
        except Exception as error:
            results.append(failure(error, channel=recording.channel))
    return results


def map_sources(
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
            batches = (sources[start : start + size] for start in range(done, len(sources), size))
            for number, results in run_jobs(partial(_on_each, work), batches, processes=True):
                yield from enumerate(results, done + number * size)
            return
        yield done, work(source)


def _on_each(work: Callable[[Source], Result], sources: Sequence[Source]) -> list[Result]:
    return [work(source) for source in sources]


def diagnose_all(
    sources: Sequence[Source], model: Path | None = None, *, ray: str | None = None
) -> Iterator[tuple[int, list[Row]]]:
    """Yield (place in `sources`, its rows) as each file is done."""
    loaded = model and cached_model(model)  # a bad model stops the run before it starts
    if ray:
        return run_jobs(
            partial(_diagnose_parcel, _Parcel.of(model) if model else None),
            ((s, _Parcel.of(s.path)) for s in sources),
            ray=ray,
        )
    # PyTorch spreads a large network over the cores by itself, and a copy for each would fill the memory.
    large = bool(loaded and loaded.spec.front_end.image_size)
    return map_sources(partial(_diagnose_source, model), sources, spread=not large)


def cached_model(path: Path) -> "Model":
    return _load(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=1)
def _load(path: Path, modified: int) -> "Model":
    from ..predictor.storage import load_model

    return load_model(path)


def diagnose_rows(source: Source, model: "Model | None") -> list[Row]:
    def work(recording: Recording) -> Row:
        found = diagnose(recording, source.bearing, model=model, group=source.group, support=source.support)
        return source.place | found.to_dict()

    return each_channel(source, work)


def _diagnose_source(model: Path | None, source: Source) -> list[Row]:
    return diagnose_rows(source, cached_model(model) if model else None)


@dataclass(frozen=True)
class _Parcel:
    """A file on its way to a worker that has no shared disk."""

    name: str
    content: bytes | None
    digest: str = ""

    @classmethod
    def of(cls, path: Path) -> "_Parcel":
        try:
            content = path.read_bytes() if path.stat().st_size <= MAX_BYTES else None
        except OSError:
            content = None  # the worker then tries the path itself, and reports why it cannot
        return cls(path.name, content, hashlib.sha256(content or b"").hexdigest())


_unpacked_models: dict[str, "Model"] = {}


def _diagnose_parcel(model: _Parcel | None, job: tuple[Source, _Parcel]) -> list[Row]:
    source, parcel = job
    with tempfile.TemporaryDirectory() as folder:
        if model and model.digest not in _unpacked_models:
            path = Path(folder, "model" + Path(model.name).suffix)
            path.write_bytes(model.content or b"")
            _unpacked_models.clear()
            _unpacked_models[model.digest] = cached_model(path)
        copy = source.path if parcel.content is None else Path(folder, parcel.name)
        if parcel.content is not None:
            copy.write_bytes(parcel.content)
        rows = diagnose_rows(replace(source, path=copy), _unpacked_models[model.digest] if model else None)
    return [renamed(row, copy, str(source.path)) for row in rows]


def renamed(row: Row, scratch: Path, name: str) -> Row:
    """A row about a scratch copy, under the name that the user knows the file by."""
    return row | {key: row[key].replace(str(scratch), name) for key in ("file", "error") if key in row}
