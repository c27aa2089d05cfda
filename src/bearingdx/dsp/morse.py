"""The Morse wavelet transform (gamma 3, time-bandwidth 60), with the filter bank of MATLAB's `cwt`."""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..errors import InputError, require_positive
from .threads import chunks, in_threads

GAMMA, BETA = 3, 20
PEAK = (BETA / GAMMA) ** (1 / GAMMA)
_SMALLEST_SCALE, _LENGTH_PER_SCALE, _VOICES = 0.689989, 5.84544, 10
# Outside these multiples of its peak frequency a wavelet's response is under 1e-5.
_BAND = (0.41, 1.67)
# A wavelet dies out within this many samples for each unit of scale.
_REACH = 20
# Up to this many bins, summing a band's sinusoids as one matrix product beats an inverse FFT.
_DIRECT_BINS, _DIRECT_SAMPLES = 64, 8192
_POINTS_PER_JOB = 1 << 17
SHORTEST = 16


class _Filter(NamedTuple):
    row: int
    first_bin: int
    response: np.ndarray

    def band(self, spectra: np.ndarray) -> np.ndarray:
        return spectra[:, self.first_bin : self.first_bin + len(self.response)]


def morse_scales(samples: int) -> np.ndarray:
    count = int(_VOICES * np.log2(samples / _LENGTH_PER_SCALE / _SMALLEST_SCALE)) + 1
    return _SMALLEST_SCALE * 2 ** (np.arange(count) / _VOICES)


def morse_frequencies(samples: int, rate: float) -> np.ndarray:
    return rate * PEAK / (2 * np.pi * morse_scales(samples))


