"""Learning what the fault evidence means on the user's own machines, starting from what it means on any."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..datasets.evidence import MACHINE_NAMES, VERDICTS, short_stretch, whole_evidence
from ..datasets.examples import Example
from ..physics.bearing import FAULTS
from ..predictor.fusion import Fusion
from ..predictor.meanings import Meanings

# Not a line's significance, which grows with the length of the recording and so means nothing by itself.
_OF_EACH_FAULT = ("size", "sidebands")
_OVERALL = ("ball.bursts", "kurtosis.whole_band", "kurtosis.whitened", "kurtosis.highest", "stranger.size")
READINGS = [*(f"{fault}.{reading}" for fault in FAULTS for reading in _OF_EACH_FAULT), *_OVERALL]
_MOST_EXAMPLES, _LONGEST_STRETCHES, _SHORT_STRETCHES = 200, 20, 2
# A bearing counts as this many observations, however long it was recorded: its windows only repeat each other.
_OBSERVATIONS_A_BEARING = 4.0
# The standard deviations that the weights may have before any data are seen, over standardised inputs.
_PRIOR_SPREAD, _SHARED_SPREAD, _OWN_SPREAD, _BIAS_SPREAD = 0.5, 0.7, 0.6, 2.0
_LEAST_SCALE = 0.3  # of an input, so that one which hardly varies in training is not blown up


def fit_fusion(examples: list[Example], meanings: Meanings, *, several_bearings: bool) -> Fusion:
    """Weigh the evidence in labelled examples. Where they give none, the evidence serves on other machines only."""
    labels = list(meanings)
    fusion = Fusion(READINGS, [], [], several_bearings)
    rows, evidence = _read(examples, fusion)
    inputs = fusion.inputs(evidence)
    if {example.label for example in rows} != set(labels):
        unknown = [[0.0] * len(MACHINE_NAMES)]
        return replace(fusion, weights=np.zeros((len(labels), inputs.shape[1])).tolist(), machines=unknown)
    codes = np.array([labels.index(example.label) for example in rows])
    weights = _fit_weights(inputs, codes, _row_weights(rows), list(meanings.values()))
    return replace(fusion, weights=weights.tolist(), machines=_machines(fusion, evidence))


def with_machines_of(fusion: Fusion, examples: list[Example]) -> Fusion:
    """The same weights, trusted at these examples' bearings and speeds too."""
    return replace(fusion, machines=fusion.machines + _machines(fusion, _read(examples, fusion)[1]))


def _machines(fusion: Fusion, evidence: np.ndarray) -> list[list[float]]:
    rounded = {tuple(float(f"{value:.3g}") for value in row) for row in fusion.columns(evidence, *MACHINE_NAMES)}
    return [list(row) for row in sorted(rounded)]


def _read(examples: list[Example], fusion: Fusion) -> tuple[list[Example], np.ndarray]:
    """Long and short stretches, since short ones give noisier readings and a model is asked about both."""
    labels = dict.fromkeys(example.label for example in examples)
    stretches = []
    for label in labels:
        own = [example for example in examples if example.label == label and example.has_evidence]
        for example in own[:: 1 + len(own) * len(labels) // _MOST_EXAMPLES]:
            length, short = len(example.recording), short_stretch(example)
            stretches.append(example.cut(0, min(length, _LONGEST_STRETCHES * short)))
            if length >= _SHORT_STRETCHES * short:
                starts = np.linspace(0, length - short, _SHORT_STRETCHES).astype(int).tolist()
                stretches += [example.cut(start, start + short) for start in starts]
    evidence = np.reshape([whole_evidence(e, fusion.features) for e in stretches], (-1, len(fusion.features)))
    present = fusion.columns(evidence, "present")[:, 0] > 0
    return [stretch for stretch, kept in zip(stretches, present, strict=True) if kept], evidence[present]


def _row_weights(rows: list[Example]) -> np.ndarray:
    """Labels count alike, and so do a label's bearings: what was recorded most is not what is likeliest in service."""
    stretches = Counter((example.label, example.specimen) for example in rows)
    bearings = Counter(label for label, _ in stretches)
    for_each_label = _OBSERVATIONS_A_BEARING * len(stretches) / len(bearings)
    return np.array([for_each_label / bearings[e.label] / stretches[e.label, e.specimen] for e in rows])


def _fit_weights(inputs: np.ndarray, codes: np.ndarray, counts: np.ndarray, meanings: list[str | None]) -> np.ndarray:
    """Logistic regression with a Gaussian prior, whose mean gives each label the probability of its meaning.

    Besides its own weights, each label has a share in those that all faults have in common, so that what a
    faint outer-race line meant in training also holds for a faint inner-race one.
    """
    centre = np.r_[0, np.average(inputs[:, 1:], axis=0, weights=counts)]
    scale = np.r_[1, np.maximum(inputs[:, 1:].std(axis=0), _LEAST_SCALE)]
    standardised, truth = (inputs - centre) / scale, np.eye(len(meanings))[codes]
    names = ["one", *VERDICTS, *READINGS]

    def own_input(suffix: str) -> np.ndarray:
        return np.array([[name == f"{meaning}{suffix}" for name in names] for meaning in meanings]) * scale

    start = own_input("")
    patterns = [own_input(f".{reading}") for reading in _OF_EACH_FAULT]
    shared = np.array([_PRIOR_SPREAD * start, *(_SHARED_SPREAD * each / (each.max() or 1) for each in patterns)])
    own_spread = np.r_[_BIAS_SPREAD, np.full(len(names) - 1, _OWN_SPREAD)]
    start[:, 0] = start @ (centre / scale)

    def weights_of(z: np.ndarray) -> np.ndarray:
        return start + np.tensordot(z[: len(shared)], shared, 1) + z[len(shared) :].reshape(start.shape) * own_spread

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(standardised @ weights_of(z).T, axis=1)
        slope = (counts[:, None] * (np.exp(logs) - truth)).T @ standardised
        gradient = np.r_[np.tensordot(shared, slope, 2), (slope * own_spread).ravel()]
        return z @ z / 2 - counts @ (truth * logs).sum(axis=1), z + gradient

    weights = weights_of(minimize(loss, np.zeros(len(shared) + start.size), jac=True, method="L-BFGS-B").x) / scale
    weights[:, 0] -= weights @ centre
    return weights
