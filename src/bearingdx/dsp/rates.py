"""Bringing signals to one rate and one bandwidth."""

from fractions import Fraction

import numpy as np
import scipy

# Analysers keep the band up to rate / 2.56; above it each recorder's own filter leaves its mark.
USABLE_BAND = 1 / 2.56
_TAPS = 65


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    ratio = Fraction(new_rate / rate).limit_denominator(max(2000, round(100 * rate / new_rate)))
    if ratio == 1:
        return samples
    return scipy.signal.resample_poly(samples, ratio.numerator, ratio.denominator, padtype="mean")


def band_taps() -> np.ndarray:
    """A low-pass filter that is 60 dB down from just above the usable band."""
    cutoff = USABLE_BAND - 0.015
    taps = np.sinc(2 * cutoff * (np.arange(_TAPS) - _TAPS // 2)) * np.kaiser(_TAPS, 6)
    return (taps / taps.sum()).astype(np.float32)


def band_limited(x: np.ndarray) -> np.ndarray:
    return scipy.ndimage.convolve1d(x, band_taps(), mode="mirror")
