"""The library's `diagnose`: a file, a recording or an array to the one answer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import UsageError
from ..facts import Facts
from ..io import read
from ..io.tachometers import tachometer
from ..physics.bearing import Bearing
from ..recording import Recording
from ..units import quantity, sensor_gain
from .answer import answer
from .result import Diagnosis

if TYPE_CHECKING:
    from ..predictor.model import Model


def diagnose(
    recording: Recording | str | Path | ArrayLike,
    bearing: Bearing | str | Sequence[Bearing | str] | None = None,
    *,
    model: "Model | str | Path | None" = None,  # noqa: UP037 (unquoted, it would break inspect.signature)
    tacho: str | int | ArrayLike | None = None,
    **facts: Any,
) -> Diagnosis:
    """Say whether a bearing is damaged, what else the signal shows, and how urgent that is.

    Parameters
    ----------
    recording
        A `Recording`, the path of a file, or one channel's samples.
    bearing
        A designation or a `Bearing`, or a list with every bearing near the sensor.
    model
        A trained model, or its file. It can add to what the physical evidence says, and never clears it.
    tacho
        A file's tachometer channel; or pulses or speeds in rpm over the same time as the samples; or pulse times in s.
    **facts
        Whatever else is known: any field of `Facts`, such as `rate`, `unit`, `rpm` or `machine_file`.

    Returns
    -------
    Diagnosis
        Its `to_dict()` is what `bearingdx diagnose --json` prints.

    Examples
    --------
    >>> from bearingdx.physics.simulator import simulate
    >>> diagnose(simulate("outer_race"), "6205").verdict
    'outer_race'
    """
    named = isinstance(tacho, str | int)
    given: dict[str, Any] = {"bearing": bearing, "tacho": tacho if named else None}
    known = Facts(**given, **facts).checked()
    if isinstance(recording, str | Path):
        recording = read(recording, **known.for_reading())
    elif named:
        raise UsageError("`tacho` names a channel of a file; with samples, give the tachometer's values")
    else:
        recording = completed(
            recording if isinstance(recording, Recording) else Recording(np.asarray(recording)), known
        )
    if tacho is not None and not named:
        recording = with_tacho(recording, np.asarray(tacho, np.float64), known)
    return answer(recording, known, as_model(model))


def completed(recording: Recording, facts: Facts) -> Recording:
    """Samples that came from no file, with the rate, unit and sensitivity that the user gives."""
    samples, unit = recording.samples, facts.unit or recording.unit
    if facts.sensitivity is not None and quantity(unit) in ("raw", None):
        gain, unit = sensor_gain(facts.sensitivity, unit)
        samples = samples * gain
    return replace(recording, samples=samples, rate=facts.rate or recording.rate, unit=unit)


def with_tacho(recording: Recording, values: np.ndarray, facts: Facts, unit: str | None = None) -> Recording:
    if values.ndim != 1:
        raise UsageError(f"`tacho` must be one row of numbers, not shape {values.shape}")
    turning = Recording(values, unit=unit, channel="tacho")
    return replace(recording, tacho=tachometer(turning, recording, facts.pulses or 1))


def as_model(model: Model | str | Path | None) -> Model | None:
    if not isinstance(model, str | Path):
        return model
    from ..predictor.storage import load_model

    return load_model(model)
