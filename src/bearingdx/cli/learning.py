"""train, evaluate and adapt."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from ..errors import UsageError
from ..outputs import check_output
from .display import emit, note, progress_bar, say, table
from .memory import keep_freed_memory
from .options import NO_FACTS, Data, FactOptions, Json, Overwrite, Report, check_reports

if TYPE_CHECKING:
    from ..training.loop import Progress, Watcher
    from ..training.results import Evaluation, Training

_MOST_LABELS_SHOWN = 20
Seed = Annotated[int, Parameter(help="The same seed repeats a run.")]
Epochs = Annotated[int | None, Parameter(help="At most this many epochs.")]
Meaning = Annotated[
    tuple[str, ...],
    Parameter(help="LABEL=MEANING, once a label: healthy, inner_race, outer_race, ball, cage or other."),
]
SavedModel = Annotated[Path, Parameter(help="A .safetensors model.")]


def train(
    data: Data,
    /,
    *,
    arch: Annotated[str, Parameter(help="See: bearingdx list archs.")] = "compact",
    out: Annotated[Path | None, Parameter(help="The model file; ARCH.safetensors by default.")] = None,
    epochs: Epochs = None,
    batch_size: Annotated[int | None, Parameter(help="Windows in a step.")] = None,
    window: Annotated[int | None, Parameter(help="Samples in a window.")] = None,
    image_size: Annotated[int, Parameter(help="Pixels along a scalogram's side.")] = 224,
    split: Annotated[
        Literal["auto", "specimen", "condition", "recording", "time"], Parameter(help="What to hold out.")
    ] = "auto",
    folds: Annotated[int | None, Parameter(help="Cross-validate over this many folds of the split.")] = None,
    denoise: Annotated[bool | None, Parameter(negative="--no-denoise", help="VMD denoising; on for ip1dcnn.")] = None,
    no_evidence: Annotated[bool, Parameter(help="Leave out compact's physical-evidence branch.")] = False,
    from_scratch: Annotated[bool, Parameter(help="Use no ImageNet weights.")] = False,
    weights: Annotated[Path | None, Parameter(help="ImageNet weights in a local .safetensors file.")] = None,
    meaning: Meaning = (),
    seed: Seed = 0,
    resume: Annotated[bool, Parameter(help="Go on from an interrupted run's last epoch.")] = False,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
    facts: FactOptions = NO_FACTS,
) -> None:
    """Train a model on labelled recordings, and test it on a split that does not leak."""
    from ..datasets.sources import load_dataset
    from ..models.registry import architecture
    from ..predictor.meanings import decide_meanings

    out = out or Path(f"{architecture(arch).name}.safetensors")
    check_output(out, overwrite=overwrite)
    dataset = load_dataset(data, **facts.given())
    check_reports([out, *dataset.files], overwrite, report=report)

    meanings = decide_meanings(dataset.labels, _stated_meanings(meaning))
    if not json:  # before the wait, while a correction costs nothing
        _show_meanings(meanings)

    from ..training.api import train

    keep_freed_memory()
    with watching() as watcher:
        result = train(
            dataset, arch, out=out, split=split, folds=folds, overwrite=overwrite, resume=resume, watcher=watcher,
            epochs=epochs, batch_size=batch_size, window=window, image_size=image_size, denoise=denoise,
            evidence=not no_evidence, pretrained=not from_scratch, weights=weights, seed=seed, meanings=meanings,
        )  # fmt: skip
    show_training(result, out, report, json)


def evaluate(
    model: SavedModel,
    data: Data,
    /,
    *,
    snr: Annotated[float | None, Parameter(help="Add white noise at this signal-to-noise ratio, in dB.")] = None,
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
    facts: FactOptions = NO_FACTS,
) -> None:
    """Test a model on labelled recordings, leaving out any signal that it has seen."""
    from ..datasets.sources import load_dataset
    from ..predictor.storage import load_model
    from ..training.evaluation import evaluate

    dataset = load_dataset(data, **facts.given())
    check_reports([model, *dataset.files], False, report=report)
    result = evaluate(load_model(model), dataset, snr=snr, seed=seed)
    if json:
        emit(result.to_dict())
    else:
        _show_test(result)
    _report(report, f"{model.name} on {Path(data).name}", result, None)


def adapt(
    model: SavedModel,
    data: Data,
    /,
    *,
    fraction: Annotated[float, Parameter(help="The share of each recording to learn from; the rest tests.")] = 0.3,
    out: Annotated[Path | None, Parameter(help="The new model; MODEL-adapted.safetensors by default.")] = None,
    unlabelled: Annotated[bool, Parameter(help="Learn without the labels. DATA that has none needs no flag.")] = False,
    epochs: Epochs = None,
    meaning: Meaning = (),
    seed: Seed = 0,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
    facts: FactOptions = NO_FACTS,
) -> None:
    """Fine-tune a copy of a model for a new load or speed."""
    from ..datasets.sources import load_dataset

    out = out or model.with_name(f"{model.stem}-adapted.safetensors")
    check_output(out, inputs=[model], overwrite=overwrite)
    dataset = load_dataset(data, labelled=False, **facts.given())
    check_reports([model, out, *dataset.files], overwrite, report=report)

    from ..training.adaptation import adapt

    keep_freed_memory()
    with watching() as watcher:
        result = adapt(
            model,
            dataset,
            fraction=fraction,
            out=out,
            unlabelled=unlabelled,
            epochs=epochs,
            seed=seed,
            meanings=_stated_meanings(meaning),
            overwrite=overwrite,
            watcher=watcher,
        )
    if not json:
        _show_meanings(result.model.spec.meanings)
    show_training(result, out, report, json)


def _stated_meanings(options: tuple[str, ...]) -> dict[str, str | None]:
    if wrong := [option for option in options if "=" not in option]:
        raise UsageError(f"--meaning takes LABEL=MEANING, such as N=healthy, not {wrong[0]!r}")
    return {label: meaning for label, _, meaning in (option.rpartition("=") for option in options)}


def _show_meanings(meanings: dict[str, str | None]) -> None:
    from ..diagnosis.result import NO_FAULT

    words = {NO_FAULT: "healthy", None: "other: not healthy, and no known bearing fault"}
    table(["Label", "Means"], ([label, words.get(meaning, meaning)] for label, meaning in meanings.items()))
    if NO_FAULT not in meanings.values():
        say("No label means healthy, so this model will never clear a machine.")
    say("To correct a meaning, add --meaning LABEL=healthy (or inner_race, outer_race, ball, cage or other).")


@contextmanager
def watching() -> Iterator[Watcher]:
    """A bar within each epoch, and a line with the time left after it."""
    with progress_bar() as bar:
        task = bar.add_task("Preparing", total=None)

        def watch(now: Progress) -> None:
            bar.update(
                task,
                description=f"Epoch {now.epoch + 1}",
                total=now.epochs * now.steps,
                completed=now.epoch * now.steps + now.step,
            )
            if done := now.finished:
                left = time.strftime("%H:%M:%S", time.gmtime(done.seconds * (now.epochs - done.epoch)))
                note(
                    f"epoch {done.epoch}/{now.epochs}: loss {done.loss:.3f}, "
                    f"validation loss {done.validation_loss:.3f} and "
                    f"accuracy {done.validation_accuracy:.1%}, {done.seconds:.1f} s; at most {left} left"
                )

        yield watch


def show_training(result: Training, out: Path, report: Path | None, json: bool) -> None:
    if json:
        emit(result.to_dict() | {"model": str(out)})
    else:
        front_end = result.model.spec.front_end
        counts = ", ".join(f"{count} {part}" for part, count in result.windows.items())
        say(
            "",
            f"{result.model.spec.arch}: windows of {front_end.window} samples at {front_end.rate:g} Hz "
            f"({counts}), {result.seconds:.0f} s",
        )
        say(*(f"Note: {warning}" for warning in result.warnings))
        if result.before:
            say(f"Before adapting: {result.before.accuracy:.2%} on the test below")
        if result.test:
            _show_test(result.test)
        if spread := result.cross_validation:
            say(
                f"Over {len(result.folds)} folds, split by {result.split}: {spread['mean']:.2%} +- {spread['std']:.2%} "
                f"({spread['errors']} errors in {spread['windows']} windows). "
                "The model and the test above are the first fold's."
            )
        say(f"Model: {out}")
    _report(report, out.name, result.test, result)


def _show_test(test: Evaluation) -> None:
    noise = "" if test.snr is None else f", at {test.snr:g} dB"
    rate = test.verdict_error_rate
    wrong = "" if rate is None else f", and {rate:.2%} of the verdicts given are wrong"
    say(
        f"Accuracy {test.accuracy:.2%} (split: {test.split}{noise}): "
        f"{test.errors} errors in {test.windows} windows; {test.inconclusive} inconclusive{wrong}",
        ", ".join(f"{name} {value:.2%}" for name, value in list(test.metrics.items())[1:]),
        *(
            [f"{test.left_out} windows were left out, as the model was trained or validated on them."]
            if test.left_out
            else []
        ),
        test.meaning,
        *(f"Note: {warning}" for warning in test.warnings),
    )
    if len(test.labels) <= _MOST_LABELS_SHOWN:
        numbers = range(1, len(test.labels) + 1)
        rows = ([f"{n} {label}", *row] for n, label, row in zip(numbers, test.labels, test.confusion, strict=True))
        table(["true \\ predicted", *map(str, numbers)], rows)


def _report(path: Path | None, title: str, test: Evaluation | None, training: Training | None) -> None:
    if path:
        from ..report.models import model_page
        from ..report.page import write_page

        write_page(path, model_page(title, test, training))
        note(f"Report: {path}")
