"""Envelope spectra over many demodulation bands, with and without pre-whitening."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from .background import Background
from .fourier import FFT_ROWS, quick_length_from, quick_length_up_to, to_signals, to_spectra
from .segments import standardised
from .threads import chunks, in_threads

# The band is halved this often. A fast recorder's is halved on down to this width, but only its lowest bands are kept.
_HALVINGS, _WIDE_HZ, _MOST_BANDS = 4, 1200.0, 31
_WHITENED_HALVINGS = 2
_THREADS_FROM = 40_000  # samples
_WORK_BYTES = 16 << 20
_DITHER = 1e-4  # of the RMS
_RAMP, _EDGE = 0.04, 0.045  # of the length, at each end


class Band(NamedTuple):
    low: float
    high: float
    whitened: bool


@dataclass(frozen=True)
class Envelopes:
    """Unwindowed complex spectra of one stretch of signal. Bin k is k cycles in `seconds`."""

    bands: list[Band]
    spectra: np.ndarray  # of each band's envelope, over its mean: a line's height is half its modulation depth
    kurtosis: np.ndarray  # of each band: 0 for Gaussian noise, -1 for a tone
    own_share: np.ndarray  # of each band's power, that is not the white noise under the whole spectrum
    direct: np.ndarray  # of the signal itself
    seconds: float
    bandwidth: float  # Hz up to which the signal has content

    @cached_property
    def whitened(self) -> np.ndarray:
        return np.array([band.whitened for band in self.bands])

    @cached_property
    def widths(self) -> np.ndarray:
        return np.array([band.high - band.low for band in self.bands])

    @cached_property
    def apart(self) -> np.ndarray:
        """For each pair of bands, whether they share no frequency."""
        lows, highs = np.array([band[:2] for band in self.bands]).T
        return (lows[:, None] >= highs) | (highs[:, None] <= lows)

    @property
    def kurtosis_scatter(self) -> np.ndarray:
        """The standard deviation of each band's kurtosis, were it Gaussian noise."""
        return 2 / np.sqrt(self.widths * self.seconds)

    def in_angle(self, turns: np.ndarray) -> Envelopes:
        """The same, resampled at even steps of shaft angle. `turns` is that angle at even steps of time."""
        resampled = in_angle(np.vstack([self.direct, self.spectra]), turns)
        return replace(self, direct=resampled[0], spectra=resampled[1:])


