"""Faults of the measurement itself: a dead sensor, clipping and dropouts."""

from dataclasses import dataclass, field

import numpy as np

from ..recording import Recording

_FEWEST_STEPS = 8
_DROPOUT_SAMPLES, _DROPOUT_SECONDS = 32, 0.004
_HEAVY_CLIPPING = 0.01


@dataclass(frozen=True)
class SensorCheck:
    dead: bool = False
    faint: bool = False  # alive, but within a few steps of the converter
    clipped: float = 0.0  # share of the samples
    dropouts: int = 0
    stretches: list[tuple[int, int]] = field(default_factory=list)  # the unbroken parts

    @property
    def unusable(self) -> str:
        if self.dead:
            return "The signal does not change, as from a dead sensor. Check the sensor, its cable and its power."
        if self.faint:
            return (
                "The signal spans only a few steps of the converter: the machine is stopped, "
                "or the input range is far too wide."
            )
        return ""

    @property
    def heavily_clipped(self) -> bool:
        return self.clipped > _HEAVY_CLIPPING

    @property
    def warnings(self) -> list[str]:
        found = [self.unusable] if self.unusable else []
        if self.clipped:
            found.append(
                f"{self.clipped:.2%} of the samples are clipped, so levels read low. Record with a wider input range."
            )
        if self.dropouts:
            found.append(
                f"The signal has {self.dropouts} dropout(s), which were left out. Check the cable and the logger."
            )
        return found


def check_sensor(recording: Recording) -> SensorCheck:
    samples = recording.samples
    low, high = samples.min(), samples.max()
    stuck = _stuck_runs(recording, max(_DROPOUT_SAMPLES, round(_DROPOUT_SECONDS * recording.require_rate())))
    if low == high or (stuck[:, 1] - stuck[:, 0]).sum() > 0.98 * len(samples):
        return SensorCheck(dead=True)
    spread = samples[:: 1 + len(samples) // 4096]
    if (
        len(spread) > 100
        and len(levels := np.unique(spread)) < _FEWEST_STEPS
        and high - low <= np.diff(levels).min(initial=np.inf) * 2 * _FEWEST_STEPS
    ):
        return SensorCheck(faint=True)

    # Clipping piles samples up on the limit itself, far more than lie just inside it.
    margin, clipped = 0.02 * (high - low), 0
    for limit in (low, high):
        on = sum(np.count_nonzero(block == limit) for block in recording.blocks())
        if on > 5:
            beside = sum(np.count_nonzero(np.abs(block - limit) < margin) for block in recording.blocks()) - on
            clipped += int(on) if on > 5 + beside else 0
    edges = np.r_[0, stuck.ravel(), len(samples)].reshape(-1, 2)
    stretches = [(int(start), int(stop)) for start, stop in edges if stop > start]
    return SensorCheck(clipped=float(clipped / len(samples)), dropouts=len(stuck), stretches=stretches)


def _stuck_runs(recording: Recording, shortest: int) -> np.ndarray:
    """The (start, stop) of each run of at least `shortest` equal samples."""
    runs: list[list[int]] = []
    for offset in range(0, len(recording), 1 << 20):
        block = recording.samples[offset : offset + (1 << 20) + shortest]
        same = np.r_[False, block[1:] == block[:-1], False]
        edges = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2) + np.array([offset, offset + 1])
        for start, stop in edges[edges[:, 1] - edges[:, 0] >= shortest].tolist():
            if runs and start < runs[-1][1]:  # the same run, met again in the blocks' overlap
                runs[-1][1] = stop
            else:
                runs.append([start, stop])
    return np.array(runs, int).reshape(-1, 2)
