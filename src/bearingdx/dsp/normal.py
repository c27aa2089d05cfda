"""The normal density, without the cost of importing and calling scipy.stats."""

import math

import numpy as np


def normal_density(x: np.ndarray, spread: float | np.ndarray) -> np.ndarray:
    """About a mean of 0. It is level beyond ten standard deviations, where underflow would only cost time."""
    return np.exp(np.minimum(np.square(x / spread), 100) / -2) / (math.sqrt(math.tau) * spread)
