"""export, watch and serve."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from ..errors import UsageError, require_extra
from ..units import known_unit
from .display import emit, note, say
from .options import NO_FACTS, FactOptions, Json, ModelFile, Overwrite

if TYPE_CHECKING:
    from ..predictor.model import Model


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


def watch(
    *,
    model: ModelFile = None,
    dtype: Annotated[
        Literal["int16", "int32", "float32", "float64"] | None,
        Parameter(help="Raw little-endian samples of this type; else text."),
    ] = None,
    channels: Annotated[int, Parameter(help="Interleaved channels in raw input.")] = 1,
    seconds: Annotated[
        float | None, Parameter(help="Signal for each verdict; a second or 30 revolutions by default.")
    ] = None,
    smoothing: Annotated[int, Parameter(help="The answer is the worst of this many blocks.")] = 5,
    json: Annotated[bool, Parameter(help="The output is always JSON lines.")] = True,
    facts: FactOptions = NO_FACTS,
) -> None:
    """Judge samples as they arrive on standard input, and print a JSON line for each block."""
    from ..diagnosis.stream import Stream
    from ..io import Wanted
    from ..io.limits import MAX_CHANNELS
    from ..io.live import raw_frames, read_stream

    if dtype and facts.rate is None:
        raise UsageError("watch needs the sample rate; give it with --rate HZ")
    if not 1 <= channels <= MAX_CHANNELS:
        raise UsageError(f"--channels must be from 1 to {MAX_CHANNELS}")
    options: dict[str, Any] = {
        **{name: value for name, value in facts.given().items() if name not in ("rate", "channel")},
        "model": _load(model),
        "seconds": seconds,
        "smoothing": smoothing,
    }
    if facts.rate:
        unitless: dict[str, Any] = options | {"sensitivity": None}  # the header may yet state the unit
        Stream(facts.rate, **unitless)  # refuse wrong options before waiting for input
    pipe: Any = sys.stdin.buffer
    turning = None
    if dtype and facts.rate:
        names, frames = [str(n + 1) for n in range(channels)], raw_frames(pipe, dtype, channels)
        chosen = [n for n, name in enumerate(names) if facts.channel in (None, name)]
        if not chosen:
            raise UsageError(f"there is no channel {facts.channel!r}; give --channel one of {', '.join(names)}")
        streams = {n: Stream(facts.rate, channel=names[n], **options) for n in chosen}
    else:
        contents, frames = read_stream(pipe, Wanted(**facts.for_reading()))
        heads, turning, streams = contents.recordings, contents.turning, {}
        note(*dict.fromkeys(f"Note: {text}" for head in heads for text in head.notes))
        for n, head in enumerate(heads):
            if head.rate is None:
                raise UsageError(f"watch needs the sample rate, and {head.why_no_rate}; give it with --rate HZ")
            own: dict[str, Any] = {"unit": known_unit(head.unit), "tacho_unit": turning and turning.unit}
            own |= {} if facts.rpm or turning else {"rpm": head.rpm}
            streams[n] = Stream(head.rate, channel=head.channel, **options | own)
    for frame in frames:
        tacho = frame[:, -1] if turning else None
        updates = [update for n, stream in streams.items() for update in stream.feed(frame[:, n], tacho)]
        for update in sorted(updates, key=lambda update: update.offset):
            emit(update.to_dict())


def serve(
    *,
    model: ModelFile = None,
    port: Annotated[int, Parameter(help="The port to listen on.")] = 8000,
    host: Annotated[str, Parameter(help="Any address but loopback needs a token in BEARINGDX_TOKEN.")] = "127.0.0.1",
) -> None:
    """Serve a page and an HTTP API that diagnose uploaded recordings."""
    require_extra("server", "fastapi", "uvicorn", "python_multipart")
    from ..server.app import serve

    if not 0 <= port < 1 << 16:
        raise UsageError(f"--port must be from 0 to 65535, not {port}")
    serve(_load(model), host, port, os.environ.get("BEARINGDX_TOKEN"))


def _load(path: Path | None) -> "Model | None":
    if path is None:
        return None
    from ..predictor.storage import load_model

    return load_model(path)
