"""Opening a model file: safetensors or ONNX. Loading needs no network and no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from ..errors import BearingdxError, InputError, first_line
from ..io.limits import MAX_BYTES
from .description import KEY, spec_from_metadata, weights_as_of_today
from .model import Model
from .onnx_backend import OnnxBackend, open_session, seen_from_metadata
from .tensor_files import checksum


def load_model(path: str | Path, *, float32: bool = False) -> Model:
    """Open a trained model, of this release or any earlier one.

    Parameters
    ----------
    path
        A .safetensors file, which runs on PyTorch, or a .onnx file, which runs on ONNX Runtime.
    float32
        Turn off the reduced precision that large networks use where the hardware has it.

    Returns
    -------
    A `Model`, with `labels`, `predict`, `predict_proba` and `save`.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such model file; check the path, or make one with bearingdx train")
    with _blamed_on(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"is over the limit of {MAX_BYTES >> 30} GiB for a model; check that it is one")
        return _load_onnx(path) if path.suffix.lower() == ".onnx" else _load_safetensors(path, float32)


def _load_onnx(path: Path) -> Model:
    session = open_session(path.read_bytes())
    metadata = session.get_modelmeta().custom_metadata_map
    return Model(spec_from_metadata(metadata), OnnxBackend(session), seen_from_metadata(metadata))


def _load_safetensors(path: Path, float32: bool) -> Model:
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:  # before PyTorch loads, so that a wrong file is refused at once
        metadata = file.metadata()
        spec = spec_from_metadata(metadata)
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if checksum(metadata[KEY], arrays) != metadata["sha256"]:
        raise ValueError("its checksum is wrong")
    if find_spec("torch") is None:
        raise InputError("needs PyTorch, which is not installed; run pip install torch, or use its .onnx export")

    from .torch_backend import TorchBackend

    seen = arrays.pop("seen")
    return Model(spec, TorchBackend.restored(spec, weights_as_of_today(metadata, arrays), float32=float32), seen)


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except BearingdxError as error:
        raise InputError(f"{path}: {error}") from error
    except ImportError as error:
        raise InputError(f"{path}: needs a library that does not load ({first_line(error)}); install it") from error
    except Exception as error:  # the loaders raise almost anything on damaged bytes
        raise InputError(
            f"{path}: is damaged or not a model ({first_line(error)}); copy it again, or train it again"
        ) from error
