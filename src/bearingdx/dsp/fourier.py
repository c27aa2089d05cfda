"""The diagnosis's FFTs. They are NumPy's, as importing SciPy's would take a third of a short command's time.

All are orthonormal: without a scale factor, NumPy transforms single precision in double.
"""

from bisect import bisect_left, bisect_right

import numpy as np

FFT_ROWS = 4  # an FFT takes this many rows at once, in about the time of one left over
_LONGEST = 1 << 34
_ODD_FACTORS = [3**threes * 5**fives for threes in range(22) for fives in range(15)]
_QUICK_LENGTHS = sorted(odd << twos for odd in _ODD_FACTORS for twos in range((_LONGEST // odd).bit_length()))


def quick_length_from(least: int) -> int:
    """The next length with no prime factor above 5."""
    return _QUICK_LENGTHS[bisect_left(_QUICK_LENGTHS, least)]


def quick_length_up_to(most: int) -> int:
    return _QUICK_LENGTHS[bisect_right(_QUICK_LENGTHS, most) - 1]


def to_spectra(signals: np.ndarray, length: int | None = None) -> np.ndarray:
    """Of real signals on the last axis, with zeros after them up to `length`."""
    return np.fft.rfft(_padded(signals, length or signals.shape[-1]), norm="ortho")


def to_signals(spectra: np.ndarray, length: int) -> np.ndarray:
    """The inverse, with zeros for the bins that are left out."""
    return np.fft.irfft(_padded(spectra, length // 2 + 1), length, norm="ortho")


def _padded(rows: np.ndarray, length: int) -> np.ndarray:
    """Rows that NumPy pads by itself are transformed one at a time."""
    if rows.shape[-1] >= length:
        return rows
    padded = np.zeros((*rows.shape[:-1], length), rows.dtype)
    padded[..., : rows.shape[-1]] = rows
    return padded
