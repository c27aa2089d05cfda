"""Units of vibration signals, and sensor sensitivities."""

import re
import unicodedata

from .errors import InputError, UsageError

G = 9.80665

# Canonical name: (quantity, factor to SI, other spellings).
_UNITS = {
    "g": ("acceleration", G, "gs g's gn"),
    "mg": ("acceleration", G / 1e3, ""),
    "m/s²": ("acceleration", 1.0, "mps2 m/s/s ms-2"),
    "cm/s²": ("acceleration", 1e-2, "gal"),
    "mm/s²": ("acceleration", 1e-3, ""),
    "in/s²": ("acceleration", 0.0254, ""),
    "ft/s²": ("acceleration", 0.3048, ""),
    "m/s": ("velocity", 1.0, ""),
    "mm/s": ("velocity", 1e-3, ""),
    "µm/s": ("velocity", 1e-6, "um/s"),
    "in/s": ("velocity", 0.0254, "ips inch/s"),
    "m": ("displacement", 1.0, ""),
    "mm": ("displacement", 1e-3, ""),
    "µm": ("displacement", 1e-6, "um micron microns"),
    "mil": ("displacement", 2.54e-5, "mils"),
    "V": ("raw", 1.0, "volt volts"),
    "mV": ("raw", 1e-3, "millivolts"),
    "counts": ("raw", 1.0, "count lsb"),
    "Pa": ("other", 1.0, "pascal"),
    "bar": ("other", 1.0, ""),
    "psi": ("other", 1.0, ""),
    "N": ("other", 1.0, "newton newtons"),
    "kN": ("other", 1.0, ""),
    "Nm": ("other", 1.0, "n·m n.m"),
    "°C": ("other", 1.0, "c degc"),
    "°F": ("other", 1.0, "f degf"),
    "A": ("other", 1.0, "amp amps"),
    "mA": ("other", 1.0, ""),
    "kW": ("other", 1.0, ""),
    "Hz": ("other", 1.0, ""),
    "rpm": ("other", 1.0, "r/min 1/min"),
    "%": ("other", 1.0, ""),
}


def _key(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("sec", "s")
    return re.sub(r"[\s^*()\[\]]", "", plain)


_BY_SPELLING = {_key(s): name for name, (_, _, others) in _UNITS.items() for s in [name, *others.split()]}


def known_unit(text: str | None) -> str | None:
    """The canonical name of a unit, or None if we do not know it."""
    return _BY_SPELLING.get(_key(text)) if text else None


def require_unit(text: str) -> str:
    if unit := known_unit(text):
        return unit
    raise UsageError(f"unknown unit {text!r}; use g, m/s2, mm/s, in/s, um, V, mV or counts")


def quantity(unit: str | None) -> str | None:
    """acceleration, velocity, displacement, raw (volts, counts), other (not vibration), or None."""
    return _UNITS[unit][0] if unit in _UNITS else None


def to_si(unit: str) -> float:
    return _UNITS[unit][1]


def sensor_gain(sensitivity: str | float, unit: str | None) -> tuple[float, str]:
    """The factor that turns samples in `unit` into a physical unit, and that unit.

    A bare number is mV/g for a voltage and counts/g for counts, as data sheets give them.
    """
    match = re.fullmatch(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*(?:(\w+)\s*/(.+))?", str(sensitivity))
    if not match or float(match[1]) == 0:
        raise UsageError(f"cannot read sensitivity {sensitivity!r}; write it like 100mV/g or 16384counts/g")
    if unit is None or quantity(unit) != "raw":
        found = f"it is in {unit}" if unit else "its unit is not stated; add --unit V, mV or counts"
        raise InputError(f"--sensitivity needs a signal in volts or counts, but {found}")
    output = require_unit(match[2] or ("counts" if unit == "counts" else "mV"))
    if quantity(output) != "raw" or (output == "counts") != (unit == "counts"):
        raise InputError(f"the signal is in {unit}, but --sensitivity is in {output}; make them agree")
    return to_si(unit) / (float(match[1]) * to_si(output)), require_unit(match[3] or "g")
