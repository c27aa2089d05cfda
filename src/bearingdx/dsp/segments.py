"""Cutting signals into windows, and the PHDN paper's choice of their length."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows_of(samples: np.ndarray, length: int, stride: int) -> np.ndarray:
    """Every whole window, as a view shaped (windows, length)."""
    if len(samples) < length:
        return np.empty((0, length), samples.dtype)
    return sliding_window_view(samples, length)[::stride]


def standardised(windows: np.ndarray) -> np.ndarray:
    """Each window with mean 0 and variance 1, in single precision; a constant one becomes zeros."""
    centred = windows - windows.mean(axis=-1, keepdims=True, dtype=np.float64)
    spread = np.sqrt(np.einsum("...i,...i", centred, centred) / windows.shape[-1])[..., None]
    return (centred / np.where(spread > 0, spread, 1)).astype(np.float32)


def candidate_lengths(rate: float, rpm: float) -> list[int]:
    """1.2 to 2.5 revolutions in steps of a tenth, rounded half up."""
    revolution = math.ceil(rate * 60 / rpm)
    return [(tenths * revolution + 5) // 10 for tenths in range(12, 26)]


def coherence(samples: np.ndarray, length: int) -> float:
    """The mean Pearson correlation of the first segment with the others."""
    segments = standardised(windows_of(samples, length, length))
    return float((segments[1:] @ segments[0]).mean() / length) if len(segments) > 1 else 0.0


def best_length(signals: list[np.ndarray], candidates: list[int]) -> int:
    """The candidate whose segments repeat best, averaged over the signals."""
    return max(candidates, key=lambda length: np.mean([coherence(signal, length) for signal in signals]))
