"""The shaft's angle through a recording, from a pulse channel, a list of pulse times or a speed channel."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from ..errors import InputError
from ..recording import Tachometer
from .pulses import are_pulses, pulse_edges

_SMOOTHINGS = (1, 5, 25, 125)  # samples, tried in turn until the pulses are clean
_LEAST_TURNS, _LEAST_SAMPLES = 2, 16
# The time of a turn is the median of this many, which a few false or missed pulses cannot move.
_TYPICAL_TURNS = 9
# A pulse is on time within the first share of its spacing, and is still taken within the second.
_ON_TIME, _LATEST = 0.1, 0.3
_LOOK_AHEAD, _ANCHOR_TURNS = 512, 200
# Over a longer gap, a change of speed could lose the count.
_LONGEST_GAP_TURNS = 5
_CLEAN_SHARE, _MOST_MENDED_SHARE, _ALWAYS_MENDED = 0.02, 0.2, 2
# Inertia keeps one turn's time this near to the mean of its neighbours'. Noise and vibration are far less regular.
_MOST_JITTER, _CLEAN_JITTER = 0.04, 0.003
_STRAY_BEND = 0.04  # a sudden change in the time of a turn
_END_KNOTS = 5

_READINGS_PER_SECOND, _BLOCK_READINGS = 50, 1024
_LONGEST_GAP_SECONDS = 1.0
_GLITCH = 0.2  # a reading's share off the median of its neighbours


class NotFollowed(InputError):
    """The tachometer does not give the speed through the recording. The message says why."""


@dataclass(frozen=True)
class ShaftAngle:
    """The turns made since the first sample, at knots close enough for straight lines between them."""

    times: np.ndarray  # seconds, rising from 0 to the recording's length
    turns: np.ndarray  # rising from 0
    notes: tuple[str, ...] = ()  # what was mended, for the user

    @property
    def rpm(self) -> np.ndarray:
        """The speed at each knot."""
        return 60 * np.gradient(self.turns, self.times)

    @property
    def mean_rpm(self) -> float:
        return 60 * float(self.turns[-1] / self.times[-1])


def shaft_angle(tacho: Tachometer, seconds: float) -> ShaftAngle:
    """Follow a tachometer through a recording.

    Pulses may have any shape and polarity, and be unevenly spaced around the shaft. False pulses are left out, and
    gaps of up to five turns are bridged. Memory grows with the number of pulses, and not with that of samples.

    Parameters
    ----------
    tacho
        A channel of pulses or of speed in rpm, or the pulses' times.
    seconds
        The recording's length.

    Raises
    ------
    NotFollowed
        If the channel is dead, holds no regular pulses or no speed, or drops out for long.

    Examples
    --------
    >>> round(shaft_angle(Tachometer("times", np.arange(0.01, 2, 0.04)), 2.0).mean_rpm)
    1500
    """
    follow = {"pulses": _from_pulses, "times": _from_times, "speed": _from_speed}[tacho.kind]
    try:
        times, turns, notes = follow(tacho, seconds)
    except NotFollowed as error:
        channel = f" ({tacho.channel})" if tacho.channel else ""
        raise NotFollowed(f"The tachometer{channel} {error}.") from None
    # A knot next to an end would leave too short a step to give a speed.
    margin = 1e-3 * min(seconds, float(np.diff(times).min()))
    knots = np.r_[0.0, times[(times > margin) & (times < seconds - margin)], seconds]
    made = np.interp(knots, times, turns)
    return ShaftAngle(knots, made - made[0], tuple(notes))


_Followed = tuple[np.ndarray, np.ndarray, list[str]]  # times and turns that reach both ends, and notes


@dataclass(frozen=True)
class _Count:
    """When each whole turn was completed."""

    times: np.ndarray
    turns: np.ndarray
    missed: int
    false: int
    pulses: int

    @property
    def mended_share(self) -> float:
        return (self.missed + self.false) / self.pulses

    @property
    def jitter(self) -> float:
        periods = np.diff(self.times) / np.diff(self.turns)
        if len(periods) < 3:
            return abs(periods[-1] / periods[0] - 1) / 2
        return float(np.median(np.abs(2 * periods[1:-1] / (periods[:-2] + periods[2:]) - 1)))


def _from_pulses(tacho: Tachometer, seconds: float) -> _Followed:
    assert tacho.rate
    values = tacho.values
    if len(values) < _LEAST_SAMPLES or not np.fmax.reduce(values) > np.fmin.reduce(values):
        raise NotFollowed("does not change at all; check its cable and its mark on the shaft")
    counts, errors = list[_Count](), []
    for smoothing in _SMOOTHINGS:
        try:
            edges = pulse_edges(values, tacho.rate, smoothing)
            if len(edges) > _LEAST_TURNS and not are_pulses(values, edges * tacho.rate):
                raise _irregular(tacho.pulses)
            counts.append(_count(edges, tacho.pulses, seconds))
        except NotFollowed as error:
            errors.append(error)
            continue
        if counts[-1].mended_share <= _CLEAN_SHARE and counts[-1].jitter <= _CLEAN_JITTER:
            break
        if _SMOOTHINGS[1] * smoothing > tacho.rate * seconds / counts[-1].pulses / 2:
            break  # more smoothing would merge the pulses
    if not counts:
        raise errors[0]
    return _to_the_ends(min(counts, key=lambda count: count.mended_share + count.jitter), seconds)


def _from_times(tacho: Tachometer, seconds: float) -> _Followed:
    edges = np.unique(tacho.values[np.isfinite(tacho.values)]).astype(np.float64, copy=False)
    first, last = np.searchsorted(edges, (0, seconds))
    edges = edges[max(0, first - tacho.pulses) : last + tacho.pulses]
    return _to_the_ends(_count(edges, tacho.pulses, seconds), seconds)


def _irregular(pulses: int) -> NotFollowed:
    return NotFollowed(f"holds no regular pulses at {pulses} a turn; check the channel and the pulses in a turn")


def _count(edges: np.ndarray, pulses: int, seconds: float) -> _Count:
    """Walk both ways from the cleanest turn, which also shows how the pulses are spaced around the shaft."""
    marks = edges[::pulses]
    if len(marks) <= _LEAST_TURNS:
        raise NotFollowed(f"has {len(edges)} pulses in the recording, too few for {_LEAST_TURNS} whole turns")
    middles = (marks[1:] + marks[:-1]) / 2
    periods = scipy.ndimage.median_filter(np.diff(marks), _TYPICAL_TURNS, mode="mirror")
    early = edges[: pulses * min(len(periods), _ANCHOR_TURNS) + 1]
    gaps = (np.diff(early) / np.interp((early[1:] + early[:-1]) / 2, middles, periods)).reshape(-1, pulses)
    unlike_next = np.abs(np.diff(gaps, axis=0)).sum(axis=1) + np.abs(gaps[:-1].sum(axis=1) - 1)
    anchor = int(unlike_next.argmin())
    spacing = gaps[anchor : anchor + 2].sum(axis=0) / gaps[anchor : anchor + 2].sum()

    later = _walk(edges[anchor * pulses :], spacing, middles, periods)
    earlier = _walk(-edges[anchor * pulses :: -1], spacing[::-1], -middles[::-1], periods[::-1])
    count = _Count(
        np.r_[-earlier.times[:0:-1], later.times],
        np.r_[-earlier.turns[:0:-1], later.turns],
        earlier.missed + later.missed,
        earlier.false + later.false,
        len(edges),
    )
    if len(count.times) <= _LEAST_TURNS or count.jitter > _MOST_JITTER or _too_many(count.missed + count.false, count):
        raise _irregular(pulses)
    count = _without_strays(count)
    for start, stop, lost in ((0, count.times[0], count.times[0]), (count.times[-1], seconds, count.times[-1])):
        period = float(np.interp(lost, middles, periods))
        if stop - start > (_LONGEST_GAP_TURNS + 1) * period:
            raise _lost(np.r_[start, edges[(edges > start) & (edges < stop)], stop], lost, period)
    return count


def _without_strays(count: _Count) -> _Count:
    """Leave out false pulses that stood in for missed ones: they bend the angle as no shaft's inertia allows."""
    times, turns = count.times, count.turns
    if len(times) < _TYPICAL_TURNS:
        return count
    periods = np.diff(times) / np.diff(turns)
    change = np.diff(periods) / np.minimum(periods[1:], periods[:-1])
    bend = np.abs(change - scipy.ndimage.median_filter(change, _TYPICAL_TURNS, mode="mirror"))
    sharpest = (bend > _STRAY_BEND + 10 * count.jitter) & (bend == scipy.ndimage.maximum_filter1d(bend, 3))
    stray = np.r_[sharpest[0], sharpest, sharpest[-1]]
    return replace(count, times=times[~stray], turns=turns[~stray])


