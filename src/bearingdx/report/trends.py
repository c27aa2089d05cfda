"""The report on histories."""

from collections import defaultdict
from pathlib import Path

from ..diagnosis.trends.result import Row, Trend
from .figures import INK, Figure, figure, label
from .page import render

STATE_COLOURS = {
    "alarm": "#c62828",
    "alert": "#e69f00",
    "sensor_fault": "#aa4499",
    "stopped": "#222222",
    "learning": "#9aa7b1",
    "normal": "#2e7d32",
}


def histories(rows: list[Row]) -> dict[str, list[Row]]:
    """Rows by the name of their history, the most urgent history first."""
    grouped = defaultdict(list)
    for row in rows:
        if "error" not in row:
            place = [row[key] for key in ("machine", "point") if key in row]
            grouped[" / ".join([*place, f"channel {row['channel']}"])].append(row)
    order = list(STATE_COLOURS)
    return dict(
        sorted(grouped.items(), key=lambda item: min(order.index(item[1][-1][key]) for key in ("state", "standing")))
    )


def _history(rows: list[Row]) -> Figure:
    timed = all(row["time"] for row in rows)
    places = [row["time"] if timed else number for number, row in enumerate(rows, 1)]
    traces = [
        {
            "x": places,
            "y": [row["rms"] for row in rows],
            "mode": "lines",
            "line": {"color": INK, "width": 1},
            "showlegend": False,
            "hoverinfo": "skip",
        }
    ]
    for state, colour in STATE_COLOURS.items():
        if chosen := [(place, row) for place, row in zip(places, rows, strict=True) if row["state"] == state]:
            traces.append(
                {
                    "x": [place for place, _ in chosen],
                    "y": [row["rms"] for _, row in chosen],
                    "text": [
                        label(f"{Path(row['file']).name}: {row['verdict']}. {row['reason']}") for _, row in chosen
                    ],
                    "mode": "markers",
                    "name": state,
                    "marker": {"color": colour, "size": 8},
                }
            )
    return figure(
        traces,
        "" if timed else "Snapshot",
        f"RMS ({rows[-1]['unit'] or 'unit not stated'})",
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    )


def trend_page(trend: Trend) -> str:
    rows = list(trend.rows())
    sections = [
        {
            "name": name,
            "last": history[-1],
            "figure": _history(history),
            "changes": [
                row | {"name": Path(row["file"]).name}
                for before, row in zip([None, *history], history, strict=False)
                if before is None or before["state"] != row["state"]
            ],
        }
        for name, history in histories(rows).items()
    ]
    return render("trend.html", sections=sections, errors=[row["error"] for row in rows if "error" in row])
