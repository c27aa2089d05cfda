"""The report on a trained or tested model."""

from collections.abc import Mapping, Sequence

from ..training.results import Epoch, Evaluation, Training
from .page import Figure, figure, label, render


def confusion_figure(labels: Sequence[str], confusion: Sequence[Sequence[int]]) -> Figure:
    names = [label(name) for name in labels]
    heat = {"type": "heatmap", "z": confusion, "x": names, "y": names, "name": "", "showscale": False}
    heat |= {
        "colorscale": [[0, "#ffffff"], [0.01, "#e3eef7"], [1, "#0072b2"]],
        "texttemplate": "%{z}" if len(names) <= 25 else "",
    }
    height = min(900, 200 + 28 * len(names))
    return figure(
        [heat],
        "Predicted",
        "True",
        height=height,
        xaxis={"type": "category"},
        yaxis={"type": "category", "autorange": "reversed"},
    )


def curves(runs: Mapping[str, Sequence[Epoch]], field: str, title: str) -> Figure:
    traces = [
        {"x": [e.epoch for e in epochs], "y": [getattr(e, field) for e in epochs], "name": label(name)}
        for name, epochs in runs.items()
    ]
    return figure(traces, "Epoch", title, showlegend=len(traces) > 1)


def model_page(title: str, test: Evaluation | None, training: Training | None = None) -> str:
    figures = {}
    if test:
        figures["Confusion matrix"] = confusion_figure(test.labels, test.confusion)
    if training:
        figures["Loss"] = curves({"validation": training.epochs}, "validation_loss", "Cross-entropy")
        figures["Loss"]["data"] += curves({"training": training.epochs}, "loss", "")["data"]
        figures["Loss"]["layout"]["showlegend"] = True
        figures["Validation accuracy"] = curves({"validation": training.epochs}, "validation_accuracy", "Accuracy")
    return render("model.html", title=title, test=test, training=training, figures=figures)
