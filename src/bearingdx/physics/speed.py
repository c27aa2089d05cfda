"""The true shaft speed, from the shaft's own harmonics near the stated speed."""

from dataclasses import dataclass

import numpy as np

from .lines import Lines, candidates

# Nameplates are up to 6 % off.
REACH = 0.07
_HARMONICS = np.arange(1, 13)
_WEIGHTS = np.where(_HARMONICS == 1, 1.5, _HARMONICS**-0.3)
# Support from here up is more than noise gives.
_CONFIRMED = 2.0


@dataclass(frozen=True)
class Speed:
    """Shaft frequencies in bins, with the support that the signal gives each."""

    candidates: np.ndarray
    support: np.ndarray
    stated: float
    best: float

    @property
    def confirmed(self) -> bool:
        return bool(self.support.max() >= _CONFIRMED)

    @property
    def value(self) -> float:
        return self.best if self.confirmed else self.stated


def find_speed(direct: Lines, envelope: Lines, stated: float) -> Speed:
    speeds = candidates(stated, REACH, len(_HARMONICS))
    places = speeds[:, None] * _HARMONICS
    # The best of many bands is high by chance, so it has further to rise. No one line may decide alone.
    in_signal = np.clip(direct.grid(direct.strength).at(places)[..., 0] - 0.5, 0, 3)
    in_envelope = np.clip(envelope.grid(envelope.strength, merged=True).at(places)[..., 0] - 1.2, 0, 2)
    votes = (in_signal + in_envelope) * _WEIGHTS
    # A fault at 3.05 orders looks like harmonics 3, 6 and 9 of a faster shaft, and mains like every second.
    impostor = np.max([votes[:, step - 1 :: step].sum(axis=1) for step in range(2, len(_HARMONICS) + 1)], axis=0)
    support = votes.sum(axis=1) - 0.8 * impostor - 0.5 * np.abs(speeds / stated - 1) / REACH
    best = float(speeds[support.argmax()])

    positions, strengths = [], []
    for lines in (direct, envelope):
        near = lines.only(lines.on_comb(best, 0, 1.0) & (lines.strength > 1.5) & (lines.position < 12.5 * best))
        positions.append(near.position)
        strengths.append(near.strength * (1 if lines is direct else 0.2))
    position, weight = np.concatenate(positions), np.concatenate(strengths)
    if len(position):
        harmonic = np.round(position / best)
        best = float((weight * harmonic * position).sum() / (weight * harmonic**2).sum())
    return Speed(speeds, support, stated, best)
