"""Following a changing speed without a tachometer.

On a logarithmic frequency axis a change of speed shifts every line alike. A rough curve comes from the shifts between
neighbouring frames. It is then refined, on the signal resampled by that curve, by sliding each frame onto all others.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .envelope import hann_magnitudes, in_angle, noise_floor
from .fourier import quick_length_from, to_signals, to_spectra

LEAST_REVOLUTIONS = 24  # fewer give too few frames, and have too little time to smear a line
_FRAME_REVOLUTIONS, _LEAST_FRAMES, _DRIFT_FRAMES = 8, 8, 10
_KNOTS = 512  # of the curve, at even steps of time
# For each pass: the step of the frequency axis, and the steps that a frame may be shifted either way.
_ROUGH = (0.005, 24)
_FINE = ((0.004, 12), (0.002, 6), (0.001, 5))
# What a change of one step costs a path, in standard deviations of the match.
_ROUGH_STIFFNESS, _FINE_STIFFNESS = 0.12, 0.25
_LEAST_CHANGE = 0.003  # peak to peak
# A curve is believed if it raises the sharpness by this factor and this much more, and to this share of that of the
# steady tones, which it smears.
_LEAST_GAIN, _BY_CHANCE, _OF_STEADY_TONES = 1.1, 3.0, 0.6
_TONE_BINS, _TONE_HEIGHT = 32, 2.0  # a steady tone stands this high over the floor of this many bins
# Frames that a rough curve aligns add up to this many times their own power, and this much more for each frame.
_PLAINLY_MOVING, _MOVING_PER_FRAME = 2.5, 0.03
_LINE_POWER = 2.0  # from which a frame's power over its floor counts


def follow_speed(guides: np.ndarray, revolutions: float, *, widely: bool = True) -> np.ndarray | None:
    """The speed over its mean, at even steps of time; None if no curve makes the lines sharper than a steady speed.

    `guides` are unwindowed spectra that show the machine's lines, and `revolutions` about how many they span.
    Without `widely` only a drift of a few per cent is looked for, in fewer and longer frames.
    """
    if revolutions < LEAST_REVOLUTIONS or guides.shape[1] < 4 * revolutions:
        return None
    frames = max(_LEAST_FRAMES, round(revolutions / _FRAME_REVOLUTIONS))
    frames = frames if widely else min(frames, _DRIFT_FRAMES)
    lowest = 0.8 * revolutions / frames
    rough = _rough_curve(_frame_levels(guides, frames, lowest, _ROUGH[0])) if widely else None
    speed, moving = (np.ones(_KNOTS), guides) if rough is None else (rough, _without_steady_tones(guides))
    for step, reach in _FINE:
        turns = turns_of(speed)
        levels = _frame_levels(in_angle(moving, turns) if np.ptp(speed) else moving, frames, lowest, step)
        speed = speed * np.exp(_smooth(_shifts_onto_others(levels, reach) * step, turns / turns[-1]))
        if np.ptp(np.log(speed)) < _LEAST_CHANGE:
            return None
    followed, steady = _sharpness(in_angle(moving, turns_of(speed))), _sharpness(guides)
    before = steady if rough is None else _sharpness(moving)
    if followed < max(_LEAST_GAIN * before + _BY_CHANCE, _OF_STEADY_TONES * steady):
        return None
    return speed / speed.mean()


def turns_of(speed: np.ndarray) -> np.ndarray:
    """The angle at the same steps of time as a speed, on an arbitrary scale."""
    return np.r_[0, np.cumsum(speed[1:] + speed[:-1])]


def _without_steady_tones(guides: np.ndarray) -> np.ndarray:
    """Lines that move are spread over many bins, so cutting down the narrow peaks leaves them."""
    magnitudes = np.abs(guides) + 1e-20
    return guides * np.minimum(_TONE_HEIGHT * noise_floor(magnitudes, _TONE_BINS) / magnitudes, 1)


def _frame_levels(guides: np.ndarray, frames: int, lowest: float, step: float) -> np.ndarray:
    """The lines of half-overlapping frames, on a logarithmic axis from bin `lowest` of a frame."""
    signals = to_signals(guides, quick_length_from(2 * guides.shape[1]))
    length = signals.shape[1] // frames
    starts = np.linspace(0, signals.shape[1] - length, 2 * frames - 1).astype(int)
    framed = sliding_window_view(signals, length, axis=1)[:, starts] * np.hanning(length).astype(np.float32)
    padded = quick_length_from(2 * length)
    filled = guides.shape[1] * padded // signals.shape[1] - 2  # the guides hold nothing above this bin
    magnitudes = np.abs(to_spectra(framed, padded)[..., :filled])
    power = np.square(magnitudes / noise_floor(magnitudes, 96))
    lines = np.log(np.maximum(power / _LINE_POWER, 1)).sum(axis=0)
    axis = np.exp(np.arange(np.log(lowest * padded / length), np.log(lines.shape[1] - 1), step))
    below, share = axis.astype(int), (axis % 1).astype(np.float32)
    levels = lines[:, below] * (1 - share) + lines[:, below + 1] * share
    # A low line is wide on this axis, and would outweigh the high ones that fix the speed better.
    return (levels - levels.mean(axis=1, keepdims=True)) * np.sqrt(axis / axis[-1]).astype(np.float32)


def _matches(levels: np.ndarray, templates: np.ndarray, reach: int) -> np.ndarray:
    """How well each frame matches its template at each shift, in units of the matches' spread."""
    shifted = sliding_window_view(np.pad(levels, ((0, 0), (reach, reach))), levels.shape[1], axis=1)
    matches = np.vecdot(shifted, templates[:, None])
    matches -= matches.mean(axis=1, keepdims=True)
    return matches / (matches.std() + 1e-12)


