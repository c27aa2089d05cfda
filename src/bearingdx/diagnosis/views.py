"""What a page draws of a signal, thinned so that it stays small however long the recording is."""

from dataclasses import dataclass

import numpy as np

from ..physics.spectrum import LOBE, Spectrum
from ..recording import Recording

_POINTS, _POINTS_ON_A_PAGE = (256, 32_768), 450_000  # in a figure; in one figure of each diagnosis together
_CLOSE_UP_REVOLUTIONS = 4
_CLOSE_UP_SAMPLES = (512, 2048, 8192)  # at least, without a speed, and at most
# Velocity is drawn over the ISO band, widened to this many orders. Below the band, integration makes noise a slope.
_VELOCITY_HZ, _VELOCITY_ORDERS = (5.0, 1000.0), (0.3, 12.0)
# Through a Hann window a tone's power is spread over 1.5 bins, and its highest bin reads up to 1.42 dB low.
_HANN_NOISE_BINS, _HANN_SCALLOPING = 1.5, 1.39


@dataclass(frozen=True)
class Peaks:
    """A spectrum. A thinned one keeps the highest bin of each stretch, at its own frequency."""

    bins: np.ndarray
    values: np.ndarray
    step: float  # Hz

    @classmethod
    def of(cls, values: np.ndarray, step: float, points: int) -> Peaks:
        return cls(np.arange(len(values), dtype=np.int32), values.astype(np.float32), step).thinned(points)

    @property
    def hz(self) -> np.ndarray:
        return self.bins * self.step

    def thinned(self, points: int) -> Peaks:
        stretches = _stretches(self.values, points)
        kept = stretches.argmax(axis=1) + stretches.shape[1] * np.arange(len(stretches))
        return Peaks(self.bins[kept], self.values[kept], self.step)


@dataclass(frozen=True)
class Wave:
    """A waveform. A thinned one is the band between the lowest and highest sample of each stretch."""

    low: np.ndarray
    high: np.ndarray
    step: float  # seconds
    start: float = 0.0
    is_band: bool = False

    @classmethod
    def of(cls, samples: np.ndarray, rate: float, points: int, start: float = 0.0) -> Wave:
        return cls(samples, samples, 1 / rate, start).thinned(points)

    def thinned(self, points: int) -> Wave:
        if len(self.low) * (1 + self.is_band) <= points:
            low = self.low.astype(np.float32)  # a copy, which lets the whole recording go
            return Wave(low, self.high if self.is_band else low, self.step, self.start, self.is_band)
        starts = np.arange(0, len(self.low), size := -(-2 * len(self.low) // points))
        low, high = np.minimum.reduceat(self.low, starts), np.maximum.reduceat(self.high, starts)
        return Wave(low.astype(np.float32), high.astype(np.float32), self.step * size, self.start, is_band=True)

    def middle(self, points: int) -> Wave:
        first = max(0, (len(self.low) - points) // 2)
        kept = slice(first, first + points)
        return Wave(self.low[kept], self.high[kept], self.step, self.start + first * self.step, self.is_band)


@dataclass(frozen=True)
class SignalViews:
    waveform: Wave
    close_up: Wave  # every sample of a few revolutions around the highest peak
    spectrum: Peaks  # RMS, in the recording's unit
    velocity: Peaks | None  # mm/s RMS
    envelope: Peaks | None  # modulation depth


def points_for(files: int) -> int:
    """How many numbers a figure may have, so that the page on that many files can still be mailed."""
    return int(np.clip(_POINTS_ON_A_PAGE // max(1, files), *_POINTS))


def signal_views(
    recording: Recording,
    spectrum: Spectrum,
    rpm: float | None,
    envelope: tuple[np.ndarray, np.ndarray] | None,
    points: int,
) -> SignalViews:
    """Each view in at most `points` numbers. `envelope` is a spectrum's frequencies, from 0, and values."""
    amplitude = _amplitude(spectrum.power)
    return SignalViews(
        Wave.of(recording.samples, recording.require_rate(), points),
        _close_up(recording, rpm, points),
        Peaks.of(amplitude, spectrum.step, points),
        _velocity(spectrum, amplitude, rpm, points) if spectrum.calibrated else None,
        Peaks.of(envelope[1], float(envelope[0][1]), points) if envelope else None,
    )


def _amplitude(power: np.ndarray) -> np.ndarray:
    """Scaled so that a tone's peak reads as its RMS, also where it falls between two bins."""
    squares = _HANN_NOISE_BINS * power
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    lobes = power[peaks - 1] + power[peaks] + power[peaks + 1]
    squares[peaks] = np.clip(lobes, squares[peaks], _HANN_SCALLOPING * squares[peaks])
    return np.sqrt(squares)


def _close_up(recording: Recording, rpm: float | None, points: int) -> Wave:
    rate, (least, usual, most) = recording.require_rate(), _CLOSE_UP_SAMPLES
    length = int(np.clip(_CLOSE_UP_REVOLUTIONS * 60 * rate / rpm if rpm else usual, least, most))
    length = min(length, points)
    start = max(0, min(int(recording.samples.argmax()) - length // 2, len(recording) - length))
    return Wave.of(recording.samples[start : start + length], rate, points, start / rate)


def _velocity(spectrum: Spectrum, amplitude: np.ndarray, rpm: float | None, points: int) -> Peaks:
    low, high = _VELOCITY_HZ
    if rpm:
        low, high = min(low, _VELOCITY_ORDERS[0] * rpm / 60), max(high, _VELOCITY_ORDERS[1] * rpm / 60)
    hz = spectrum.hz[: max(2, spectrum.bins(0, high).stop)]
    velocity = amplitude[: len(hz)] * spectrum.to_velocity(hz)
    return Peaks.of(velocity * (hz >= max(low, LOBE * spectrum.step)), spectrum.step, points)


def _stretches(values: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows of equal length; the last is filled up with values that are never its highest."""
    size = -(-len(values) // count)
    return np.pad(values, (0, -len(values) % size), constant_values=-np.inf).reshape(-1, size)
