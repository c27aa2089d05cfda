"""The edges of a pulse train, whatever the pulses' shape and polarity, to a fraction of a sample."""

from itertools import pairwise

import numpy as np
import scipy

# Trigger levels are set anew for each piece, as a pickup's output grows with speed. This also bounds memory.
_PIECE_SECONDS, _LEAST_PIECE = 15.0, 1 << 16
# The pulses' height is the third highest peak of eight parts, which two stray spikes cannot set.
_PARTS, _SPIKES = 8, 2
_MEDIAN_SAMPLES = 20_000
# The trigger arms below the first level and fires above the second, in shares of the height over the median.
_RESTING_LEVELS, _SWINGING_LEVELS = (0.25, 0.55), (-0.25, 0.25)
# A sine lies within its trigger levels for 16 % of the time and a triangle for 25 %; pulses rest there.
_RESTING_SHARE = 0.35
# Pulses stand this many standard deviations over what does not repeat in them.
_LEAST_CONTRAST = 5.0
_COMPARED_PULSES, _MOST_PHASES = 64, 4096


def pulse_edges(samples: np.ndarray, rate: float, smoothing: int = 1) -> np.ndarray:
    """The time in seconds of each pulse's leading edge.

    Parameters
    ----------
    samples
        Square, narrow, AC-coupled or sinusoidal pulses of either polarity. NaN counts as no pulse.
    rate
        In Hz.
    smoothing
        How many samples are averaged first, against noise and contact bounce.
    """
    pieces = max(1, round(len(samples) / max(_PIECE_SECONDS * rate, _LEAST_PIECE)))
    borders = np.linspace(0, len(samples), pieces + 1).astype(int).tolist()
    polarity, swings, found = 0, False, [np.empty(0)]
    for start, stop in pairwise(borders):
        # The run-in lets the trigger settle, so that a pulse on the border is found whole.
        first = max(0, start - (stop - start) // _PARTS)
        piece = _centred(samples[first : stop + (stop - start) // _PARTS], smoothing)
        parts = np.array_split(piece, _PARTS)
        up = sorted(float(part.max()) for part in parts)[-1 - _SPIKES]
        down = sorted(-float(part.min()) for part in parts)[-1 - _SPIKES]
        if max(up, down) <= 0:
            continue
        if not polarity:  # kept from here on, or the edge that is timed would change
            polarity = 1 if up >= 0.8 * down else -1
            resting = np.count_nonzero(np.abs(piece) < _SWINGING_LEVELS[1] * max(up, down)) / len(piece)
            swings = bool(resting < _RESTING_SHARE and min(up, down) > 0.5 * max(up, down))
        if not swings and (up if polarity > 0 else down) < 0.5 * max(up, down):
            # The median of an even square wave may lie on either of its levels.
            piece += polarity * max(up, down)
            up = down = max(up, down)
        arm, fire = np.multiply(_SWINGING_LEVELS if swings else _RESTING_LEVELS, up if polarity > 0 else down).tolist()
        edges = first + _triggers(polarity * piece, arm, fire)
        found.append(edges[(edges >= start) & (edges < stop)] / rate)
    return np.concatenate(found)


def are_pulses(samples: np.ndarray, edges: np.ndarray) -> bool:
    """Whether one clear pulse repeats at `edges`, given in samples.

    Vibration can trigger regularly too, on a tone or on a damaged bearing's impacts. But it is buried in the rest
    of the signal, or it rings.
    """
    chosen = np.unique(np.linspace(0, len(edges) - 2, _COMPARED_PULSES).astype(int))
    lengths = edges[chosen + 1] - edges[chosen]
    phases = np.linspace(-0.25, 0.75, int(np.clip(np.median(lengths), 16, _MOST_PHASES)))
    places = np.rint(edges[chosen, None] + lengths[:, None] * phases).astype(int)
    cycles = np.nan_to_num(samples[np.clip(places, 0, len(samples) - 1)]).astype(np.float64)
    shape = np.median(cycles, axis=0)
    scatter = 1.4826 * np.median(np.abs(cycles - shape))  # a standard deviation that stray cycles do not move
    if np.ptp(shape) <= _LEAST_CONTRAST * scatter:
        return False
    shape -= np.median(shape)
    rings = min(len(_triggers(side * shape, 0.0, max(0.15 * np.ptp(shape), 3 * scatter))) for side in (1, -1))
    return rings <= 1


def _centred(samples: np.ndarray, smoothing: int) -> np.ndarray:
    finite = np.isfinite(samples)
    if not finite.any():
        return np.zeros(len(samples), np.float32)
    piece = np.where(finite, samples - _median(samples[finite]), 0).astype(np.float32)
    if smoothing > 1:
        piece = scipy.ndimage.uniform_filter1d(piece, smoothing, mode="nearest")
        piece -= _median(piece)
    return piece


def _median(samples: np.ndarray) -> float:
    # At random places, as a fixed step could fall in with the pulses.
    return float(np.median(samples[np.random.default_rng(0).integers(len(samples), size=_MEDIAN_SAMPLES)]))


def _triggers(signal: np.ndarray, arm: float, fire: float) -> np.ndarray:
    """A Schmitt trigger's rising edges in samples, each midway between its crossings of the two levels."""
    left_low = np.flatnonzero((signal[:-1] < arm) & (signal[1:] >= arm))
    reached_high = np.flatnonzero((signal[:-1] < fire) & (signal[1:] >= fire))
    latest_low = np.searchsorted(left_low, reached_high, side="right") - 1
    armed = np.diff(latest_low, prepend=-1) > 0

    def crossing(before: np.ndarray, level: float) -> np.ndarray:
        return before + (level - signal[before]) / (signal[before + 1] - signal[before])

    return (crossing(left_low[latest_low[armed]], arm) + crossing(reached_high[armed], fire)) / 2
