"""Windows to colour scalograms, in memory."""

from functools import cache

import numpy as np

from .morse import morse_magnitudes, morse_scales
from .threads import chunks, cores, in_threads

_WINDOWS_PER_JOB = 16


def _jet() -> np.ndarray:
    """256 colours from blue to red, each packed in 32 bits so that one look-up fetches a pixel."""
    level = np.linspace(0, 4, 256)[:, None]
    colours = np.clip(1.5 - np.abs(level - [3, 2, 1, 0]), 0, 1)
    return np.round(255 * colours).astype(np.uint8).view(np.uint32)[:, 0]


_PALETTE = _jet()


@cache
def _row_strips(scales: int, size: int) -> list[tuple[slice, slice, np.ndarray]]:
    """Bilinear resizing from `scales` rows to `size`: a banded matrix, cut into its filled blocks."""
    centres = (np.arange(size) + 0.5) * scales / size - 0.5
    weights = np.maximum(0, 1 - np.abs(centres[:, None] - np.arange(scales)) / max(1, scales / size))
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    strips = []
    for strip in chunks(size, 32):
        used = np.flatnonzero(weights[strip].any(axis=0))
        rows = slice(used[0], used[-1] + 1)
        strips.append((strip, rows, weights[strip, rows].copy()))
    return strips


def scalogram_images(windows: np.ndarray, size: int) -> np.ndarray:
    """RGB images shaped (windows, size, size, 3), each scaled to its own peak, high frequencies on top."""
    strips = _row_strips(len(morse_scales(windows.shape[1])), size)
    out = np.empty((len(windows), size, size), np.uint32)

    def draw(part: slice) -> None:
        magnitudes = morse_magnitudes(windows[part], size)
        magnitudes *= 255.5 / np.maximum(magnitudes.max(axis=(1, 2), keepdims=True), 1e-30)
        levels = np.empty((len(magnitudes), size, size), np.uint8)
        for strip, rows, weights in strips:
            levels[:, strip] = weights @ magnitudes[:, rows]
        for level, target in zip(levels, out[part], strict=True):
            _PALETTE.take(level, out=target, mode="clip")

    in_threads(draw, chunks(len(windows), min(_WINDOWS_PER_JOB, -(-len(windows) // cores()))))
    return out.view(np.uint8).reshape(len(windows), size, size, 4)[..., :3]
