"""The Morse wavelet transform (gamma 3, time-bandwidth 60), with the filter bank of MATLAB's `cwt`.

A signal that is reflected at its edges has its cosine transform for a spectrum, and its coefficients are mirrored too.
So no point of an inverse FFT need be spent on the reflection. Cut the signal into equal steps and take every other one,
on into the mirror image: that "walk" goes out over the even steps, and comes back over the odd ones, conjugated.
"""

from functools import cache, lru_cache, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..errors import InputError, require_positive
from .fourier import FFT_ROWS
from .threads import chunks, in_threads

GAMMA, BETA = 3, 20
PEAK = (BETA / GAMMA) ** (1 / GAMMA)
_SMALLEST_SCALE, _LENGTH_PER_SCALE, _VOICES = 0.689989, 5.84544, 10
# Outside these multiples of its peak frequency a wavelet's response is under 1e-5.
_BAND = (0.41, 1.67)
# A wavelet dies out within this many samples for each unit of scale.
_REACH = 20
_LEAST_REACH = 64  # in samples: the highest wavelets are cut off at half the rate, and ring for longer
# A narrow band is transformed at every step-th sample only, and a matrix product fills in the rest.
_STEPS = (1, 4, 16, 64)
_HIGHEST_PEAK = 0.36  # in cycles a step
_MARGIN = 4  # steps that are read on each side of a block; four keep the error near 1e-5
_LEAST_BLOCK = 16  # samples that are filled in together
_SAMPLES_PER_PRODUCT = 4096  # for more, BLAS starts threads of its own, which fight with ours
_POINTS_PER_JOB, _THREADS_FROM = 1 << 19, 1 << 17
_POINTS_IN_CACHE = 4096  # for each signal's magnitudes, so that a batch of images keeps its work in the cache
SHORTEST = 16


class _Layer(NamedTuple):
    """One run of bins as long as the inverse FFT, and the responses of the wavelets that reach into it."""

    wavelets: slice
    bins: slice
    responses: np.ndarray


class _Filters(NamedTuple):
    """Neighbouring scales that share one inverse FFT of `points`."""

    rows: slice
    points: int
    layers: list[_Layer]


class _Bank(NamedTuple):
    """Scales that share a padding and a step."""

    step: int
    scales: int
    padded: np.ndarray  # where each sample of the padded signal comes from
    groups: list[_Filters]
    spans: np.ndarray  # for each block of samples, where the steps around it lie on the walk


def morse_scales(samples: int) -> np.ndarray:
    count = int(_VOICES * np.log2(samples / _LENGTH_PER_SCALE / _SMALLEST_SCALE)) + 1
    return _SMALLEST_SCALE * 2 ** (np.arange(count) / _VOICES)


def morse_frequencies(samples: int, rate: float) -> np.ndarray:
    return rate * PEAK / (2 * np.pi * morse_scales(samples))


