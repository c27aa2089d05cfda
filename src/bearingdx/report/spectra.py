"""Figures of a diagnosis's spectra, in Hz and in orders, with cursors."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ..diagnosis.result import FAULT_WORDS, Diagnosis
from ..diagnosis.views import Peaks
from .figures import COARSE, COLOURS, Figure, Trace, counts, figure, ink_line, label, second_axis, steps

FAULT_COLOURS = dict(zip(("outer_race", "inner_race", "ball", "cage"), COLOURS, strict=False))
_HARMONICS = 3  # of a fault that is not named; more would bury the lines
_HEADROOM = 1.12
_MM_S_RMS_PER_IN_S_PEAK = 25.4 / 2**0.5
_DECIBELS_SHOWN = 100


def named_faults(found: Diagnosis) -> list[str]:
    """Those that the physical evidence names, whatever a model calls them."""
    verdict = found.physical_verdict or found.verdict
    named = (verdict, found.meaning, *found.other_faults) if verdict in FAULT_WORDS else ()
    return [fault for fault in found.evidence if fault in named]


def envelope_spectrum(found: Diagnosis, peaks: Peaks) -> Figure:
    """A named fault's cursors stand on the lines that were found, and the others' where theirs would be."""
    top, named, cursors = _HEADROOM * float(peaks.values.max()), named_faults(found), []
    for fault, seen in sorted(found.evidence.items(), key=lambda item: item[0] not in named):
        words, colour = FAULT_WORDS[fault], FAULT_COLOURS[fault]
        if fault not in named:
            places = [n * seen.expected_hz for n in range(1, _HARMONICS + 1)]
            cursors.append(_cursors(places, top, f"{words}, expected {seen.expected_hz:.1f} Hz", colour))
            continue
        places = [n * seen.found_hz for n, level in enumerate(seen.harmonics_db, 1) if level] or [seen.found_hz]
        bold = {"line": {"color": colour, "width": 5}, "opacity": 0.35}
        cursors.append(_cursors(places, top, f"{words} {seen.found_hz:.1f} Hz", colour) | bold)
        if seen.sidebands_hz:
            cursors.append(_sidebands(seen.sidebands_hz, peaks, top, f"{words} sidebands", colour))
    return _spectrum(
        found, peaks, counts(peaks.values), cursors, "Modulation depth", height=360, yaxis={"range": [0, top]}
    )


def velocity_spectrum(found: Diagnosis, peaks: Peaks) -> Figure:
    top = _HEADROOM * float(peaks.values.max()) or 1.0
    inches = second_axis("y", _MM_S_RMS_PER_IN_S_PEAK, top, title="in/s peak")
    cursors = [*_known(found, peaks, 0, top), {"x": [None], "y": [None], "yaxis": "y2", "showlegend": False}]
    drawn = _spectrum(found, peaks, counts(peaks.values), cursors, "mm/s RMS", yaxis={"range": [0, top]}, yaxis2=inches)
    trace = drawn["data"][-1]
    trace["derived"].append(["y", 1 / _MM_S_RMS_PER_IN_S_PEAK])
    trace["hovertemplate"] += f" mm/s RMS, %{{customdata[{len(trace['derived']) - 1}]:.3g}} in/s peak"
    return drawn


def whole_spectrum(found: Diagnosis, peaks: Peaks) -> Figure:
    level = 20 * np.log10(peaks.values.astype(float) + 1e-30)
    level = np.maximum(level, level.max() - _DECIBELS_SHOWN)
    cursors = _known(found, peaks, float(level.min()), float(level.max()), kinds=("mesh", "vanes"))
    return _spectrum(found, peaks, counts(level, COARSE), cursors, f"dB re 1 {found.unit or 'unit'} RMS")


def _spectrum(
    found: Diagnosis,
    peaks: Peaks,
    values: dict[str, Any],
    cursors: list[Trace],
    title: str,
    height: int = 300,
    **layout: Any,
) -> Figure:
    span = float(peaks.hz[-1]) or 1.0
    trace = ink_line(x=steps(peaks.bins, peaks.step), y=values, derived=[], hovertemplate="%{x:.1f} Hz: %{y:.3g}")
    if found.rpm:
        layout["xaxis2"] = second_axis("x", found.rpm / 60, span, "×")
        trace |= {"derived": [["x", 60 / found.rpm]], "hovertemplate": "%{x:.1f} Hz, %{customdata[0]:.2f}×: %{y:.3g}"}
        cursors = [*cursors, {"x": [None], "y": [None], "xaxis": "x2", "showlegend": False}]  # an axis needs a trace
    return figure(
        [*cursors, trace], "Frequency (Hz)", title, height=height, xaxis={"range": [0, span]}, showlegend=True, **layout
    )


def _known(
    found: Diagnosis, peaks: Peaks, bottom: float, top: float, kinds: Sequence[str] = ("shaft", "mesh", "vanes")
) -> list[Trace]:
    """The machine's own frequencies, each with its second and third harmonic."""
    cursors = []
    for known, colour in zip(found.machine.known_orders() if found.rpm else (), cycle(COLOURS)):
        hz = known.order * (found.rpm or 0) / 60
        if known.kind in kinds and hz < peaks.hz[-1]:
            cursors.append(_cursors([hz, 2 * hz, 3 * hz], top, f"{known.name}, {hz:.1f} Hz", colour, bottom))
    return cursors


def _cursors(places: Sequence[float], top: float, name: str, colour: str, bottom: float = 0) -> Trace:
    return {
        "x": [x for place in places for x in (round(place, 3), round(place, 3), None)],
        "y": [bottom, top, None] * len(places),
        "mode": "lines",
        "name": label(name),
        "hoverinfo": "skip",
        "line": {"color": colour, "width": 1, "dash": "dot"},
    }


def _sidebands(places: Sequence[float], peaks: Peaks, top: float, name: str, colour: str) -> Trace:
    """A mark just over each line."""
    nearest = np.searchsorted(peaks.hz, places)
    heights = [float(peaks.values[max(0, index - 2) : index + 2].max(initial=0)) + 0.04 * top for index in nearest]
    marker = {"symbol": "triangle-down", "color": colour, "size": 7}
    return {
        "x": [round(float(hz), 3) for hz in places],
        "y": heights,
        "mode": "markers",
        "name": name,
        "marker": marker,
    }
