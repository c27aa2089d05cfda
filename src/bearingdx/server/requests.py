"""A request's fields and upload to results. A client sends a file or samples, and never names a path here."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, create_model
from starlette.datastructures import UploadFile

from ..diagnosis.answer import answer
from ..diagnosis.fleet import Outcome, diagnose_source
from ..diagnosis.single import completed, with_tacho
from ..diagnosis.sources import Source
from ..errors import BearingdxError, InputError, UsageError
from ..facts import FACTS, Facts
from ..physics.machine_file import parse_machine
from ..recording import Recording
from ..units import quantity

if TYPE_CHECKING:
    from ..predictor.model import Model

MACHINE_FILE_LIMIT = 1 << 16
_MOST_BEARINGS = 32
_Text = Annotated[str, StringConstraints(max_length=200)]
_Numbers = Annotated[list[float], Field(fail_fast=True)]
# Every fact may come as text or as a number; these may come in other forms.
_FORMS: dict[str, Any] = {
    "rpm": _Text | tuple[float, float],
    "bearing": _Text | Annotated[list[_Text], Field(max_length=_MOST_BEARINGS)],
    "machine_file": Annotated[str, StringConstraints(max_length=MACHINE_FILE_LIMIT)],
}
_declared: dict[str, Any] = {
    name: (_FORMS.get(name, _Text) | None, Field(None, description=fact.help)) for name, fact in FACTS.items()
}
Fields = create_model("Fields", __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **_declared)
Samples = create_model("Samples", __base__=Fields, samples=(_Numbers, ...), tacho=(_Numbers | None, None))


def diagnose_samples(body: bytes, model: Model | None, points: int) -> list[Outcome]:
    with _refusing():
        fields = dict(Samples.model_validate_json(body))
    samples, tacho = np.array(fields.pop("samples")), fields.pop("tacho")
    facts = _facts(fields)
    if not len(samples):
        raise InputError("samples: holds no signal; send a list of numbers")
    recording = completed(Recording(samples, file="samples"), facts)
    if tacho is not None:
        recording = with_tacho(recording, np.array(tacho), facts)
    return [Outcome(Source(Path("samples"), facts), answer(recording, facts, model, points=points))]


def form_facts(form: dict[str, Any]) -> Facts:
    with _refusing():
        fields: BaseModel = Fields.model_validate(form)
    return _facts(dict(fields))


def diagnose_upload(upload: UploadFile, facts: Facts, model: Model | None, points: int) -> list[Outcome]:
    with _received(upload, facts) as source:
        return [Outcome(source, result) for result in diagnose_source(source, model, points)]


def inspect_upload(upload: UploadFile) -> dict[str, Any]:
    """What a file says about itself."""
    with _received(upload, Facts()) as source:
        try:
            recordings = source.read()
        except BearingdxError as error:
            return source.failure(error).to_dict() | {"channels": []}
    channels = [
        {"channel": found.channel, "samples": len(found), "rate": found.rate, "unit": found.unit, "rpm": found.rpm}
        | {"unit_is_known": quantity(found.unit) is not None, "unit_is_raw": quantity(found.unit) == "raw"}
        for found in recordings
    ]
    return {"file": str(source.path), "channels": channels}


@contextmanager
def _received(upload: UploadFile, facts: Facts) -> Iterator[Source]:
    """An upload as a file, which the readers need, for as long as it is being read."""
    name = re.split(r"[/\\]", upload.filename or "")[-1] or "upload"
    # Of the client's name only a plain suffix is used, and a number, which tells a MAT file's own recording.
    stem, _, suffix = name.lower().rpartition(".")
    safe = stem if re.fullmatch("[0-9]{1,9}", stem) else "upload"
    safe += f".{suffix}" if stem and re.fullmatch("[a-z0-9]{1,10}", suffix) else ""
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, safe)).open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        yield Source(Path(name), facts, copy=copy)


def _facts(fields: dict[str, Any]) -> Facts:
    if text := fields["machine_file"]:
        fields["machine_file"] = parse_machine(text, "`machine_file`")
    return Facts(**fields).checked()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = first["loc"]
        field = f"`{place[0]}`" if place and place[0] in FACTS else ".".join(map(str, place))
        raise UsageError(f"{field or 'the request'}: {first['msg']}") from error
