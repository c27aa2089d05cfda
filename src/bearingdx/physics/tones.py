"""Families of tones in the spectrum: the supply's, a converter's and a gear mesh's."""

from dataclasses import dataclass

import numpy as np

from .harmonics import PROMINENT
from .levels import Survey
from .machine import Machine
from .spectrum import LOBE, Spectrum

_TWICE_MAINS, _MAINS_TOLERANCE = (100.0, 120.0), 0.004
_POLES, _MOST_SLIP = (2, 4, 6, 8), 0.06
# A strong line's frequency is known to this share of a bin, and a steady speed to this share of itself.
_BIN_ERROR, _SPEED_ERROR = 0.06, 0.001

# Converters are set to switch at round frequencies.
_LOWEST_CARRIER, _CARRIER_STEP, _CLUSTER_HZ = 1000.0, 250.0, 500.0
# The cluster is reported where it carries this share of the signal, in a few lines over this share of the largest.
_CLUSTER_SHARE, _LINE_SHARE, _MOST_LINES = 0.1, 0.01, 13
_SUPPLY_HZ = (4.0, 130.0)

_SIDEBANDS, _MESH_REACH = 8, 0.02


@dataclass(frozen=True)
class SupplyLine:
    hz: float
    mm_s: float


@dataclass(frozen=True)
class SwitchingTones:
    carrier_hz: float
    supply_hz: float


def supply_line(survey: Survey, machine: Machine, mains_only: bool) -> SupplyLine | None:
    """The largest line at twice a supply frequency that is no multiple of a shaft's speed.

    An induction motor runs a little slower than its field. So on a converter, at any frequency, this line lies just
    above the shaft harmonic whose order is the number of poles.
    """
    spectrum, shaft_hz = survey.spectrum, survey.shaft_hz
    ranges = [(hz * (1 - _MAINS_TOLERANCE), hz * (1 + _MAINS_TOLERANCE)) for hz in _TWICE_MAINS]
    if shaft_hz and survey.steady and not mains_only:
        ranges += [(poles * shaft_hz, poles * shaft_hz / (1 - _MOST_SLIP)) for poles in _POLES]
    # With no speed, a two-pole motor's 2x could not be told from the mains.
    speeds = [shaft_hz * shaft.ratio for shaft in machine.shafts] if shaft_hz else []
    best = None
    for low, high in ranges if speeds else ():
        bins = spectrum.bins(low - spectrum.step / 2, high + spectrum.step / 2)
        if not len(band := spectrum.power[bins]):
            continue
        peak = bins.start + int(band.argmax())
        hz, square = spectrum.line_at(peak)
        mm_s = square**0.5 * float(spectrum.to_velocity(hz))
        if (best and mm_s <= best.mm_s) or not low <= hz <= high:
            continue
        if survey.steady and any(_is_multiple(hz, speed, survey) for speed in speeds):
            continue
        beside = spectrum.floor(slice(max(peak - 4 * LOBE, 0), peak + 4 * LOBE + 1))
        if spectrum.power[peak] > PROMINENT * beside:
            best = SupplyLine(hz, mm_s)
    return best


def _is_multiple(hz: float, speed: float, survey: Survey) -> bool:
    order = round(hz / speed)
    return (
        abs(hz - order * speed) <= (1 + order) * _BIN_ERROR * survey.spectrum.step + (_SPEED_ERROR + survey.wander) * hz
    )


def switching_tones(survey: Survey, machine: Machine) -> SwitchingTones | None:
    """A few strong tones in mirrored pairs about a round frequency, spaced by the supply's."""
    spectrum = survey.spectrum
    high = spectrum.bins(_LOWEST_CARRIER - _CLUSTER_HZ / 2, spectrum.hz[-1])
    if high.start >= len(spectrum.power):
        return None
    top = high.start + int(spectrum.power[high].argmax())
    top_hz, top_square = spectrum.line_at(top)
    if top_square < _CLUSTER_SHARE / _MOST_LINES * spectrum.total:
        return None
    around = spectrum.bins(top_hz - _CLUSTER_HZ, top_hz + _CLUSTER_HZ)
    band = spectrum.power[around]
    least = max(_LINE_SHARE * spectrum.power[top], 2 * PROMINENT * spectrum.floor(around))
    peaks = around.start + 1 + np.flatnonzero((band[1:-1] > np.maximum(band[:-2], least)) & (band[1:-1] >= band[2:]))
    if not 4 <= len(peaks) <= _MOST_LINES:
        return None
    hz, squares = np.array([spectrum.line_at(peak) for peak in peaks.tolist()]).T
    carrier = _CARRIER_STEP * round(float(hz[0] + hz[-1]) / 2 / _CARRIER_STEP)
    tolerance = spectrum.step / 2 + 2e-4 * carrier
    mirrored = np.abs(hz[:, None] + hz - 2 * carrier).min(axis=1) < 2 * tolerance
    above = mirrored & (hz > carrier + 2 * tolerance)
    offsets = hz[above] - carrier
    if len(offsets) < 2 or squares[mirrored].sum() < max(_CLUSTER_SHARE * spectrum.total, 0.7 * band.sum()):
        return None
    # The currents have sidebands at 2 and 4 times the supply, and the forces at 1 and 3 times.
    starts_at_once = offsets[1] > 2.5 * offsets[0] or (len(offsets) > 2 and squares[above].argmax() > 0)
    supply = float(offsets[0]) / (1 if starts_at_once else 2)
    speeds = [survey.shaft_hz * shaft.ratio for shaft in machine.shafts] if survey.shaft_hz else []
    if any(abs(offsets[0] / speed - 1) < 2 * _SPEED_ERROR for speed in speeds):
        return None  # a gear mesh that happens to be round
    return SwitchingTones(carrier, supply) if _SUPPLY_HZ[0] <= supply <= _SUPPLY_HZ[1] else None


def mesh_sidebands(spectrum: Spectrum, near_hz: float, teeth: float) -> np.ndarray:
    """The amplitudes of a mesh's sidebands at one gear's speed, over the mesh's own; 0 where no line stands out.

    Returns
    -------
    Shaped (distance from the mesh, below or above it).
    """
    none = np.zeros((_SIDEBANDS, 2))
    reach = min(_MESH_REACH, 0.5 / teeth) * near_hz + spectrum.step
    near = spectrum.bins(near_hz - reach, near_hz + reach)
    if near_hz / teeth < 2 * LOBE * spectrum.step or not len(band := spectrum.power[near]):
        return none
    mesh_hz, mesh = spectrum.line_at(near.start + int(band.argmax()))
    places = mesh_hz * (1 + np.outer(np.arange(1, _SIDEBANDS + 1), (-1, 1)) / teeth)
    floor = PROMINENT * spectrum.floor(spectrum.bins(places.min(), places.max()))
    bins = np.rint(places / spectrum.step).astype(int)[..., None] + np.arange(-1, 2)
    squares = spectrum.power.take(bins, mode="clip").sum(axis=-1)
    # The lowest harmonics of a small gear's shaft are the rotor's own.
    clear = (squares > 2 * floor) & (places > 3.5 * mesh_hz / teeth) & (places < spectrum.hz[-1])
    return np.sqrt(squares * clear / mesh) if mesh > 2 * floor else none
