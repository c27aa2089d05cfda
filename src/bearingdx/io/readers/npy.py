"""NumPy's .npy and .npz files. Nothing is unpickled."""

import zipfile
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..limits import check_zip
from ..tables import Table
from .variables import from_variables


def load(path: Path) -> list[Table]:
    try:
        if path.suffix.lower() == ".npz" and zipfile.is_zipfile(path):
            check_zip(path)
            with np.load(path, allow_pickle=False) as archive:
                return from_variables(dict(archive))
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError("holds Python objects, which are never loaded; save plain arrays") from error
    return from_variables({name: array[name] for name in array.dtype.names} if array.dtype.names else {"": array})
