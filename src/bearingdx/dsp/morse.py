"""The Morse wavelet transform (gamma 3, time-bandwidth 60), with the filter bank of MATLAB's `cwt`."""

from functools import cache, lru_cache, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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
# A narrow band is transformed at every step-th sample only, and a matrix product fills in the rest.
_STEPS, _TAPS, _BLOCK = (1, 4, 16, 64), 10, 32
_HIGHEST_PEAK = 0.36  # in cycles a step
_POINTS_PER_JOB, _THREADS_FROM = 1 << 19, 1 << 17
SHORTEST = 16


class _Filter(NamedTuple):
    row: int
    first_bin: int
    response: np.ndarray

    def band(self, spectra: np.ndarray) -> np.ndarray:
        return spectra[:, self.first_bin : self.first_bin + len(self.response)]


class _Bank(NamedTuple):
    """Scales that share a padding and a step."""

    first_row: int
    step: int
    pad: int
    reflected: np.ndarray  # where each sample of the padded signal comes from
    responses: np.ndarray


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
    out = np.empty((len(rows), len(morse_scales(n)), n), np.complex64)

    def transform(job: tuple[slice, _Bank]) -> None:
        part, bank = job
        spectra = fft.rfft(rows[part].take(bank.reflected, axis=1))[:, None, : bank.responses.shape[1]]
        length = len(bank.reflected) // bank.step
        for group in chunks(len(bank.responses), max(4, _POINTS_PER_JOB // length)):
            work = np.zeros((len(spectra), group.stop - group.start, length), np.complex64)
            np.multiply(spectra, bank.responses[group], out=work[..., : spectra.shape[2]])
            coarse = fft.ifft(work, overwrite_x=True, norm="forward")[..., bank.pad // bank.step - _TAPS // 2 + 1 :]
            _fill(coarse, bank, out[part, bank.first_row + group.start : bank.first_row + group.stop])

    jobs = [
        (part, bank)
        for bank in _transform_plan(n)
        for part in chunks(len(rows), _POINTS_PER_JOB // (n * len(bank.responses)))
    ]
    list((in_threads if out.size > _THREADS_FROM else map)(transform, jobs))
    return out.reshape(*x.shape[:-1], -1, n) if len(rows) else out, morse_frequencies(n, rate)


def morse_magnitudes(x: ArrayLike, columns: int) -> np.ndarray:
    """The transform's magnitudes at `columns` even steps of time, shaped (..., scales, columns).

    A reflected signal's spectrum is its cosine transform. Each scale takes the shortest inverse FFT that holds
    its band, so this costs far less than `morse_cwt`.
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
        out[:, filters[0].row : filters[-1].row + 1] = reduce(np.add, (fine[..., i::fineness] for i in range(fineness)))
    return out.reshape(*x.shape[:-1], -1, columns)


def _rows(x: np.ndarray) -> np.ndarray:
    if x.ndim == 0 or x.shape[-1] < SHORTEST or x.dtype.kind not in "fiu" or not np.isfinite(x).all():
        raise InputError(f"the Morse transform needs at least {SHORTEST} real, finite samples on the last axis")
    return x.reshape(-1, x.shape[-1]).astype(np.float32, copy=False)


def _fill(coarse: np.ndarray, bank: _Bank, out: np.ndarray) -> None:
    """Every sample of `out`, from `coarse`, which starts half the taps before it."""
    n = out.shape[2]
    if bank.step == 1:
        out[:] = coarse[..., _TAPS // 2 - 1 :][..., :n]
        return
    filler = _filler(bank.step)
    span, block = filler.shape
    whole, rest = divmod(n, block)
    spans = sliding_window_view(coarse, span, axis=2)[:, :, :: block // bank.step][:, :, : whole + 1].copy()
    np.matmul(spans[:, :, :whole], filler, out=out[..., : n - rest].reshape(*out.shape[:2], whole, block))
    if rest:
        out[..., n - rest :] = spans[:, :, whole] @ filler[:, :rest]


def _response(w: np.ndarray) -> np.ndarray:
    """At `w` times the peak frequency."""
    return 2 * np.exp(BETA * np.log(w) + PEAK**GAMMA * (1 - w**GAMMA))


def _filter(row: int, scale: float, length: int) -> _Filter:
    """One wavelet's response on the bins of a `length`-point FFT, divided by `length`."""
    peak_bin = PEAK / scale * length / (2 * np.pi)
    first, stop = int(_BAND[0] * peak_bin) + 1, min(int(_BAND[1] * peak_bin) + 1, (length + 1) // 2)
    return _Filter(row, first, (_response(np.arange(first, stop) / peak_bin) / length).astype(np.float32))


@lru_cache(maxsize=4)
def _transform_plan(n: int) -> list[_Bank]:
    def step_of(entry: tuple[int, float]) -> int:
        return max(step for step in _STEPS if step == 1 or step * PEAK / (2 * np.pi * entry[1]) <= _HIGHEST_PEAK)

    banks = []
    for step, group in groupby(enumerate(morse_scales(n)), key=step_of):
        entries = list(group)
        pad = step * (int(max(64, _REACH * entries[-1][1]) / step) + _TAPS)
        length = step * fft.next_fast_len(-(-(n + _BLOCK + 2 * pad) // step), real=True)
        filters = [_filter(row, scale, length) for row, scale in entries]
        responses = np.zeros((len(filters), filters[0].first_bin + len(filters[0].response)), np.float32)
        for response, wavelet in zip(responses, filters, strict=True):
            wavelet.band(response[None])[:] = wavelet.response
        reflected = np.pad(np.arange(n), (pad, length - n - pad), "symmetric")
        banks.append(_Bank(entries[0][0], step, pad, reflected, responses))
    return banks


@cache
def _filler(step: int) -> np.ndarray:
    """A matrix from coarse samples to a block of all samples: least squares over the band that the wavelets pass."""
    cycles = np.linspace(0, _BAND[1] * _HIGHEST_PEAK, 200)[:, None]
    weights = _response(np.maximum(cycles / _HIGHEST_PEAK, 1))
    known, wanted = np.arange(_TAPS) - _TAPS // 2 + 1, np.arange(step) / step
    taps = np.linalg.lstsq(*(weights * np.exp(2j * np.pi * cycles * time) for time in (known, wanted)))[0]
    shifts = max(1, _BLOCK // step)
    return np.hstack([np.pad(taps, ((at, shifts - 1 - at), (0, 0))) for at in range(shifts)]).astype(np.complex64)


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
