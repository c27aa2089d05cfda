"""Overall condition: statistics, velocity, each shaft's harmonics, and the ISO 20816-3 zone."""

from dataclasses import dataclass, replace

import numpy as np

from ..recording import Recording
from .harmonics import LEAST_TURNS, PROMINENT, Curve, Harmonics, shaft_line, steady_harmonics, tracked_harmonics
from .machine import Machine
from .spectrum import LOBE, Spectrum, spectrum_of
from .stated_speed import NAMEPLATE_TOLERANCE

# The A/B, B/C and C/D borders in mm/s RMS, by machine group and support.
ZONE_BORDERS = {
    (1, "rigid"): (2.3, 4.5, 7.1),
    (1, "flexible"): (3.5, 7.1, 11.0),
    (2, "rigid"): (1.4, 2.8, 4.5),
    (2, "flexible"): (2.3, 4.5, 7.1),
}
TOP_HZ = 1000.0
_LOW_HZ, _SLOW_LOW_HZ, _SLOW_RPM = 10.0, 2.0, 600
# A frame holds enough turns of the slowest shaft to part 1x from drift; with no speed, of one at 60 rpm.
_FRAME_SECONDS, _FRAME_TURNS, _LONGEST_FRAME = 4.0, 8, 1 << 21
# A speed that stays within this share is read as steady.
_STEADY = 0.01
# Integration blows up noise and drift under the band, so only a tone counts there: a peak that stands
# this far over the floor above it, and over the bins below it, where drift would be larger still.
_TONE_OVER_FLOOR, _TONE_OVER_SKIRT, _FLOOR_BINS = 60.0, 8.0, 32
_LOWEST_ORDER = 0.4  # oil whirl and half orders lie above it
# A machine's acceleration falls towards 0 Hz. Where it rises by this factor instead, that is drift.
_DRIFT_RISE = 4.0
_DRIFT_SCATTER = 20.0  # the drift is measured by two numbers a frame, and so may read this much too low


@dataclass(frozen=True)
class Levels:
    """In the recording's unit, about its mean; the velocities in mm/s RMS, and None without a unit."""

    rms: float
    peak: float
    crest_factor: float
    kurtosis: float  # 3 for Gaussian noise
    velocity_rms_mm_s: float | None = None
    covers_iso_band: bool = False
    once_per_revolution: float | None = None  # 1x and 2x: velocities if the unit is known, else RMS as it is
    twice_per_revolution: float | None = None


@dataclass(frozen=True, eq=False)
class Survey:
    """A recording's levels, with the spectrum that they were read from."""

    levels: Levels
    spectrum: Spectrum
    shaft_hz: float | None = None  # the first shaft's, from its own line where that shows
    harmonics: tuple[Harmonics | None, ...] = ()  # of each shaft; None where it made too few turns
    steady: bool = True
    wander: float = 0.0  # the share by which a steady speed still smears its lines


def iso_zone(levels: Levels, group: int | None, support: str | None) -> str | None:
    if group is None or support is None or levels.velocity_rms_mm_s is None or not levels.covers_iso_band:
        return None
    return "ABCD"[int(np.searchsorted(ZONE_BORDERS[group, support], levels.velocity_rms_mm_s))]


def survey(
    recording: Recording,
    machine: Machine,
    rpm: float | None,
    stretches: list[tuple[int, int]] | None = None,
    curve: Curve | None = None,
) -> Survey:
    """Measure a recording's overall levels and its shafts' harmonics.

    The velocity is that of ISO 20816-3, from 10 to 1000 Hz, or from 2 Hz under 600 rpm. Tones under that band are
    added, from 0.4 times the slowest shaft's speed up or, with no speed, all of them: a slow shaft's 1x lies there.

    Parameters
    ----------
    recording
        With a known rate.
    machine
        Its shafts are read.
    rpm
        The first shaft's speed, or its mean; it may be as far off as a nameplate's.
    stretches
        The (start, stop) of each unbroken part, by default the whole recording. Nothing else is measured.
    curve
        The first shaft's speed over time, where it changes.
    """
    rate, stretches = recording.require_rate(), stretches or [(0, len(recording))]
    if curve is not None and np.ptp(curve.rpm) <= _STEADY * curve.rpm.min():
        rpm, curve = rpm or float(curve.rpm.mean()), None
    least_rpm = rpm if curve is None else float(curve.rpm.min())
    slowest_hz = least_rpm / 60 * min(shaft.ratio for shaft in machine.shafts) if least_rpm else None
    frame_seconds = max(_FRAME_SECONDS, min(_FRAME_TURNS / (slowest_hz or 1.0), _LONGEST_FRAME / rate))
    spectrum = spectrum_of(recording, frame_seconds, stretches)
    levels = _statistics(recording, stretches)
    if levels.rms == 0:
        return Survey(levels, spectrum)

    if spectrum.calibrated:
        low = _SLOW_LOW_HZ if least_rpm and least_rpm < _SLOW_RPM else _LOW_HZ
        # The band's lower edge and 1x need a few cycles, or their share of the level is missed.
        long_enough = min(_LOW_HZ, (least_rpm or _SLOW_RPM) / 60) >= (LOBE + 1) * spectrum.step
        levels = replace(
            levels,
            velocity_rms_mm_s=_velocity(spectrum, low, slowest_hz),
            covers_iso_band=bool(spectrum.hz[-1] >= 1.1 * TOP_HZ and long_enough),
        )
    if curve is not None:
        shaft_hz, wander = float(curve.rpm.mean()) / 60, 0.0
        harmonics = [tracked_harmonics(recording, spectrum, stretches, curve, s.ratio) for s in machine.shafts]
    elif rpm:
        shaft_hz, wander = shaft_line(spectrum, rpm / 60)
        speeds = [shaft_hz * shaft.ratio for shaft in machine.shafts]
        readable = (LEAST_TURNS * spectrum.step, spectrum.hz[-1])
        harmonics = [
            steady_harmonics(spectrum, hz, wander) if readable[0] <= hz < readable[1] else None for hz in speeds
        ]
    else:
        return Survey(levels, spectrum)
    if first := harmonics[0]:
        levels = replace(levels, once_per_revolution=first.at(1), twice_per_revolution=first.at(2))
    return Survey(levels, spectrum, shaft_hz, tuple(harmonics), curve is None, wander)


