"""What training and testing report."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ..predictor.model import Model

METRICS = ("accuracy", "precision", "recall", "f1", "specificity")


@dataclass(frozen=True)
class Epoch:
    epoch: int
    loss: float
    validation_loss: float
    validation_accuracy: float
    seconds: float


@dataclass(frozen=True)
class Evaluation:
    """Per-window results. `confusion[true][predicted]` counts each window's most probable label."""

    labels: list[str]
    confusion: list[list[int]]
    split: str
    meaning: str
    stride: int
    inconclusive: int = 0  # windows that are unfamiliar, or whose best label is not sure enough
    errors_or_inconclusive: int = 0
    specimens: int | None = None  # the bearings tested, if they are named
    recordings: int = 0  # the separate pieces of signal that the windows were cut from
    left_out: int = 0  # windows of signal that the model was trained or validated on
    snr: float | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def windows(self) -> int:
        return int(np.sum(self.confusion))

    @property
    def errors(self) -> int:
        return self.windows - int(np.trace(self.confusion))

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / self.windows

    @property
    def verdict_error_rate(self) -> float | None:
        """The share of wrong verdicts among those given; None if no window got one."""
        given = self.windows - self.inconclusive
        return (self.errors_or_inconclusive - self.inconclusive) / given if given else None

    @property
    def by_label(self) -> dict[str, dict[str, float]]:
        """One label against the rest, for each label that was tested or predicted."""
        matrix = np.array(self.confusion)
        hits, true, called = np.diag(matrix).tolist(), matrix.sum(axis=1).tolist(), matrix.sum(axis=0).tolist()
        return {
            label: {
                "precision": hits[i] / max(called[i], 1),
                "recall": hits[i] / max(true[i], 1),
                "f1": 2 * hits[i] / (true[i] + called[i]),
                "specificity": 1 - (called[i] - hits[i]) / max(self.windows - true[i], 1),
                "windows": true[i],
            }
            for i, label in enumerate(self.labels)
            if true[i] or called[i]
        }

    @property
    def metrics(self) -> dict[str, float]:
        """Accuracy, and the macro averages."""
        rows = self.by_label.values()
        return {"accuracy": self.accuracy} | {name: float(np.mean([r[name] for r in rows])) for name in METRICS[1:]}

    @property
    def at_chance(self) -> bool:
        """Whether always answering the commonest label would do about as well."""
        commonest = np.sum(self.confusion, axis=1).max() / self.windows
        margin = max(0.1, 2 * np.sqrt(commonest * (1 - commonest) / self.windows))
        return bool(commonest < 1 and self.accuracy <= min(commonest + margin, (1 + commonest) / 2))

    def to_dict(self) -> dict[str, Any]:
        counts = {"windows": self.windows, "errors": self.errors, "verdict_error_rate": self.verdict_error_rate}
        return self.metrics | counts | asdict(self)


@dataclass(frozen=True)
class Training:
    """A trained or adapted model, and how it tested."""

    model: "Model"  # noqa: UP037 (unquoted, it would break inspect.signature)
    split: str
    unseen_specimens: bool | None
    windows: dict[str, int]
    epochs: list[Epoch]
    test: Evaluation | None  # None when there were no labels to test against
    seconds: float
    folds: list[Evaluation] = field(default_factory=list)  # under cross-validation; the first is `test`
    before: Evaluation | None = None  # the source model on the same test, when adapting
    warnings: list[str] = field(default_factory=list)

    @property
    def cross_validation(self) -> dict[str, Any] | None:
        if len(self.folds) < 2:
            return None
        accuracies = [fold.accuracy for fold in self.folds]
        return {
            "accuracies": accuracies,
            "mean": float(np.mean(accuracies)),
            "std": float(np.std(accuracies, ddof=1)),
            **{
                name: sum(getattr(f, name) for f in self.folds)
                for name in ("errors", "errors_or_inconclusive", "windows")
            },
        }

    def to_dict(self) -> dict[str, Any]:
        spec = self.model.spec
        return {
            "arch": spec.arch,
            "meanings": spec.meanings,
            "split": self.split,
            "unseen_specimens": self.unseen_specimens,
            "window": spec.front_end.window,
            "rate": spec.front_end.rate,
            "windows": self.windows,
            "epochs": [asdict(epoch) for epoch in self.epochs],
            "test": self.test and self.test.to_dict(),
            "cross_validation": self.cross_validation,
            "before": self.before and self.before.to_dict(),
            "seconds": self.seconds,
            "warnings": self.warnings,
        }
