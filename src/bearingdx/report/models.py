"""The report on a trained or tested model."""

from collections.abc import Mapping, Sequence

from ..training.results import Epoch, Evaluation, Training
from .figures import Figure, figure, label
from .page import render


def confusion_figure(labels: Sequence[str], confusion: Sequence[Sequence[int]]) -> Figure:
    names = [label(name) for name in labels]
    heat = {"type": "heatmap", "z": confusion, "x": names, "y": names, "name": "", "showscale": False}
    heat |= {
        "colorscale": [[0, "#ffffff"], [0.01, "#e3eef7"], [1, "#0072b2"]],
        "texttemplate": "%{z}" if len(names) <= 25 else "",
    }
    return figure(
        [heat],
        "Predicted",
        "True",
        height=min(900, 200 + 28 * len(names)),
        xaxis={"type": "category"},
        yaxis={"type": "category", "autorange": "reversed"},
    )


def loss_curves(runs: Mapping[str, Sequence[Epoch]]) -> Figure:
    return _curves({name: [epoch.validation_loss for epoch in run] for name, run in runs.items()}, "Cross-entropy")


def accuracy_curves(runs: Mapping[str, Sequence[Epoch]]) -> Figure:
    percent = {name: [100 * epoch.validation_accuracy for epoch in run] for name, run in runs.items()}
    lowest = min((value for run in percent.values() for value in run), default=0)
    return _curves(percent, "Accuracy (%)", range=[max(0, lowest - 5), 100])


def _curves(runs: Mapping[str, Sequence[float]], title: str, **yaxis: object) -> Figure:
    traces = [
        {"x0": 1, "dx": 1, "y": list(values), "name": label(name), "cliponaxis": False} for name, values in runs.items()
    ]
    epochs = {"dtick": 1 + max(map(len, runs.values()), default=0) // 10}
    rows = -(-len(traces) // 2) if len(traces) > 1 else 0  # of the legend
    layout = {
        "showlegend": len(traces) > 1,
        "xaxis": epochs,
        "yaxis": {"rangemode": "tozero", **yaxis},
    }
    return figure(traces, "Epoch", title, height=260 + 20 * rows, **layout)


def model_page(title: str, test: Evaluation | None, training: Training | None = None) -> str:
    figures = {}
    if test:
        figures["Confusion matrix"] = confusion_figure(test.labels, test.confusion)
    if training and (epochs := training.epochs):
        losses = {"validation": [e.validation_loss for e in epochs], "training": [e.loss for e in epochs]}
        figures["Loss"] = _curves(losses, "Cross-entropy")
        figures["Validation accuracy"] = accuracy_curves({"validation": epochs})
    return render("model.html", title=title, test=test, training=training, figures=figures)
