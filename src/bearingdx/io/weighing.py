"""A channel to a recording: what the file states, weighed against its clock and against what the user gives."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from ..recording import Recording
from ..units import quantity, sensor_gain
from .channels import Channel
from .roles import CLOCK
from .timing import timing_of_step

_SAME_RATE = 2e-3
_DRIFT = 0.1  # the most by which a sensor's own oscillator leaves its nominal rate


def recording_of(channel: Channel, rate: float | None, rpm: float | None = None) -> Recording:
    """A channel with its rate, gaps, speed and start. `rate` and `rpm` are the user's."""
    stated, clock = channel.stated, channel.clock
    rate, remark = _rate(channel, rate)
    notes = [remark] if rate and remark else []
    if channel.breaks:
        notes.append(gap_note(channel.breaks, clock.timing.lost if clock else 0))
    start = (clock and clock.start) or stated.start
    written_start = (clock and clock.written_start) or stated.written_start
    if written_start and not start:
        notes.append(f"The file's start ({written_start}) could be two dates, and is left out.")
    if stated.unread_speed and not (rpm or stated.rpm):
        notes.append(f"The file's speed ({stated.unread_speed}) was not understood.")
    found = Recording(
        channel.values,
        rate=rate,
        unit=channel.unit,
        rpm=rpm or stated.rpm,
        channel=channel.name,
        start=start,
        written_start=written_start,
        breaks=channel.breaks,
        notes=tuple(notes),
        role=channel.role,
    )
    return replace(found, why_no_rate=remark) if remark and not rate else found


def in_unit(found: Recording, full_scale: float | None, unit: str | None, sensitivity: str | float | None) -> Recording:
    """A recording in the user's unit, which may not contradict the file's, and converted by the sensitivity."""
    if unit and quantity(found.unit) and unit != found.unit:
        remedy = "convert it with `sensitivity`" if quantity(found.unit) == "raw" else "drop `unit`"
        raise InputError(f"states {found.unit} for channel {found.channel}, but {unit} was given; {remedy}")
    samples, unit, note = found.samples, unit or found.unit, ""
    if full_scale and unit == "counts":
        samples = samples * full_scale
    elif full_scale and unit and quantity(unit) != "raw":
        note = (
            f"The file holds whole numbers with no calibration, so its full scale is not taken as 1 {unit} and "
            "its levels have no unit. Give `unit` as counts, and `sensitivity` in counts/g."
        )
        unit = None
    elif full_scale and unit:
        note = f"The file's full scale is taken as 1 {unit}. If the recorder's differs, so do all levels."
    if sensitivity is not None and quantity(unit) in ("raw", None):
        gain, unit = sensor_gain(sensitivity, unit)
        samples = samples * gain
    return replace(found, samples=samples, unit=unit, notes=(*found.notes, note) if note else found.notes)


def _rate(channel: Channel, given: float | None) -> tuple[float | None, str]:
    """The rate, with what the user should know about it; or None, with the reason.

    The user's rate outranks an estimate, from a clock or a rounded step, but may not contradict a stated rate.
    """
    stated, clock = channel.stated, channel.clock
    step = timing_of_step(stated.step) if stated.step else None
    header = stated.rate or (step and step.rate)
    timing = clock.timing if clock and clock.timed else None
    measured = timing.rate if timing and timing.usable else None
    if given:
        if timing and measured and timing.agrees_with(given):
            return given, ""
        rounded = step and not stated.rate and step.agrees_with(given)
        if header and not rounded and not math.isclose(given, header, rel_tol=_SAME_RATE):
            raise InputError(f"states {header:g} Hz, but {given:g} Hz was given; drop `rate` or correct it")
        if timing and not timing.agrees_with(given):
            return given, f"The time column gives {timing.rate:.6g} Hz, but the given {given:g} Hz was used."
        if header and not math.isclose(given, header, rel_tol=_SAME_RATE):
            return given, f"The file's time step gives {header:g} Hz, but the given {given:g} Hz was used."
        return given, ""
    if header and timing and measured and not timing.agrees_with(header):
        difference = f"states {header:g} Hz, but its time column gives {measured:g} Hz"
        if math.isclose(header, measured, rel_tol=_DRIFT):
            return measured, f"The file {difference}, which was used."
        return None, f"the sample rate is in doubt: the file {difference}"
    # Digits that a step has lost, a long clock still has.
    if measured and timing and not stated.rate and (not step or timing.error < step.error):
        return measured, ""
    return (header, "") if header else (None, _why_no_rate(channel))


def _why_no_rate(channel: Channel) -> str:
    clock = channel.clock
    if channel.stated.unread_rate:
        return f"the sample rate ({channel.stated.unread_rate}) was not understood"
    if clock and (clock.timed or (clock.role == CLOCK and not clock.timing.usable)):
        return f"the clock {clock.name!r} is too coarse or too uneven to give the sample rate of so short a record"
    if clock and clock.role == CLOCK:
        return f"the clock {clock.name!r} states no unit, so it does not give the sample rate"
    return ""


def gap_note(breaks: Sequence[int], lost: float) -> str:
    places = f"a gap after sample {breaks[0]}"
    if len(breaks) > 1:
        places = f"{len(breaks)} gaps, the first after sample {breaks[0]}"
    missing = f" (about {lost:.0f} samples are missing)" if lost >= 0.5 else ""
    return f"The recording has {places}{missing}, and is split there. Check that the logger keeps up."
