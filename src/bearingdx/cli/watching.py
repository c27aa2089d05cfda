"""watch."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from cyclopts import Parameter

from ..errors import UsageError
from ..facts import Facts
from ..units import known_unit
from .display import emit, note
from .options import NO_FACTS, FactOptions, ModelFile

if TYPE_CHECKING:
    from ..io.live import Frame

_STEADY = 0.05  # a speed column that starts this steady sets the length of a block, and a run-up's does not


class _Input(NamedTuple):
    frames: Iterator[Frame]
    signals: dict[int, dict[str, Any]]  # what is known about each column of vibration, as a Stream's arguments


def watch(
    *,
    model: ModelFile = None,
    dtype: Annotated[
        Literal["int16", "int32", "float32", "float64"] | None,
        Parameter(help="Raw little-endian samples of this type; else text."),
    ] = None,
    channels: Annotated[int, Parameter(help="Interleaved channels in raw input.")] = 1,
    seconds: Annotated[
        float | None, Parameter(help="Signal for each verdict; a second or 30 revolutions by default.")
    ] = None,
    smoothing: Annotated[int, Parameter(help="The answer is the worst of this many blocks.")] = 5,
    json: Annotated[bool, Parameter(help="The output is always JSON lines.")] = True,
    facts: FactOptions = NO_FACTS,
) -> None:
    """Judge samples as they arrive on standard input, and print a JSON line for each block."""
    from ..diagnosis.single import as_model
    from ..diagnosis.stream import Stream

    options = facts.checked().given()
    options.update(model=as_model(model), seconds=seconds, smoothing=smoothing)
    if facts.rate:  # refuse wrong options before waiting for input, whose header may yet state the unit
        Stream(**{name: value for name, value in options.items() if name != "sensitivity"})
    frames, signals = _raw(facts, dtype, channels) if dtype else _text(facts, seconds)
    streams = {column: Stream(**options | own) for column, own in signals.items()}
    for samples, tacho, clock in frames:
        updates = [update for n, stream in streams.items() for update in stream.feed(samples[:, n], tacho, clock)]
        for update in sorted(updates, key=lambda update: update.offset):
            emit(update.to_dict())
    for stream in streams.values():
        for update in stream.finish():
            emit(update.to_dict())


def _raw(facts: Facts, dtype: str, channels: int) -> _Input:
    from ..io.limits import MAX_CHANNELS
    from ..io.live import Frame, raw_frames

    if facts.rate is None:
        raise UsageError("watch needs the sample rate of raw samples; give `rate`")
    if not 1 <= channels <= MAX_CHANNELS:
        raise UsageError(f"--channels must be from 1 to {MAX_CHANNELS}")
    names = [str(column + 1) for column in range(channels)]
    for fact, wanted in (("channel", facts.channel), ("tacho", facts.tacho)):
        if wanted not in (None, *names):
            raise UsageError(f"there is no channel {wanted!r}; give `{fact}` one of {', '.join(names)}")
    chosen = [name for name in names if facts.channel in (None, name) and name != facts.tacho]
    if not chosen:
        raise UsageError("the tachometer's channel is the only one; give --channels, or another `channel`")
    pipe: Any = sys.stdin.buffer
    signals = {names.index(name): {"channel": name} for name in chosen}
    frames = raw_frames(pipe, dtype, channels)
    return _Input((Frame(rows, rows[:, int(facts.tacho) - 1] if facts.tacho else None) for rows in frames), signals)


def _text(facts: Facts, seconds: float | None) -> _Input:
    from ..diagnosis.stream import seconds_for_turns
    from ..io import Wanted
    from ..io.live import read_stream

    pipe: Any = sys.stdin.buffer
    contents, frames = read_stream(pipe, Wanted(**facts.for_reading()), min(seconds or 1.0, 1.0))
    turning, signals = contents.turning, {}
    note(*dict.fromkeys(f"Note: {text}" for head in contents.recordings for text in head.notes))
    for column, head in enumerate(contents.recordings):
        if head.rate is None:
            raise UsageError(f"watch needs the sample rate, and {head.why_no_rate}; give `rate`")
        stated: dict[str, Any] = {"rate": head.rate, "channel": head.channel, "unit": known_unit(head.unit)}
        if turning:
            stated["tacho_unit"] = turning.unit
            steady = head.tacho and head.rpm and abs(head.tacho.values / head.rpm - 1).max() < _STEADY
            if head.rpm and steady and not (seconds or facts.rpm):
                stated["seconds"] = seconds_for_turns(head.rpm)
        elif not facts.rpm:
            stated["rpm"] = head.rpm
        signals[column] = stated
    return _Input(frames, signals)
