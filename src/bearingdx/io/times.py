"""Times as people write them, in table cells and file names. Day and month are settled from all of them together."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from typing import Literal

from ..errors import InputError

DateOrder = Literal["day-first", "month-first"]

# In English, German, French, Spanish, Italian, Dutch and Portuguese. Any start of three letters or more will do.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio januari janeiro",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz maerz mrz mars marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_STARTS = {(n[:k], m) for m, names in enumerate(_MONTH_NAMES, 1) for n in names.split() for k in range(3, len(n) + 1)}
_MONTHS = {start: month for start, month in _STARTS if start != "jui"}  # juin or juillet
# Hours east of UTC. CST and IST are left out, as each names several zones.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2}
_ZONES |= {"eet": 2, "eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_EXCEL_ZERO, _EXCEL_DAYS = datetime(1899, 12, 30), (25_569, 73_051)  # 1970 to 2100
_LONGEST_TEXT = 400
# Of two readings of dates with a two-digit year, one that spreads them this many times as wide took days for years.
_IMPLAUSIBLE_SPREAD = 3

_YEAR, _WORD = r"(?P<year>(?:19|20)\d\d)", r"(?<![a-z])(?P<word>[a-z]{3,10})(?![a-z])"
_GAP, _DAY = r"(?:[-_./, ]{0,3}| de )", r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
# The first of these that fits wins. `first` and `second` are a day and a month, either way round.
_DATES = [
    re.compile(rf"(?<!\d){pattern}")
    for pattern in (
        rf"(?P<first>\d\d)(?P<mark>[-_./ ])(?P<second>\d\d)(?P=mark){_YEAR}(?!\d)",
        rf"{_YEAR}(?P<mark>[-_./ ])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)",
        rf"{_YEAR}年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"(?P<first>\d\d?)(?P<mark>[-_./]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}(?!\d)",
        rf"(?<![a-z]){_DAY}{_GAP}{_WORD}{_GAP}{_YEAR}(?!\d)",
        rf"{_WORD}{_GAP}{_DAY}(?!\d){_GAP}{_YEAR}(?!\d)",
        rf"{_YEAR}{_GAP}{_WORD}{_GAP}{_DAY}(?!\d)",
        rf"{_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)",
        rf"(?P<first>\d\d)(?P<second>\d\d){_YEAR}(?=(?:\d{{4}}|\d{{6}})?(?!\d))",
        rf"(?<![a-z]){_DAY}{_GAP}{_WORD}{_GAP}(?P<year>\d\d)(?![\d:])",
        r"(?P<first>\d\d?)(?P<mark>[-./]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d\d)(?![\d:])",
        rf"{_WORD}{_GAP}{_YEAR}(?!\d)",
        rf"{_YEAR}{_GAP}{_WORD}",
        rf"{_YEAR}[-_./](?P<month>\d\d)(?![-_./]?\d)",
        rf"(?<!\d[-./])(?P<month>\d\d)[-./]{_YEAR}(?!\d)",
    )
]
_CLOCK = re.compile(
    r"(?:[-_.t,/ ]{0,3}| at | um )(?P<hour>\d\d|\d(?=[:.h]\d\d| ?[ap]m))"
    r"(?:(?P<mark>[-_.:h]?)(?P<minute>\d\d)(?:(?:(?P=mark)|m)(?P<second>\d\d)(?P<fraction>[.,]\d{1,9})?)?|(?= ?[ap]m))"
    r"(?! ?(?:rpm|hz))(?:[ _]?(?P<half>[ap])\.?m\.?(?![a-z])| uhr)?"
)
_ZONE = re.compile(
    rf" ?(?P<name>(?:{'|'.join(_ZONES)})(?![a-z]))? ?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?!\d))?"
)
_UNIX = re.compile(r"(?<![\d.])(1[2-9]\d{8}|2[01]\d{8})(\d{3}|\.\d+)?(?!\d)")
_WEEKDAY = re.compile(r"(?:[a-z]{2,10}\.?,? )?")

_YES = {"yes", "y", "true", "1", "x", "✓", "✔", "ja", "j", "wahr", "waar", "oui", "vrai", "si", "sim", "vero", "是"}
_YES |= {"verdadero", "verdadeiro", "restart", "repair", "repaired"}
_NO = {"", "no", "n", "false", "0", "-", "–", "—", "n/a", "none", "nein", "nee", "falsch", "onwaar", "non", "faux"}
_NO |= {"falso", "nao", "否"}


class UnsettledDates(InputError):
    """Day and month cannot be told apart."""


@dataclass(frozen=True)
class WrittenTime:
    """A time whose day and month may still be open."""

    text: str
    readings: dict[str, datetime]  # by the order that each assumes; under "" if it assumes none
    rest: str = ""  # of a name, without the time


def time_in_cell(text: str) -> WrittenTime:
    """ISO 8601, day or month first, dotted, with a month's name, Excel's day number or a Unix time; else an error."""
    plain = " ".join(_plain(text).split())
    if re.fullmatch(r"\d{5}([.,]\d+)?", plain) and _EXCEL_DAYS[0] <= float(plain.replace(",", ".")) < _EXCEL_DAYS[1]:
        return WrittenTime(text, {"": _EXCEL_ZERO + timedelta(seconds=round(86_400 * float(plain.replace(",", "."))))})
    plain = re.sub(r"^([a-z]{3,4})[- ](\d\d)$", r"\1 20\2", plain)  # as Excel shows a month: Apr-25
    plain = re.sub(r" (\d\d:\d\d:\d\d(?: [a-z]{3,4})?) (\d{4})$", r" \2 \1", plain)  # C's ctime puts the year last
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", plain):
            return WrittenTime(text, {"": datetime.fromisoformat(plain.upper())})
    for readings, start, stop in _times_in(plain, in_name=False):
        if _WEEKDAY.fullmatch(plain[:start]) and not plain[stop:].strip(" ."):
            return WrittenTime(text, readings)
    raise InputError(f"cannot read the time {text[:60]!r}; write it like 2026-03-14 09:30")


def time_in_name(name: str) -> WrittenTime | None:
    """The time that a file's name or path holds among other words."""
    plain = _plain(name)
    for readings, start, stop in _times_in(plain, in_name=True):
        return WrittenTime(name, readings, plain[:start] + plain[stop:])
    return None


