"""A machine as the diagnosis sees it: shafts, what they carry, and how fast each turns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .bearing import Bearing
from .designations import candidates


@dataclass(frozen=True)
class FittedBearing:
    """A bearing by the name that the user gave it, with each geometry that it may have, the likeliest first."""

    name: str
    candidates: tuple[Bearing, ...]

    @classmethod
    def from_name(cls, text: str) -> FittedBearing:
        """From a catalogue name, or any standard designation as it is stamped or typed.

        The user's own and sourced entries come first, then estimates from the statistics of the series.

        >>> round(FittedBearing.from_name("6309-2Z/C3").candidates[0].bpfo, 2)
        3.07
        """
        return cls(text.strip(), tuple(candidates(text)))

    @classmethod
    def of(cls, bearing: FittedBearing | Bearing | str | int) -> FittedBearing:
        """From a name or number, or from a known geometry, which is then its only candidate."""
        if isinstance(bearing, Bearing):
            return cls(bearing.name, (bearing,))
        return bearing if isinstance(bearing, FittedBearing) else cls.from_name(str(bearing))


AnyBearing = FittedBearing | Bearing | str | int


@dataclass(frozen=True)
class Shaft:
    name: str | None = None
    ratio: float = 1.0  # its speed over the first shaft's
    bearings: tuple[FittedBearing, ...] = ()
    vanes: int | None = None
    teeth: tuple[int, int] | None = None  # driving and driven, of the gears that drive this shaft
    driven_by: str | None = None


@dataclass(frozen=True)
class KnownOrder:
    """A frequency that a sound machine makes too, in orders of the first shaft."""

    name: str
    kind: Literal["shaft", "mesh", "vanes"]
    order: float
    shafts: tuple[Shaft, ...]  # that make it, and whose speeds space its sidebands; of a mesh, the driving one first


@dataclass(frozen=True)
class Machine:
    """The first shaft turns at the stated speed. The limits are the user's own, in mm/s RMS."""

    shafts: tuple[Shaft, ...] = field(default_factory=lambda: (Shaft(),))
    group: int | None = None
    support: str | None = None
    alert_mm_s: float | None = None
    alarm_mm_s: float | None = None

    @classmethod
    def of(cls, bearings: AnyBearing | Iterable[AnyBearing] | None = None) -> Machine:
        """One shaft, with one bearing, several or none."""
        listed = [bearings] if isinstance(bearings, AnyBearing) else bearings or ()
        return cls((Shaft(bearings=tuple(dict.fromkeys(map(FittedBearing.of, listed)))),))

    @property
    def has_bearings(self) -> bool:
        return any(shaft.bearings for shaft in self.shafts)

    def known_orders(self) -> list[KnownOrder]:
        """Each shaft's speed, each gear mesh and each vane pass."""
        by_name = {shaft.name: shaft for shaft in self.shafts}
        known = []
        for shaft in self.shafts:
            of_shaft = f" of {shaft.name}" if shaft.name else ""
            known.append(KnownOrder(f"1x{of_shaft}", "shaft", shaft.ratio, (shaft,)))
            if shaft.teeth:
                driver = by_name.get(shaft.driven_by, self.shafts[0])
                name = f"gear mesh of {driver.name} and {shaft.name}"
                known.append(KnownOrder(name, "mesh", shaft.ratio * shaft.teeth[1], (driver, shaft)))
            if shaft.vanes:
                known.append(KnownOrder(f"vane pass{of_shaft}", "vanes", shaft.ratio * shaft.vanes, (shaft,)))
        return known
