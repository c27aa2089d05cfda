"""Tables with a row for each axis or sensor, as databases and some loggers write them."""

import re
from dataclasses import replace

import numpy as np

from .roles import SETTING, roles_of
from .stated import field_key
from .tables import Table

_AXIS_COLUMN = re.compile(
    r"axis|axes|achse|channel|ch|kanal|sensor|direction|dir|variable|(?:sensor|channel)(?:id|name)"
)
MOST_AXES = 16


def names_axes(title: str, labels: np.ndarray) -> bool:
    """Whether a column says which axis each row belongs to, by its title or by taking turns."""
    head = labels[:256]
    if _AXIS_COLUMN.fullmatch(field_key(title)):
        return len(set(head.tolist())) <= min(MOST_AXES, len(head) // 2)
    if labels.dtype.kind in "fiu":
        return False
    count = len(set(head.tolist()))
    return bool(1 < count <= min(MOST_AXES, len(head) // 4) and (head[count:] == head[:-count]).all())


def split_by_axis(table: Table) -> list[Table]:
    """A table with a row for each axis as a table for each."""
    key = next((c for c in table.columns if len(c.values) > 1 and names_axes(c.name, c.values)), None)
    labels = list(dict.fromkeys(key.values.tolist())) if key else []
    if key is None or not 1 < len(labels) <= MOST_AXES:
        return [replace(table, columns=[replace(c, role=c.role or SETTING) if c is key else c for c in table.columns])]
    others = [column for column in table.columns if column is not key]
    parts = []
    for label in labels:
        rows = np.flatnonzero(key.values == label)
        columns = [replace(c, values=c.values[rows]) if len(c.values) == len(key.values) else c for c in others]
        roles = roles_of(columns)  # before the label changes their names
        suffix = f"{label:g}" if isinstance(label, float) else label
        columns = [replace(c, name=f"{c.name} {suffix}".strip(), role=r) for c, r in zip(columns, roles, strict=True)]
        parts.append(replace(table, columns=columns, breaks=np.searchsorted(rows, table.breaks).tolist()))
    return parts
