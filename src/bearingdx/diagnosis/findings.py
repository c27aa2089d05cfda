"""What the spectrum points to beside bearing damage. One sensor proves none of it, and a quiet machine gets none."""

from dataclasses import replace

import numpy as np

from ..physics.harmonics import ORDERS, Harmonics, steady_harmonics
from ..physics.levels import TOP_HZ, Survey
from ..physics.machine import Machine, Shaft
from ..physics.spectrum import LOBE
from ..physics.tones import mesh_sidebands, supply_line, switching_tones
from ..units import G, quantity, to_si
from .limits import velocity_limits
from .result import SEVERITIES, Finding

ADVICE = {
    "high_vibration": "Find the cause: measure in three directions at each bearing, and check the mounting.",
    "unbalance": "Check the rotor for deposits, wear and lost parts, confirm with a phase reading, and balance it.",
    "misalignment": "Measure axially on both sides of the coupling, and check the alignment and for a soft foot.",
    "looseness": "Check the holding-down bolts, the base and the bearing's fits, and look for a rub.",
    "gear": "Inspect the teeth, and check the oil for metal.",
    "friction": "Check the lubricant and the bearing's temperature, relubricate, and measure again. "
    "On a pump, rule out cavitation.",
    "impacts": "Look for what strikes: a loose part, a rub, a gear, or a bearing other than those given.",
    "faint_lines": "Measure again within a few weeks to see whether the lines grow.",
    "electrical": "See whether the tone stops the moment that the power is cut. "
    "If it does and it grows, check the supply's balance, the air gap and the stator.",
}

# A pattern other than plain 1x is named from this share of the machine's lowest limit on, and a supply line from this.
_PATTERN_SHARE, _SUPPLY_SHARE = 0.6, 0.4
_DOMINANT = 0.7  # of the velocity, and so half of its power
_TWICE_OVER_ONCE = 0.5
# Looseness: this many harmonics from 3x up, or half orders, each at least this share of the largest harmonic.
_LOOSE_HARMONICS, _LOOSE_HALVES, _LOOSE_SHARE = 4, 2, 0.08
_LOOSE_TOTAL = 0.25  # of the velocity, in those together

# Sound bearings at 1500 rpm stay under this much random acceleration, and it grows with speed.
_FRICTION_G, _FRICTION_RPM, _FRICTION_SCALES = 1.0, 1500, (0.3, 2.0)
_FRICTION_BAND = (1000.0, 10_000.0)
_RANDOM_KURTOSIS = 4.5

# A damaged tooth spreads sidebands wide; an eccentric or worn gear makes the near ones outweigh the mesh itself.
_WIDE_COUNT, _WIDE_SHARE, _NEAR_COUNT, _NEAR_SHARE = 8, 0.05, 4, 1.0


def spectrum_findings(survey: Survey, machine: Machine, damaged: bool = False) -> list[Finding]:
    """The findings that a recording's levels and spectrum give, the most severe first.

    Parameters
    ----------
    survey
        From `physics.levels.survey`, with the same machine.
    machine
        Its class and limits say what is high, and its gears and vanes which lines are its own.
    damaged
        Whether a bearing fault is named, which then accounts for high-frequency noise and for lines off the harmonics.

    Returns
    -------
    Findings of the kinds high_vibration, unbalance, misalignment, looseness, gear, friction and electrical.
    """
    if survey.levels.rms == 0:
        return []
    found = _by_velocity(survey, machine, damaged) + _gears(survey, machine) + _converter(survey, machine)
    if not damaged:
        found += _friction(survey)
    return sorted(found, key=lambda finding: -SEVERITIES.index(finding.severity))


