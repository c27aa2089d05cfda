"""Figures as Plotly's own JSON, and their packing into a page. static/figures.js unpacks and draws them."""

import base64
import html
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]  # "data" and "layout"
Trace = dict[str, Any]
INK = "#33424f"
# Okabe and Ito's colours and Tol's, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#aa4499", "#e69f00", "#56b4e9", "#777777", "#882255", "#999933", "#000000")
_LEGEND_BELOW = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom"}
_MOST_TICKS = 8  # which still stand apart on a phone
# How finely values are kept: a pixel's worth where only the outline counts, and more for spectra that are zoomed into.
COARSE, _FINE = 200, 2000


def figure(data: list[Trace], x: str = "", y: str = "", *, height: int = 280, **layout: Any) -> Figure:
    for axis, title in (("xaxis", x), ("yaxis", y)):
        layout[axis] = {"title": {"text": label(title), "standoff": 6}, "automargin": True, **layout.get(axis, {})}
    margin = {"l": 50, "r": 16, "t": 28, "b": 45}
    style = {"height": height, "margin": margin, "legend": _LEGEND_BELOW, "colorway": COLOURS}
    return {"data": data, "layout": style | layout}


def ink_line(**trace: Any) -> Trace:
    return {"mode": "lines", "line": {"width": 1, "color": INK}, "showlegend": False, "name": "", **trace}


def label(text: object) -> str:
    """Text for Plotly, which would otherwise read tags and links in it."""
    return html.escape(str(text), quote=False)


def counts(values: np.ndarray, levels: int = _FINE) -> dict[str, Any]:
    """Values of any shape as small whole numbers, which pack several times tighter."""
    low = float(values.min())
    scale = (float(values.max()) - low) / levels or 1.0
    return {"counts": np.rint((values.astype(float) - low) / scale).astype(int).tolist(), "scale": scale, "offset": low}


def steps(places: np.ndarray, scale: float) -> dict[str, Any]:
    """Rising multiples of `scale`, by the steps between them."""
    return {"steps": np.diff(places, prepend=0).tolist(), "scale": scale}


def second_axis(axis: str, size: float, span: float, suffix: str = "", title: str = "") -> dict[str, Any]:
    """The layout of an axis opposite `axis` ("x" or "y"), whose unit is `size` of that one's. It zooms along."""
    rough = span / size / _MOST_TICKS
    decade = 10 ** np.floor(np.log10(rough))
    ticks = np.arange(0, span / size * 1.05, decade * next(d for d in (1, 2, 5, 10) if d * decade >= rough))
    return {
        "overlaying": axis,
        "matches": axis,
        "side": "top" if axis == "x" else "right",
        "tickvals": (ticks * size).tolist(),
        "ticktext": [f"{tick:.4g}{suffix}" for tick in ticks],
        "tickangle": 0,
        "title": {"text": title, "standoff": 6},
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
    }


def packed(figures: Sequence[Figure]) -> str:
    """Deflated JSON, as text that is safe anywhere in a page."""
    return base64.b64encode(zlib.compress(json.dumps(list(figures), separators=(",", ":")).encode())).decode()
