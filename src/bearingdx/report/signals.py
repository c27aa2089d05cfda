"""Figures of one signal, thinned so that a page stays small however long the recording is."""

import numpy as np

from ..diagnosis.result import FAULT_WORDS, Diagnosis
from ..dsp.morse import morse_frequencies, morse_magnitudes
from ..dsp.segments import standardised
from ..recording import Recording
from .page import FAULT_COLOURS, INK, Figure, figure

_POINTS = 24_000
_SCALOGRAM_COLUMNS, _SCALOGRAM_ROWS = 512, 60


def rounded(values: np.ndarray) -> list[float]:
    """Four digits of the largest value, which is all that a screen shows."""
    scale = float(np.abs(values).max(initial=0)) or 1.0
    return np.round(values.astype(np.float64), 3 - int(np.floor(np.log10(scale)))).tolist()


def line(values: np.ndarray, step: float, points: int = _POINTS) -> dict[str, object]:
    """An evenly spaced trace. A long one keeps each stretch's lowest and highest value, so that no impact is lost."""
    if len(values) > points:
        size = -(-2 * len(values) // points)
        stretches = values[: len(values) // size * size].reshape(-1, size)
        values, step = np.c_[stretches.min(axis=1), stretches.max(axis=1)].ravel(), step * size / 2
    return {
        "y": rounded(values),
        "x0": 0,
        "dx": step,
        "mode": "lines",
        "line": {"width": 1, "color": INK},
        "showlegend": False,
        "name": "",
    }


def waveform(recording: Recording, points: int = _POINTS, height: int = 280) -> Figure:
    return figure(
        [line(recording.samples, 1 / recording.require_rate(), points)],
        "Time (s)",
        recording.unit or "Amplitude",
        height=height,
    )


def scalogram(
    samples: np.ndarray, rate: float, *, start: float = 0, columns: int = _SCALOGRAM_COLUMNS, height: int = 280
) -> Figure:
    magnitudes = morse_magnitudes(standardised(samples), columns)[:_SCALOGRAM_ROWS]
    heat = {
        "type": "heatmap",
        "z": np.round(99 * magnitudes / (magnitudes.max() or 1)).astype(int).tolist(),
        "y": rounded(morse_frequencies(len(samples), rate)[:_SCALOGRAM_ROWS]),
        "x0": start,
        "dx": len(samples) / rate / columns,
        "colorscale": "Viridis",
        "showscale": False,
        "name": "",
    }
    ticks = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
    return figure([heat], "Time (s)", "Frequency (Hz)", height=height, yaxis={"type": "log", "tickvals": ticks})


def _envelope(diagnosis: Diagnosis) -> Figure:
    view = diagnosis.views.envelope if diagnosis.views else None
    assert view is not None
    top = float(view.values.max()) * 1.08
    cursors = []
    for fault, found in diagnosis.evidence.items():
        places = [n * found.expected_hz for n in range(1, 6) if n * found.expected_hz < view.hz[-1]]
        named = fault == diagnosis.verdict or fault in diagnosis.other_faults
        cursors.append(
            {
                "x": [x for place in places for x in (place, place, None)],
                "y": [0, top, None] * len(places),
                "mode": "lines",
                "name": f"{FAULT_WORDS[fault]} {found.expected_hz:.1f} Hz",
                "line": {
                    "color": FAULT_COLOURS[fault],
                    "width": 5 if named else 1,
                    "dash": "solid" if named else "dot",
                },
                "opacity": 0.3 if named else 0.8,
            }
        )
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
    return figure(
        [*cursors, line(view.values, 0) | {"x": rounded(view.hz)}],
        "Frequency (Hz)",
        "Modulation depth",
        height=340,
        legend=legend,
    )


def diagnosis_figures(diagnosis: Diagnosis) -> dict[str, Figure]:
    """By title, the evidence first."""
    figures = {}
    if view := diagnosis.envelope:
        band = f"{view.band_hz[0]:.0f}–{view.band_hz[1]:.0f} Hz{', pre-whitened' if view.whitened else ''}"
        figures[f"Envelope spectrum ({band})"] = _envelope(diagnosis)
    views = diagnosis.views
    assert views
    spectrum = line(views.spectrum.values, 0) | {"x": rounded(views.spectrum.hz)}
    return figures | {
        "Waveform": figure([line(views.waveform.high, views.waveform.step)], "Time (s)", diagnosis.unit or ""),
        "Spectrum": figure([spectrum], "Frequency (Hz)", "RMS"),
        "Scalogram around the highest peak": scalogram(views.close_up.low, diagnosis.rate, start=views.close_up.start),
    }
