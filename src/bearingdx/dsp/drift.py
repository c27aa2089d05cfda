"""Following a speed that drifts within a recording, without a tachometer."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .envelope import Envelopes, hann_magnitudes, over_floor

_STEP = 0.002  # of the logarithmic frequency axis, on which a change of speed is a shift
_REACH = 30  # steps either way: 6 %
_MOVE = 5  # steps between neighbouring frames
_LEAST_DRIFT = 0.003
_LEAST_GAIN = 1.15


def steadied(envelopes: Envelopes, shaft_hz: float) -> tuple[Envelopes, float]:
    """Spectra as at a constant mean speed, and the drift (peak to peak) that was taken out.

    A track is believed only if following it sharpens the lines.
    """
    revolutions = shaft_hz / envelopes.resolution
    bins = len(envelopes.direct)
    if revolutions < 30 or bins < 4 * revolutions:
        return envelopes, 0.0
    halves = [row for row, band in enumerate(envelopes.bands) if band.high - band.low > 0.4 * envelopes.bands[0].high]
    strongest = np.square(np.abs(envelopes.spectra[:, int(2 * revolutions) :])).sum(axis=1)
    widths = np.array([band.high - band.low for band in envelopes.bands])
    rows = sorted({*halves[:2], int(np.argmax(strongest * widths))})
    guides = np.vstack([envelopes.direct, envelopes.spectra[rows]])
    speed = _track(guides, revolutions)
    if np.ptp(speed) < _LEAST_DRIFT or _sharpness(_warp(guides, speed)) < _LEAST_GAIN * _sharpness(guides):
        return envelopes, 0.0
    warped = _warp(np.vstack([envelopes.direct, envelopes.spectra]), speed)
    return replace(envelopes, direct=warped[0], spectra=warped[1:]), float(np.ptp(speed))


def _track(spectra: np.ndarray, revolutions: float) -> np.ndarray:
    """Relative speed at even steps of time, by sliding each frame's lines onto those of the others."""
    signals = fft.irfft(spectra, fft.next_fast_len(2 * spectra.shape[1], real=True))
    frame_revolutions = np.clip(revolutions / 8, 8, 20)
    frame = int(signals.shape[1] * frame_revolutions / revolutions)
    frames = sliding_window_view(signals, frame, axis=1)[:, :: frame // 2]
    padded = fft.next_fast_len(2 * frame, real=True)
    level = over_floor(np.abs(fft.rfft(frames * np.hanning(frame).astype(np.float32), padded)), 64)
    lines = np.maximum(level - 1, 0).sum(axis=0)
    axis = np.exp(np.arange(np.log(1.8 * frame_revolutions), np.log(lines.shape[1] - 1), _STEP))
    lines = np.array([np.interp(axis, np.arange(len(row)), row) for row in lines]) * np.sqrt(axis / axis[-1])
    shifted = sliding_window_view(lines - lines.mean(), lines.shape[1] - 2 * _REACH, axis=1)

    count = len(lines)
    shifts = np.full(count, _REACH)
    template = shifted[count // 2, _REACH].copy()
    for index in [*range(count // 2 + 1, count), *range(count // 2 - 1, -1, -1)]:
        near = shifts[index - 1 if index > count // 2 else index + 1]
        first = max(0, near - _MOVE)
        shifts[index] = first + np.vecdot(shifted[index, first : near + _MOVE + 1], template).argmax()
        template += shifted[index, shifts[index]]

    centres = (np.arange(count) * (frame // 2) + frame / 2) / signals.shape[1]
    curve = np.polynomial.Polynomial.fit(centres, shifts * _STEP, deg=min(8, count // 4))
    ends = np.linspace(0, 1, 256)
    inside = np.clip(ends, centres[0], centres[-1])  # beyond the frames, go on in a straight line
    speed = np.exp(curve(inside) + curve.deriv()(inside) * (ends - inside))
    return speed / speed.mean()


def _warp(spectra: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Resample at even steps of shaft angle."""
    length = fft.next_fast_len(4 * spectra.shape[1], real=True)
    signals = fft.irfft(spectra, length)
    angle = np.cumsum(np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(speed)), speed))
    places = np.interp(np.linspace(angle[0], angle[-1], length), angle, np.arange(length))
    before = np.minimum(places.astype(int), length - 2)
    share = (places - before).astype(np.float32)
    return fft.rfft(signals[:, before] * (1 - share) + signals[:, before + 1] * share)[:, : spectra.shape[1]]


def _sharpness(spectra: np.ndarray) -> float:
    """How tall the tallest line in each of twenty stretches stands; smearing lowers it."""
    stretch = spectra.shape[1] // 20
    level = over_floor(hann_magnitudes(spectra), max(65, 2 * stretch))
    tallest = level[:, : 20 * stretch].reshape(len(level), 20, stretch).max(axis=2)
    return float(np.maximum(tallest - 2, 0).sum() + 3)
