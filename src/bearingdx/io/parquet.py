"""Parquet tables."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ..recording import Recording
from .columns import to_recordings
from .frames import columns_of
from .limits import check_channels, check_unpacked
from .stated import stated


def load(path: Path) -> list[Recording]:
    table = pl.scan_parquet(path, glob=False)
    try:
        names = [name for name, kind in table.collect_schema().items() if kind.is_numeric() or kind.is_temporal()]
        check_channels(len(names))
        check_unpacked(table.select(pl.len()).collect().item() * len(names) * 8, path)
        known = stated(pl.read_parquet_metadata(path))
        columns, start = columns_of(table.select(names).collect())
    except pl.exceptions.PanicException as error:  # not an Exception, so the caller would miss it
        raise ValueError(str(error)) from error
    return to_recordings(columns, replace(known, start=known.start or start))
