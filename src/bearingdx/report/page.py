"""Rendering a template into one offline page. Every name is escaped, in the text and in the figures."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .. import __version__
from ..facts import FACTS, worded
from ..outputs import write_bytes
from .figures import packed


def number(value: float | None) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    return "–" if value is None else f"{value:.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:.3g}"


def moment(time: datetime) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z").replace(" 00:00", "").strip()


def fact_name(fact: str) -> str:
    """How a page speaks of a fact; its reader has no command line."""
    label = FACTS[fact].label
    return f"the {label if label.startswith('ISO') else label.lower()}"


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}"


def _chance(share: float) -> str:
    return "over 99%" if share > 0.99 else _percent(share)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "percent": _percent,
        "chance": _chance,
        "moment": moment,
        "packed": packed,
        "worded": lambda text: worded(text, fact_name),
    }
    environment.globals |= {"version": __version__, "static": _static, "plotly": _plotly}
    return environment


@cache
def _static(name: str) -> Markup:
    return Markup((Path(__file__).with_name("static") / name).read_text("utf-8"))


@cache
def _plotly() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context, written=datetime.now().astimezone())


def write_page(path: Path, page: str) -> None:
    write_bytes(path, page.encode(errors="replace"))