def _best_path(matches: np.ndarray, stiffness: float) -> np.ndarray:
    """The shift of each frame, in steps from the middle, that matches best without jumping about."""
    count, width = matches.shape
    cost = stiffness * np.abs(np.subtract.outer(np.arange(width), np.arange(width)))
    total, came_from = matches[0], np.zeros((count, width), int)
    for frame in range(1, count):
        options = total - cost
        came_from[frame] = options.argmax(axis=1)
        total = options.max(axis=1) + matches[frame]
    path = np.full(count, total.argmax())
    for frame in range(count - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    inner = np.clip(path, 1, width - 2)
    before, at, after = (matches[np.arange(count), inner + side] for side in (-1, 0, 1))
    between = np.clip((after - before) / (2 * np.maximum(2 * at - before - after, 1e-6)), -0.5, 0.5)
    return path + between - width // 2


def _rough_curve(levels: np.ndarray) -> np.ndarray | None:
    """From the lines that move; None if none plainly do."""
    step, reach = _ROUGH
    levels = levels - np.median(levels, axis=0)  # the mains and other machines stand still
    # Frames two apart share no samples, whose noise would match at no shift.
    shifts = _best_path(_matches(levels[2:], levels[:-2], reach), _ROUGH_STIFFNESS)
    frames = (len(levels) + 1) / 2
    centres = (np.arange(len(shifts)) + 2) / (2 * frames)
    slope = np.interp(np.linspace(0, 1, _KNOTS), centres, shifts * step * frames)
    log_speed = np.cumsum(slope) / _KNOTS
    at_frames = np.interp(np.arange(1, len(levels) + 1) / (2 * frames), np.linspace(0, 1, _KNOTS), log_speed)
    columns = np.arange(levels.shape[1]) + np.rint((at_frames - at_frames.mean()) / step).astype(int)[:, None]
    aligned = np.take_along_axis(levels, columns % levels.shape[1], axis=1)
    aligned -= aligned.mean(axis=1, keepdims=True)
    gain = np.square(aligned.sum(axis=0)).sum() / (np.square(aligned).sum() + 1e-12)
    within_fine_reach = np.ptp(log_speed) < _FINE[0][0] * _FINE[0][1]
    return None if within_fine_reach or gain < _PLAINLY_MOVING + _MOVING_PER_FRAME * len(levels) else np.exp(log_speed)


def _shifts_onto_others(levels: np.ndarray, reach: int) -> np.ndarray:
    padded = np.pad(levels, ((1, 1), (0, 0)))
    others = levels.sum(axis=0) - padded[:-2] - levels - padded[2:]
    return _best_path(_matches(levels, others, reach), _FINE_STIFFNESS)


def _smooth(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The frames' values at places from 0 to 1, by a line fitted around each, which also carries past the ends."""
    distance = np.arange(1, len(values) + 1) - places[:, None] * (len(values) + 1)
    weights = np.exp(-np.square(distance) / 2) + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.vecdot(weights, distance)
    centred = distance - centre[:, None]
    slope = (weights * centred) @ values / (np.vecdot(weights, np.square(centred)) + 0.05)
    return weights @ values - slope * centre


def _sharpness(spectra: np.ndarray) -> float:
    """How tall the tallest line in each of twenty stretches stands; smearing lowers it."""
    magnitudes = hann_magnitudes(spectra)
    stretch = spectra.shape[1] // 20
    level = 2 * np.log(magnitudes / noise_floor(magnitudes, max(64, 2 * stretch)) + 1e-9)
    tallest = level[:, : 20 * stretch].reshape(len(level), 20, stretch).max(axis=2)
    return float(np.maximum(tallest - 2, 0).sum())
