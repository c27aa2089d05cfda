"""What every reader returns: columns as the file has them, with nothing yet decided about them."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from ..units import known_unit, quantity
from .stated import Stated, split_unit, started

# Bracketed letters that mark a direction or a sensor as often as a unit: Motor DE (V), Motor DE (A).
_LETTER_UNITS = ("A", "V", "C", "F", "K", "N", "W", "S")
_UNMISTAKABLE_UNITS = ("mV", "rpm", "cpm", "Hz", "kHz", "kN", "Nm", "kW", "hPa", "kPa", "MPa", "psi", "°/s")
_MEASURING_POINT = re.compile(r"(?i)(?<![a-z])(?:n?de|ode|[io]b|(?:in|out)board|bearing|brg|vib\w*|acc\w*)(?![a-z])")
_NAMES_ITS_QUANTITY = re.compile(r"(?i)current|amp|volt|temp|force|power|strom")


@dataclass
class Column:
    name: str
    values: np.ndarray  # numbers; or text, of which one cell is enough unless it names each row's axis
    unit: str | None = None
    stated: Stated = field(default_factory=Stated)  # of this column alone, which outranks its table's
    role: str | None = None  # only where the format itself says so
    full_scale: float | None = None  # the counts that a value of 1 stands for, in uncalibrated audio

    def __post_init__(self) -> None:
        self.unit = known_unit(self.unit) or self.unit or None

    @classmethod
    def of_times(cls, name: str, times: np.ndarray) -> Column:
        """A clock from NumPy's dates and times."""
        seconds = (times - times[0]) / np.timedelta64(1, "s")
        return cls(name, seconds, "s", started(times[0].astype("datetime64[us]")), "clock")


@dataclass
class Table:
    """Columns that were recorded together. A clock among them times those of its own length."""

    columns: list[Column]
    stated: Stated = field(default_factory=Stated)
    name: str = ""  # of the sheet, group or segment, which tells it from the file's other tables
    breaks: list[int] = field(default_factory=list)  # rows at which the file itself starts anew
    notes: list[str] = field(default_factory=list)


def titled(titles: list[str], values: list[np.ndarray], units: list[str] | None = None) -> list[Column]:
    """Columns whose titles may hold their units: 'accel (g)', 'Time [ms]', 'x_mm/s', 'gs'."""
    titles = [unicodedata.normalize("NFC", title).strip() for title in titles]
    units = units or [""] * len(titles)
    if any(re.fullmatch("[A-FH-Z]", unit) and unit not in _LETTER_UNITS for unit in units):  # a row of H, V and A
        titles = [f"{title} ({unit})" if unit.isupper() else title for title, unit in zip(titles, units, strict=True)]
        units = ["" if unit.isupper() else unit for unit in units]
    letters_are_marks = _letters_are_marks(titles)
    columns = []
    for title, numbers, given in zip(titles, values, units, strict=True):
        name, unit = split_unit(title)
        if letters_are_marks and _letter(title) and not _NAMES_ITS_QUANTITY.search(title):
            name, unit = title, None
        columns.append(Column(name, numbers, given or unit or _unit_in_name(name)))
    return columns


def without_empty_tail(values: np.ndarray) -> np.ndarray:
    """Columns of different lengths end in empty cells, which hold no place in time."""
    if values.dtype.kind != "f" or not len(values) or not np.isnan(values[-1]):
        return values
    present = ~np.isnan(values)
    return values[: len(values) - int(present[::-1].argmax())] if present.any() else values[:0]


def _letter(title: str) -> str | None:
    match = re.search(r"[(\[]([A-FH-Z])[)\]]$", title)
    return match[1] if match else None


def _letters_are_marks(titles: list[str]) -> bool:
    """Whether (V) and (A) are vertical and axial: beside an (H), at a measuring point, or of one name."""
    return any(
        letter not in _LETTER_UNITS
        or (letter == "A" and (_MEASURING_POINT.search(title) or f"{title[:-2]}V{title[-1]}" in titles))
        for title in titles
        if (letter := _letter(title))
    )


def _unit_in_name(name: str) -> str | None:
    *before, last = re.split(r"[\s_.]+", name)
    if last.endswith((")", "]")):
        return None
    # Where a name may hold no slash, mm/s is written mm_s or mm_per_s.
    over = next((word for word in reversed(before) if word != "per"), "")
    if quantity(ratio := known_unit(f"{over}/{last}")) in ("acceleration", "velocity", "gyroscope"):
        return ratio
    unit = known_unit(last) or ("rpm" if name.lower().endswith("rpm") else None)
    # A bare letter is more often an axis or a housing than a unit, so only spelled-out ones count.
    spelled = quantity(unit) in ("acceleration", "velocity") and last != "G" and name != "g"
    timed = quantity(unit) == "time" and unit != "min" and (last != "S" or "time" in name.lower())
    unmistakable = unit in _UNMISTAKABLE_UNITS or (unit in ("V", "°C") and len(last) > 1)
    return unit if spelled or timed or unmistakable else None
