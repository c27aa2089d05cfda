"""Parquet tables."""

from pathlib import Path

import numpy as np
import polars as pl

from ..axes import names_axes
from ..limits import check_channels, check_unpacked
from ..roles import CLOCK
from ..stated import started, stated
from ..tables import Table, titled

_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def load(path: Path) -> list[Table]:
    scan = pl.scan_parquet(path, glob=False)
    try:
        schema = scan.collect_schema()
        check_channels(len(schema))
        check_unpacked(scan.select(pl.len()).collect().item() * len(schema) * 8, path)
        known = stated(pl.read_parquet_metadata(path))
        series = [_values(scan, name, kind) for name, kind in schema.items()]
    except pl.exceptions.PanicException as error:  # not an Exception, so the caller would miss it
        raise ValueError(str(error)) from error
    columns = titled(schema.names(), [values.to_numpy() for values in series])
    for column, values in zip(columns, series, strict=True):
        if values.dtype.is_temporal() and len(values):
            ticks = values.to_physical()  # an epoch would eat the precision, so it goes before the division
            column.values = ((ticks - ticks[0]) / _TICKS_A_SECOND[getattr(values.dtype, "time_unit", "ns")]).to_numpy()
            column.unit, column.role, column.stated = "s", CLOCK, started(values[0])
    return [Table(columns, known)]


def _values(scan: pl.LazyFrame, name: str, kind: pl.DataType) -> pl.Series:
    """A column of numbers, times or the rows' axes; of any other, one cell as text."""
    column = scan.select(pl.nth(scan.collect_schema().names().index(name)))
    if kind.is_numeric() or kind == pl.Boolean or (kind.is_temporal() and kind != pl.Date):
        values = column.collect().to_series()
        return values.cast(pl.Float64) if kind.is_decimal() or kind == pl.Boolean else values
    head = [str(cell)[:16] for cell in column.head(256).collect().to_series()]
    if not kind.is_nested() and names_axes(name, np.array(head)):
        return column.select(pl.all().cast(pl.String).fill_null("")).collect().to_series()
    return pl.Series(head[:1], dtype=pl.String)