def morse_cwt(x: ArrayLike, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients shaped (..., scales, samples), and each scale's centre frequency, highest first.

    Edges are reflected, and a sinusoid of amplitude 1 has magnitude 1.

    >>> coefficients, frequencies = morse_cwt(np.zeros((3, 1024)), rate=12_000)
    >>> coefficients.shape, round(float(frequencies[0]))
    ((3, 80, 1024), 5209)
    """
    require_positive(rate=rate)
    x = np.asarray(x)
    rows = _rows(x)
    n = rows.shape[1]
    direct, padded = _transform_plan(n)
    out = np.empty((len(rows), len(morse_scales(n)), n), np.complex64)

    def transform(job: tuple[slice, int, int, list[_Filter], np.ndarray | None]) -> None:
        part, pad, length, filters, spectra = job
        spectra = _spectra(rows[part], pad, length) if spectra is None else spectra[part]
        work = np.zeros((len(spectra), len(filters), length), np.complex64)
        for i, wavelet in enumerate(filters):
            np.multiply(wavelet.band(spectra), wavelet.response, out=wavelet.band(work[:, i]))
        done = fft.ifft(work, overwrite_x=True, norm="forward")
        out[part, filters[0].row : filters[-1].row + 1] = done[..., pad : pad + n]

    jobs = []
    for pad, length, filters in padded:
        groups = chunks(len(filters), max(4, _POINTS_PER_JOB // length))
        shared = _spectra(rows, pad, length) if len(groups) > 1 else None
        for group in groups:
            parts = chunks(len(rows), _POINTS_PER_JOB // (length * len(filters[group])))
            jobs += [(part, pad, length, filters[group], shared) for part in parts]
    in_threads(transform, jobs)
    if direct:
        cosines = fft.dct(rows)
        for wavelet, basis in direct:
            np.matmul(wavelet.band(cosines), basis, out=out.view(np.float32)[:, wavelet.row])
    return out.reshape(*x.shape[:-1], -1, n) if len(rows) else out, morse_frequencies(n, rate)


def morse_magnitudes(x: ArrayLike, columns: int) -> np.ndarray:
    """The transform's magnitudes at `columns` even steps of time, shaped (..., scales, columns).

    Each scale takes the shortest inverse FFT that holds its band, so this costs far less than `morse_cwt`.
    """
    x = np.asarray(x)
    cosines = fft.dct(_rows(x))
    plan = _magnitude_plan(cosines.shape[1], columns)
    out = np.empty((len(cosines), plan[-1][1][-1].row + 1, columns), np.float32)
    for fineness, filters in plan:
        work = np.zeros((len(cosines), len(filters), 2 * columns * fineness), np.complex64)
        for i, wavelet in enumerate(filters):  # moving a band down to zero leaves its magnitude as it is
            np.multiply(wavelet.band(cosines), wavelet.response, out=work[:, i, : len(wavelet.response)])
        fine = np.abs(fft.ifft(work, overwrite_x=True, norm="forward")[..., : columns * fineness])
        out[:, filters[0].row : filters[-1].row + 1] = sum(fine[..., i::fineness] for i in range(fineness))
    return out.reshape(*x.shape[:-1], -1, columns)


def _rows(x: np.ndarray) -> np.ndarray:
    if x.ndim == 0 or x.shape[-1] < SHORTEST or x.dtype.kind not in "fiu" or not np.isfinite(x).all():
        raise InputError(f"the Morse transform needs at least {SHORTEST} real, finite samples on the last axis")
    return x.reshape(-1, x.shape[-1]).astype(np.float32, copy=False)


def _spectra(rows: np.ndarray, pad: int, length: int) -> np.ndarray:
    return fft.rfft(np.pad(rows, ((0, 0), (pad, length - rows.shape[1] - pad)), "symmetric"))


def _filter(row: int, scale: float, length: int) -> _Filter:
    """One wavelet's response on the bins of a `length`-point FFT, divided by `length`."""
    peak_bin = PEAK / scale * length / (2 * np.pi)
    first, stop = int(_BAND[0] * peak_bin) + 1, min(int(_BAND[1] * peak_bin) + 1, (length + 1) // 2)
    w = np.arange(first, stop) / peak_bin
    response = 2 * np.exp(BETA * np.log(w) + PEAK**GAMMA * (1 - w**GAMMA))
    return _Filter(row, first, (response / length).astype(np.float32))


@lru_cache(maxsize=4)
def _transform_plan(n: int) -> tuple[list[tuple[_Filter, np.ndarray]], list[tuple[int, int, list[_Filter]]]]:
    """Narrow bands with their sinusoids, then the other scales grouped by the padding that they need."""
    direct, padded = [], []
    for row, scale in enumerate(morse_scales(n)):
        # A reflected signal repeats every 2n samples, and its spectrum is its cosine transform.
        if n <= _DIRECT_SAMPLES and len((whole := _filter(row, scale, 2 * n)).response) <= _DIRECT_BINS:
            bins = whole.first_bin + np.arange(len(whole.response))
            waves = whole.response[:, None] * np.exp(1j * np.pi / n * np.outer(bins, np.arange(n) + 0.5))
            direct.append((whole, waves.astype(np.complex64).view(np.float32)))
        else:
            pad = min(n // 2, max(64, n // 32, 1 << int(np.ceil(np.log2(_REACH * scale)))))
            length = fft.next_fast_len(n + 2 * pad, real=True)
            if pad == n // 2 and length != 2 * n:  # no exact period, so reflect for as far as it reaches
                pad = min(int(_REACH * scale) // n + 1, 2) * n
                length = fft.next_fast_len(n + 2 * pad, real=True)
            padded.append(((pad, length), _filter(row, scale, length)))
    groups = groupby(padded, key=lambda entry: entry[0])
    return direct, [(pad, length, [wavelet for _, wavelet in entries]) for (pad, length), entries in groups]


@lru_cache(maxsize=4)
def _magnitude_plan(n: int, columns: int) -> list[tuple[int, list[_Filter]]]:
    """Scales grouped by how many points for each column their band needs."""
    entries = []
    for row, scale in enumerate(morse_scales(n)):
        wavelet = _filter(row, scale, 2 * n)
        fineness = 1 << max(0, int(np.ceil(np.log2(len(wavelet.response) / (2 * columns)))))
        half_step = np.exp(0.5j * np.pi * np.arange(len(wavelet.response)) / (columns * fineness))
        centred = (wavelet.response * half_step / fineness).astype(np.complex64)
        entries.append((fineness, wavelet._replace(response=centred)))
    return [(key, [wavelet for _, wavelet in group]) for key, group in groupby(entries, key=lambda e: e[0])]
