"""The routes. A client sends a file or samples, and never names a path here."""

import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from .. import __version__
from ..diagnosis.fleet import Row, diagnose_rows, renamed
from ..diagnosis.sources import Source
from ..dsp.threads import cores
from ..errors import BearingdxError, InputError, UsageError
from ..io import FORMATS
from ..physics.bearing import Bearing, catalogue
from ..report.diagnoses import diagnosis_page
from ..report.page import render
from .guard import Guard, is_loopback

if TYPE_CHECKING:
    from ..predictor.model import Model

UPLOAD_LIMIT = 256 << 20
JSON_LIMIT = 32 << 20
_SHORTEST_TOKEN = 16
Answer = TypeVar("Answer")


class Options(BaseModel):
    """What a recording may not say about itself; as on the command line."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_max_length=200)

    rate: float | None = Field(None, description="Hz")
    rpm: float | None = None
    unit: str | None = None
    channel: str | None = None
    sensitivity: str | None = None
    bearing: str | None = None
    geometry: str | None = None
    orders: str | None = None
    group: int | None = None
    support: Literal["rigid", "flexible"] | None = None

    def source(self, path: Path) -> Source:
        known = self.model_dump(include=set(Options.model_fields) - {"bearing", "geometry", "orders"})
        return Source(path, bearing=Bearing.parse(self.bearing, self.geometry, self.orders), **known)


class Samples(Options):
    samples: list[float] = Field(fail_fast=True)


def _request_body() -> dict[str, Any]:
    form = Options.model_json_schema()
    form["properties"]["file"] = {"type": "string", "format": "binary"}
    content = {
        "multipart/form-data": {"schema": form | {"required": ["file"]}},
        "application/json": {"schema": Samples.model_json_schema()},
    }
    return {"requestBody": {"required": True, "content": content}}


def create_app(model: "Model | None" = None, token: str | None = None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet, so only the OpenAPI file is served.
    app = FastAPI(title="bearingdx", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, limit=UPLOAD_LIMIT, json_limit=JSON_LIMIT)
    workers = CapacityLimiter(cores())  # more at once would only multiply the memory

    async def answer(request: Request, present: Callable[[Source, list[Row]], Answer]) -> Answer:
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            return await to_thread.run_sync(_diagnose, await request.body(), None, model, present, limiter=workers)
        async with request.form(max_files=1, max_fields=32) as form:
            if not isinstance(upload := form.get("file"), UploadFile):
                raise UsageError("the form has no file; attach the recording as the field 'file'")
            fields = {name: value for name, value in form.items() if name != "file" and value != ""}
            return await to_thread.run_sync(_diagnose, fields, upload, model, present, limiter=workers)

    @app.exception_handler(BearingdxError)
    @app.exception_handler(ClientDisconnect)
    async def refuse(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.post("/diagnose", openapi_extra=_request_body())
    async def diagnose(request: Request) -> list[dict[str, Any]]:
        """One object for each channel, as `bearingdx diagnose --json` prints them."""
        return await answer(request, lambda source, rows: rows)

    @app.post("/report", openapi_extra=_request_body(), response_class=HTMLResponse)
    async def report(request: Request) -> str:
        """The same diagnosis as a self-contained page."""
        return await answer(request, lambda source, rows: diagnosis_page([(source, row) for row in rows], model))

    @app.get("/health")
    async def health() -> dict[str, str | None]:
        return {"status": "ok", "version": __version__, "model": model.spec.arch if model else None}

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    def page() -> str:
        names = [bearing.name for _, bearing in catalogue()]
        return render("upload.html", limit=UPLOAD_LIMIT >> 20, needs_token=bool(token), bearings=names)

    return app


def _diagnose(
    content: bytes | dict[str, Any],
    upload: UploadFile | None,
    model: "Model | None",
    present: Callable[[Source, list[Row]], Answer],
) -> Answer:
    try:
        options = (
            Samples.model_validate_json(content) if isinstance(content, bytes) else Options.model_validate(content)
        )
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise UsageError(f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}") from error
    name = re.split(r"[/\\]", upload.filename or "upload")[-1] if upload else "samples"
    with tempfile.TemporaryDirectory() as folder:
        # Of the client's name only a known suffix is used, and a number, which tells a MAT file's own recording.
        stem, dot, suffix = name.lower().rpartition(".")
        safe = (stem if re.fullmatch("[0-9]{1,9}", stem) else "upload") + (
            dot + suffix if dot + suffix in FORMATS else ""
        )
        source = options.source(Path(folder, safe))
        if isinstance(options, Samples):
            source = replace(source, path=Path(folder, "samples.npy"))
            np.save(source.path, options.samples)
        elif upload:
            with source.path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        rows = [renamed(row, source.path, name) for row in diagnose_rows(source, model)]
        if all("error" in row for row in rows):
            raise InputError(rows[0]["error"])
        return present(source, rows)


def serve(model: "Model | None", host: str, port: int, token: str | None) -> None:
    import uvicorn

    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise UsageError(
            f"{host} is open to other machines; set BEARINGDX_TOKEN to {_SHORTEST_TOKEN} or more characters"
        )
    uvicorn.run(create_app(model, token), host=host, port=port, access_log=False)
