"""Writing safetensors files whole, and the checksum of a model's."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import first_line
from ..outputs import atomic


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], metadata: dict[str, str]) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    with atomic(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            save_file({name: np.asarray(array, order="C") for name, array in arrays.items()}, scratch, metadata)
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(first_line(error)) from error
        scratch.chmod(mode)  # safetensors makes its file private, whatever the user's umask


def checksum(description: str, arrays: Mapping[str, np.ndarray]) -> str:
    """A flipped bit in a weight would otherwise change verdicts without a sign."""
    digest = hashlib.sha256(description.encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).reshape(-1).data)
    return digest.hexdigest()
