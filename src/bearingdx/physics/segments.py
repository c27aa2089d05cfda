"""Cutting a recording into the segments that are read one at a time, which keeps memory flat."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..dsp.tachometer import NotFollowed, ShaftAngle, shaft_angle
from ..recording import Recording
from .stated_speed import StatedSpeed

# An outer race has struck ten times by then.
LEAST_REVOLUTIONS = 3
# Over more revolutions a wandering slip smears the lines. A slow shaft still gets enough, however many samples.
_MOST_REVOLUTIONS, _MOST_SAMPLES, _ENOUGH_REVOLUTIONS = 400, 1 << 21, 40
_KNOTS = 2048  # of a tachometer's speed in a segment
_STANDSTILL = 0.02  # of the highest speed


@dataclass(frozen=True)
class Segment:
    start: int
    stop: int
    speed: StatedSpeed
    measured: np.ndarray | None = None  # a tachometer's rpm at even steps of time


def followed(recording: Recording) -> tuple[ShaftAngle | None, list[str]]:
    """The shaft's angle by the recording's tachometer, and what the user should know: what was mended, or why not."""
    if recording.tacho is None:
        return None, []
    try:
        angle = shaft_angle(recording.tacho, recording.seconds)
    except NotFollowed as why:
        return None, [str(why)]
    return angle, list(angle.notes)


def segments_of(
    stretches: list[tuple[int, int]], rate: float, speed: ShaftAngle | StatedSpeed | None
) -> Iterator[Segment]:
    """The segments of each unbroken stretch that is long enough; none without a speed."""
    if isinstance(speed, ShaftAngle):
        yield from _measured_segments(stretches, rate, speed)
    elif speed:
        yield from _stated_segments(stretches, rate, speed)


def _stated_segments(stretches: list[tuple[int, int]], rate: float, speed: StatedSpeed) -> Iterator[Segment]:
    per_revolution = 60 * rate / speed.usual
    for start, stop in stretches:
        if stop - start >= LEAST_REVOLUTIONS * per_revolution:
            borders = np.linspace(start, stop, 1 + _count((stop - start) / per_revolution, stop - start))
            yield from (Segment(first, last, speed) for first, last in pairwise(borders.astype(int).tolist()))


def _measured_segments(stretches: list[tuple[int, int]], rate: float, angle: ShaftAngle) -> Iterator[Segment]:
    """Of equal numbers of turns, without the standstill before a run-up or after a coast-down."""
    rpm = angle.rpm
    turning = angle.times[rpm > _STANDSTILL * rpm.max()]
    for start, stop in stretches:
        ends = np.clip([start / rate, stop / rate], turning[0], turning[-1])
        first, last = np.interp(ends, angle.times, angle.turns)
        if last - first < LEAST_REVOLUTIONS:
            continue
        turns = np.linspace(first, last, 1 + _count(last - first, stop - start))
        for begin, end in pairwise(np.interp(turns, angle.turns, angle.times).clip(*ends)):
            measured = np.interp(np.linspace(begin, end, _KNOTS), angle.times, rpm).clip(min=1e-3 * rpm.max())
            yield Segment(round(begin * rate), round(end * rate), StatedSpeed.near(float(measured.mean()), 0), measured)


def _count(revolutions: float, samples: int) -> int:
    by_memory = min(samples / _MOST_SAMPLES, revolutions / _ENOUGH_REVOLUTIONS)
    return int(np.ceil(max(revolutions / _MOST_REVOLUTIONS, by_memory)))
