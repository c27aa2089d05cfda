"""The one vibration spectrum of a recording, from which its velocity, its findings and its trend are read."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..dsp.fourier import FFT_ROWS, quick_length_up_to, to_spectra
from ..dsp.threads import chunks
from ..recording import Recording
from ..units import quantity, to_si

_INTEGRATIONS = {"acceleration": 1, "velocity": 0, "displacement": -1}
# A Hann window spreads a tone over this many bins on either side.
LOBE = 2
# Noise seldom stands this far over the median of its block of bins.
_TONE_OVER_MEDIAN, _NOISE_BLOCKS = 8.0, 32


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The mean square in each bin, in the recording's unit, from 0 Hz up."""

    hz: np.ndarray
    power: np.ndarray
    unit: str | None
    drift: float = 0.0  # the mean square of the slope and bend that were taken out of the frames

    @property
    def step(self) -> float:
        return float(self.hz[1])

    @property
    def calibrated(self) -> bool:
        """Whether the unit is one of motion."""
        return quantity(self.unit) in _INTEGRATIONS

    def bins(self, low: float, high: float) -> slice:
        """The bins from one frequency to another, both included."""
        return slice(max(0, int(np.ceil(low / self.step - 1e-9))), max(0, int(high / self.step + 1e-9) + 1))

    def to_velocity(self, hz: np.ndarray | float) -> np.ndarray:
        """What turns an amplitude at these frequencies into mm/s; 1 without a unit of motion."""
        if not self.calibrated:
            return np.ones_like(hz)
        integrations = _INTEGRATIONS[str(quantity(self.unit))]
        return 1e3 * to_si(str(self.unit)) / (2 * np.pi * np.maximum(hz, self.step)) ** integrations

    def velocity(self, bins: slice = slice(None)) -> np.ndarray:
        """The mean square in these bins in (mm/s)², or as it is without a unit of motion."""
        return self.power[bins] * self.to_velocity(self.hz[bins]) ** 2

    def line_at(self, peak: int) -> tuple[float, float]:
        """The frequency and mean square of the tone whose highest bin is `peak`."""
        lobe = slice(max(peak - LOBE, 0), peak + LOBE + 1)
        total = float(self.power[lobe].sum())
        return float(self.hz[lobe] @ self.power[lobe]) / total if total else peak * self.step, total

    def floor(self, bins: slice) -> float:
        """The typical bin between the lines in a band: its lower third, as lines may fill half of it."""
        band = self.power[bins]
        return float(np.partition(band, len(band) // 3)[len(band) // 3]) if len(band) else 0.0

    def without_tones(self, bins: slice) -> np.ndarray:
        """The power in these bins with each tone cut down to the noise around it, which leaves what is random."""
        power = self.power[bins]
        if not (width := len(power) // _NOISE_BLOCKS):
            return power
        sample = power[: width * _NOISE_BLOCKS].reshape(_NOISE_BLOCKS, width)[:, :: 1 + width // 64]
        medians = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
        widths = np.diff([*range(0, width * _NOISE_BLOCKS, width), len(power)])
        return np.minimum(power, _TONE_OVER_MEDIAN * np.repeat(medians, widths))

    @cached_property
    def total(self) -> float:
        return float(self.power.sum())


def spectrum_of(recording: Recording, frame_seconds: float, stretches: list[tuple[int, int]] | None = None) -> Spectrum:
    """Welch's spectrum over Hann frames, none of which spans a break.

    Parameters
    ----------
    recording
        With a known rate.
    frame_seconds
        The longest frame. Each frame loses its offset, slope and bend, which are a sensor's drift.
    stretches
        The (start, stop) of each unbroken part; by default the whole recording.
    """
    rate, stretches = recording.require_rate(), stretches or [(0, len(recording))]
    longest = max(stop - start for start, stop in stretches)
    size = quick_length_up_to(max(2, min(longest, round(frame_seconds * rate))))
    total, drift, weight = np.zeros(size // 2 + 1), 0.0, 0.0
    for start, stop in stretches:
        length = min(stop - start, size)
        if 2 * length < size:
            continue  # it would blur the others' lines
        taper, drifts = _taper_and_drifts(length)
        steps = round(2 * (stop - start - length) / length)
        firsts = [start + step * (stop - start - length) // max(steps, 1) for step in range(steps + 1)]
        for some in chunks(len(firsts), FFT_ROWS):
            frames = np.array([recording.samples[first : first + length] for first in firsts[some]])
            frames -= frames.mean(axis=1, keepdims=True)
            frames = frames.astype(np.float32, copy=False)  # precise enough, once the offset is gone
            frames *= taper
            shares = np.vecdot(frames[:, None], drifts)
            frames -= np.einsum("fd,dt", shares, drifts)  # too thin a product to wake BLAS's threads for
            drift += float(np.square(shares[:, 1:], dtype=np.float64).sum())
            total += np.square(np.abs(to_spectra(frames, size)), dtype=np.float64).sum(axis=0)
        weight += len(firsts) * float(taper @ taper)
    return Spectrum(np.fft.rfftfreq(size, 1 / rate), total * (2 / weight), recording.unit, drift / weight)


@lru_cache(maxsize=2)
def _taper_and_drifts(length: int) -> tuple[np.ndarray, np.ndarray]:
    """A Hann window, and orthonormal rows that span a constant, a slope and a bend seen through it."""
    time = np.arange(0.5, length, dtype=np.float32) / length - 0.5
    taper = np.cos(np.float32(np.pi) * time) ** 2
    bend = taper * time**2
    drifts = np.array([taper, taper * time, bend - taper * (bend @ taper) / (taper @ taper)])
    return taper, drifts / np.maximum(np.linalg.norm(drifts, axis=1, keepdims=True), 1e-30)