def envelope_spectra(samples: np.ndarray, rate: float, *, top: float, narrowest: float) -> Envelopes:
    """Spectra up to `top` Hz, for the whole band and for overlapping halves of it down to `narrowest` Hz."""
    _keep_work_memory()
    length = 2 * quick_length_up_to(len(samples) // 2)
    resolution = rate / length
    spectrum = to_spectra(_with_soft_ends(standardised(samples[:length])))[:-1]
    spectrum += _dither(len(spectrum).bit_length())[: len(spectrum)]
    magnitude = np.abs(spectrum)
    background = Background.of(magnitude)
    # Cepstral pre-whitening keeps only the phase, which levels tones and resonances alike.
    sources = [spectrum, spectrum * (1 / (magnitude + (1e-6 * magnitude.max() + 1e-20)))]
    bins = min(int(top / resolution), len(spectrum))
    content = background.content
    whole_hz = content * resolution
    halvings = int(np.clip(np.log2(whole_hz / narrowest), 0, max(_HALVINGS, np.log2(whole_hz / _WIDE_HZ))))

    # Whitening lets a wide band show what only a narrow one would, so the narrowest need none.
    places = [
        (start, start + (content >> halving), whitened)
        for halving in range(halvings + 1)
        for whitened in ((False, True) if halving <= _WHITENED_HALVINGS else (False,))
        for start in _overlapping(content, content >> halving)
    ]
    pieces = [sources[whitened][start:stop] for start, stop, whitened in places]
    jobs = [pieces[part] for part in chunks(len(pieces), FFT_ROWS)]
    if length > _THREADS_FROM:
        demodulated = in_threads(partial(_demodulate, bins=bins), jobs)
    else:  # short jobs of one width fit the cache together
        demodulated = [_demodulate(list(chain(*alike)), bins) for _, alike in groupby(jobs, lambda job: len(job[0]))]
    spectra, kurtosis = map(np.concatenate, zip(*demodulated, strict=True))
    return Envelopes(
        bands=[Band(start * resolution, stop * resolution, whitened) for start, stop, whitened in places],
        spectra=spectra,
        kurtosis=kurtosis,
        own_share=background.own_share(*np.array(places).T),
        direct=spectrum[:bins] * length**-0.5,
        seconds=length / rate,
        bandwidth=background.bandwidth * resolution,
    )


@cache
def _keep_work_memory() -> None:
    """glibc keeps twice the largest block yet freed. Fetching the work arrays anew would take a quarter of the time."""
    np.empty(_WORK_BYTES, np.uint8)


@lru_cache(maxsize=4)
def _dither(bits: int) -> np.ndarray:
    """The spectrum of a fixed white noise. Without it, whitening would raise a clean tone's rounding errors."""
    return np.random.default_rng(0).standard_normal(2 << bits, np.float32).view(np.complex64) * _DITHER


def _overlapping(content: int, width: int) -> list[int]:
    """The starts of bands that overlap by half, from the lowest up."""
    return [step * width // 2 for step in range(min(2 * content // width - 1, _MOST_BANDS))]


def _with_soft_ends(x: np.ndarray) -> np.ndarray:
    """In place. The jump between the ends would otherwise ring in every band."""
    ramp = _ramp(max(2, int(_RAMP * len(x))))
    x[: len(ramp)] *= ramp
    x[-len(ramp) :] *= ramp[::-1]
    return x


@lru_cache(maxsize=4)
def _ramp(count: int) -> np.ndarray:
    """From 0 to 1. With every derivative continuous, a tone's leakage stays close to it."""
    return 0.5 + 0.5 * np.tanh(2 * np.tan(np.arange(0.5 - count / 2, count / 2, dtype=np.float32) * (np.pi / count)))


def _demodulate(bands: list[np.ndarray], bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The envelope spectrum and the kurtosis of each band, from pieces of a spectrum, the widest first."""
    count, width = len(bands), len(bands[0])
    # This much room keeps the envelope's higher lines from folding into those that we read.
    length = quick_length_from(max(width + bins, 2 * bins))
    work = np.zeros((count + -count % FFT_ROWS, length), np.complex64)
    for row, band in zip(work, bands, strict=False):
        row[: len(band)] = band
    envelope = np.abs(np.fft.ifft(work, norm="ortho", out=work))
    # Whitening gathers a strong tone's leakage at the ends, where it would pass for impacts.
    edge = 1 + int(_EDGE * length)
    inner = envelope[:count, edge:-edge]
    mean = inner.sum(axis=1, keepdims=True) / inner.shape[1] + 1e-30
    envelope[:count, :edge] = envelope[:count, -edge:] = mean
    spectra = to_spectra(envelope)[:count, :bins] * (length**-0.5 / mean)
    spectra[:, 0] = 0
    power = np.square(inner, out=inner)
    return spectra, np.vecdot(power, power) * power.shape[1] / (np.square(power.sum(axis=1)) + 1e-30) - 2


def in_angle(spectra: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Spectra of the same signals at even steps of angle. `turns` is the angle at even steps of time."""
    length = quick_length_from(3 * spectra.shape[1])  # so that straight lines join the samples well
    signals = to_signals(spectra, length)
    angles = np.linspace(turns[0], turns[-1], length, endpoint=False)
    places = np.interp(angles, turns, np.linspace(0, length, len(turns)))
    before = np.minimum(places.astype(int), length - 2)
    resampled = signals.take(before, axis=1)
    resampled += (signals.take(before + 1, axis=1) - resampled) * (places - before).astype(np.float32)
    return to_spectra(resampled)[:, : spectra.shape[1]]


def hann_magnitudes(spectra: np.ndarray) -> np.ndarray:
    """The magnitudes that a Hann window would have given, from unwindowed spectra."""
    windowed = np.zeros_like(spectra)
    inner = np.add(spectra[..., :-2], spectra[..., 2:], out=windowed[..., 1:-1])
    inner *= -0.5
    inner += spectra[..., 1:-1]
    magnitudes = np.abs(windowed)
    # The first bins hold the mean, and the last lacks a neighbour.
    magnitudes[..., :2], magnitudes[..., -1] = magnitudes[..., 2:3], magnitudes[..., -2]
    return magnitudes


def noise_floor(magnitudes: np.ndarray, width: int) -> np.ndarray:
    """The RMS of the noise within about `width` bins of each, from a mean of logs so that lines hardly lift it."""
    starts, counts = _quarters(magnitudes.shape[-1], width)
    quarters = np.add.reduceat(np.log(magnitudes + 1e-12), starts, axis=-1) / counts.astype(np.float32)
    padded = np.concatenate([quarters[..., 1::-1], quarters, quarters[..., :-3:-1]], axis=-1)
    if len(starts) > 1:
        quarters = (padded[..., :-4] + padded[..., 4:]) / 8 + (padded[..., 1:-3] + quarters + padded[..., 3:-1]) / 4
    # The log of noise power falls short of the log of its mean by Euler's constant.
    return np.repeat(np.exp(quarters + np.float32(np.euler_gamma / 2)), counts, axis=-1)


@lru_cache(maxsize=16)
def _quarters(bins: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and lengths of pieces that are about a quarter of `width` long."""
    starts = np.linspace(0, bins, max(1, round(4 * bins / width)), endpoint=False).astype(int)
    return starts, np.diff(starts, append=bins)
