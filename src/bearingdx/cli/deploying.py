"""export and serve."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import UsageError, require_extra
from .display import emit, say
from .options import Json, ModelFile, Overwrite


def export(
    model: Annotated[Path, Parameter(help="A .safetensors model.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The ONNX file; MODEL.onnx by default.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a model as one ONNX file, checked against PyTorch."""
    from ..predictor.onnx_export import export
    from ..predictor.storage import load_model

    out = out or model.with_suffix(".onnx")
    loaded = load_model(model)
    difference = export(loaded, out, overwrite=overwrite)
    front_end = loaded.spec.front_end
    steps = front_end.steps()
    if json:
        emit({"file": str(out), "difference": difference, "before_the_graph": steps, **vars(front_end)})
        return
    say(f"Wrote {out}; it differs from PyTorch by at most {difference:.1g}.")
    say(f"Its input 'wave' is raw float32 windows, shaped (batch, {front_end.window}), at {front_end.rate:g} Hz.")
    say(
        f"Before the graph, bearingdx's front end must run: {' and '.join(steps)}."
        if steps
        else "ONNX Runtime alone can run it."
    )
    if front_end.features:
        say("Its input 'evidence' is optional; bearingdx fills it in when the bearing and speed are given.")


def serve(
    *,
    model: ModelFile = None,
    port: Annotated[int, Parameter(help="The port to listen on.")] = 8000,
    host: Annotated[str, Parameter(help="Any address but loopback needs a token in BEARINGDX_TOKEN.")] = "127.0.0.1",
) -> None:
    """Serve a page and an HTTP API that diagnose uploaded recordings."""
    require_extra("server", "fastapi", "uvicorn", "python_multipart")
    from ..diagnosis.single import as_model
    from ..server.app import serve

    if not 0 <= port < 1 << 16:
        raise UsageError(f"--port must be from 0 to 65535, not {port}")
    serve(as_model(model), host, port, os.environ.get("BEARINGDX_TOKEN"))
