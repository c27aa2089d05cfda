"""The model file: safetensors, with a JSON description. Loading needs no network and no pickle."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import BearingdxError, InputError, UsageError, first_line
from ..io.limits import MAX_BYTES
from ..outputs import atomic, check_output
from .front_end import FrontEnd
from .model import Model, ModelSpec

if TYPE_CHECKING:
    from torch import Tensor

    from .scorer import Scorer

FORMAT_VERSION = 1
KEY = "bearingdx"
LONGEST_WINDOW, LARGEST_IMAGE, MOST_LABELS = 1 << 16, 1024, 1000


def describe(spec: ModelSpec) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **asdict(spec)})


def parse_description(metadata: Mapping[str, str] | None) -> ModelSpec:
    if KEY not in (metadata or {}):
        raise InputError("is not a bearingdx model; make one with bearingdx train")
    fields = json.loads((metadata or {})[KEY])
    if (version := fields.pop("format_version")) != FORMAT_VERSION:
        raise InputError(f"has format version {version}, and this release reads {FORMAT_VERSION}; upgrade bearingdx")
    spec = ModelSpec(**{**fields, "front_end": FrontEnd(**fields["front_end"])})
    front_end = spec.front_end
    if not (
        all(isinstance(label, str) for label in spec.labels)
        and 2 <= len(set(spec.labels)) == len(spec.labels) <= MOST_LABELS
        and isinstance(front_end.window, int)
        and 0 < front_end.window <= LONGEST_WINDOW
        and 0 <= (front_end.image_size or 0) <= LARGEST_IMAGE
        and 1 <= front_end.rate <= 1e8
        and math.isfinite(spec.threshold)
    ):
        raise ValueError("its settings are out of range")
    return spec


def scorer_of(model: Model) -> "Scorer":
    if not hasattr(model.backend, "scorer"):
        raise UsageError("an ONNX model can only diagnose; give the .safetensors file that it came from")
    return model.backend.scorer


def save_tensors(path: Path, tensors: "Mapping[str, Tensor]", metadata: dict[str, str]) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    with atomic(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            save_file({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, scratch, metadata)
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(first_line(error)) from error
        scratch.chmod(mode)  # safetensors makes its file private, whatever the user's umask


def save_model(model: Model, path: Path, *, overwrite: bool) -> None:
    import torch

    check_output(path, overwrite=overwrite)
    tensors = {**scorer_of(model).state_dict(), "seen": torch.from_numpy(model.seen)}
    description = describe(model.spec)
    save_tensors(path, tensors, {KEY: description, "sha256": _checksum(description, tensors)})


def load_model(path: str | Path, *, float32: bool = False) -> Model:
    """A .safetensors model on PyTorch, or a .onnx model on ONNX Runtime.

    `float32` turns off the reduced precision that large networks use where the hardware has it.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such model file; check the path, or make one with bearingdx train")
    with _blamed_on(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"is over the limit of {MAX_BYTES >> 30} GiB for a model; check that it is one")
        if path.suffix.lower() == ".onnx":
            from .onnx_backend import load_onnx

            return load_onnx(path)
        return _load_safetensors(path, float32)


def _load_safetensors(path: Path, float32: bool) -> Model:
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:  # before PyTorch loads, so that a wrong file is refused at once
        metadata = file.metadata()
    spec = parse_description(metadata)

    from safetensors.torch import load_file

    from ..models.registry import architecture
    from .torch_backend import TorchBackend, build_scorer

    tensors = load_file(path)
    if _checksum(metadata[KEY], tensors) != metadata["sha256"]:
        raise ValueError("its checksum is wrong")
    seen = tensors.pop("seen").numpy().copy()
    scorer = build_scorer(spec)
    scorer.familiarity.shapes = tensors["familiarity.shapes"].clone()  # their number varies
    scorer.load_state_dict(tensors)
    reduced = architecture(spec.arch).recipe.reduced_precision and not float32
    return Model(spec, TorchBackend(scorer, reduced_precision=reduced), seen)


def _checksum(description: str, tensors: Mapping[str, Any]) -> str:
    """A flipped bit in a weight would otherwise change verdicts without a sign."""
    digest = hashlib.sha256(description.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].detach().cpu().contiguous().numpy().reshape(-1).data)
    return digest.hexdigest()


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except BearingdxError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # the loaders raise almost anything on damaged bytes
        raise InputError(
            f"{path}: is damaged or not a model ({first_line(error)}); copy it again, or train it again"
        ) from error
