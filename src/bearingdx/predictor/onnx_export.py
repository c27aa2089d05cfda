"""A model as one ONNX file, checked against PyTorch before it is written."""

import copy
import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..datasets.windows import Windows
from ..errors import BearingdxError, UsageError, first_line, require_extra
from ..outputs import check_output, write_bytes
from .description import KEY, spec_as_json
from .front_end import FrontEnd
from .model import Model
from .onnx_backend import OnnxBackend, open_session, seen_as_metadata
from .scorer import Scorer
from .storage import load_model
from .torch_backend import as_tensors
from .verdicts import LEAST_CONFIDENCE

TOLERANCE = 1e-3
_CHECKED_BATCHES = (1, 3, 8)


class _Graph(nn.Module):
    def __init__(self, scorer: Scorer, names: list[str]) -> None:
        super().__init__()
        self.scorer, self.names = scorer, names

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        return self.scorer(dict(zip(self.names, inputs, strict=True)))


def export(model: Model | str | Path, out: str | Path, *, overwrite: bool = False) -> float:
    """Write a model as one ONNX file, once it is shown to answer as PyTorch does.

    Parameters
    ----------
    model
        A model, or the path of its .safetensors file.
    out, overwrite
        The .onnx file, and whether one that exists may be replaced.

    Returns
    -------
    The largest difference from PyTorch that the check saw.
    """
    require_extra("onnx", "onnx", "onnxscript", "onnxruntime")
    out = Path(out)
    if out.suffix.lower() != ".onnx":
        raise UsageError(f"{out}: the name of an exported model must end in .onnx")
    check_output(out, inputs=[] if isinstance(model, Model) else [model], overwrite=overwrite)
    model = model if isinstance(model, Model) else load_model(model)
    scorer = copy.deepcopy(model.scorer).cpu().eval()
    front_end = model.spec.front_end
    try:
        graph = _trace(scorer, _probe(front_end, 2))
    except torch.onnx.OnnxExporterError as error:
        raise BearingdxError(
            f"PyTorch cannot export {model.spec.arch} ({first_line(error.__cause__ or error)}); try another release"
        ) from error
    _add_metadata(graph, model)
    content = graph.SerializeToString()

    backend, worst = OnnxBackend(open_session(content)), 0.0
    for views in (_probe(front_end, count) for count in _CHECKED_BATCHES):
        with torch.no_grad():
            expected = scorer(as_tensors(views, torch.device("cpu")))
        for ours, theirs in zip(expected, backend(views), strict=True):
            worst = max(worst, float(np.nan_to_num(np.abs(ours.numpy() - theirs).max(), nan=np.inf)))
    if worst > TOLERANCE:
        raise BearingdxError(
            f"{out}: not written, as the export differs from PyTorch by {worst:.2g}; try another PyTorch release"
        )
    write_bytes(out, content)
    return worst


def _probe(front_end: FrontEnd, count: int) -> dict[str, np.ndarray]:
    """Windows of ringing noise, unlike each other, which leave a network in doubt and so show any error."""
    rng = np.random.default_rng(count)
    hz = np.linspace(0, 1, front_end.window // 2 + 1)
    response = 1 / (0.03 + np.abs(hz - rng.uniform(0.05, 0.7, (count, 1))))
    wave = np.fft.irfft(np.fft.rfft(rng.standard_t(4, (count, front_end.window))) * response, front_end.window)
    views = front_end.views(Windows.of(wave, np.zeros(count, np.int64)))
    if "evidence" in views:
        views["evidence"][1:] = np.c_[np.ones(count - 1), rng.random((count - 1, len(front_end.features) - 1))]
    return {name: np.ascontiguousarray(view) for name, view in views.items()}


def _trace(scorer: Scorer, views: dict[str, np.ndarray]) -> Any:
    inputs = list(as_tensors(views, torch.device("cpu")).values())
    batch = torch.export.Dim("batch", min=2)  # tracing takes a batch of one for a special case; `export` tries it
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Graph(scorer, list(views)).eval(),
            (inputs,),
            input_names=list(views),
            output_names=["probabilities", "unfamiliarity"],
            dynamic_shapes=([{0: batch}] * len(inputs),),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    traced = program.model_proto
    if "evidence" in views:
        _make_evidence_optional(traced.graph, views["evidence"].shape[1])
    return traced


def _make_evidence_optional(graph: Any, columns: int) -> None:
    """Give it a default of one row of zeros, spread over the batch, so that raw windows alone will do."""
    from onnx import helper, numpy_helper

    for node in graph.node:
        node.input[:] = ["batch_evidence" if name == "evidence" else name for name in node.input]
    graph.initializer.append(numpy_helper.from_array(np.zeros((1, columns), np.float32), "evidence"))
    next(i for i in graph.input if i.name == "evidence").type.tensor_type.shape.dim[0].dim_param = "rows"
    spreading = [
        helper.make_node("Shape", ["wave"], ["evidence_rows"], end=1),
        helper.make_node("Shape", ["evidence"], ["evidence_columns"], start=1),
        helper.make_node("Concat", ["evidence_rows", "evidence_columns"], ["evidence_shape"], axis=0),
        helper.make_node("Expand", ["evidence", "evidence_shape"], ["batch_evidence"]),
    ]
    for place, node in enumerate(spreading):
        graph.node.insert(place, node)


def _add_metadata(graph: Any, model: Model) -> None:
    from onnx import helper

    front_end = model.spec.front_end
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    plain = {
        "labels": model.labels,
        "meanings": model.spec.meanings,
        **vars(front_end),
        "evidence": bool(front_end.features),
        "threshold": model.spec.threshold,
        "least_confidence": LEAST_CONFIDENCE,
    }
    metadata = {name: json.dumps(value) for name, value in plain.items()}
    helper.set_model_props(graph, {KEY: spec_as_json(model.spec)} | metadata | seen_as_metadata(model.seen))
