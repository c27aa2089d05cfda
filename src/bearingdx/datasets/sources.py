"""DATA to a Dataset: a named set, a manifest, or a folder with one sub-folder for each label."""

from pathlib import Path
from typing import Any

from ..diagnosis.sensor import vetted
from ..errors import BearingdxError, InputError
from ..facts import Facts
from ..io import FORMATS, read
from ..io.choosing import listed
from ..io.folders import scan
from ..io.listing import Row, is_listing, read_listing
from ..recording import Recording
from .examples import UNLABELLED, Dataset, Example
from .named import NAMED_SETS, named_rows


def load_dataset(data: str | Path | Dataset, *, labelled: bool = True, **facts: Any) -> Dataset:
    """Read every recording of a data set.

    Parameters
    ----------
    data
        A manifest, a folder with one sub-folder for each label, or a named set such as "cwru:load=all".
    labelled
        Whether every recording must have a label.
    **facts
        Any fields of `Facts`. They fill in what a manifest's row leaves out.

    Returns
    -------
    A `Dataset`, whose `examples` each have a `recording`, `label`, `specimen` and `condition`.
    """
    if isinstance(data, Dataset):
        return data
    known = Facts(**facts).checked()
    examples = []
    rows, notes = _rows(data, labelled)
    for row in rows:
        cells = row.cells
        if labelled and "label" not in cells:
            raise InputError(f"{row.place}: has no label; a manifest needs one for every file")
        if cells.get("label", "").casefold() == "inconclusive":
            raise InputError(f"{row.place}: 'inconclusive' is a verdict and cannot be a label; rename it")
        try:
            row_facts = known.with_cells(cells, Path(data).parent)
            recording = read(row.path, **row_facts.for_reading())
            recording.require_rate()
            recording.require_finite()
            recording, sensor = vetted(recording)
            if sensor.dead:
                raise InputError(f"{recording.name}: never changes, as from a dead sensor; remove it")
        except BearingdxError as error:
            raise InputError(f"{row.place}: {error}" if row.place else str(error)) from error
        label = cells.get("label", UNLABELLED)
        origin = (cells.get("specimen"), cells.get("condition"))
        examples.append(Example.of(recording, label, *origin, row_facts.machine, row_facts.speed(recording.rpm)))
    return Dataset(str(data), examples, [*notes, *_reading_notes([example.recording for example in examples])])


def _reading_notes(recordings: list[Recording]) -> list[str]:
    """Each note once, with the files that it is about."""
    files: dict[str, list[str]] = {}
    for recording in recordings:
        for note in recording.notes:
            files.setdefault(note, []).append(str(recording.file))
    return [f"{listed(names, most=3)}: {note}" for note, names in files.items()]


def _rows(data: str | Path, labelled: bool) -> tuple[list[Row], list[str]]:
    """The files of DATA, and notes on those that a folder scan passed over."""
    path = Path(data)
    if isinstance(data, str) and data.partition(":")[0] in NAMED_SETS:
        return named_rows(data), []
    if path.is_file():
        is_recording = path.suffix.lower() in FORMATS and not labelled and not is_listing(path)
        return [Row(path, {}, "")] if is_recording else read_listing(path), []
    if not path.is_dir():
        raise InputError(f"{data}: no such manifest or folder, and not one of {', '.join(NAMED_SETS)}")
    found = scan(path)
    loose = [file for file in found.recordings if file.parent == path]
    rows = [
        Row(file, {"label": file.relative_to(path).parts[0]}, "") for file in found.recordings if file.parent != path
    ]
    notes = list(found.notes)
    if not rows and not labelled:
        rows = [Row(file, {}, "") for file in loose]
    elif loose:
        notes.append(f"Passed over in {path}, as they are in no label's folder: {listed([f.name for f in loose])}.")
    if not rows:
        raise InputError(f"{data}: has no sub-folders of recordings; make one a label, or name a manifest")
    return rows, notes
