"""Figures of a signal over time."""

import numpy as np

from ..diagnosis.result import SpeedCurve
from ..diagnosis.views import Wave
from ..dsp.morse import morse_frequencies, morse_magnitudes
from ..dsp.segments import standardised
from .figures import COARSE, INK, Figure, counts, figure, ink_line

_SCALOGRAM_COLUMNS, _SCALOGRAM_ROWS, _SCALOGRAM_SHADES = 256, 60, 63
_SPEEDS = 200


def waveform(wave: Wave, unit: str | None, height: int = 240) -> Figure:
    """A thinned waveform is drawn as the band that it fills. A line through its extremes would show a false tone."""
    time = {"x0": wave.start, "dx": wave.step}
    traces = [ink_line(y=counts(wave.low, COARSE), **time)]
    if wave.is_band:
        edge = {"line": {"width": 0.5, "color": INK, "shape": "hv"}, **time}
        traces = [
            ink_line(y=counts(wave.low, COARSE), **edge),
            ink_line(y=counts(wave.high, COARSE), fill="tonexty", fillcolor=INK, **edge),
        ]
    return figure(traces, "Time (s)", unit or "Amplitude", height=height)


def scalogram(wave: Wave, *, columns: int = _SCALOGRAM_COLUMNS, height: int = 240) -> Figure:
    samples, rate = wave.low, 1 / wave.step
    columns = min(columns, len(samples))
    heat = {
        "type": "heatmap",
        "z": counts(morse_magnitudes(standardised(samples), columns)[:_SCALOGRAM_ROWS], _SCALOGRAM_SHADES),
        "y": morse_frequencies(len(samples), rate)[:_SCALOGRAM_ROWS].astype(float).round(2).tolist(),
        "x0": wave.start,
        "dx": len(samples) / rate / columns,
        "colorscale": "Viridis",
        "showscale": False,
        "name": "",
    }
    ticks = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
    return figure([heat], "Time (s)", "Frequency (Hz)", height=height, yaxis={"type": "log", "tickvals": ticks})


def speed_over_time(curve: SpeedCurve) -> Figure:
    seconds = np.linspace(curve.seconds[0], curve.seconds[-1], _SPEEDS)
    trace = ink_line(x=counts(seconds), y=np.interp(seconds, curve.seconds, curve.rpm).round(1).tolist())
    return figure([trace], "Time (s)", "Speed (rpm)", height=200)
