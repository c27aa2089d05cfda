"""The broad shape of a spectrum: where its content ends, and how much of it is plain white noise."""

from dataclasses import dataclass

import numpy as np

_CELLS = 64
# What lies this far under the loud part of a spectrum, from some frequency up, was filtered away.
_EMPTY_DB = 50.0
# To leave bands unread, a tenth of the spectrum must be that loud. To rule a fault out, a few loud cells are too many.
_LOUD_QUANTILE, _LOUDEST_CELLS = 0.9, 3
# The white noise's level is that of the quiet cells, below where an anti-alias filter starts to fall.
_QUIET_QUANTILE, _FLAT_SHARE = 0.1, 0.75
# Under this share, what is left of a band is mostly the error in that level.
_LEAST_OWN_SHARE = 0.25


@dataclass(frozen=True)
class Background:
    """Powers in equal cells of `cell` bins."""

    cell: int
    total: np.ndarray  # with tones
    noise: np.ndarray  # that is put down to white noise
    content: int  # bins up to the last cell that is not empty
    bandwidth: int  # bins up to the last in which a fault could be expected to show

    @classmethod
    def of(cls, magnitude: np.ndarray) -> Background:
        cell = max(1, len(magnitude) // _CELLS)
        power = np.square(magnitude[: len(magnitude) // cell * cell]).reshape(-1, cell) + 1e-20
        level = np.exp(np.log(power).mean(axis=1) + np.euler_gamma)  # tones hardly lift a mean of logs
        ranked = np.sort(level)
        filled = _cells_up_to_empty(level, loud=ranked[int(_LOUD_QUANTILE * len(ranked))])
        trusted = _cells_up_to_empty(level, loud=ranked[-min(_LOUDEST_CELLS, len(ranked))])
        flat = np.sort(level[: max(1, int(_FLAT_SHARE * filled))])
        white = flat[int(_QUIET_QUANTILE * len(flat))]
        # A quiet band of a loud machine is not noise: none is left with less than the machine's mean level.
        noise = np.clip(level - (flat.mean() - white), 0, white)
        content, bandwidth = (len(magnitude) if cells == len(level) else cells * cell for cells in (filled, trusted))
        return cls(cell, power.mean(axis=1), noise, content, bandwidth)

    def own_share(self, starts: np.ndarray, stops: np.ndarray, whitened: np.ndarray) -> np.ndarray:
        """The share of each band that is the machine's own signal. Whitening gives all its cells one weight."""
        middles = (np.arange(len(self.total)) + 0.5) * self.cell
        inside = (middles > starts[:, None] - self.cell / 2) & (middles < stops[:, None] + self.cell / 2)
        weights = inside * np.where(whitened[:, None], 1 / self.total, 1)
        return np.maximum(1 - weights @ self.noise / (weights @ self.total + 1e-30), _LEAST_OWN_SHARE)


def _cells_up_to_empty(level: np.ndarray, loud: float) -> int:
    return int(np.flatnonzero(level >= loud * 10 ** (-_EMPTY_DB / 10))[-1]) + 1
