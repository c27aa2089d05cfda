"""A network's answer and the fault evidence as one answer, for either back end.

On the machines that it was trained on, the network's probabilities are multiplied by what the evidence meant
there. On any other machine neither has been shown to hold, so the evidence's own verdict stands alone.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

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
# With one bearing a label, nothing shows how far the network carries, so clear evidence must be able to outvote it.
_UNPROVEN_WEIGHT = 0.5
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
    several_bearings: bool  # whether labels stood for several, so that the network is calibrated for new ones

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
        stands_for = np.array([[meaning == each for meaning in meanings] for each in VERDICTS], float)
        verdict = self.columns(evidence, *VERDICT_NAMES)
        learned = self._learned(network, evidence, verdict @ stands_for, threshold)

        same_bearings, same_speed = self._is_like_training(evidence)
        familiar = scipy.special.expit((threshold - distance) / _TRUST_FADES_WITHIN)
        trust = np.maximum(_is_known_bearing(distance), familiar * same_bearings)
        # On its own machine, a signal unlike any before is news that the lack of fault lines does not explain.
        verdict[:, VERDICTS.index(NO_FAULT)] *= ~(same_bearings & same_speed)
        alone = _by_label(verdict, self.prior(evidence), stands_for, learned)

        probabilities = trust[:, None] * learned + (1 - trust[:, None]) * alone
        follows_evidence, has_label = trust < 0.5, (verdict @ stands_for).any(axis=1)
        unfamiliarity = np.where(follows_evidence, np.where(has_label, 0, np.maximum(distance, 1 - trust)), distance)
        return Scores(
            np.where(present[:, None], probabilities, network.probabilities).astype(np.float32),
            np.where(present, unfamiliarity, distance).astype(np.float32),
            present & follows_evidence,
        )

    def _learned(self, network: Scores, evidence: np.ndarray, backing: np.ndarray, threshold: float) -> np.ndarray:
        """The network times the weighed evidence. `backing` is the evidence's confidence in each label."""
        signal, distance = np.log(network.probabilities + 1e-12), network.unfamiliarity
        if not self.several_bearings:
            signal *= (_UNPROVEN_WEIGHT + (1 - _UNPROVEN_WEIGHT) * _is_known_bearing(distance))[:, None]
        learned = scipy.special.softmax(signal + self.inputs(evidence) @ np.transpose(self.weights), axis=1)
        if not self.several_bearings:
            return learned
        # A label that no fault line backs rests on likeness to the training bearings, and is as sure as that is close.
        is_backed = backing[np.arange(len(learned)), learned.argmax(axis=1)] > 0
        doubt = np.interp(distance, [SAME_BEARING, threshold], [0, 1]) * ~is_backed
        return learned + doubt[:, None] * (1 / learned.shape[1] - learned)

    def _is_like_training(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether training had this geometry, and had it at this speed. What is not known is no difference."""
        here, known = self.columns(evidence, *MACHINE_NAMES)[:, None], np.array(self.machines)
        alike = (np.abs(here - known) <= np.multiply(_SAME_MACHINE, known)) | (here == 0) | (known == 0)
        return alike[..., :2].all(axis=2).any(axis=1), alike.all(axis=2).any(axis=1)


def _is_known_bearing(distance: np.ndarray) -> np.ndarray:
    return scipy.special.expit(4 * (1 - distance / SAME_BEARING))


def _by_label(verdict: np.ndarray, prior: np.ndarray, stands_for: np.ndarray, learned: np.ndarray) -> np.ndarray:
    """The evidence's probabilities by label: its confidence for its verdict, and the rest by the prior.

    Labels with one meaning, such as the sizes of a fault, share its probability as `learned` would have it.
    """
    meaningless = ~stands_for.any(axis=0)
    shares = (learned + 1e-9) / ((learned + 1e-9) @ stands_for.T @ stands_for + meaningless)
    named = verdict @ stands_for * shares
    hinted = prior @ stands_for * shares + _LEAST_PRIOR * meaningless
    rest = 1 - named.sum(axis=1, keepdims=True)
    return named + rest * hinted / hinted.sum(axis=1, keepdims=True)
