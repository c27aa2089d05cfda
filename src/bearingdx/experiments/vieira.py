"""The protocol of Vieira, Bauler, Rosa and Silva (arXiv 2509.22267): CWRU with no bearing on both sides."""

import numpy as np
from sklearn.metrics import roc_auc_score

from ..datasets.examples import Example
from ..datasets.named import named_rows
from ..datasets.splits import hold_back
from ..datasets.windows import Windows
from ..io import read
from ..physics.bearing import Bearing
from ..predictor.model import Model
from ..training.api import window_for, with_fusion
from ..training.evaluation import testing_windows
from ..training.fitting import Settings, fit_model

FAULT_TYPES = ("inner_race", "outer_race", "ball")
SENSORS = {"DE": "SKF 6205-2RS JEM", "FE": "SKF 6203-2RS JEM"}
_RATE = 12_000


def signals() -> list[Example]:
    """Both sensors of 72 records. The sensor at the other end from the fault counts as healthy."""
    examples = []
    for row in named_rows("cwru:load=all,end=all,healthy=no"):
        for sensor, bearing in SENSORS.items():
            faulty = sensor == row.cells["channel"]
            label = row.cells["label"].rpartition("_")[0] if faulty else "healthy"
            recording = read(row.path, channel=sensor, rate=_RATE, rpm=float(row.cells["rpm"]))
            specimen = row.cells["specimen"] if faulty else f"{sensor}-healthy"
            examples.append(Example.of(recording, label, specimen, row.cells["condition"], Bearing.from_name(bearing)))
    return examples


def draw(examples: list[Example], number: int, healthy_sensor: str) -> tuple[list[Example], list[Example]]:
    """Training and test signals: for each end and fault type one size tests, and so does one healthy sensor."""
    rng = np.random.default_rng(number)
    tested = {f"{end}-{fault}_{rng.choice(['007', '014', '021'])}" for end in SENSORS for fault in FAULT_TYPES}
    tested.add(f"{healthy_sensor}-healthy")
    return [e for e in examples if e.specimen not in tested], [e for e in examples if e.specimen in tested]


def auroc(settings: Settings, train: list[Example], test: list[Example]) -> dict[str, float]:
    """For each fault type, the AUROC in per cent of its probability over one-second windows of the test."""
    return scores(with_fusion(settings, _trained(settings, train), train), test)


def _trained(settings: Settings, train: list[Example]) -> Model:
    labels = ["healthy", *FAULT_TYPES]
    fitting, validation = hold_back(train)
    window = settings.window or window_for(settings.arch, fitting, validation)
    spec = settings.spec(labels, _RATE, window, has_evidence=True)
    stride = max(1, round(settings.recipe.stride * window))
    windows = Windows.cut(fitting, labels, window, stride, features=spec.front_end.features)
    return fit_model(settings, spec, windows, testing_windows(spec, validation))[0]


def scores(model: Model, test: list[Example]) -> dict[str, float]:
    seconds = [e.cut(start, start + _RATE) for e in test for start in range(0, len(e.recording) - _RATE + 1, _RATE)]
    tested = testing_windows(model.spec, seconds)
    probabilities = model.score(tested).probabilities
    return {
        fault: 100 * float(roc_auc_score([e.label == fault for e in seconds], np.bincount(tested.pieces, column)))
        for fault, column in zip(FAULT_TYPES, probabilities.T[1:], strict=True)
    }
