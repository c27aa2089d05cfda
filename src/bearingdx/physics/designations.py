"""A bearing's designation, as it is stamped or typed, to the geometries that it may have."""

import re
import unicodedata
from functools import lru_cache

from ..errors import UsageError
from .bearing import FAULTS, Bearing, Entries, catalogue, entries_of_size, entry_named
from .series import SERIES, Designation, estimates

_LONGEST_NAME = 200
# Sourced entries whose orders agree this well are one geometry to any spectrum.
_SAME_ORDERS = 0.005

# Short words before the number that say nothing about the geometry: makers, then materials and performance classes.
# Any other short word is a bearing type, and an unknown type (NA 6905, a needle bearing) must not pass for 6905.
_NEUTRAL = re.compile(
    r"SKF|FAG|INA|NSK|NTN|SNR|NKE|ZKL|ZWZ|LYC|HRB|RHP|MRC|KBC|FYH|NMB|EZO|IKO|URB|IBU|IBC|MTK|LDK|NBC|GMN|NACHI"
    r"|DE|NDE|BRG|W|S|SS|F|B|E|HR|HC|EC|TMB|BL|[A-MO-TV-Z][A-Z]{3,}"
)
_CYLINDRICAL = re.compile(r"N|NU|NJ|NUP|NF|NH|NP")
_INSERT = re.compile(r"(?:UC|UK|UEL|UD|UER?)[A-Z]{0,3}|SA|SB|CS|ES|EX|US|AS|AEL|YAR|YAT|YEL|YET|YSA")
_NUMBER = re.compile(r"(?P<words>[^\d]*?)[\W_]*(?P<digits>\d{2,6})(?:/(?P<bore>\d{1,4})(?![\dZR]))?(?P<suffix>.*)")

# Other names for a series' geometry: Japanese and American numbers, and wider rings around the same balls.
_SAME_AS = {"68": "618", "69": "619", "638": "618", "630": "60", "622": "62", "623": "63", "52": "32", "53": "33"}
# Series without statistics: the one with the most similar cross-section, and a contact angle where that differs.
_RELATED: dict[str, tuple[str, float | None]] = {
    "161": ("160", None),
    "42": ("32", 0),
    "43": ("33", 0),
    "74": ("73", None),
    "213": ("222", None),
    "240": ("230", 12),
    "241": ("231", 14),
    "313": ("303", 29),
    "330": ("320", None),
    "331": ("320", None),
    "332": ("322", None),
    "NU 4": ("NU 3", None),
    "NU 20": ("NU 10", None),
}
_ANGLE_SUFFIXES = {"AC": 25.0, "A5": 25.0, "A": 30.0, "C": 15.0}
_FOUR_POINT_ANGLE = 35.0


def candidates(name: str) -> list[Bearing]:
    """Each geometry that a bearing of this name may have, the likeliest first.

    A catalogue entry's full name gives that entry alone. Any other name gives the user's own and the sourced
    entries of its size, and then an estimate for each other count of rolling elements.
    """
    if len(name) > _LONGEST_NAME:
        raise UsageError(f"a bearing's name has at most {_LONGEST_NAME} characters; give only its designation")
    return list(_candidates(name, catalogue()))


@lru_cache(maxsize=1024)  # a route or a server asks for the same few names again and again
def _candidates(name: str, entries: Entries) -> list[Bearing]:
    if exact := entry_named(name, entries):
        return [exact]
    sourced = entries_of_size(name, entries)
    if designation := read_designation(name):
        maker = name.split()[0].casefold()
        alike = [bearing for size, bearing in entries if _size_of(size) == designation.size]
        sourced += sorted(alike, key=lambda bearing: bearing.name.split()[0].casefold() != maker)
    elif not sourced:
        raise UsageError(
            f"bearing {name!r} is neither in the catalogue (bearingdx list bearings) nor of a standard series, "
            "like 6309 or NU 316; give its geometry or orders from its data sheet"
        )
    distinct = [bearing for index, bearing in enumerate(sourced) if not _repeats(bearing, sourced[:index])]
    counts = {_count(bearing) for bearing in distinct}
    others = estimates(designation) if designation else []
    return distinct + [bearing for bearing in others if _count(bearing) not in counts]


