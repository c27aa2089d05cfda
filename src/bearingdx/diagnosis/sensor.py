"""Faults of the measurement itself: a dead sensor, overloads, clipping and dropouts."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..errors import InputError
from ..recording import Recording

_FEWEST_STEPS = 8
_DROPOUT_SAMPLES, _DROPOUT_SECONDS = 32, 0.004
_HEAVY_CLIPPING = 0.01
# No converter gives such a value in any unit. Instruments mark an overload with 9.9e37.
_LARGEST_SAMPLE = 1e15
_LEAST_SPAN = 1e-30  # whole numbers that are read as floats fall under it, and their squares vanish
# Nor does an impact stand this many times over the level that all but a hundredth of the samples keep to.
_OVERLOAD_FACTOR = 1e4
_SAMPLES_FOR_A_GLANCE = 4096


@dataclass(frozen=True)
class SensorCheck:
    dead: bool = False
    faint: bool = False  # alive, but within a few steps of the converter
    clipped: float = 0.0  # share of the samples
    dropouts: int = 0
    overloads: int = 0  # samples that are no measurement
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
    def objection(self) -> str:
        """Why a signal that shows no fault may still not be called sound."""
        if self.overloads:
            return "No fault shows, but the input was overloaded, as by an impact."
        return "No fault shows, but the clipping could hide impacts." if self.clipped > _HEAVY_CLIPPING else ""

    @property
    def warnings(self) -> list[str]:
        found = [self.unusable] if self.unusable else []
        if self.clipped:
            found.append(
                f"{self.clipped:.2%} of the samples are clipped, so levels read low. Record with a wider input range."
            )
        if self.overloads:
            found.append(
                f"{self.overloads} sample(s) are far out of range, as an instrument marks an overload, "
                "and were left out. Record with a wider input range."
            )
        if self.dropouts:
            found.append(
                f"The signal has {self.dropouts} dropout(s), which were left out. Check the cable and the logger."
            )
        return found


def vetted(recording: Recording) -> tuple[Recording, SensorCheck]:
    """The recording with any overload marks set to its resting level, and the check of what then remains."""
    samples = recording.samples
    glance = samples[:: 1 + len(samples) // _SAMPLES_FOR_A_GLANCE]
    glance = np.sort(glance[np.abs(glance) < _LARGEST_SAMPLE])
    if len(glance) < min(len(samples), _SAMPLES_FOR_A_GLANCE) / 4:
        raise InputError(
            f"{recording.name}: most samples are over {_LARGEST_SAMPLE:g}, in no unit a vibration; check the export"
        )
    low, high = float(samples.min()), float(samples.max())
    if 0 < high - low < _LEAST_SPAN:
        raise InputError(
            f"{recording.name}: its samples span under {_LEAST_SPAN:g}, in no unit a vibration; check their number type"
        )
    rest, outermost = float(glance[len(glance) // 2]), 1 + len(glance) // 200
    usual = max(rest - float(glance[outermost]), float(glance[-1 - outermost]) - rest)
    reach = min(_OVERLOAD_FACTOR * usual or np.inf, 2 * _LARGEST_SAMPLE)
    if rest - reach <= low and high <= rest + reach:
        return recording, check_sensor(recording)
    wild = np.abs(samples - rest) > reach
    recording = replace(recording, samples=np.where(wild, rest, samples))
    return recording, replace(check_sensor(recording), overloads=int(wild.sum()))


def check_sensor(recording: Recording) -> SensorCheck:
    samples = recording.samples
    low, high = samples.min(), samples.max()
    stuck = _stuck_runs(recording, max(_DROPOUT_SAMPLES, round(_DROPOUT_SECONDS * recording.require_rate())))
    if low == high or (stuck[:, 1] - stuck[:, 0]).sum() > 0.98 * len(samples):
        return SensorCheck(dead=True)
    spread = samples[:: 1 + len(samples) // _SAMPLES_FOR_A_GLANCE]
    if (
        len(spread) > 100
        and len(set(spread[:_FEWEST_STEPS].tolist())) < _FEWEST_STEPS  # which spares most signals the sorting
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
            # A dropout can lie on the limit too, but the signal jumps to it, where it climbs to a rail.
            dropped = sum(stop - start for start, stop in stuck.tolist() if samples[start] == limit)
            clipped += int(on) if on > 5 + beside and (beside or dropped < on) else 0
    edges = np.concatenate([[0], stuck.ravel(), [len(samples)]]).reshape(-1, 2)
    stretches = [
        stretch
        for start, stop in edges.tolist()
        if stop > start
        for stretch in pairwise([start, *(gap for gap in recording.breaks if start < gap < stop), stop])
    ]
    return SensorCheck(clipped=float(clipped / len(samples)), dropouts=len(stuck), stretches=stretches)


def _stuck_runs(recording: Recording, shortest: int) -> np.ndarray:
    """The (start, stop) of each run of at least `shortest` equal samples."""
    runs: list[list[int]] = []
    for offset in range(0, len(recording), 1 << 20):
        block = recording.samples[offset : offset + (1 << 20) + shortest]
        if np.count_nonzero(repeats := block[1:] == block[:-1]) < shortest - 1:
            continue
        same = np.r_[False, repeats, False]
        edges = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2) + np.array([offset, offset + 1])
        for start, stop in edges[edges[:, 1] - edges[:, 0] >= shortest].tolist():
            if runs and start < runs[-1][1]:  # the same run, met again in the blocks' overlap
                runs[-1][1] = stop
            else:
                runs.append([start, stop])
    return np.array(runs, int).reshape(-1, 2)