def _statistics(recording: Recording, stretches: list[tuple[int, int]]) -> Levels:
    parts = [block for start, stop in stretches for block in recording.blocks(start, stop)]
    count = sum(map(len, parts))
    mean = sum(float(part.sum(dtype=np.float64)) for part in parts) / count
    peak = max(max(float(part.max()) - mean, mean - float(part.min())) for part in parts)
    if peak == 0:
        return Levels(0.0, 0.0, 0.0, 0.0)
    second = fourth = 0.0
    for part in parts:
        squares = np.square((part - mean) / peak)  # over the peak, so that nothing overflows
        second += float(squares.sum(dtype=np.float64)) / count
        fourth += float(np.square(squares).sum(dtype=np.float64)) / count
    if second == 0:
        return Levels(0.0, 0.0, 0.0, 0.0)
    return Levels(peak * second**0.5, peak, second**-0.5, fourth / second**2)


def _velocity(spectrum: Spectrum, low: float, slowest_hz: float | None) -> float:
    """The RMS in mm/s from `low` to the band's top, with the tones under it."""
    band = spectrum.bins(max(low, min((LOBE + 1) * spectrum.step, _LOW_HZ)), TOP_HZ)
    below = spectrum.bins(0, _LOW_HZ).stop
    power = spectrum.power[: below + _FLOOR_BINS].copy()
    squares = spectrum.velocity(slice(0, band.stop))
    squares[: band.start] = 0
    under, inside = power[1 : band.start], power[band.start : below]
    if len(inside) and max(spectrum.drift, under.sum() / max(len(under), 1)) > _DRIFT_RISE * inside.mean():
        squares[:below] = 0

    tones = 0.0
    candidates = np.flatnonzero(power[: below + LOBE] > PROMINENT * spectrum.floor(slice(0, len(power))))
    for peak in candidates[candidates > LOBE].tolist():
        if not power[peak] or power[peak] < spectrum.power[peak - 1 : peak + 2].max():
            continue
        hz, square = spectrum.line_at(peak)
        if slowest_hz and hz < _LOWEST_ORDER * slowest_hz:
            continue
        expected = slowest_hz and abs(hz / slowest_hz - 1) < NAMEPLATE_TOLERANCE / 100
        floor = (PROMINENT if expected else _TONE_OVER_FLOOR) * _drift_floor(spectrum, peak)
        skirt = _TONE_OVER_SKIRT * power[max(peak - 2 * LOBE, 0) : peak - LOBE + 1].mean()
        if power[peak] > max(floor, skirt):
            tones += square * float(spectrum.to_velocity(hz)) ** 2
            power[peak - LOBE : peak + LOBE + 1] = squares[peak - LOBE : peak + LOBE + 1] = 0
    return float(np.sqrt(squares.sum() + tones))


def _drift_floor(spectrum: Spectrum, peak: int) -> float:
    """The floor under a low bin, from the bins above it: flat noise, and a wandering offset that falls as 1 / f²."""
    first = peak + LOBE + 1
    if not len(above := spectrum.power[first : first + _FLOOR_BINS]):
        return np.inf
    # Neither bounds the wander alone: `above` may be flat noise, and `drift` a slope that was taken out whole.
    wander = min(float(np.median(above * np.arange(first, first + len(above)) ** 2)), _DRIFT_SCATTER * spectrum.drift)
    return max(spectrum.floor(slice(first, first + _FLOOR_BINS)), wander / peak**2)
