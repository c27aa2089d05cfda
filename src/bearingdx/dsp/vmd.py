"""Variational mode decomposition (Dragomiretskiy and Zosso 2014), and the denoising built on it."""

import numpy as np
from scipy import fft

from .segments import standardised
from .threads import chunks, in_threads

_POINTS_PER_JOB = 80_000
_CHECK_EVERY = 5


def vmd(
    x: np.ndarray, *, modes: int = 4, alpha: float = 2000, tolerance: float = 1e-8, iterations: int = 500
) -> tuple[np.ndarray, np.ndarray]:
    """Modes shaped (..., modes, samples), and their centre frequencies in cycles a sample.

    Each signal stops by itself once its modes change by less than `tolerance` of its energy, so its
    result does not depend on its batch. There is no dual ascent: what the modes leave over is noise.
    """
    n = x.shape[-1]
    # The spectrum of a mirrored signal is its cosine transform, and the filters are real: no complex numbers.
    cosines = fft.dct(x.reshape(-1, n).astype(np.float64), norm="ortho")
    cosines[:, 0] *= np.sqrt(2)
    norms = np.maximum(np.linalg.norm(cosines, axis=1, keepdims=True), 1e-300)
    unit = (cosines / norms).astype(np.float32)
    spectra = np.empty((len(unit), modes, n), np.float32)
    centres = np.empty((len(unit), modes), np.float32)

    def solve(part: slice) -> None:
        _iterate(unit[part], spectra[part], centres[part], alpha, tolerance, iterations)

    in_threads(solve, chunks(len(unit), _POINTS_PER_JOB // n))
    spectra[..., 0] /= np.sqrt(2)
    found = fft.idct(spectra, norm="ortho") * norms[:, None].astype(np.float32)
    return found.reshape(*x.shape[:-1], modes, n), centres.reshape(*x.shape[:-1], modes)


def _iterate(
    residual: np.ndarray, out: np.ndarray, out_centres: np.ndarray, alpha: float, tolerance: float, limit: int
) -> None:
    count, modes, n = out.shape
    # Frequencies are scaled by sqrt(alpha), which takes a multiplication out of the inner loop.
    scale = np.float32(np.sqrt(alpha))
    axis = np.arange(n, dtype=np.float32) / (2 * n) * scale
    centres = np.tile(np.arange(modes, dtype=np.float32)[:, None] / (2 * modes) * scale, count)
    spectra = np.zeros((modes, count, n), np.float32)
    active = np.arange(count)
    work = np.empty_like(residual)
    for iteration in range(1, limit + 1):
        before = spectra.copy() if iteration % _CHECK_EVERY == 0 or iteration == limit else None
        for spectrum, centre in zip(spectra, centres, strict=True):
            residual += spectrum
            np.square(np.subtract(axis, centre[:, None], out=work), out=work)
            work += 1
            np.divide(residual, work, out=spectrum)
            residual -= spectrum
            np.multiply(spectrum, axis, out=work)
            centre[:] = np.vecdot(work, spectrum) / (np.vecdot(spectrum, spectrum) + 1e-30)
        if before is None:
            continue
        before -= spectra
        done = (np.vecdot(before, before).sum(axis=0) < tolerance) | (iteration == limit)
        if done.any():
            out[active[done]] = spectra[:, done].swapaxes(0, 1)
            out_centres[active[done]] = centres[:, done].T / scale
            active, residual, work = active[~done], residual[~done], work[~done]
            spectra, centres = np.ascontiguousarray(spectra[:, ~done]), centres[:, ~done]
            if not len(active):
                return


def denoise(windows: np.ndarray) -> np.ndarray:
    """Decompose into five modes and add up those that carry the signal or its impacts.

    A mode stays if it correlates with the window at least a fifth as well as the best one, or if its
    kurtosis is above 4 (Gaussian noise has 3). A stricter rule removes hardly more noise, and takes
    from a clean signal the weak resonances that tell faults apart.
    """
    modes, _ = vmd(windows, modes=5, alpha=500, tolerance=1e-6, iterations=100)
    shapes = standardised(modes)
    correlation = np.vecdot(shapes, standardised(windows)[..., None, :])
    kurtosis = np.square(np.square(shapes)).mean(axis=-1)
    keep = (correlation >= 0.2 * correlation.max(axis=-1, keepdims=True)) | (kurtosis > 4)
    return (modes * keep[..., None]).sum(axis=-2)