def _by_velocity(survey: Survey, machine: Machine, damaged: bool) -> list[Finding]:
    velocity, limits = survey.levels.velocity_rms_mm_s, velocity_limits(machine)
    notable = limits[0].mm_s
    if velocity is None or velocity < _SUPPLY_SHARE * notable:
        return []
    passed = [limit for limit in limits if velocity > limit.mm_s]
    worst = max(reversed(passed), key=lambda limit: SEVERITIES.index(limit.severity), default=None)
    severity = worst.severity if worst else "low"

    causes, harmonics = [], survey.harmonics
    line = supply_line(survey, machine, mains_only=damaged)
    if line and line.mm_s >= _SUPPLY_SHARE * max(notable, velocity):
        reason = (
            f"A line of {line.mm_s:.2g} mm/s at {line.hz:.1f} Hz is twice a supply frequency of {line.hz / 2:.3g} Hz, "
            "which points to an electrical cause."
        )
        causes.append(Finding("electrical", severity if line.mm_s >= _DOMINANT * velocity else "low", reason))
        harmonics = _without_line(survey, line.hz)
    for shaft, lines in zip(machine.shafts, harmonics, strict=False):
        if lines and (cause := _rotor_cause(lines, _foreign_orders(shaft, machine), velocity, notable)):
            where = f" on the shaft {shaft.name}" if len(machine.shafts) > 1 else ""
            kind, evidence = cause
            if all(kind != other.kind for other in causes):  # coupled shafts share their lines
                causes.append(Finding(kind, severity, f"{evidence}, which points to {kind}{where}."))
    if not worst:
        return causes
    reason = f"The velocity of {velocity:.3g} mm/s is {worst.meaning}."
    return [*causes, Finding("high_vibration", severity, reason if causes else f"{reason} {_largest(survey, machine)}")]


def _without_line(survey: Survey, hz: float) -> tuple[Harmonics | None, ...]:
    """The harmonics read again with a line taken out, as twice the mains lies beside a two-pole motor's 2x."""
    if not survey.steady:
        return survey.harmonics
    spectrum, reach = survey.spectrum, LOBE * survey.spectrum.step
    power = spectrum.power.copy()
    power[spectrum.bins(hz - reach, hz + reach)] = 0
    rest = replace(spectrum, power=power)
    return tuple(old and steady_harmonics(rest, old.shaft_hz, survey.wander) for old in survey.harmonics)


def _foreign_orders(shaft: Shaft, machine: Machine) -> np.ndarray:
    """Which of ORDERS, in this shaft's turns, vanes, a mesh or a faster shaft account for."""
    foreign = np.zeros(len(ORDERS), bool)
    for known in machine.known_orders():
        order = known.order / shaft.ratio
        if order > 1.01:
            multiples = np.maximum(np.round(ORDERS / order), 1)
            foreign |= np.abs(ORDERS / (multiples * order) - 1) < 0.01
    return foreign


def _rotor_cause(lines: Harmonics, foreign: np.ndarray, velocity: float, notable: float) -> tuple[str, str] | None:
    """The kind that one shaft's harmonics point to, and the evidence."""
    own = replace(lines, levels=np.where(lines.prominent & ~foreign, lines.levels, 0))
    once, twice, thrice = own.at(1), own.at(2), own.at(3)
    counted = own.levels > _LOOSE_SHARE * own.levels.max()
    higher, halves = counted & (ORDERS % 1 == 0) & (ORDERS >= 3), counted & (ORDERS % 1 != 0)
    if (
        velocity > _PATTERN_SHARE * notable
        and (higher.sum() >= _LOOSE_HARMONICS or halves.sum() >= _LOOSE_HALVES)
        and (spread := float(np.linalg.norm(own.levels[higher | halves]))) > _LOOSE_TOTAL * velocity
    ):
        listed = ", ".join(f"{order:g}x" for order in ORDERS[higher | halves])
        return "looseness", f"Lines at {listed} together carry {spread:.2g} mm/s, against {once:.2g} at 1x"
    coupling = max(twice, thrice if twice > _TWICE_OVER_ONCE * thrice else 0)  # 3x alone is more likely vanes
    low_orders = float(np.linalg.norm([once, twice, thrice]))
    loud = velocity > notable and low_orders > _DOMINANT * velocity
    if coupling > _TWICE_OVER_ONCE * once and (loud or coupling > _PATTERN_SHARE * notable):
        return "misalignment", f"2x carries {twice:.2g} mm/s and 3x {thrice:.2g}, against {once:.2g} at 1x"
    if once > notable or (velocity > notable and once > _DOMINANT * velocity):
        return "unbalance", f"1x ({lines.shaft_hz:.3g} Hz) carries {once:.3g} of the {velocity:.3g} mm/s"
    return None


