"""HDF5 files: datasets are variables, and attributes are their fields."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from ...errors import InputError
from ..limits import check_nesting, check_unpacked
from ..tables import Table
from .variables import Place, from_leaves, leaves_of


def load(path: Path) -> list[Table]:
    leaves: dict[Place, Any] = {}
    with opened(path) as items:
        for name, item in items.items():
            place = tuple(filter(None, name.split("/")))
            if isinstance(item, h5py.Dataset):
                leaves |= leaves_of(item[()], place)
            leaves |= leaves_of(dict(item.attrs), place)
    return from_leaves(leaves)


@contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """Every group and dataset by name, once the file is known to be within the limits and to stand alone."""
    with h5py.File(path, "r") as file:
        links: dict[str, Any] = {}
        file.visititems_links(lambda name, link: links.update({name: link}))
        check_nesting(max((name.count("/") for name in links), default=0))
        items = {name: file[name] for name, link in links.items() if isinstance(link, h5py.HardLink)}
        datasets = [item for item in items.values() if isinstance(item, h5py.Dataset)]
        outside = any(isinstance(link, h5py.ExternalLink) for link in links.values())
        if outside or any(dataset.external or dataset.is_virtual for dataset in datasets):
            raise InputError("links to data elsewhere; save the samples in the file itself")
        check_unpacked(sum(dataset.nbytes for dataset in datasets), path)
        yield {"": file} | items
