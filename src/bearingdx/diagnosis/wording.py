"""Phrases that several reasons share."""

from ..physics.any_bearing import elements_implied
from ..physics.origins import Origin
from ..physics.reading import Reading
from .result import FAULT_WORDS


def bearing_name(origin: Origin) -> str:
    name = origin.fitted.name if origin.fitted else "a bearing"
    return f"{name} on shaft {origin.shaft.name}" if origin.shaft and origin.shaft.name else name


def fault_name(fault: str | None) -> str:
    word = FAULT_WORDS[str(fault)]
    return f"{'an' if word[0] in 'aeiou' else 'a'} {word} fault"


def rate_of(position: float, reading: Reading) -> str:
    """A comb's position in orders and in Hz."""
    return f"{position / reading.speed:.2f} times shaft speed ({reading.evidence.hz(position):.1f} Hz)"


def order_and_elements(origin: Origin, position: float, reading: Reading) -> str:
    order = position / reading.speed / (origin.shaft.ratio if origin.shaft else 1)
    count = elements_implied(str(origin.fault), order)
    return f"{order:.2f} times shaft speed, which implies about {count} rolling elements"
