"""Units of vibration signals, and sensor sensitivities."""

import re
import unicodedata
from functools import lru_cache

from .errors import InputError, UsageError

G = 9.80665

MOTION = ("acceleration", "velocity", "displacement")

# Canonical name: (quantity, factor to SI, other spellings).
_UNITS = {
    "g": ("acceleration", G, "gs g's g-s gn g-force"),
    "mg": ("acceleration", G / 1e3, "milli-g"),
    "µg": ("acceleration", G / 1e6, "ug"),
    "m/s²": ("acceleration", 1.0, "mps2 m/s/s ms-2 ms2 m/ss m·s-2 m.s-2 m/s_2 m_s2 м/с2"),
    "cm/s²": ("acceleration", 1e-2, "gal"),
    "mm/s²": ("acceleration", 1e-3, ""),
    "in/s²": ("acceleration", 0.0254, ""),
    "ft/s²": ("acceleration", 0.3048, ""),
    "m/s": ("velocity", 1.0, "м/с"),
    "cm/s": ("velocity", 1e-2, ""),
    "mm/s": ("velocity", 1e-3, "mmps мм/с"),
    "µm/s": ("velocity", 1e-6, "um/s"),
    "in/s": ("velocity", 0.0254, "ips inch/s"),
    "ft/s": ("velocity", 0.3048, ""),
    "m": ("displacement", 1.0, ""),
    "mm": ("displacement", 1e-3, ""),
    "µm": ("displacement", 1e-6, "um micron microns"),
    "in": ("displacement", 0.0254, "inch"),
    "mil": ("displacement", 2.54e-5, "mils"),
    "V": ("raw", 1.0, "volt volts"),
    "mV": ("raw", 1e-3, "millivolt millivolts"),
    "µV": ("raw", 1e-6, "uv"),
    "counts": ("raw", 1.0, "count lsb"),
    "s": ("time", 1.0, "secs second seconds с"),
    "ms": ("time", 1e-3, "millis millisecond milliseconds мс"),
    "µs": ("time", 1e-6, "us micros microsecond microseconds"),
    "ns": ("time", 1e-9, "nanos nanosecond nanoseconds"),
    "min": ("time", 60.0, "minutes"),
    "Hz": ("frequency", 1.0, "hertz 1/s rps rev/s sps s/s sa/s samples/s"),
    "kHz": ("frequency", 1e3, "ksps ks/s ksa/s ksamples/s"),
    "MHz": ("frequency", 1e6, "msps ms/s msa/s"),
    "GHz": ("frequency", 1e9, "gsps gs/s gsa/s"),
    "cpm": ("frequency", 1 / 60, ""),
    "orders": ("order", 1.0, "order"),
    "rpm": ("speed", 1 / 60, "r/min 1/min rev/min u/min tr/min min-1"),
}
# Units that only tell what a channel is, and are never converted.
_NEVER_CONVERTED = {
    "pressure": {"Pa": "pascal", "hPa": "mbar", "kPa": "", "MPa": "", "bar": "", "psi": ""},
    "force": {"N": "newton newtons", "kN": "", "lbf": "", "kgf": ""},
    "torque": {"Nm": "n·m n.m n-m", "kNm": "", "lbf·ft": "ft-lb ft-lbf lb-ft"},
    "temperature": {"°C": "c degc ºc celsius", "°F": "f degf", "K": "kelvin"},
    "current": {"A": "amp amps ampere amperes", "mA": ""},
    "power": {"W": "", "kW": ""},
    "gyroscope": {"°/s": "deg/s dps º/s degrees/s", "mdps": "", "rad/s": ""},
    "angle": {"°": "deg degree degrees º", "rad": ""},
    "magnetic field": {"µT": "ut", "gauss": "", "mgauss": ""},
    "strain": {"µε": "ue microstrain strain µm/m um/m"},
    "level": {"dB": "dba dbv dbfs"},
    "spectrum": {"g²/Hz": "", "(m/s²)²/Hz": "", "V²/Hz": ""},
    "ratio": {"%": "%rh"},
}
_UNITS |= {name: (kind, 1.0, others) for kind, units in _NEVER_CONVERTED.items() for name, others in units.items()}


@lru_cache(maxsize=4096)
def _key(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("sec", "s").replace("−", "-")
    plain = re.sub(r"(?<=\w)[\s(_-]*(?:pk|peak)\W*$", "", plain)
    # A bracket after a word opens a unit, and is no part of one: "DE (g)" is not "deg".
    return plain if re.search(r"\w\s*[(\[]", plain) else re.sub(r"[\s^*()\[\]]", "", plain)


_BY_SPELLING = {_key(s): name for name, (_, _, others) in _UNITS.items() for s in [name, *others.split()]}


def known_unit(text: str | None) -> str | None:
    """The canonical name of a unit, or None if we do not know it."""
    return _BY_SPELLING.get(_key(text)) if text else None


def require_unit(text: str) -> str:
    if unit := known_unit(text):
        return unit
    raise UsageError(f"unknown unit {text!r}; use g, m/s2, mm/s, in/s, um, V, mV or counts")


def quantity(unit: str | None) -> str | None:
    """What a canonical unit measures: one of MOTION, raw (volts, counts), time, torque and so on; else None."""
    return _UNITS[unit][0] if unit in _UNITS else None


def to_si(unit: str) -> float:
    return _UNITS[unit][1]


def si_factor(unit: str | None, *kinds: str) -> float | None:
    """The factor to seconds, hertz and so on, if the unit measures one of `kinds`."""
    return to_si(unit) if unit and quantity(unit) in kinds else None


def sensor_gain(sensitivity: str | float, unit: str | None) -> tuple[float, str]:
    """The factor that turns samples in `unit` into a physical unit, and that unit.

    A bare number is mV/g for a voltage and counts/g for counts, as data sheets give them.
    """
    match = re.fullmatch(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*(?:(\w+)\s*/(.+))?", str(sensitivity))
    if not match or float(match[1]) == 0:
        raise UsageError(f"cannot read sensitivity {sensitivity!r}; write it like 100mV/g or 16384counts/g")
    if unit is None or quantity(unit) != "raw":
        found = f"it is in {unit}" if unit else "its unit is not stated; give `unit` as V, mV or counts"
        raise InputError(f"`sensitivity` needs a signal in volts or counts, but {found}")
    output = require_unit(match[2] or ("counts" if unit == "counts" else "mV"))
    if quantity(output) != "raw" or (output == "counts") != (unit == "counts"):
        raise InputError(f"the signal is in {unit}, but `sensitivity` is in {output}; make them agree")
    return to_si(unit) / (float(match[1]) * to_si(output)), require_unit(match[3] or "g")
