"""A machine as the diagnosis sees it: shafts, what they carry, and how fast each turns."""

from dataclasses import dataclass, field

from .bearing import Bearing


@dataclass(frozen=True)
class FittedBearing:
    """A bearing by the name that the user gave it, with each geometry that it may have, the likeliest first."""

    name: str
    candidates: tuple[Bearing, ...]


@dataclass(frozen=True)
class Shaft:
    name: str | None = None
    ratio: float = 1.0  # its speed over the first shaft's
    bearings: tuple[FittedBearing, ...] = ()
    vanes: int | None = None
    teeth: tuple[int, int] | None = None  # driving and driven, of the gears that drive this shaft
    driven_by: str | None = None


@dataclass(frozen=True)
class Machine:
    """The first shaft turns at the stated speed."""

    shafts: tuple[Shaft, ...] = field(default_factory=lambda: (Shaft(),))
    group: int | None = None
    support: str | None = None
