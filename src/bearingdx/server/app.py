"""The routes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect

from .. import __version__
from ..diagnosis.fleet import Outcome
from ..diagnosis.result import Failure
from ..diagnosis.views import points_for
from ..dsp.threads import cores
from ..errors import BearingdxError, InputError, UsageError
from ..facts import FACTS, Facts, mentioned
from ..io.decoding import decode
from ..physics.bearing import catalogue
from ..report.diagnoses import diagnosis_page
from ..report.page import render
from .guard import Guard, is_loopback
from .requests import MACHINE_FILE_LIMIT, Fields, Samples, diagnose_samples, diagnose_upload, form_facts, inspect_upload

if TYPE_CHECKING:
    from ..predictor.model import Model

UPLOAD_LIMIT = 256 << 20
JSON_LIMIT = 32 << 20
MOST_FILES = 100
_SHORTEST_TOKEN = 16


def _request_body() -> dict[str, Any]:
    form = Fields.model_json_schema()
    form["properties"]["file"] = {"type": "string", "format": "binary"}
    content = {
        "multipart/form-data": {"schema": form | {"required": ["file"]}},
        "application/json": {"schema": Samples.model_json_schema()},
    }
    return {"requestBody": {"required": True, "content": content}}


def create_app(model: Model | None = None, token: str | None = None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet, so only the OpenAPI file is served.
    app = FastAPI(title="bearingdx", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, limit=UPLOAD_LIMIT, json_limit=JSON_LIMIT)
    workers = CapacityLimiter(cores())  # more at once would only multiply the memory

    async def answer[Answer](
        request: Request, present: Callable[[list[Outcome]], Answer], *, page: bool = False
    ) -> Answer:
        def from_samples(body: bytes) -> Answer:
            return present(diagnose_samples(body, model, points_for(1) if page else 0))

        def from_form(form: FormData) -> Answer:
            uploads, facts = _uploads(form), _facts(form)
            points = points_for(len(uploads)) if page else 0
            outcomes = [outcome for upload in uploads for outcome in diagnose_upload(upload, facts, model, points)]
            errors = [outcome.result.error for outcome in outcomes if isinstance(outcome.result, Failure)]
            if len(errors) == len(outcomes):
                raise InputError(errors[0])
            return present(outcomes)

        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            return await to_thread.run_sync(from_samples, await request.body(), limiter=workers)
        async with request.form(max_files=MOST_FILES + 1, max_fields=64) as form:
            return await to_thread.run_sync(from_form, form, limiter=workers)

    @app.exception_handler(BearingdxError)
    @app.exception_handler(ClientDisconnect)
    async def refuse(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error), "fields": mentioned(str(error))}, 422)

    @app.post("/diagnose", openapi_extra=_request_body())
    async def diagnose(request: Request) -> list[dict[str, Any]]:
        """One object for each channel, as `bearingdx diagnose --json` prints them."""
        return await answer(request, lambda outcomes: [outcome.to_dict() for outcome in outcomes])

    @app.post("/report", openapi_extra=_request_body(), response_class=HTMLResponse)
    async def report(request: Request) -> str:
        """The same diagnosis as a self-contained page."""
        return await answer(request, lambda outcomes: diagnosis_page(outcomes, model), page=True)

    @app.post("/inspect", include_in_schema=False)
    async def inspect(request: Request) -> list[dict[str, Any]]:
        """For the upload page: each file's vibration channels, with what the file states about them."""
        async with request.form(max_files=MOST_FILES, max_fields=0) as form:
            return [await to_thread.run_sync(inspect_upload, upload, limiter=workers) for upload in _uploads(form)]

    @app.get("/health")
    async def health() -> dict[str, str | None]:
        return {"status": "ok", "version": __version__, "model": model.spec.arch if model else None}

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    def page() -> str:
        names = [bearing.name for _, bearing in catalogue()]
        return render("upload.html", limit=UPLOAD_LIMIT >> 20, needs_token=bool(token), bearings=names, facts=FACTS)

    return app


def _uploads(form: FormData) -> list[UploadFile]:
    uploads = [upload for upload in form.getlist("file") if isinstance(upload, UploadFile)]
    if not uploads:
        raise UsageError("the form has no file; attach the recording as the field 'file'")
    return uploads


def _facts(form: FormData) -> Facts:
    fields: dict[str, Any] = {name: value for name, value in form.items() if name != "file" and value != ""}
    fields |= {name: form.getlist(name) for name, fact in FACTS.items() if fact.repeats and name in form}
    if isinstance(described := fields.get("machine_file"), UploadFile):
        fields["machine_file"] = decode(described.file.read(4 * MACHINE_FILE_LIMIT + 8))  # enough to be over it
    return form_facts(fields)


def serve(model: Model | None, host: str, port: int, token: str | None) -> None:
    import uvicorn

    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise UsageError(
            f"{host} is open to other machines; set BEARINGDX_TOKEN to {_SHORTEST_TOKEN} or more characters"
        )
    uvicorn.run(create_app(model, token), host=host, port=port, access_log=False)