def read_designation(name: str) -> Designation | None:
    """The series and bore in a name like `SKF NU316 ECP/C3`, or None if it is of no known series.

    >>> read_designation("SKF NU316 ECP/C3").size
    'NU 316'
    """
    text = " ".join(unicodedata.normalize("NFKC", name).upper().split())
    text = re.sub(r"\b(?:4T-|E2\.)", "", text)  # performance classes that hold a digit
    found, suffix = _first_designation(text)
    for word in re.finditer(r"(?<=[ ,;/+&])\w", suffix) if found else ():
        if second := _first_designation(suffix[word.start() :])[0]:
            raise UsageError(f"{name!r} names a second bearing, {second.size}; give each bearing by itself")
    return found


def _first_designation(text: str) -> tuple[Designation | None, str]:
    if not (match := _NUMBER.fullmatch(text)):
        return None, ""
    words = [word for word in re.findall(r"[^\W\d_]+", match["words"]) if not _NEUTRAL.fullmatch(word)]
    kind, digits, suffix = " ".join(words), match["digits"], match["suffix"]
    # In 62/22 and 230/500 the bore follows a slash, in millimetres.
    if match["bore"] and (found := _designation(kind, digits, f"/{match['bore']}", int(match["bore"]) / 5, suffix)):
        return found, suffix
    suffix = text[match.end("digits") :]
    readings = [digits]
    if digits.endswith("2") and suffix.startswith(("RS", "RZ", "Z")):
        # 63092RS is 6309-2RS and 6082Z is 608-2Z, but 6202Z has one shield.
        readings.insert(0 if len(digits) > 4 or digits[-2] > "4" else 1, digits[:-1])
    for number in readings:
        # Bores under 10 mm have one digit, in millimetres.
        miniature = not kind and len(number) == 3 and number.startswith("6")
        series, bore = (number[:2], number[2:]) if miniature else (number[:-2], number[-2:])
        if found := _designation(kind, series, bore, 0 if miniature else int(bore), suffix):
            return found, suffix
    return None, ""


def _designation(kind: str, series: str, bore: str, bore_code: float, suffix: str) -> Designation | None:
    size, angle = f"{kind} {series}{bore}".strip(), None
    if _CYLINDRICAL.fullmatch(kind):
        series = f"NU {series}"
    elif kind == "QJ":
        series, angle = f"7{series}", _FOUR_POINT_ANGLE
    elif _INSERT.fullmatch(kind) and kind.endswith("X") and not series:
        series, bore_code = "62", bore_code + 1  # a medium-duty insert holds the balls of the next size
    elif _INSERT.fullmatch(kind) and series in ("2", "3"):
        # The smallest light inserts are all made from the rings of size 04.
        series, bore_code = f"6{series}", max(bore_code, 4)
    elif kind:
        return None
    elif series in ("72", "73", "74") and (letters := re.match(r"[ -]?(AC|A5|A|C(?![0-5N]))", suffix)):
        angle = _ANGLE_SUFFIXES[letters[1]]
    series = _SAME_AS.get(series, series)
    if series in _RELATED:
        related, its_angle = _RELATED[series]
        return Designation(size, related, bore_code, its_angle if angle is None else angle, borrowed=True)
    return Designation(size, series, bore_code, angle) if series in SERIES else None


def _size_of(text: str) -> str | None:
    found = _first_designation(text.strip().upper())[0]
    return found.size if found else None


def _count(bearing: Bearing) -> int:
    return round(bearing.bpfo + bearing.bpfi)


def _repeats(bearing: Bearing, earlier: list[Bearing]) -> bool:
    return any(
        all(abs(bearing.order(fault) / other.order(fault) - 1) < _SAME_ORDERS for fault in FAULTS) for other in earlier
    )
