"""What a file states about its signals, from fields with the names that people give them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from ..errors import InputError
from ..units import known_unit, si_factor

_RATE = re.compile(
    r"(?:(?:adc|acc|accel|accelerometer|daq|actual|device)?"
    r"(?:fs|sr|srate|odr|(?:sampl(?:e|es|ing)?|(?:output)?data|acquisition|acq|scan)(?:rate|freq|frequency))"
    r"|samples(?:persec(?:ond)?|s|sec)|abtast(?:rate|frequenz)|fréquencedéchantillonnage|frecuenciademuestreo"
    r"|采样频?率|サンプリング周波数)([km]?hz)?"
)
_LIKE_A_RATE = re.compile(r"(?<!baud)(?<!bit)rate$|sampling|abtast")
_STEP = re.compile(
    r"(?:dt|dx|deltat|deltax|x?increment|xinc|tinterval|hresolution|xaxisdelta|time(?:step|increment|interval)"
    r"|sampl(?:e|ing)(?:interval|period)|abtastintervall|采样间隔|サンプリング(?:周期|間隔)|測定間隔)(s|ms|us)?"
)
_SHAFT = r"(?:shaft|motor|machine|rotation|rotational|rotating|running)?"
_RPM = re.compile(rf"(?:[a-z]\d+)?{_SHAFT}(?:speed)?rpm|drehzahl|转速")
_SPEED = re.compile(rf"{_SHAFT}speed(hz)?")
_UNIT = re.compile(
    r"(?:y|yaxis|v|vertical|signal|amplitude|engineering|data)?units?"
    r"|eu|einheit|unités?|unidad(?:e|es)?|unità|eenheid|单位"
)
_AXIS_UNIT = re.compile(r"(?:x|xaxis|h|time)units?")
_START = re.compile(r"start|start(?:time|date|datetime)|date(?:time)?|datum|timestamp|recorded|triggertime")
_TIME_OF_DAY = re.compile(r"time|starttime|zeit|uhrzeit")
_KIND = re.compile(r"(?:data|measurement|signal)?type|function|domain|(?:wf)?x(?:name|dimension)")
_SPECTRAL = re.compile(r"(?i)(?!.*(?:time|wave)).*(?:spectr|fft|psd|frequency|\border)")
_UNIT_PLACES = (
    r"(.*\S|)\s*[(\[{（［]([^(\[]+)[)\]}）］]",
    r"(.*?)\s*[(\[](.+)[)\]]",  # a unit with brackets of its own
    r"([^(\[]+?)(?:\s+in\s+|\s*/\s*|,\s*)(.+)",
)
_PREFIXES = {"k": "kHz", "m": "MHz"}
# A field called just "rate" means either: no shaft turns at 1000 Hz, and no bearing is sampled at 200 Hz.
_LOWEST_BARE_RATE, _HIGHEST_BARE_SPEED = 1000, 200


@dataclass(frozen=True)
class Stated:
    rate: float | None = None  # Hz
    step: float | None = None  # seconds between samples, perhaps rounded for print
    unit: str | None = None
    axis_unit: str | None = None  # of the steps between samples: s, ms, or Hz in a spectrum
    rpm: float | None = None
    start: datetime | None = None
    written_start: str | None = None  # if the order of day and month had to be settled, or could not be
    sensitivity: str | None = None
    unread_rate: str | None = None  # a rate that is there but was not understood, as written
    unread_speed: str | None = None

    def over(self, wider: Stated) -> Stated:
        """These facts, and `wider`'s where these are silent. A step outranks a wider rate, too."""
        if self.rate or self.step:
            wider = replace(wider, rate=None, step=None)
        return replace(wider, **{name: value for name, value in vars(self).items() if value is not None})


@lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def split_unit(title: str) -> tuple[str, str | None]:
    """A name, and the known unit that follows it: 'accel (g)', 'Time [ms]', 'a in m/s²', 't / s'."""
    for pattern in _UNIT_PLACES:
        match = re.fullmatch(pattern, title)
        # Without brackets, a capital letter is a name, as in "Pump 3/A".
        meant = match and (title[-1] in ")]}）］" or len(match[2]) > 1 or match[2] in "gsV") and not known_unit(title)
        if match and meant and (unit := known_unit(match[2])):
            return match[1], unit
    return title, None


def parse_number(text: str) -> tuple[float, str]:
    """A typed number and the lower-case unit after it: '12 kHz', '1797,5', '12 000'."""
    compact = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", text)).lower()
    match = re.fullmatch(r"([-+]?[\d.,]*\d[.,]?(?:e[-+]?\d+)?)([(\[]?(?:[^\W\d]|/).*|1/min|)", compact)
    digits, suffix = (match[1], match[2].strip("()[]")) if match else ("", "")
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) and known_unit(suffix) in (None, "Hz", "rpm"):
        raise InputError(f"{text!r} has a decimal or a thousands mark; write it without a thousands mark")
    if re.fullmatch(r"\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}([.,])\d{3}(?:\1\d{3})+", digits):
        digits = digits.replace(re.findall("[.,]", digits)[0], "")  # the first of several marks is for thousands
    if not digits or len(re.findall("[.,]", digits)) > 1:
        raise InputError(f"{text!r} is not a plain number; write it like 12000 or 1797.5")
    return float(digits.replace(",", ".")), suffix


