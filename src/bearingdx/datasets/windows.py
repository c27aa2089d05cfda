"""Labelled windows, kept as places in their recordings so that overlap costs no memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..dsp.noise import with_noise
from ..dsp.segments import standardised
from ..recording import Recording
from .evidence import whole_evidence, window_evidence
from .examples import Example


@dataclass(frozen=True, eq=False)
class Windows:
    signal: np.ndarray
    length: int
    starts: np.ndarray
    labels: np.ndarray  # places in the model's labels; -1 for none
    pieces: np.ndarray  # which example each window was cut from
    evidence: np.ndarray | None = None
    specimens: tuple[str | None, ...] = ()  # the bearing of each example, where windows were cut from examples

    @classmethod
    def cut(
        cls,
        examples: Sequence[Example],
        labels: Sequence[str],
        length: int,
        stride: int,
        *,
        features: Sequence[str] = (),
        whole: bool = False,
    ) -> Windows:
        """Every whole window of each example, with the evidence that `features` names.

        That is read around the window, or in the `whole` example, and never beyond the example.
        """
        offsets = np.cumsum([0, *(len(example.recording) for example in examples)])
        starts = [_starts(example.recording, length, stride) for example in examples]
        pieces = np.repeat(np.arange(len(examples)), [len(part) for part in starts])
        codes = np.array([labels.index(e.label) if e.label in labels else -1 for e in examples], np.int64)

        def evidence_of(example: Example, own_starts: np.ndarray) -> np.ndarray:
            if whole and len(own_starts):
                return np.tile(whole_evidence(example, features), (len(own_starts), 1))
            return window_evidence(example, own_starts + length // 2, features)

        found = np.concatenate([*map(evidence_of, examples, starts, strict=True)]) if features and examples else None
        signal = np.concatenate([np.empty(0, np.float32), *(standardised(e.recording.samples) for e in examples)])
        places = np.concatenate([offsets[:0], *starts]) + offsets[pieces]
        return cls(signal, length, places, codes[pieces], pieces, found, tuple(e.specimen for e in examples))

    @classmethod
    def of(cls, array: np.ndarray, labels: np.ndarray) -> Windows:
        """Windows that are already cut, shaped (windows, samples)."""
        count, length = array.shape
        return cls(standardised(array).ravel(), length, np.arange(count) * length, labels, np.arange(count))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray | slice) -> Windows:
        evidence = None if self.evidence is None else self.evidence[chosen]
        return replace(
            self, starts=self.starts[chosen], labels=self.labels[chosen], pieces=self.pieces[chosen], evidence=evidence
        )

    @property
    def array(self) -> np.ndarray:
        return sliding_window_view(self.signal, self.length)[self.starts]

    @property
    def bearings(self) -> np.ndarray:
        """The name of each window's specimen; empty where it has none."""
        return (
            np.array([name or "" for name in self.specimens])[self.pieces] if self.specimens else np.full(len(self), "")
        )

    def evidence_or_zeros(self, columns: int) -> np.ndarray:
        """The evidence for each window; all zeros is how a network is told that there is none."""
        return np.zeros((len(self), columns), np.float32) if self.evidence is None else self.evidence

    def noisy(self, snr_db: float | None, seed: int) -> Windows:
        """With white noise in each window. Evidence came from the clean signal, so it is dropped."""
        if snr_db is None:
            return self
        array = with_noise(self.array, snr_db, np.random.default_rng(seed))
        return replace(Windows.of(array, self.labels), pieces=self.pieces, specimens=self.specimens)

    def at_most(self, count: int) -> Windows:
        """An even selection."""
        return self[np.linspace(0, len(self) - 1, count).astype(int)] if len(self) > count else self


def _starts(recording: Recording, length: int, stride: int) -> np.ndarray:
    """No window spans a gap in time."""
    parts = pairwise([0, *recording.breaks, len(recording)])
    return np.concatenate([np.arange(start, stop - length + 1, stride) for start, stop in parts])
