"""Polars tables to columns."""

from datetime import datetime

import polars as pl

from .columns import Column, titled
from .stated import parse_time


def seconds_since(series: pl.Series, origin: int) -> pl.Series:
    """Times or durations as seconds after `origin`, in their own ticks; an epoch would eat the precision."""
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(series.dtype, "time_unit", "ns")]
    return (series.to_physical() - origin) / per_second


def columns_of(frame: pl.DataFrame) -> tuple[list[Column], datetime | None]:
    """The numeric and time columns of a table, and its first timestamp."""
    columns, start = [], None
    for series in frame:
        if series.dtype.is_numeric():
            values = series.cast(pl.Float64) if series.dtype.is_decimal() else series
            columns.append(titled(series.name, values.to_numpy()))
        elif series.dtype != pl.Date and series.n_unique() > 1:
            start = start or parse_time(series[0])
            columns.append(Column("time", seconds_since(series, series.to_physical()[0]).to_numpy(), "s"))
    return columns, start