def morse_cwt(x: ArrayLike, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients shaped (..., scales, samples), and each scale's centre frequency, highest first.

    Edges are reflected, and a sinusoid of amplitude 1 has magnitude 1.

    Parameters
    ----------
    x : array_like
        Real, finite samples, at least 16 on the last axis. Any other axes are a batch.
    rate : float
        Samples a second.

    Returns
    -------
    coefficients : ndarray of complex64
        One row for each scale, with ten scales to an octave.
    frequencies : ndarray
        In Hz.

    Examples
    --------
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
        cosines = fft.dct(rows[part].take(bank.padded, axis=1))
        for filters in bank.groups:
            _fill(_walk(cosines, filters), bank, out[part, filters.rows])

    jobs = [
        (part, bank) for bank in _transform_plan(n) for part in chunks(len(rows), _POINTS_PER_JOB // (n * bank.scales))
    ]
    list((in_threads if out.size > _THREADS_FROM else map)(transform, jobs))
    return out.reshape(*x.shape[:-1], -1, n) if len(rows) else out, morse_frequencies(n, rate)


def morse_magnitudes(x: ArrayLike, columns: int) -> np.ndarray:
    """The transform's magnitudes at `columns` even steps of time, shaped (..., scales, columns).

    Each scale takes the shortest inverse FFT that holds its band, so this costs far less than `morse_cwt`.
    """
    x = np.asarray(x)
    cosines = fft.dct(_rows(x))
    plan = _magnitude_plan(cosines.shape[1], columns)
    out = np.empty((len(cosines), plan[-1].rows.stop, columns), np.float32)
    for filters in plan:
        even, odd = _out_and_back(np.abs(_walk(cosines, filters)), filters.points)
        if filters.points == columns:
            out[:, filters.rows, ::2], out[:, filters.rows, 1::2] = even, odd
        else:
            pairs = even + odd
            per_column = pairs.shape[2] // columns
            out[:, filters.rows] = reduce(np.add, (pairs[..., i::per_column] for i in range(per_column)))
    return out.reshape(*x.shape[:-1], -1, columns)


def _rows(x: np.ndarray) -> np.ndarray:
    if x.ndim == 0 or x.shape[-1] < SHORTEST or x.dtype.kind not in "fiu" or not np.isfinite(x).all():
        raise InputError(f"the Morse transform needs at least {SHORTEST} real, finite samples on the last axis")
    return x.reshape(-1, x.shape[-1]).astype(np.float32, copy=False)


def _walk(cosines: np.ndarray, filters: _Filters) -> np.ndarray:
    """Coefficients shaped (signals, scales, points), in the order of the walk.

    Adding up runs of bins before the inverse FFT is the same as leaving out points after it.
    """
    first, *others = filters.layers
    spectra = np.zeros((len(cosines), 1, filters.layers[-1].bins.stop), np.complex64)
    spectra[:, 0, : cosines.shape[1]] = cosines[:, : spectra.shape[2]]
    folded = spectra[..., first.bins] * first.responses
    for layer in others:
        folded[:, layer.wavelets] += spectra[..., layer.bins] * layer.responses
    return fft.ifft(folded, overwrite_x=True, norm="forward")


def _out_and_back(walk: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The even and the odd ones among the first `steps` of a walk, both forward in time."""
    return walk[..., : (steps + 1) // 2], walk[..., ::-1][..., : steps // 2]


def _fill(walk: np.ndarray, bank: _Bank, out: np.ndarray) -> None:
    """Every sample of `out`, from a walk over every step-th."""
    n = out.shape[2]
    if bank.step == 1:
        even, odd = _out_and_back(walk, n)
        out[..., ::2] = even
        np.conjugate(odd, out=out[..., 1::2])
        return
    filler, block = _filler(bank.step), _block(bank.step)
    spans = walk.take(bank.spans, axis=2, mode="clip").view(np.float32)
    whole, rest = divmod(n, block)
    blocks = out[..., : n - rest].reshape(*out.shape[:2], whole, block).view(np.float32)
    for some in chunks(whole, _SAMPLES_PER_PRODUCT // block):
        np.matmul(spans[:, :, some], filler, out=blocks[:, :, some])
    if rest:
        np.matmul(spans[:, :, whole], filler[:, : 2 * rest], out=out[..., n - rest :].view(np.float32))


def _block(step: int) -> int:
    """In samples. It holds an even number of steps, so that the same ones of every span are conjugated."""
    return max(_LEAST_BLOCK, 2 * step)


def _span(step: int) -> np.ndarray:
    """The steps that a block is filled from, counted from its first."""
    return np.arange(-_MARGIN, _block(step) // step + _MARGIN)


def _response(w: np.ndarray) -> np.ndarray:
    """At `w` times the peak frequency."""
    return 2 * np.exp(BETA * np.log(w) + PEAK**GAMMA * (1 - w**GAMMA))


def _peak_bin(scale: float, samples: int) -> float:
    return PEAK / scale * samples / np.pi


def _band(scale: float, samples: int) -> range:
    """The bins of a cosine transform of `samples` that a wavelet passes."""
    lowest, highest = (int(edge * _peak_bin(scale, samples)) + 1 for edge in _BAND)
    return range(lowest, min(highest, samples))


def _filters(rows: list[int], scales: np.ndarray, samples: int, points: int, gain: float = 1) -> _Filters:
    """The wavelets of `rows`, from a cosine transform of `samples` to the middles of `points` even steps."""
    runs = -(-_band(scales[rows[0]], samples).stop // points)
    responses = np.zeros((len(rows), runs * points), np.complex64)
    for response, scale in zip(responses, scales[rows], strict=True):
        bins = np.array(_band(scale, samples))
        half_step = np.exp(0.5j * np.pi * bins / points)
        response[bins] = _response(bins / _peak_bin(scale, samples)) * half_step * gain / (2 * samples)
    layers: list[_Layer] = []
    for run in chunks(runs * points, points):
        reaching = np.flatnonzero(responses[:, run].any(axis=1))
        wavelets = slice(reaching[0], reaching[-1] + 1) if layers else slice(None)
        layers.append(_Layer(wavelets, run, responses[wavelets, run].copy()))
    return _Filters(slice(rows[0], rows[-1] + 1), points, layers)


@lru_cache(maxsize=4)
def _transform_plan(n: int) -> list[_Bank]:
    scales = morse_scales(n)

    def step_of(row: int) -> int:
        return max(step for step in _STEPS if step == 1 or step * PEAK / (2 * np.pi * scales[row]) <= _HIGHEST_PEAK)

    return [_bank(list(rows), scales, n, step) for step, rows in groupby(range(len(scales)), key=step_of)]


def _bank(rows: list[int], scales: np.ndarray, n: int, step: int) -> _Bank:
    points = fft.next_fast_len(-(-n // step), real=True)
    if points * step != n:  # the cosine transform then mirrors the padding's end, which no wavelet may reach
        reach = max(_LEAST_REACH, int(_REACH * scales[rows[-1]]))
        points = fft.next_fast_len(-(-(n + reach) // step), real=True)
    padded = np.pad(np.arange(n), (0, points * step - n), "symmetric")
    parts = chunks(len(rows), max(FFT_ROWS, _POINTS_PER_JOB // n))
    groups = [_filters(rows[part], scales, len(padded), points) for part in parts]
    steps = np.arange(0, n, _block(step))[:, None] // step + _span(step)
    on_the_walk = np.where(steps % 2, -1 - steps // 2, steps // 2) % points
    return _Bank(step, len(rows), padded, groups, on_the_walk)


@cache
def _filler(step: int) -> np.ndarray:
    """A matrix from a span of steps to a block of samples: least squares over the band that the wavelets pass.

    It acts on real and imaginary parts in turn. BLAS is quicker at small real products, and it can then undo the
    walk's conjugation.
    """
    cycles = np.linspace(0, _BAND[1] * _HIGHEST_PEAK, 200)[:, None]
    weights = _response(np.maximum(cycles / _HIGHEST_PEAK, 1))
    known, wanted = _span(step) + 0.5, (np.arange(_block(step)) + 0.5) / step
    waves_known, waves_wanted = (weights * np.exp(2j * np.pi * cycles * time) for time in (known, wanted))
    from_real = np.linalg.lstsq(waves_known, waves_wanted, rcond=1e-6)[0]
    from_imaginary = from_real * np.where(_span(step) % 2, -1j, 1j)[:, None]
    return np.hstack([from_real, from_imaginary]).astype(np.complex64).view(np.float32).reshape(2 * len(known), -1)


@lru_cache(maxsize=4)
def _magnitude_plan(n: int, columns: int) -> list[_Filters]:
    """Scales grouped by how many points for each column their band needs."""
    scales = morse_scales(n)

    def fineness_of(row: int) -> int:
        return 1 << max(0, int(np.ceil(np.log2(len(_band(scales[row], n)) / (2 * columns)))))

    plan = []
    for fineness, group in groupby(range(len(scales)), key=fineness_of):
        rows, points = list(group), columns * fineness
        parts = chunks(len(rows), max(FFT_ROWS, _POINTS_IN_CACHE // points))
        plan += [_filters(rows[part], scales, n, points, gain=1 / fineness) for part in parts]
    return plan