def stated(fields: Mapping[str, Any]) -> Stated:
    """Read the fields that we know; of two that state the same thing, the later one wins."""
    if not fields:
        return Stated()
    named = [(field_key(name), unit, value) for title, value in fields.items() for name, unit in [split_unit(title)]]
    texts = [(key, value.strip()) for key, _, value in named if isinstance(value, str) and value.strip()]
    found: dict[str, Any] = dict(vars(_start([(key, value) for key, _, value in named])))
    for key, text in texts:
        if key.endswith("sensitivity") and re.fullmatch(r"[\d.,]+\s*\w+\s*/.+", text):
            found["sensitivity"] = text
        if _UNIT.fullmatch(key) or _AXIS_UNIT.fullmatch(key):
            found["unit" if _UNIT.fullmatch(key) else "axis_unit"] = known_unit(text) or text
    # A scope's horizontal unit is that of its screen, not of its step, but it does give a spectrum away.
    if any(
        (_KIND.fullmatch(key) and _SPECTRAL.match(text)) or (key, text) == ("horizontalunits", "Hz")
        for key, text in texts
    ):
        found["axis_unit"] = "Hz"
    bare_rate = None
    for (key, unit, value), title in zip(named, fields, strict=True):
        try:
            if match := _RATE.fullmatch(key):
                found["rate"] = _amount(value, unit or match[1] or "Hz", "frequency") or found.get("rate")
            elif match := _STEP.fullmatch(key):
                axis_unit = found.get("axis_unit") if si_factor(found.get("axis_unit"), "time") else "s"
                found["step"] = _amount(value, unit or match[1] or axis_unit, "time")
            elif (match := _SPEED.fullmatch(key)) or _RPM.fullmatch(key):
                hertz = _amount(value, unit or (match[1] if match else "rpm"), "speed", "frequency")
                found["rpm"] = round(60 * hertz, 9) if hertz else found.get("rpm")
            elif key in ("rate", "ratehz"):
                bare_rate = _amount(value, unit or "Hz", "frequency")
            elif _LIKE_A_RATE.search(key) and re.search(r"\d", str(value)):
                found["unread_rate"] = found["unread_rate"] or f"{title}: {value}"[:80]
        except InputError:
            of_speed = _RPM.fullmatch(key) or _SPEED.fullmatch(key)
            found["unread_speed" if of_speed else "unread_rate"] = f"{title}: {value}"[:80]
    rate = found.get("rate") or (1 / found["step"] if found.get("step") else None)
    if bare_rate and bare_rate >= _LOWEST_BARE_RATE and not rate:
        found["rate"] = bare_rate
    elif bare_rate and bare_rate <= _HIGHEST_BARE_SPEED and (rate or 0) >= _LOWEST_BARE_RATE:
        found["rpm"] = found["rpm"] or 60 * bare_rate
    return Stated(**found)


def _amount(value: Any, unit: str | None, *kinds: str) -> float | None:
    """A value above zero in SI units. `unit` applies if the value brings none; with neither there is no amount."""
    if isinstance(value, str):
        if not re.search(r"\d", value):
            return None
        # A remark may follow: "3200 Hz (nominal)".
        number, suffix = parse_number(re.sub(r"(?<=[^\W\d])\s*(?:\(.*\)|per channel|/ch\w*)\s*$", "", value))
        unit = _PREFIXES.get(suffix, suffix) or unit
    elif isinstance(value, int | float):
        number = float(value)
    else:
        return None
    if unit is None or not (math.isfinite(number) and number > 0):
        return None
    if (factor := si_factor(known_unit(unit), *kinds)) is None:
        raise InputError(f"unknown unit {unit!r}")
    return float(f"{number * factor:.15g}")


def started(*values: Any) -> Stated:
    """The start that the first date among these states. One such as 1/2/2026, which could be two, stays text."""
    for value in values:
        # Analysers write 03:04:05:006, and LabVIEW a score of decimals.
        text = re.sub(r"(\d:\d\d:\d\d)[:.,](\d{1,6})\d*", r"\1.\2", str(value).strip())
        if len(text) < len("1/2/2026"):
            continue
        from .times import UnsettledDates, settle, time_in_cell  # slow to import, and most files state no time

        try:
            written = time_in_cell(text)
            return Stated(start=settle([written])[0], written_start=None if "" in written.readings else text)
        except UnsettledDates:
            return Stated(written_start=text)
        except InputError:
            continue
    return Stated()


def _start(fields: list[tuple[str, Any]]) -> Stated:
    """The start, from one field or from a date and a time of day."""
    whole = [str(value) for key, value in fields if _START.fullmatch(key) or _TIME_OF_DAY.fullmatch(key)]
    clocks = [text for text in whole if re.match(r"\s*\d{1,2}:\d\d", text)]
    dates = [text if ":" in text or not clocks else f"{text} {clocks[-1]}" for text in whole if text not in clocks]
    return started(*reversed(dates))
