"""demo: the whole product on a small simulated rig."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import UsageError
from ..outputs import atomic, write_bytes
from .diagnosing import in_words
from .display import say
from .learning import show_training, watching

_LABELS = ("healthy", "inner_race", "outer_race", "ball")
_SPECIMENS = 3
_RATE = 12_000
_TRAINING_SECONDS, _FRESH_SECONDS = 2, 4
_SIMULATED = "These recordings are simulated. They show how bearingdx works, not how accurate it is on real machines."
_MARK = ".bearingdx-demo"


def demo(*, out: Annotated[Path, Parameter(help="The folder to write into.")] = Path("bearingdx-demo")) -> None:
    """Simulate a small rig, train a small PHDN on it, diagnose fresh recordings and write the report."""
    if out.exists() and not (out / _MARK).exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} holds other files; give --out a new or empty folder")
    write_bytes(out / _MARK, b"")
    say(_SIMULATED, "", "1. Simulating three bearings of each kind")
    lines = ["file,label,rpm,bearing,specimen"]
    for kind, label in enumerate(_LABELS):
        for number in range(_SPECIMENS):
            name, rpm = f"recordings/{label}_{number + 1}.csv", 1780 + 10 * number
            _record(out / name, label, rpm, _TRAINING_SECONDS, seed=10 * kind + number)
            lines.append(f"{name},{label},{rpm},6205,{label}_{number + 1}")
    write_bytes(out / "manifest.csv", "\n".join(lines).encode())

    from ..diagnosis.fleet import Outcome, diagnose_source
    from ..diagnosis.result import Diagnosis
    from ..diagnosis.sources import Source
    from ..diagnosis.views import points_for
    from ..facts import Facts
    from ..models.backbones import WeightsUnavailableError
    from ..report.diagnoses import diagnosis_page
    from ..report.models import model_page
    from ..report.page import write_page
    from ..training.api import train
    from ..training.results import Training

    say("2. Training PHDN on 64 px scalograms")
    model = out / "phdn.safetensors"

    def fit(pretrained: bool) -> Training:
        with watching() as watcher:
            return train(
                out / "manifest.csv", "phdn", out=model, overwrite=True, watcher=watcher,
                image_size=64, epochs=6, batch_size=16, pretrained=pretrained,
            )  # fmt: skip

    try:
        training = fit(pretrained=True)
    except WeightsUnavailableError:
        say("The ImageNet weights cannot be downloaded, as there is no network; training from scratch.")
        training = fit(pretrained=False)
    show_training(training, model, None, json=False)
    write_page(out / "training.html", model_page("PHDN on simulated recordings", training.test, training))
    say(f"Report: {out / 'training.html'}")

    say("", "3. Diagnosing four fresh recordings, with the model and the physical evidence")
    results = []
    for kind, label in enumerate(_LABELS):
        source = Source(out / "fresh" / f"{label}.csv", Facts(rpm=1797, bearing=("6205",)))
        _record(source.path, label, 1797, _FRESH_SECONDS, seed=100 + kind)
        for result in diagnose_source(source, training.model, points_for(len(_LABELS))):
            results.append(Outcome(source, result))
            say(*(in_words(result) if isinstance(result, Diagnosis) else [result.error]))
    write_page(out / "report.html", diagnosis_page(results, training.model, name="the demo rig", note=_SIMULATED))
    say(
        "",
        f"Open {out / 'report.html'}",
        f"Then try: bearingdx diagnose {out / 'fresh' / 'outer_race.csv'} --rpm 1797 --bearing 6205",
    )


def _record(path: Path, label: str, rpm: float, seconds: float, seed: int) -> None:
    import numpy as np

    from ..physics.simulator import simulate

    samples = simulate(
        None if label == "healthy" else label, rpm=rpm, rate=_RATE, seconds=seconds, severity=1.5, seed=seed
    ).samples
    with atomic(path) as scratch:
        header = f"# Simulated by bearingdx demo\n# Sample rate: {_RATE} Hz\nacceleration (g)"
        np.savetxt(scratch, samples, fmt="%.5f", header=header, comments="")
