"""What a file states about its signals, from fields with the names that people give them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ..errors import InputError
from ..units import known_unit
from .timebase import SECONDS, rate_from_step

_RATE = re.compile(r"(?:fs|sr|srate|sampl(?:e|ing)?(?:rate|freq|frequency)|samplespersecond)(k?hz)?")
_STEP = re.compile(r"(?:dt|deltat|deltax|increment|timestep|sampl(?:e|ing)(?:interval|period))(s|ms|us)?")
_RPM = re.compile(r"(?:[a-z]\d+)?(?:shaft|motor|rotation|rotational|running)?(?:speed)?rpm")
_SPEED = re.compile(r"(?:shaft|motor|rotation|rotational|running)?speed(hz)?")
_START = re.compile(r"start|starttime|startdate|datetime|date|timestamp|recorded")


@dataclass(frozen=True)
class Stated:
    rate: float | None = None
    unit: str | None = None
    rpm: float | None = None
    start: datetime | None = None


def field_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def parse_number(text: str) -> tuple[float, str]:
    """A typed number and the lower-case unit after it: '12 kHz', '1797,5', '12 000'."""
    compact = re.sub(r"[\s'’]", "", text).lower()
    match = re.fullmatch(r"([-+]?[\d.,]*\d[.,]?(?:e[-+]?\d+)?)([a-zµ/]*)", compact)
    if match and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[1]) and match[2] != "khz":
        raise InputError(f"{text!r} has a decimal or a thousands mark; write it without a thousands mark")
    if not match or len(re.findall("[.,]", match[1])) > 1:
        raise InputError(f"{text!r} is not a plain number; write it like 12000 or 1797.5")
    return float(match[1].replace(",", ".")), match[2]


def parse_time(value: Any) -> datetime | None:
    """An ISO 8601 time, without a zone (UTC if it had one); None for anything else."""
    try:
        moment = datetime.fromisoformat(str(value).strip().replace("/", "-"))
    except ValueError:
        return None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def stated(fields: Mapping[str, Any]) -> Stated:
    """Read the fields that we know; of two that state the same thing, the later one wins."""
    found: dict[str, Any] = {}
    bare_rate = None
    for name, value in fields.items():
        key = field_key(name)
        if key in ("unit", "units") and isinstance(value, str):
            found["unit"] = known_unit(value) or value.strip()
        elif _START.fullmatch(key):
            found["start"] = parse_time(value) or found.get("start")
        elif match := _RATE.fullmatch(key):
            number, suffix = _positive(value)
            found["rate"] = number and number * (1e3 if (suffix or match[1]) in ("khz", "k", "ks/s") else 1)
        elif match := _STEP.fullmatch(key):
            number, suffix = _positive(value)
            if number and not found.get("rate"):
                found["rate"] = rate_from_step(number * SECONDS.get(suffix or match[1], 1.0))
        elif _RPM.fullmatch(key):
            found["rpm"] = _positive(value)[0]
        elif match := _SPEED.fullmatch(key):
            number, suffix = _positive(value)
            if number and (suffix or match[1]) in ("rpm", "hz"):
                found["rpm"] = number * (1 if suffix == "rpm" else 60)
        elif key in ("rate", "ratehz"):
            bare_rate = _positive(value)[0]
    # "rate" alone means either; no shaft turns at 1000 Hz and no bearing is sampled at 200 Hz.
    if bare_rate and bare_rate >= 1000:
        found.setdefault("rate", bare_rate)
    elif bare_rate and bare_rate <= 200 and (found.get("rate") or 0) >= 1000:
        found.setdefault("rpm", 60 * bare_rate)
    return Stated(**found)


def _positive(value: Any) -> tuple[float | None, str]:
    if isinstance(value, str):
        if not re.match(r"\s*\.?\d", value):
            return None, ""
        number, suffix = parse_number(value)
    else:
        number, suffix = float(value), ""
    return (number if math.isfinite(number) and number > 0 else None), suffix