def settle(written: Sequence[WrittenTime | None], dates: DateOrder | None = None) -> list[datetime | None]:
    """Each time, read in the one order of day and month that fits them all."""
    unsettled = [time for time in written if time and "" not in time.readings]
    orders = [order for order in ("day-first", "month-first", "year-first") if dates in (None, order)]
    for time in unsettled:
        if not any(order in time.readings for order in orders):
            reason = f"is not {dates}" if dates else "has day and month in another order than the dates before it"
            raise UnsettledDates(f"the date {time.text!r} {reason}; write all dates alike, best like 2026-03-14")
        orders = [order for order in orders if order in time.readings]
    if unsettled and "year-first" in orders:
        days = {order: [time.readings[order].toordinal() for time in unsettled] for order in orders}
        spreads = {order: max(days[order]) - min(days[order]) for order in orders}
        orders = [order for order in orders if spreads[order] <= _IMPLAUSIBLE_SPREAD * min(spreads.values()) + 366]
    for time in unsettled:
        if len(readings := sorted({time.readings[order] for order in orders})) > 1:
            raise UnsettledDates(
                f"the date {time.text!r} could be {' or '.join(f'{day.day} {day:%B %Y}' for day in readings)}, and "
                "no other date settles it; give --dates day-first or month-first, or write dates like 2026-03-14"
            )
    return [(time.readings.get("") or time.readings[orders[0]]) if time else None for time in written]


def yes_or_no(text: str) -> bool:
    """A cell as people and their spreadsheets fill it in. Anything else is refused."""
    word = re.sub(r"[.,]0+$", "", _plain(text).strip())
    if word not in _YES | _NO:
        raise InputError(f"{text[:60]!r} is neither yes nor no; write one of them, or leave the cell empty")
    return word in _YES


def _plain(text: str) -> str:
    """In lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text[-_LONGEST_TEXT:].casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _times_in(text: str, in_name: bool) -> Iterator[tuple[dict[str, datetime], int, int]]:
    """The readings of each time in a text with its start and stop, the most certain first."""
    for pattern in _DATES:
        match = pattern.search(text)
        while match:
            parts = match.groupdict()
            # Digits such as 1.2.10 in a name are more often a tag than a date.
            tag = in_name and len(parts["year"]) == 2 and "first" in parts and len(match[0]) < len("14.03.26")
            if not tag and (days := _days(parts)):
                at, stop = _time_of_day(text, match.end(), in_name)
                if not text[stop : stop + 1].isdigit() or stop > match.end():
                    yield {order: at(day) for order, day in days.items()}, match.start(), stop
            match = pattern.search(text, match.start() + 1)
    if match := _UNIX.search(text):
        fraction = float("0." + (match[2] or "0").lstrip("."))
        yield {"": datetime.fromtimestamp(int(match[1]) + fraction, UTC)}, *match.span()


def _days(parts: dict[str, str]) -> dict[str, datetime]:
    """Each date that these parts can be, by its order."""
    year = int(parts["year"])
    if "first" not in parts:
        month = _MONTHS.get(parts["word"], 0) if "word" in parts else int(parts["month"])
        options = {"": (year, month, int(parts.get("day", 1)))}
    else:
        first, second = int(parts["first"]), int(parts["second"])
        options = {"day-first": (year, second, first), "month-first": (year, first, second)}
        if len(parts["year"]) == len(parts["first"]) and parts["mark"] != ".":
            options["year-first"] = (first, second, year)
    days = {}
    for order, (year, month, day) in options.items():
        with suppress(ValueError):
            days[order] = datetime(year if year > 99 else year + (2000 if year < 70 else 1900), month, day)
    # Nobody who writes dates with dots puts the month first, unless the date itself shows it.
    return {"": days["day-first"]} if parts.get("mark") == "." and "day-first" in days else days


def _time_of_day(text: str, start: int, in_name: bool) -> tuple[Callable[[datetime], datetime], int]:
    """What sets a date to the time and zone that follow it, and where those end."""
    clock = _CLOCK.match(text, start)
    hour, minute, second = (int(clock[part] or 0) if clock else 0 for part in ("hour", "minute", "second"))
    if not clock or hour > (12 if clock["half"] else 23) or max(minute, second) > 59:
        return lambda day: day, start
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    since_midnight = timedelta(
        hours=hour, minutes=minute, seconds=second + float((clock["fraction"] or "0").replace(",", "."))
    )
    zone, stop = None, clock.end()
    named = _ZONE.match(text, stop)
    assert named
    # In a name, a dash and digits after the time are more often a counter than a zone.
    counter = in_name and named["sign"] == "-" and not named["name"] and not (named["minutes"] and "t" in clock[0])
    if (named["name"] or named["sign"]) and not counter:
        offset = timedelta(hours=int(named["hours"] or 0), minutes=int(named["minutes"] or 0))
        offset = timedelta(hours=_ZONES.get(named["name"], 0)) + (-offset if named["sign"] == "-" else offset)
        if abs(offset) < timedelta(days=1):
            zone, stop = timezone(offset), named.end()
    return lambda day: (day + since_midnight).replace(tzinfo=zone), stop
