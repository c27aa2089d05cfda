"""Labelled windows, kept as places in their recordings so that overlap costs no memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..dsp.noise import with_noise
from ..dsp.segments import standardised
from .evidence import window_evidence
from .examples import Example


@dataclass(frozen=True, eq=False)
class Windows:
    signal: np.ndarray
    length: int
    starts: np.ndarray
    labels: np.ndarray  # places in the model's labels; -1 for none
    pieces: np.ndarray  # which example each window was cut from
    evidence: np.ndarray | None = None
    several_specimens: bool = False  # whether most labels stand for more than one bearing

    @classmethod
    def cut(
        cls,
        examples: Sequence[Example],
        labels: Sequence[str],
        length: int,
        stride: int,
        *,
        features: Sequence[str] = (),
    ) -> "Windows":
        """Every whole window of each example. Evidence is taken inside the example, never beyond it."""
        offsets = np.cumsum([0, *(len(example.recording) for example in examples)])
        starts = [np.arange(0, len(example.recording) - length + 1, stride) for example in examples]
        pieces = np.repeat(np.arange(len(examples)), [len(part) for part in starts])
        codes = np.array([labels.index(e.label) if e.label in labels else -1 for e in examples], np.int64)
        found = None
        if features and examples:
            found = np.concatenate(
                [window_evidence(e, s + length // 2, features) for e, s in zip(examples, starts, strict=True)]
            )
        signal = np.concatenate([np.empty(0, np.float32), *(standardised(e.recording.samples) for e in examples)])
        specimens = Counter(label for label, _ in {(example.label, example.specimen) for example in examples})
        several = 2 * sum(count > 1 for count in specimens.values()) > len(specimens)
        places = np.concatenate([offsets[:0], *starts]) + offsets[pieces]
        return cls(signal, length, places, codes[pieces], pieces, found, several)

    @classmethod
    def of(cls, array: np.ndarray, labels: np.ndarray) -> "Windows":
        """Windows that are already cut, shaped (windows, samples)."""
        count, length = array.shape
        return cls(standardised(array).ravel(), length, np.arange(count) * length, labels, np.arange(count))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Windows":
        evidence = None if self.evidence is None else self.evidence[chosen]
        return replace(
            self, starts=self.starts[chosen], labels=self.labels[chosen], pieces=self.pieces[chosen], evidence=evidence
        )

    @property
    def array(self) -> np.ndarray:
        return sliding_window_view(self.signal, self.length)[self.starts]

    def evidence_or_zeros(self, columns: int) -> np.ndarray:
        """The evidence for each window; all zeros is how a network is told that there is none."""
        return np.zeros((len(self), columns), np.float32) if self.evidence is None else self.evidence

    def noisy(self, snr_db: float | None, seed: int) -> "Windows":
        """With white noise in each window. Evidence came from the clean signal, so it is dropped."""
        if snr_db is None:
            return self
        array = with_noise(self.array, snr_db, np.random.default_rng(seed))
        return replace(Windows.of(array, self.labels), pieces=self.pieces)

    def at_most(self, count: int) -> "Windows":
        """An even selection."""
        return self[np.linspace(0, len(self) - 1, count).astype(int)] if len(self) > count else self
