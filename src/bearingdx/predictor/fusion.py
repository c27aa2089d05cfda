"""A network's answer and the fault evidence as one answer, for either back end.

On the machines that it was trained on, the network's probabilities are multiplied by what the evidence meant
there. On any other machine neither has been shown to hold, so the evidence's own verdict stands alone.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ..datasets.evidence import MACHINE_NAMES, VERDICT_NAMES, VERDICTS
from ..diagnosis.result import NO_FAULT
from ..physics.bearing import FAULTS

PROBABILITY_NAMES = tuple(f"{fault}.probability" for fault in FAULTS)
ALWAYS_READ = ("present", *VERDICT_NAMES, *PROBABILITY_NAMES, *MACHINE_NAMES)
# One bearing under one condition stays under this unfamiliarity.
SAME_BEARING = 0.05
# The evidence misses faults, so it never rules one out by more than this.
_LEAST_PRIOR = 0.02
# By how much the outer-race order, the inner-race order and the speed may differ on what may be the same machine.
_SAME_MACHINE = (0.03, 0.03, 0.1)
_TRUST_FADES_WITHIN = 0.02  # of the threshold, in unfamiliarity


class Scores(NamedTuple):
    """For each window."""

    probabilities: np.ndarray
    unfamiliarity: np.ndarray
    from_evidence_alone: np.ndarray


@dataclass(frozen=True)
class Fusion:
    """What a model has learned about the evidence on its own machines."""

    readings: list[str]  # the names of the features that it weighs
    weights: list[list[float]]  # a row for each label, over `inputs`
    machines: list[list[float]]  # those trained on, each as MACHINE_NAMES
    signal_weight: float  # what the network's word counts for on a bearing that it does not know

    @property
    def features(self) -> tuple[str, ...]:
        return (*ALWAYS_READ, *self.readings)

    def fits(self, labels: int) -> bool:
        """Whether the numbers have the shapes that a model with this many labels needs."""
        shapes = np.shape(self.weights), np.shape(self.machines)[1:]
        return shapes == ((labels, 1 + len(VERDICTS) + len(self.readings)), (len(MACHINE_NAMES),))

    def columns(self, evidence: np.ndarray, *names: str) -> np.ndarray:
        return evidence[:, [self.features.index(name) for name in names]].astype(np.float64)

    def prior(self, evidence: np.ndarray) -> np.ndarray:
        """The evidence's probability for each of VERDICTS."""
        faults = self.columns(evidence, *PROBABILITY_NAMES)
        return np.c_[faults, np.prod(1 - faults, axis=1)] + _LEAST_PRIOR

    def inputs(self, evidence: np.ndarray) -> np.ndarray:
        """A one, the log of each prior, and the readings; all zero where there is no evidence."""
        inputs = np.c_[np.ones(len(evidence)), np.log(self.prior(evidence)), self.columns(evidence, *self.readings)]
        return inputs * self.columns(evidence, "present")

    def fuse(self, network: Scores, evidence: np.ndarray, meanings: list[str | None], threshold: float) -> Scores:
        """`evidence` has a column for each of `features`. Without any, the network's scores come back as they are."""
        present = self.columns(evidence, "present")[:, 0] > 0
        distance = network.unfamiliarity.astype(np.float64)
        known_bearing = expit(4 * (1 - distance / SAME_BEARING))
        weight = self.signal_weight + (1 - self.signal_weight) * known_bearing
        signal = weight[:, None] * np.log(network.probabilities + 1e-12)
        learned = softmax(signal + self.inputs(evidence) @ np.transpose(self.weights), axis=1)

        same_bearings, same_speed = self._is_like_training(evidence)
        familiar = expit((threshold - distance) / _TRUST_FADES_WITHIN)
        trust = np.maximum(known_bearing, familiar * same_bearings)
        verdict = self.columns(evidence, *VERDICT_NAMES)
        # On its own machine, a signal unlike any before is news that the lack of fault lines does not explain.
        verdict[:, VERDICTS.index(NO_FAULT)] *= ~(same_bearings & same_speed)
        backed, alone = self._by_label(verdict, evidence, learned, meanings)

        probabilities = trust[:, None] * learned + (1 - trust[:, None]) * alone
        follows_evidence = trust < 0.5
        unfamiliarity = np.where(follows_evidence, np.where(backed, 0, np.maximum(distance, 1 - trust)), distance)
        return Scores(
            np.where(present[:, None], probabilities, network.probabilities).astype(np.float32),
            np.where(present, unfamiliarity, distance).astype(np.float32),
            present & follows_evidence,
        )

    def _is_like_training(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether training had this geometry, and had it at this speed. What is not known is no difference."""
        here, known = self.columns(evidence, *MACHINE_NAMES)[:, None], np.array(self.machines)
        alike = (np.abs(here - known) <= np.multiply(_SAME_MACHINE, known)) | (here == 0) | (known == 0)
        return alike[..., :2].all(axis=2).any(axis=1), alike.all(axis=2).any(axis=1)

    def _by_label(
        self, verdict: np.ndarray, evidence: np.ndarray, learned: np.ndarray, meanings: list[str | None]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether a label stands for the evidence's verdict, and the evidence's probabilities by label.

        Labels with one meaning, such as the sizes of a fault, share its probability as the network would have it.
        """
        stands_for = np.array([[meaning == each for meaning in meanings] for each in VERDICTS], float)
        shares = (learned + 1e-9) / ((learned + 1e-9) @ stands_for.T @ stands_for + ~stands_for.any(axis=0))
        named = verdict @ stands_for * shares
        hinted = self.prior(evidence) @ stands_for * shares + _LEAST_PRIOR * ~stands_for.any(axis=0)
        rest = 1 - named.sum(axis=1, keepdims=True)
        return named.any(axis=1), named + rest * hinted / hinted.sum(axis=1, keepdims=True)
