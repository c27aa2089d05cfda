"""The velocity at each multiple of a shaft's speed."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..recording import Recording
from .spectrum import LOBE, Spectrum
from .stated_speed import NAMEPLATE_TOLERANCE

# Half orders too, which a loose part or a rub adds.
ORDERS = np.arange(1, 21) / 2
# With fewer turns in a frame, neighbouring harmonics run together.
LEAST_TURNS = 3.5
# Noise alone reaches this many times its floor about once in a thousand bins.
PROMINENT = 20.0
_LEAST_WANDER = 0.005
_SMEAR_EDGE = 0.02  # a line ends where it falls to this share of its peak
_TRACKED_TURNS, _TRACKED_SAMPLES_A_TURN, _MOST_TRACKED_FRAMES = 8, 48, 64


class Curve(Protocol):
    """The first shaft's speed over time."""

    @property
    def seconds(self) -> np.ndarray: ...
    @property
    def rpm(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Harmonics:
    """RMS at each of ORDERS, in mm/s or else as it is, and whether a line stands out there."""

    shaft_hz: float
    levels: np.ndarray
    prominent: np.ndarray

    def at(self, order: float) -> float:
        return float(self.levels[round(2 * order) - 1])


def shaft_line(spectrum: Spectrum, near_hz: float) -> tuple[float, float]:
    """The shaft's speed in Hz, and the share by which it wanders either way.

    Both come from the 1x line, if one stands out as near as a nameplate's speed is to the truth.
    """
    reach = NAMEPLATE_TOLERANCE / 100 * near_hz + spectrum.step
    near = spectrum.bins(near_hz - reach, near_hz + reach)
    if not len(band := spectrum.power[near]):
        return near_hz, 0.0
    peak = int(band.argmax())
    if band[peak] <= PROMINENT * spectrum.floor(spectrum.bins(near_hz / 2, 3.5 * near_hz)):
        return near_hz, 0.0
    low = np.flatnonzero(band < _SMEAR_EDGE * band[peak])
    line = slice(int(low[low < peak].max(initial=-1)) + 1, int(low[low > peak].min(initial=len(band))))
    if (smear := line.stop - line.start - 2 * LOBE) > 0:
        hz = float(spectrum.hz[near][line] @ band[line] / band[line].sum())
        return hz, (smear + LOBE) / 2 * spectrum.step / hz
    hz = spectrum.line_at(near.start + peak)[0]
    return hz if abs(hz - near_hz) <= reach - 0.8 * spectrum.step else near_hz, 0.0


def steady_harmonics(spectrum: Spectrum, shaft_hz: float, wander: float) -> Harmonics:
    """Read from the spectrum, at a speed that is steady to within the share `wander`."""
    turns = shaft_hz / spectrum.step  # in a frame, and so bins from one harmonic to the next
    count = int((ORDERS[-1] + 1) * turns) + 2 * LOBE + 2
    power = np.zeros(count)
    power[: len(spectrum.power)] = spectrum.power[:count]
    centres = ORDERS * turns
    reach = np.minimum(LOBE + max(wander, _LEAST_WANDER) * centres, turns / 2)
    running = np.r_[0.0, np.cumsum(power)]
    first, stop = np.maximum(np.ceil(centres - reach), 0).astype(int), (centres + reach).astype(int) + 1
    summed = np.maximum(running[stop] - running[first], 0)
    # Each order's floor is that of the order's width on either side of it.
    around = np.clip(centres[:, None] + np.linspace(-turns, turns, 24), 1, len(spectrum.power) - 1).astype(int)
    floors = np.partition(spectrum.power[around], 8, axis=1)[:, 8]
    prominent = summed > PROMINENT * floors * np.sqrt(stop - first)
    if turns < 4 * LOBE:  # half orders lie in their neighbours' lobes
        summed[::2], prominent[::2] = 0, False
    return Harmonics(shaft_hz, np.sqrt(summed) * spectrum.to_velocity(ORDERS * shaft_hz), prominent)


def tracked_harmonics(
    recording: Recording, spectrum: Spectrum, stretches: list[tuple[int, int]], curve: Curve, ratio: float
) -> Harmonics | None:
    """Read against the shaft's angle, a few turns at a time, where a changing speed smears the spectrum."""
    rate, hz = recording.require_rate(), ratio * curve.rpm / 60
    length = int(_TRACKED_TURNS * rate / np.median(hz))
    starts = [first for start, stop in stretches for first in range(start, stop - length + 1, max(length // 2, 1))]
    if not starts or length < _TRACKED_TURNS:
        return None
    group = max(1, int(rate / (_TRACKED_SAMPLES_A_TURN * hz.max())))
    count = length // group
    taper = np.sin(np.pi * np.arange(0.5, count) / count) ** 2
    # Quarter orders hold no lines, and so give the floor.
    orders = np.arange(1, 2 * len(ORDERS) + 2) / 4
    chosen = starts[:: 1 + len(starts) // _MOST_TRACKED_FRAMES]
    power = np.zeros(len(orders))
    for first in chosen:
        frame = recording.samples[first : first + count * group].reshape(count, group).mean(axis=1, dtype=np.float64)
        speeds = np.interp((first + group * np.arange(0.5, count)) / rate, curve.seconds, hz)
        quarter = np.exp(-0.5j * np.pi * np.cumsum(speeds) * group / rate)
        waves = np.cumprod(np.broadcast_to(quarter, (len(orders), count)), axis=0)
        line_hz = orders * speeds[count // 2]
        amplitudes = np.abs(waves @ (taper * (frame - frame @ taper / taper.sum()))) / taper.sum()
        power += 2 * (amplitudes * spectrum.to_velocity(line_hz) * (line_hz < rate / group / 2)) ** 2 / len(chosen)
    lines, floors = power[1::2], np.minimum(power[:-1:2], power[2::2])
    return Harmonics(float(np.mean(hz)), np.sqrt(lines), lines > PROMINENT / 2 * floors)
