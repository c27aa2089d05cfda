"""Where the races of a bearing strike when nothing is known of it.

Elements nearly fill their circle, so with n of them BPFO = n / 2 - k and BPFI = n / 2 + k, with k set by the design.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..dsp.normal import normal_density


class _Design(NamedTuple):
    share: float  # of all bearings
    k: float
    k_spread: float
    elements: float  # the usual number
    elements_spread: float  # as a share


_DESIGNS = (
    _Design(share=0.5, k=0.92, k_spread=0.04, elements=8.7, elements_spread=0.2),  # deep groove
    _Design(share=0.4, k=1.22, k_spread=0.13, elements=15.0, elements_spread=0.3),  # angular contact and rollers
    _Design(share=0.10, k=1.0, k_spread=0.25, elements=10.0, elements_spread=0.35),  # all others
)
_COUNTS = np.arange(6, 33)
_SLIP = 0.006


def race_density(fault: str, log_orders: np.ndarray) -> np.ndarray:
    """How densely the inner or outer races of all bearings strike at each log order."""
    return np.interp(log_orders, *_table(fault), left=0, right=0)


def elements_implied(fault: str, order: float) -> int:
    """The likeliest number of rolling elements for a race that strikes at this order."""
    return int(_COUNTS[_by_count(fault, np.array([order])).argmax()])


@cache
def _table(fault: str) -> tuple[np.ndarray, np.ndarray]:
    log_orders = np.arange(np.log(1.5), np.log(20), 0.002)
    return log_orders, _by_count(fault, np.exp(log_orders)).sum(axis=1) * np.exp(log_orders)


def _by_count(fault: str, orders: np.ndarray) -> np.ndarray:
    """The joint density of each order and each number of elements."""
    density = np.zeros((len(orders), len(_COUNTS)))
    for design in _DESIGNS:
        shares = normal_density(np.log(_COUNTS / design.elements), design.elements_spread) / _COUNTS
        centres = _COUNTS / 2 + (design.k if fault == "inner_race" else -design.k)
        spreads = np.hypot(design.k_spread, _SLIP * centres)
        density += design.share * normal_density(orders[:, None] - centres, spreads) * shares / shares.sum()
    return density
