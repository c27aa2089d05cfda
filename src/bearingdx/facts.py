"""What the user knows about a recording. Options, table columns, keyword arguments and server fields come from here."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from .errors import BearingdxError, UsageError
from .physics.bearing import Bearing
from .physics.machine import FittedBearing, Machine
from .physics.stated_speed import StatedSpeed
from .units import require_unit

_HZ_PER = {"hz": 1.0, "khz": 1e3, "k": 1e3}
_RPM_PER = {"rpm": 1.0, "hz": 60.0}
_WIDEST_TOLERANCE = 50.0
_RANGE = re.compile(r"(.*[^e\s-])\s*(?:-|–|—|\.\.+|\bto\b)\s*(\d.*)", re.IGNORECASE)
# A comma before a lone 0 is a spreadsheet's decimal mark, and a slash without spaces is part of a designation.
_BETWEEN_BEARINGS = re.compile(r"[;+|&\n]|,(?!0\b)|\s/\s|\band\b")
_ONE_BEARING = ("bearing", "geometry", "orders")


def _number(value: Any, suffixes: Mapping[str, float] = {}, *, zero: bool = False) -> float:
    """A number above zero, from a number or from typed text such as '12 kHz' or '1797,5'."""
    try:
        number = float(value)
    except ValueError:
        from .io.stated import parse_number

        number, suffix = parse_number(value)
        if suffix and suffix not in suffixes:
            raise UsageError(f"{value!r} is in a unit that is not understood; give a plain number") from None
        number *= suffixes.get(suffix, 1)
    if not math.isfinite(number) or number < 0 or not (number or zero):
        raise UsageError(f"must be a number {'from zero up' if zero else 'above zero'}, not {value}")
    return number


def _whole(value: Any) -> int:
    if not (number := _number(value)).is_integer():
        raise UsageError(f"must be a whole number, not {value}")
    return int(number)


def _speed(value: Any) -> float | tuple[float, float]:
    if isinstance(value, str) and (match := _RANGE.fullmatch(value.strip())):
        suffix = re.sub(r".*\d", "", match[2])  # in '15-30 Hz' it holds for both ends
        value = (match[1] + suffix if match[1][-1].isdigit() else match[1], match[2])
    if not isinstance(value, tuple | list):
        return _number(value, _RPM_PER)
    if len(value) != 2:
        raise UsageError(f"a range has two ends, not {len(value)}")
    low, high = sorted(_number(end, _RPM_PER) for end in value)
    return low, high


def _tolerance(value: Any) -> float:
    if (percent := _number(value.strip("±% ") if isinstance(value, str) else value, zero=True)) > _WIDEST_TOLERANCE:
        raise UsageError(f"must be {_WIDEST_TOLERANCE:g} per cent at most; give `rpm` as a range instead")
    return percent


def _bearings(value: Any) -> tuple[Any, ...]:
    if isinstance(value, tuple | list):
        return tuple(bearing for item in value for bearing in _bearings(item))
    if isinstance(value, str):
        return tuple(filter(None, (name.strip() for name in _BETWEEN_BEARINGS.split(value))))
    return (value,)


@dataclass(frozen=True)
class Fact:
    """How one field of `Facts` is named, explained and read."""

    label: str  # on a page
    help: str
    read: Callable[[Any], Any] = lambda value: value
    example: str = ""
    repeats: bool = False
    choices: tuple[int | str, ...] = ()

    def value(self, given: Any) -> Any:
        if isinstance(given, str | tuple | list) and not given:
            return None
        value = self.read(given)
        if self.choices and value not in self.choices:
            raise UsageError(f"must be {' or '.join(map(str, self.choices))}, not {given}")
        return value


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What a file may not say about itself; None where it is not known. Each may also be given as typed text.

    Parameters
    ----------
    rate, unit
        The sample rate in Hz, and the unit of the samples.
    channel
        A channel's name, or its number from 1.
    sensitivity
        Turns volts or counts into acceleration, as in ``"100mV/g"``.
    rpm
        The shaft speed, or ``(low, high)`` for a speed somewhere in that range or moving through it.
    rpm_tolerance
        How far off one speed may be, in per cent: 6 by default, and 0 for a measured speed.
    tacho, pulses
        The channel that holds a tachometer's pulses or the speed, and the pulses in a turn.
    bearing
        A designation or a `Bearing`, or a list with every bearing near the sensor.
    geometry, orders
        One bearing from its data sheet; `bearing` is then only its name.
    machine_file
        The path of a TOML file with the machine's shafts, bearings, gears and vanes.
    group, support
        The ISO 20816-3 machine class.
    alert_mm_s, alarm_mm_s
        The user's own limits on the velocity RMS.

    Examples
    --------
    >>> facts = Facts(rate="12 kHz", rpm="900-1800", bearing="6205; 6203")
    >>> facts.rate, facts.rpm, facts.bearing
    (12000.0, (900.0, 1800.0), ('6205', '6203'))
    """

    rate: Annotated[
        float | None, Fact("Sample rate", "In Hz or kHz.", partial(_number, suffixes=_HZ_PER), "12 kHz")
    ] = None
    unit: Annotated[str | None, Fact("Unit", "g, m/s2, mm/s, in/s, um, V, mV or counts.", require_unit)] = None
    channel: Annotated[str | int | None, Fact("Channel", "A channel's name, or its number from 1.")] = None
    sensitivity: Annotated[
        str | float | None, Fact("Sensitivity", "Turns volts or counts into acceleration.", example="100mV/g")
    ] = None
    rpm: Annotated[
        float | tuple[float, float] | None,
        Fact("Speed", "Shaft speed in rpm, up to 6 % off; or a range that holds it.", _speed, "1485 or 900-1800"),
    ] = None
    rpm_tolerance: Annotated[
        float | None,
        Fact("Speed tolerance", "How far off the speed may be, in per cent; 0 for a measured one.", _tolerance),
    ] = None
    tacho: Annotated[str | int | None, Fact("Tachometer channel", "A channel of pulses, or of speed.")] = None
    pulses: Annotated[int | None, Fact("Pulses a turn", "The tachometer's pulses in a turn; 1 by default.", _whole)] = (
        None
    )
    bearing: Annotated[
        tuple[Bearing | str, ...] | None,
        Fact("Bearing", "The designation of each bearing near the sensor.", _bearings, "6205", repeats=True),
    ] = None
    geometry: Annotated[
        str | None, Fact("Geometry", "A bearing's sizes.", example="balls=9,ball=7.94,pitch=39.04,angle=0")
    ] = None
    orders: Annotated[
        str | None, Fact("Orders", "A bearing's fault orders.", example="bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398")
    ] = None
    machine_file: Annotated[
        str | Path | Machine | None,
        Fact("Machine file", "A TOML file with the machine's shafts, bearings, gears and vanes."),
    ] = None
    group: Annotated[
        int | None,
        Fact("ISO group", "ISO 20816-3 group: 1 over 300 kW, 2 from 15 to 300 kW.", _whole, choices=(1, 2)),
    ] = None
    support: Annotated[
        str | None,
        Fact(
            "ISO support",
            "ISO 20816-3 support class: rigid or flexible.",
            lambda value: str(value).strip().lower(),
            choices=("rigid", "flexible"),
        ),
    ] = None
    alert_mm_s: Annotated[
        float | None,
        Fact(
            "Alert limit", "Your own alert limit on the velocity RMS, in mm/s.", partial(_number, suffixes={"mm/s": 1})
        ),
    ] = None
    alarm_mm_s: Annotated[
        float | None,
        Fact(
            "Alarm limit", "Your own alarm limit on the velocity RMS, in mm/s.", partial(_number, suffixes={"mm/s": 1})
        ),
    ] = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            try:
                object.__setattr__(self, name, FACTS[name].value(value))
            except (BearingdxError, TypeError) as error:
                raise UsageError(f"`{name}`: {error}") from error

    def given(self) -> dict[str, Any]:
        """The facts that are known, as the library's keyword arguments."""
        return {name: value for name in FACTS if (value := getattr(self, name)) is not None}

    def for_reading(self) -> dict[str, Any]:
        """The keyword arguments of `read` and `read_all`."""
        names = ("channel", "rate", "unit", "sensitivity", "tacho", "pulses")
        return {name: getattr(self, name) for name in names} | {"rpm": self.nominal_rpm}

    def with_cells(self, cells: Mapping[str, str], folder: Path) -> Facts:
        """The facts of a row in a route or manifest that lies in `folder`. These fill in its empty cells."""
        own = {name: cells[column] for name, column in COLUMNS.items() if column in cells}
        try:
            return self._filling_in(own, folder)
        except UsageError as error:
            message = worded(str(error), lambda name: f"the {name} column" if name in own else f"`{name}`")
            raise UsageError(message) from error

    def _filling_in(self, own: dict[str, Any], folder: Path) -> Facts:
        for name in own.keys() & {"rate", "rpm"}:
            # A spreadsheet writes twelve thousand as 12.000 in much of the world.
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", own[name]):
                raise UsageError(f"`{name}`: {own[name]!r} has a decimal or a thousands mark; write it without one")
        if "machine_file" in own:
            own["machine_file"] = str(folder / own["machine_file"].replace("\\", "/"))
        replaced = dict.fromkeys(_ONE_BEARING if own.keys() & _ONE_BEARING else ())
        return Facts(**self.given() | replaced | own).checked()

    def checked(self) -> Facts:
        """The same facts, once the machine has been worked out, so that a mistake shows before any work starts."""
        _ = self.machine
        return self

    @property
    def nominal_rpm(self) -> float | None:
        return None if isinstance(self.rpm, tuple) else self.rpm

    def speed(self, file_rpm: float | None = None) -> StatedSpeed | None:
        """The limits of the shaft speed. What the user says outranks what the file does."""
        if isinstance(self.rpm, tuple):
            return StatedSpeed(*self.rpm)
        rpm = self.rpm or file_rpm
        return StatedSpeed.near(rpm, self.rpm_tolerance) if rpm else None

    @cached_property
    def machine(self) -> Machine:
        """The machine file's, or one shaft. Bearings named here join the first shaft, and limits given here win."""
        from .physics.machine_file import load_machine

        described = self.machine_file or Machine()
        machine = described if isinstance(described, Machine) else load_machine(described)
        first, *others = machine.shafts
        first = replace(first, bearings=tuple(dict.fromkeys([*first.bearings, *self._fitted()])))
        limits = {name: getattr(self, name) for name in ("group", "support", "alert_mm_s", "alarm_mm_s")}
        machine = replace(machine, shafts=(first, *others), **{name: value for name, value in limits.items() if value})
        if (self.group or self.support) and not (machine.group and machine.support):
            lacking = (
                "`support` (rigid or flexible) beside `group`" if self.group else "`group` (1 or 2) beside `support`"
            )
            raise UsageError(f"an ISO zone needs {lacking}")
        if (machine.alert_mm_s or 0) > (machine.alarm_mm_s or math.inf):
            raise UsageError("`alert_mm_s` is above `alarm_mm_s`; swap them")
        return machine

    @property
    def first_bearing(self) -> Bearing | None:
        """The likeliest geometry of the first bearing on the first shaft."""
        return next((fitted.candidates[0] for fitted in self.machine.shafts[0].bearings), None)

    def _fitted(self) -> tuple[FittedBearing, ...]:
        named = self.bearing or ()
        if (self.geometry and self.orders) or ((self.geometry or self.orders) and len(named) > 1):
            raise UsageError("`geometry` or `orders` describes one bearing; describe several in `machine_file`")
        try:
            if sized := Bearing.parse(geometry=self.geometry, orders=self.orders):
                named = (replace(sized, name=str(getattr(named[0], "name", named[0]))) if named else sized,)
            return Machine.of(named).shafts[0].bearings
        except UsageError as error:
            at_fault = "geometry" if self.geometry else "orders" if self.orders else "bearing"
            raise UsageError(f"`{at_fault}`: {error}") from error


FACTS: dict[str, Fact] = {name: hint.__metadata__[0] for name, hint in Facts.__annotations__.items()}
# A table's header is matched without its spaces and underscores.
COLUMNS = {name: name.replace("_", "") for name in FACTS}
_MENTION = re.compile(f"`({'|'.join(FACTS)})`")


def worded(text: str, spell: Callable[[str], str]) -> str:
    """A library's message in an interface's own terms. The library names a fact in backticks, as in `rate`."""
    return _MENTION.sub(lambda match: spell(match[1]), text)


def worded_all(value: Any, spell: Callable[[str], str]) -> Any:
    """`worded` on every text in a JSON value."""
    if isinstance(value, dict):
        return {name: item if name == "file" else worded_all(item, spell) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [worded_all(item, spell) for item in value]
    return worded(value, spell) if isinstance(value, str) else value


def mentioned(text: str) -> list[str]:
    """The facts that a message names, the one at fault first."""
    return list(dict.fromkeys(_MENTION.findall(text)))


def option_name(fact: str) -> str:
    return "--machine" if fact == "machine_file" else "--" + fact.replace("_", "-")