def _too_many(mended: int, count: _Count) -> bool:
    return mended > max(_MOST_MENDED_SHARE * count.pulses, min(_ALWAYS_MENDED, count.pulses // 4))


def _lost(edges: np.ndarray, when: float, period: float) -> NotFollowed:
    longest = int(np.diff(edges).argmax())
    start, stop = edges[longest : longest + 2]
    silent = stop - start > (_LONGEST_GAP_TURNS - 1) * period
    what = f"gives no pulses from {start:.4g} to {stop:.4g} s" if silent else f"loses its rhythm at {when:.4g} s"
    return NotFollowed(f"{what}, as in a dropout or a standstill; check it, or cut that part off")


def _walk(edges: np.ndarray, spacing: np.ndarray, middles: np.ndarray, periods: np.ndarray) -> _Count:
    """Count pulses from the first edge until they end or are lost. `spacing` is in turns, and starts there."""
    pulses = len(spacing)
    bridged = np.arange(min(_LONGEST_GAP_TURNS * pulses + 1, _LOOK_AHEAD))
    times, turns = [edges[:1]], [np.zeros(1, np.int64)]
    at = counted = missed = false = 0
    while at < len(edges) - 1:
        ahead = edges[at : at + _LOOK_AHEAD]
        numbers = counted + np.arange(len(ahead))
        expected = spacing[numbers[:-1] % pulses] * np.interp((ahead[1:] + ahead[:-1]) / 2, middles, periods)
        off_time = np.abs(np.diff(ahead) / expected - 1) > _ON_TIME
        # The pulse before one that is off time may be the false one.
        good = int(off_time.argmax()) - 1 if off_time.any() else len(off_time)
        if good > 0:
            taken, numbers = at + np.arange(1, good + 1), numbers[1 : good + 1]
        else:
            steps = spacing[(counted + bridged) % pulses]
            halfway = edges[at] + (np.cumsum(steps) / 2) * np.interp(edges[at], middles, periods)
            period = np.interp(halfway, middles, periods)
            due = edges[at] + np.cumsum(steps) * period
            after = np.clip(np.searchsorted(edges, due), at + 1, len(edges) - 1)
            before = np.maximum(after - 1, at + 1)
            nearest = np.where(np.abs(edges[before] - due) < np.abs(edges[after] - due), before, after)
            fits = np.abs(edges[nearest] - due) < _LATEST * steps * period
            if not fits.any():
                break
            skipped = int(fits.argmax())
            missed, false = missed + skipped, false + int(nearest[skipped]) - at - 1
            taken, numbers = nearest[skipped : skipped + 1], np.array([counted + skipped + 1])
        whole = numbers % pulses == 0
        times.append(edges[taken[whole]])
        turns.append(numbers[whole] // pulses)
        at, counted = int(taken[-1]), int(numbers[-1])
        if missed + false > _MOST_MENDED_SHARE * counted + 2 * len(bridged):
            raise _irregular(pulses)  # early, so that an hour of noise is refused quickly
    return _Count(np.concatenate(times), np.concatenate(turns), missed, false, len(edges))


def _to_the_ends(count: _Count, seconds: float) -> _Followed:
    times, turns = count.times, count.turns
    if times[0] > 0:
        times, turns = np.r_[0.0, times], np.r_[-_carried_on(-times[::-1], -turns[::-1], 0.0), turns]
    if times[-1] < seconds:
        times, turns = np.r_[times, seconds], np.r_[turns, _carried_on(count.times, count.turns, seconds)]
    mended = [f"{count.missed} missed were filled in"] * bool(count.missed)
    mended += [f"{count.false} false were left out"] * bool(count.false)
    return times, turns, [f"Of the tachometer's pulses, {' and '.join(mended)}."] * bool(mended)


def _carried_on(times: np.ndarray, turns: np.ndarray, until: float) -> float:
    """The turns at a time past the last knot, if the speed goes on changing as it did."""
    curve = np.polynomial.Polynomial.fit(times[-_END_KNOTS:], turns[-_END_KNOTS:], 2)
    steady = (until - times[-1]) * (turns[-1] - turns[-2]) / (times[-1] - times[-2])
    return float(turns[-1] + np.clip(curve(until) - curve(times[-1]), steady / 2, 2 * steady))


def _from_speed(tacho: Tachometer, seconds: float) -> _Followed:
    assert tacho.rate
    times, rpm = _readings(tacho.values[: int(seconds * tacho.rate) + 2], tacho.rate)
    if not len(times):
        raise NotFollowed("reads no speed but zero; check its cable and its mark on the shaft")
    typical = scipy.ndimage.median_filter(rpm, 5, mode="nearest")
    sound = np.abs(rpm - typical) <= _GLITCH * np.abs(typical)
    if sound.mean() < 1 - _MOST_MENDED_SHARE or (rpm[sound] > 0).any() == (rpm[sound] < 0).any():
        raise NotFollowed("jumps or changes its sign, as no shaft speed does; check the channel")
    step = float(np.median(np.diff(times))) if len(times) > 1 else 1 / tacho.rate
    times, rpm = times[sound], np.abs(rpm[sound])
    borders = np.r_[0.0, times, seconds]
    longest = int(np.diff(borders).argmax())
    if borders[longest + 1] - borders[longest] > max(min(_LONGEST_GAP_SECONDS, seconds / 2), 2.5 * step):
        raise NotFollowed(
            f"gives no speed from {borders[longest]:.4g} to {borders[longest + 1]:.4g} s, as in a dropout or a "
            "standstill; check it, or cut that part off"
        )
    knots = np.linspace(0, seconds, 2 + int(seconds * _READINGS_PER_SECOND))
    hz = np.interp((knots[1:] + knots[:-1]) / 2, times, rpm) / 60
    glitches = np.count_nonzero(~sound)
    notes = [f"Of the tachometer's readings, {glitches} stray ones were left out."] * bool(glitches)
    return knots, np.r_[0.0, np.cumsum(hz * np.diff(knots))], notes


def _readings(values: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The time and mean of each short group of samples. A zero, like NaN, is no reading."""
    group = max(1, int(rate / _READINGS_PER_SECOND))
    times, means = [np.empty(0)], [np.empty(0)]
    for start in range(0, len(values), group * _BLOCK_READINGS):
        block = values[start : start + group * _BLOCK_READINGS]
        places = np.flatnonzero(np.isfinite(block) & (block != 0))
        counts = np.bincount(places // group)
        read = counts > 0
        times.append((start + np.bincount(places // group, places)[read] / counts[read]) / rate)
        means.append(np.bincount(places // group, block[places])[read] / counts[read])
    return np.concatenate(times), np.concatenate(means)
