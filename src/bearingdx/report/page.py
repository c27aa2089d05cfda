"""Rendering a template into one offline page. Every name is escaped, in the text and in the figures."""

import html
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .. import __version__
from ..outputs import write_bytes

Figure = dict[str, Any]  # Plotly's own JSON: "data" and "layout"
FAULT_COLOURS = {"inner_race": "#d55e00", "outer_race": "#0072b2", "ball": "#009e73", "cage": "#aa4499"}
INK = "#33424f"


def figure(data: list[dict[str, Any]], x: str = "", y: str = "", *, height: int = 280, **layout: Any) -> Figure:
    for axis, title in (("xaxis", x), ("yaxis", y)):
        layout[axis] = {"title": {"text": label(title)}, "automargin": True, **layout.get(axis, {})}
    return {"data": data, "layout": {"height": height, "margin": {"l": 60, "r": 20, "t": 28, "b": 45}, **layout}}


def label(text: object) -> str:
    """Text for Plotly, which would otherwise read tags and links in it."""
    return html.escape(str(text), quote=False)


def number(value: float | None) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    return "–" if value is None else f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": _percent}
    environment.globals |= {"version": __version__, "plotly": _plotly}
    return environment


@cache
def _plotly() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def write_page(path: Path, page: str) -> None:
    write_bytes(path, page.encode(errors="replace"))
