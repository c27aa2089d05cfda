"""list."""

from typing import Any, Literal

from ..errors import UsageError
from .display import emit, table
from .options import Json


def list_(what: Literal["archs", "bearings", "datasets", "tables"], /, *name: str, json: Json = False) -> None:
    """List the architectures, the bearing catalogue, the named data sets or the papers' tables.

    Parameters
    ----------
    name
        After `bearings`: a designation such as 6309-2Z, to list each geometry that it may have.
    """
    if name and what != "bearings":
        raise UsageError(f"only bearings are looked up by name; run: bearingdx list {what}")
    rows = _candidates(" ".join(name)) if name else _rows(what)
    if json:
        for row in rows:
            emit(row)
    else:
        table(list(rows[0]), (list(row.values()) for row in rows))


def _candidates(name: str) -> list[dict[str, Any]]:
    from ..physics.machine import FittedBearing

    return [{"name": bearing.name, **vars(bearing)} for bearing in FittedBearing.from_name(name).candidates]


def _rows(what: str) -> list[dict[str, Any]]:
    if what == "archs":
        from ..models.registry import architectures

        return [{"name": a.name, "window": a.window, "summary": a.summary} for a in architectures().values()]
    if what == "bearings":
        from ..physics.bearing import catalogue

        return [{"name": bearing.name, "size": size, **vars(bearing)} for size, bearing in catalogue()]
    if what == "datasets":
        from ..datasets.named import NAMED_SETS

        return [
            {
                "name": name,
                "summary": s.summary,
                "options": ", ".join(f"{k}={'|'.join(v)}" for k, v in s.options.items()),
            }
            for name, s in NAMED_SETS.items()
        ]
    from ..experiments.tables import TABLES

    return [{"name": name, "data": entry.data, "summary": entry.title} for name, entry in TABLES.items()]
