"""Figures of one history: its indicators with their limits, and waterfalls of its spectra."""

from collections.abc import Sequence

import numpy as np

from ..diagnosis.result import FAULT_WORDS
from ..diagnosis.trends.indicators import INDICATORS
from ..diagnosis.trends.result import RAISED, History, Snapshot
from ..diagnosis.views import Peaks
from ..units import quantity, to_si
from .figures import Figure, Trace, counts, figure, ink_line, label

_STATE_COLOURS = {"alarm": "#c62828", "alert": "#e69f00", "learning": "#9aa7b1", "normal": "#2e7d32"}
_LIMIT_COLOURS = {"baseline": "#9aa7b1", "alert": "#e69f00", "alarm": "#c62828"}
_MOST_INDICATORS = 4
_NEAR_LIMIT, _HEADROOM = 5.0, 1.1
_WATERFALL_ROWS, _WATERFALL_COLUMNS, _WATERFALL_SHADES = 200, (48, 200), 60
_VELOCITIES = ("velocity", "once_per_revolution", "twice_per_revolution")


def history_figures(history: History, whens: Sequence[str], anchors: Sequence[str], cells: int) -> dict[str, Figure]:
    """By title. A click on a snapshot opens the row of its anchor. A waterfall has about `cells` values."""
    figures, names = {}, _indicators(history)
    for name in names:
        title = INDICATORS[name].label
        figures[title[0].upper() + title[1:]] = _indicator(history.snapshots, name, anchors)
    views = {"spectrum": "Spectra over time"}
    if names and names[0] in _VELOCITIES and history.last_run.cited:
        views["velocity"] = "Velocity spectra over time"
    if any(snapshot.diagnosis.verdict in FAULT_WORDS for snapshot in history.snapshots):
        views["envelope"] = "Envelope spectra over time"
    for view, title in views.items():
        if waterfall := _waterfall(history, view, whens, anchors, cells):
            figures[title] = waterfall
    return figures


def _indicators(history: History) -> list[str]:
    """Those that the reasons cite, the latest first, and then the usual ones."""
    telling = [history.last_run, *(snapshot for snapshot in reversed(history.changes) if snapshot.state in RAISED)]
    cited = [*(s.cited[0] for s in telling if s.cited), *history.last_run.cited[1:]]
    usual = ["overall"] if history.last_run.diagnosis.velocity_rms_mm_s is None else ["velocity", "overall"]
    measured = {name for s in history.snapshots if s.state in _STATE_COLOURS for name in s.readings}
    return [name for name in dict.fromkeys([*cited, *usual]) if name in measured][:_MOST_INDICATORS]


def _indicator(snapshots: Sequence[Snapshot], name: str, anchors: Sequence[str]) -> Figure:
    kept = [n for n, snapshot in enumerate(snapshots) if name in snapshot.readings and snapshot.state in _STATE_COLOURS]
    readings, states = [snapshots[n].readings[name] for n in kept], [snapshots[n].state for n in kept]
    places = [time.isoformat() if (time := snapshots[n].time) else n + 1 for n in kept]
    values = [_short(reading.value) for reading in readings]
    traces: list[Trace] = []
    for part, colour in _LIMIT_COLOURS.items():
        if any(limits := [_short(getattr(reading, part)) for reading in readings]):
            line = {"color": colour, "width": 1.5, "dash": "dot" if part == "baseline" else "dash", "shape": "hvh"}
            title = part if part == "baseline" else f"{part} limit"
            traces.append({"x": places, "y": limits, "mode": "lines", "name": title, "line": line, "hoverinfo": "skip"})
    marker = {"color": [_STATE_COLOURS[state] for state in states], "size": 8 if len(kept) < 60 else 5}
    rows = {"rows": [anchors[n] for n in kept]}
    traces.append(ink_line(x=places, y=values, text=states, marker=marker, meta=rows) | {"mode": "lines+markers"})
    # Limits are wide while the baseline is learned, so only the last ones, if they are near, stretch the axis.
    highest, last = max(reading.value for reading in readings), readings[-1]
    near = [limit for limit in (last.alert, last.alarm) if limit and limit < _NEAR_LIMIT * highest]
    scale = {"range": [0, _HEADROOM * max([highest, *near]) or 1]}
    return figure(traces, "" if snapshots[0].time else "Snapshot", last.unit, height=260, yaxis=scale, showlegend=True)


def _waterfall(history: History, view: str, whens: Sequence[str], anchors: Sequence[str], cells: int) -> Figure | None:
    """A row for each snapshot that is in the latest one's kind of unit, the newest on top."""
    unit = history.last_run.diagnosis.unit
    spectra: dict[int, tuple[Peaks, float]] = {}
    for number, snapshot in enumerate(history.snapshots):
        found = snapshot.diagnosis
        if snapshot.state == snapshot.standing and (peaks := getattr(found.views, view, None)):
            if view != "spectrum" or found.unit == unit or not (unit and found.unit):
                spectra[number] = peaks, 1.0
            elif quantity(unit) and quantity(found.unit) == quantity(unit):
                spectra[number] = peaks, to_si(found.unit) / to_si(unit)
    if len(spectra) < 2:
        return None
    numbers = list(spectra)[::-1][:: -(-len(spectra) // _WATERFALL_ROWS)][::-1]
    fewest = min(len(spectra[number][0].values) for number in numbers)
    columns = min(int(np.clip(2 * cells // len(numbers), *_WATERFALL_COLUMNS)), max(1, fewest // 2))
    step = (float(np.median([spectra[number][0].hz[-1] for number in numbers])) or 1.0) / columns
    highest = np.zeros((len(numbers), columns + 1))  # the last column takes all that lies beyond
    for row, number in zip(highest, numbers, strict=True):
        peaks, gain = spectra[number]
        np.maximum.at(row, np.minimum(peaks.hz // step, columns).astype(int), gain * peaks.values)
    level = 20 * np.log10(highest[:, :-1] + 1e-30)
    level = np.maximum(level, max(np.quantile(level, 0.05), level.max() - _WATERFALL_SHADES))
    reference = {"spectrum": f"1 {unit or 'unit'}", "velocity": "1 mm/s", "envelope": "full depth"}[view]
    heat = {
        "type": "heatmap",
        "z": counts(level, _WATERFALL_SHADES),
        "x0": step / 2,
        "dx": step,
        "colorscale": "Viridis",
        "colorbar": {"thickness": 10, "title": {"text": label(f"dB re {reference}"), "side": "right"}},
        "hovertemplate": "%{x:.0f} Hz: %{z:.0f} dB<extra></extra>",
        "meta": {"rows": [anchors[number] for number in numbers]},
    }
    ticks = list(range(len(numbers)))[:: -max(1, len(numbers) // 5)]
    dates = {"tickvals": ticks, "ticktext": [label(whens[numbers[tick]]).replace(" ", "<br>", 1) for tick in ticks]}
    return figure([heat], "Frequency (Hz)", height=320, yaxis=dates)


def _short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")
