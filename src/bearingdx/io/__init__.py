"""Files to recordings: one `read` for every format.

A file goes through these modules, and each rule is in one of them:

    formats    which reader opens it
    readers/   its columns and fields, as the file has them (`tables`; text through `decoding`)
    stated     what its fields say: rate, step, unit, speed, start
    roles      what each column is
    axes       a table with a row for each axis, taken apart
    clocks     which column times a signal, and in what unit (`timing` finds its rate and gaps)
    channels   each column with its role, name and clock
    weighing   the file's facts against its clock and the user's
    choosing   the channels asked for, and a note on those left out
"""

from pathlib import Path

from ..errors import InputError
from ..recording import Recording
from .choosing import Contents, Wanted, contents_of, listed
from .formats import FORMATS, load

__all__ = ["FORMATS", "Contents", "Wanted", "read", "read_all", "read_contents"]


def read_all(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    unit: str | None = None,
    rpm: float | None = None,
    sensitivity: str | float | None = None,
    tacho: str | int | None = None,
    pulses: int | None = None,
    vibration_only: bool = False,
) -> list[Recording]:
    """Read every measured channel of a file.

    Parameters
    ----------
    path : str or Path
        A file in any of the formats in docs/formats.md.
    channel : str or int, optional
        Only this channel: its name, a word of its name, or its number from 1.
    rate : float, optional
        The sample rate in Hz. It outranks a time column, and may not contradict a rate that the file states.
    unit : str, optional
        The samples' unit, such as g, m/s2, mm/s, V or counts. It may not contradict the file's.
    rpm : float, optional
        The shaft speed, which overrides the file's.
    sensitivity : str or float, optional
        Turns volts or counts into a physical unit, as in "100mV/g".
    tacho : str or int, optional
        The channel that holds tachometer pulses, their times, or the speed. It is not returned as a recording.
    pulses : int, optional
        Pulses in a turn; one by default.
    vibration_only : bool
        Leave out channels whose role is not vibration, unless `channel` asks for one.

    Returns
    -------
    list of Recording
        In the file's order. Each one's `notes` say what was left out, split or overruled.
    """
    return read_contents(path, Wanted(channel, rate, unit, rpm, sensitivity, tacho, pulses, vibration_only)).recordings


def read(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    unit: str | None = None,
    rpm: float | None = None,
    sensitivity: str | float | None = None,
    tacho: str | int | None = None,
    pulses: int | None = None,
) -> Recording:
    """Read one channel of a file, with the parameters of `read_all`. Several vibration channels need `channel`."""
    wanted = Wanted(channel, rate, unit, rpm, sensitivity, tacho, pulses, vibration_only=True)
    recordings = read_contents(path, wanted).recordings
    if len(recordings) > 1:
        raise InputError(
            f"{path}: holds several channels ({listed([found.channel for found in recordings])}); "
            "choose one with `channel`"
        )
    return recordings[0]


def read_contents(path: str | Path, wanted: Wanted) -> Contents:
    """The recordings that `read_all` gives, and the roles of the file's other columns."""
    try:
        return contents_of(load(Path(path)), wanted, str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
