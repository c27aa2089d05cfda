"""White noise at a stated signal-to-noise ratio."""

import numpy as np


def with_noise(windows: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """Each window plus Gaussian noise, `snr_db` below that window's own power about its mean."""
    level = windows.std(axis=-1, keepdims=True) * 10 ** (-snr_db / 20)
    return windows + level * rng.standard_normal(windows.shape, dtype=np.float32)
