"""Envelope spectra over many demodulation bands, with and without pre-whitening."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from .segments import standardised
from .threads import in_threads

_MOST_HALVINGS = 4
_THREADS_FROM = 40_000  # samples


class Band(NamedTuple):
    low: float
    high: float
    whitened: bool


@dataclass(frozen=True)
class Envelopes:
    """Unwindowed complex spectra on one grid of `resolution` Hz."""

    bands: list[Band]
    spectra: np.ndarray  # of each band's envelope, over its mean: a line's height is half its modulation depth
    kurtosis: np.ndarray  # of each band, 0 for Gaussian noise
    direct: np.ndarray  # of the signal itself
    resolution: float


def envelope_spectra(samples: np.ndarray, rate: float, *, top: float, narrowest: float) -> Envelopes:
    """Spectra up to `top` Hz, for the whole band and for overlapping halves of it down to `narrowest` Hz."""
    length = 2 * fft.prev_fast_len(len(samples) // 2, real=True)
    x = standardised(samples[:length])
    ramp = np.sin(np.linspace(0, np.pi / 2, max(2, length // 100), dtype=np.float32)) ** 2
    x[: len(ramp)] *= ramp  # or the jump between the ends rings in every band
    x[-len(ramp) :] *= ramp[::-1]
    spectrum = fft.rfft(x)[:-1]
    magnitude = np.abs(spectrum)
    # Cepstral pre-whitening keeps only the phase, which levels tones and resonances alike.
    sources = {False: spectrum, True: spectrum / (magnitude + 1e-6 * magnitude.max() + 1e-20)}
    resolution = rate / length
    bins = min(int(top / resolution), len(spectrum))
    halvings = int(np.clip(np.log2(rate / 2 / narrowest), 0, _MOST_HALVINGS))

    def demodulate(job: tuple[int, bool]) -> tuple[list[Band], np.ndarray, np.ndarray]:
        halving, whitened = job
        width = len(spectrum) >> halving
        starts = np.linspace(0, len(spectrum) - width, 2 ** (halving + 1) - 1).astype(int)
        # This much room keeps the envelope's higher lines from folding into those that we read.
        work = np.zeros((len(starts), fft.next_fast_len(max(width + bins, 2 * bins), real=True)), np.complex64)
        for row, start in zip(work, starts, strict=True):
            row[:width] = sources[whitened][start : start + width]
        envelope = np.abs(fft.ifft(work, overwrite_x=True))
        envelope /= envelope.mean(axis=1, keepdims=True) + 1e-30
        spectra = fft.rfft(envelope, norm="forward")[:, :bins]
        spectra[:, 0] = 0
        power = np.square(envelope, out=envelope)[:, work.shape[1] // 50 : -work.shape[1] // 50]
        kurtosis = np.vecdot(power, power) * power.shape[1] / (np.square(power.sum(axis=1)) + 1e-30) - 2
        return ([Band(s * resolution, (s + width) * resolution, whitened) for s in starts.tolist()], spectra, kurtosis)

    jobs = [(halving, whitened) for halving in range(halvings + 1) for whitened in (False, True)]
    bands, spectra, kurtosis = zip(*(in_threads if length > _THREADS_FROM else map)(demodulate, jobs), strict=True)
    return Envelopes(
        [band for group in bands for band in group],
        np.concatenate(spectra),
        np.concatenate(kurtosis),
        spectrum[:bins] / length,
        resolution,
    )


def hann_magnitudes(spectra: np.ndarray) -> np.ndarray:
    """The magnitudes that a Hann window would have given, from unwindowed spectra."""
    windowed = spectra.copy()
    windowed[..., 1:-1] -= 0.5 * (spectra[..., :-2] + spectra[..., 2:])
    return np.abs(windowed)


def over_floor(magnitudes: np.ndarray, width: int) -> np.ndarray:
    """Log power over the local noise floor, which is a mean of logs so that lines hardly lift it."""
    from scipy.ndimage import uniform_filter1d

    level = np.log(magnitudes + 1e-12)
    level[..., :2] = level[..., 2:3]
    level -= uniform_filter1d(level, width, mode="reflect")
    return 2 * level - np.float32(np.euler_gamma)  # noise power's log falls short of its mean by this much
