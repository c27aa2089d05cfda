"""The lines above a text table: its titles, its units, and fields such as "Sample rate: 5 kHz"."""

import re

from ...units import MOTION, known_unit, quantity
from ..stated import Stated, field_key, stated
from .cells import EMPTY, MOMENT, NUMBER, TEXT, kind_of, split_cells

_HEADER_ROWS = 4
_HEADING = re.compile(r"^\W*[\w ]+:\s*(?=[^\W\d][\w ]*=)")  # the first word of "Config: a = 1"
_COMMENT_MARK = re.compile(r"^\s*(?:[#%]+|//|;Headers,) *(?=[^,;\t])")
_FIELD = re.compile(r"\W*([^\W\d][^:=,;\t]*?)(\s*[:=][\s,;]*|\s*[,;\t][\s,;]*|\s+(?=\d))(.+?)[,;\s]*")


def read_header(
    above: list[str], data: list[str], separator: str, kinds: list[str]
) -> tuple[list[str], list[str], dict[str, str]]:
    """Each column's title and unit, and the fields, from the lines `above` a table and its first lines of `data`."""
    filled = max(i for i, kind in enumerate(kinds) if kind != EMPTY) + 1
    rows = _header_rows(above, separator, filled, lone=len(kinds) - kinds.count(EMPTY) == 1)
    at = next((n for n in reversed(range(1, len(rows))) if _is_units(rows[n][:filled])), None)
    titles, units = (rows[at - 1], rows[at]) if at else (rows[-1] if rows else [], [])
    above = above[: len(above) - (len(rows) - at + 1 if at else min(len(rows), 1))]

    fields = fields_in(above)
    # Scopes put their settings to the right of the titles, or to the left of the first samples.
    right = {name: value for name, value in zip(titles[filled:], units[filled:], strict=False) if name and value}
    fields |= {name: value for name, value in right.items() if kind_of(value) == NUMBER}
    if kinds[:2] != [NUMBER, NUMBER] and not any(titles) and len(kinds) > 3:
        fields |= fields_in([separator.join(split_cells(line, separator)[:2]) for line in data])
    titles = [title if n < filled or title not in fields else "" for n, title in enumerate(titles)]
    units = [known_unit(unit) or unit.strip("()[]-") for unit in units[:filled]] or _labelled_units(above, separator)
    blank = [""] * len(kinds)
    return (titles + blank)[: len(kinds)], (units + blank)[: len(kinds)], fields


def _header_rows(lines: list[str], separator: str, filled: int, lone: bool) -> list[list[str]]:
    """The last lines that have a cell for each column and are no fields."""
    rows: list[list[str]] = []
    loose = lone or separator == " "  # any line has enough cells then
    for line in reversed(lines[-_HEADER_ROWS:]):
        row = _titles(_COMMENT_MARK.sub("", line), separator, filled) or [""]
        over_units = bool(rows) and _is_units(rows[0][:filled])  # scopes call their channels 1 and 2
        valued = bool(row[0]) and NUMBER in map(kind_of, row[1:2]) and not over_units
        is_field = valued or re.search(r"[:=]\s*\S|:$", row[0]) or (loose and _states_something(line))
        if len(row) < filled or is_field:
            break
        rows.insert(0, row)
    return rows


def _titles(line: str, separator: str, count: int) -> list[str]:
    if separator != " ":
        return split_cells(line, separator)
    # Between blanks a title may be several words, which end at a wider gap or with their unit.
    splits = (split_cells(line, " "), re.split(r"\s{2,}|\t", line.strip()), re.split(r"(?<=[)\]])\s+", line.strip()))
    return next((cells for cells in splits if len(cells) == count), [])


def _states_something(line: str) -> bool:
    return stated(fields_in([line])) != Stated()


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell.strip("()[]-")]
    units = [unit for cell in cells if (unit := known_unit(cell))]
    return bool(units) and (2 * len(units) >= len(cells) or any(quantity(unit) in MOTION for unit in units))


def _labelled_units(lines: list[str], separator: str) -> list[str]:
    """A unit for each column, from a row such as 'Vertical Units,V,A' whose label stands over the clock."""
    for line in lines:
        label, *units = split_cells(line, separator) or [""]
        if field_key(label).endswith(("unit", "units")) and len({known_unit(unit) for unit in units} - {None}) > 1:
            return ["", *(known_unit(unit) or "" for unit in units)]
    return []


def fields_in(lines: list[str]) -> dict[str, str]:
    """The "name: value" pairs in some lines."""
    fields = {}
    for line in lines:
        line = _HEADING.sub("", line.replace('"', "").replace("：", ":"))
        for part in re.split(r"[,;]\s+(?=[^\W\d][\w ]*[:=])|\s+(?=\w+=)", line):
            if match := _FIELD.fullmatch(part):
                # After "name:" a comma belongs to the number, and after "name," it parts cells.
                between = "[,;\t]" if "," in match[2] else "[;\t]"
                fields[match[1]] = _value(re.split(between, match[3]))
    return fields


def _value(cells: list[str]) -> str:
    """A field's value: its first cell, without a channel's name before it, and with a unit or time that follows."""
    first, following, *_ = [re.sub(r"^CH\d+:", "", cell.strip()) for cell in [*cells, ""]]
    belongs = kind_of(first) != TEXT and (known_unit(following) or kind_of(following) == MOMENT)
    return f"{first} {following}" if belongs and first != following else first
