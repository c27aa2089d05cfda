"""Which verdict each of a model's labels stands for. A label whose meaning is not certain has none."""

import re
from collections.abc import Mapping, Sequence

from ..diagnosis.result import NO_FAULT
from ..errors import UsageError
from ..physics.bearing import FAULTS

Meanings = dict[str, str | None]

_FAULT_WORDS = {
    "inner_race": r"\b(inner\w*|bpfi|irf?)\b",
    "outer_race": r"\b(outer\w*|bpfo|orf?)\b",
    "ball": r"\b(balls?|ballfault|rollers?|rolling|bsf)\b",
    "cage": r"\b(cage|ftf)\b",
}
_DOUBT = r"\b(no|not|non|without|free|maybe|possibl\w+|suspect\w*|replaced|repaired)\b"
_SOUND = r"healthy?|normal|good|ok|okay|baseline|undamaged|intact|no (fault|damage|defect)( found)?|(fault|defect) free"
# Words that say what or where was measured, and nothing about its state. Beside any other, no label is healthy.
_NEUTRAL = r"\b((ball|roller|rolling( element)?) )?bearings?\b|\b(state|condition|data|load|hp|nm|rpm|hz|de|fe)\b"
_STATED = {**{fault: fault for fault in FAULTS}, "healthy": NO_FAULT, NO_FAULT: NO_FAULT, "other": None}


def guess_meaning(label: str) -> str | None:
    """The verdict that a label's words name beyond doubt, or None.

    >>> [guess_meaning(label) for label in ("IR007", "Normal_0hp", "not OK", "misalignment")]
    ['inner_race', 'no_fault_found', None, None]
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    # Other marks stay, as they may negate or question the word: "!ok", "good?", "health 20%".
    words = " ".join(re.sub(_NEUTRAL, " ", re.sub(r"[\d_\s.,()-]+", " ", spaced)).split())
    if re.fullmatch(_SOUND, words):
        return NO_FAULT
    faults = [fault for fault, pattern in _FAULT_WORDS.items() if re.search(pattern, words)]
    doubtful = re.search(rf"{_DOUBT}|\b({_SOUND})\b|\w or [a-z]{{3}}", words)
    return faults[0] if len(faults) == 1 and not doubtful else None


def decide_meanings(
    labels: Sequence[str], stated: Mapping[str, str | None] | None = None, known: Meanings | None = None
) -> Meanings:
    """Each label's verdict: as the user `stated` it, else as already `known`, else from its words."""
    meanings = dict(known or {label: guess_meaning(label) for label in labels})
    for label, meaning in (stated or {}).items():
        if label not in meanings:
            raise UsageError(f"a meaning is given for {label!r}, which is no label; use {', '.join(labels)}")
        if meaning is not None and meaning not in _STATED:
            raise UsageError(f"{label!r} cannot mean {meaning!r}; choose healthy, {', '.join(FAULTS)} or other")
        meanings[label] = meaning and _STATED[meaning]
    return meanings
