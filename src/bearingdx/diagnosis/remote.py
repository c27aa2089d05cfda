"""Diagnosing on a Ray cluster, whose workers share no disk with us."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..io.limits import MAX_BYTES
from ..runner import run_jobs
from .fleet import cached_model, diagnose_source
from .result import Diagnosis, Failure
from .sources import Source

if TYPE_CHECKING:
    from ..predictor.model import Model

_unpacked_models: dict[str, Model] = {}


@dataclass(frozen=True)
class _Parcel:
    """A file on its way to a worker."""

    name: str
    content: bytes | None
    digest: str = ""

    @classmethod
    def of(cls, path: Path) -> _Parcel:
        try:
            content = path.read_bytes() if path.stat().st_size <= MAX_BYTES else None
        except OSError:
            content = None  # the worker then tries the path itself, and reports why it cannot
        return cls(path.name, content, hashlib.sha256(content or b"").hexdigest())

    def unpack(self, path: Path) -> Path | None:
        if self.content is None:
            return None
        path.write_bytes(self.content)
        return path


def diagnose_on_ray(
    sources: Sequence[Source], model: Path | None, points: int, address: str
) -> Iterator[tuple[int, list[Diagnosis | Failure]]]:
    """As `diagnose_all`."""
    if model:
        cached_model(model)  # a bad model stops the run before it starts
    work = partial(_diagnose_parcel, _Parcel.of(model) if model else None, points)
    return run_jobs(work, ((source, _Parcel.of(source.path)) for source in sources), ray=address)


def _diagnose_parcel(model: _Parcel | None, points: int, job: tuple[Source, _Parcel]) -> list[Diagnosis | Failure]:
    source, parcel = job
    with tempfile.TemporaryDirectory() as folder:
        if model and model.digest not in _unpacked_models:
            model.unpack(path := Path(folder, "model" + Path(model.name).suffix))
            _unpacked_models.clear()
            _unpacked_models[model.digest] = cached_model(path)
        source = replace(source, copy=parcel.unpack(Path(folder, parcel.name)))
        return diagnose_source(source, _unpacked_models[model.digest] if model else None, points)