def _largest(survey: Survey, machine: Machine) -> str:
    """Where a velocity without a known cause lies."""
    spectrum = survey.spectrum
    band = spectrum.bins(max((LOBE + 1) * spectrum.step, (survey.shaft_hz or 0) / 3), TOP_HZ)
    if not len(squares := spectrum.velocity(band)):
        return "Its cause was not found."
    hz = spectrum.line_at(band.start + int(squares.argmax()))[0]
    if not survey.shaft_hz:
        return f"It peaks at {hz:.3g} Hz; with the shaft speed, its cause could be sought."
    order = hz / survey.shaft_hz
    named = [known.name for known in machine.known_orders() if abs(order / known.order - 1) < 0.02]
    return f"It peaks at {hz:.3g} Hz, {f'the {named[0]}' if named else f'{order:.2f} times shaft speed'}."


def _friction(survey: Survey) -> list[Finding]:
    spectrum = survey.spectrum
    if quantity(spectrum.unit) != "acceleration" or survey.levels.kurtosis > _RANDOM_KURTOSIS:
        return []
    scale = (60 * survey.shaft_hz / _FRICTION_RPM) ** 0.5 if survey.shaft_hz else 1.0
    limit = _FRICTION_G * min(max(scale, _FRICTION_SCALES[0]), _FRICTION_SCALES[1])
    band, to_g = spectrum.bins(*_FRICTION_BAND), to_si(str(spectrum.unit)) / G
    if to_g * spectrum.power[band].sum() ** 0.5 < limit:
        return []
    random_g = to_g * float(spectrum.without_tones(band).sum()) ** 0.5
    if random_g < limit:
        return []
    reason = (
        f"Random vibration of {random_g:.2g} g above {_FRICTION_BAND[0]:g} Hz, where a sound bearing stays under "
        f"{limit:.2g} g, points to friction, as from poor lubrication."
    )
    return [Finding("friction", "medium" if random_g > 2 * limit else "low", reason)]


def _gears(survey: Survey, machine: Machine) -> list[Finding]:
    if not (survey.shaft_hz and survey.steady):
        return []
    found = []
    for mesh in (known for known in machine.known_orders() if known.kind == "mesh"):
        for shaft in mesh.shafts:
            sidebands = mesh_sidebands(survey.spectrum, mesh.order * survey.shaft_hz, mesh.order / shaft.ratio)
            near, far = sidebands[:3], sidebands[2:]
            wide = np.count_nonzero(far) >= _WIDE_COUNT and np.linalg.norm(far) >= _WIDE_SHARE
            if wide or (np.count_nonzero(near) >= _NEAR_COUNT and near.sum() >= _NEAR_SHARE):
                reason = (
                    f"The {mesh.name} ({mesh.order * survey.shaft_hz:.0f} Hz) has {np.count_nonzero(sidebands)} "
                    f"sidebands at the speed of {shaft.name}, together {np.linalg.norm(sidebands):.0%} of its size, "
                    f"which points to {'a damaged tooth' if wide else 'a worn or eccentric gear'} on that shaft."
                )
                found.append(Finding("gear", "medium" if wide else "low", reason))
    return found


def _converter(survey: Survey, machine: Machine) -> list[Finding]:
    if not (tones := switching_tones(survey, machine)):
        return []
    reason = (
        f"Tones on both sides of {tones.carrier_hz:g} Hz point to a converter that switches there and supplies "
        f"{tones.supply_hz:.3g} Hz. They are usual, and no sign of damage."
    )
    return [Finding("electrical", "none", reason)]
