"""One discrete hidden Markov model for each class: Baum-Welch to train, Viterbi to score."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .base import Network, Shape
from .blocks import fourier_basis, frames, power

STATES, SYMBOLS = 3, 64
_FRAME = 48
_MOST_SEQUENCES, _ITERATIONS = 300, 30
_SHAPES = ((STATES,), (STATES, STATES), (STATES, SYMBOLS))
PSEUDO_COUNT = 0.1  # keeps a symbol or move that training never saw from ruling a class out


class Chain(NamedTuple):
    start: np.ndarray
    transition: np.ndarray
    emission: np.ndarray


def baum_welch_step(chain: Chain, sequences: np.ndarray) -> Chain:
    """One re-estimation from symbols shaped (sequences, steps), by the scaled forward-backward algorithm."""
    emitted = chain.emission.T[sequences.T]  # (steps, sequences, states)
    forward, backward, scale = np.empty_like(emitted), np.ones_like(emitted), np.empty_like(emitted[..., :1])
    for step in range(len(emitted)):
        joint = (forward[step - 1] @ chain.transition if step else chain.start) * emitted[step]
        scale[step] = joint.sum(axis=1, keepdims=True)
        forward[step] = joint / scale[step]
    emitted /= scale
    for step in reversed(range(1, len(emitted))):
        backward[step - 1] = (emitted[step] * backward[step]) @ chain.transition.T
    states = forward * backward
    moves = chain.transition * np.einsum("tsi,tsj->ij", forward[:-1], (emitted * backward)[1:])
    symbols = [np.bincount(sequences.T.ravel(), share.ravel(), SYMBOLS) for share in states.transpose(2, 0, 1)]
    counts = (each + PSEUDO_COUNT for each in (states[0].sum(axis=0), moves, np.array(symbols)))
    return Chain(*(each / each.sum(axis=-1, keepdims=True) for each in counts))


class HMM(Network):
    """A symbol is the codebook entry nearest to the log spectrum of a short frame."""

    basis: Tensor
    codebook: Tensor
    log_start: Tensor
    log_transition: Tensor
    log_emission: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.register_buffer("basis", fourier_basis(_FRAME, slice(0, 18)), persistent=False)
        self.register_buffer("codebook", torch.zeros(SYMBOLS, 18))
        self.register_buffer("log_start", torch.zeros(shape.classes, STATES))
        self.register_buffer("log_transition", torch.zeros(shape.classes, STATES, STATES))
        self.register_buffer("log_emission", torch.zeros(SYMBOLS, shape.classes, STATES))

    def spectra(self, wave: Tensor) -> Tensor:
        return torch.log(power(frames(wave, _FRAME) @ self.basis) + 1)

    def symbols(self, wave: Tensor) -> Tensor:
        # In double precision, so that rounding does not tip a frame to another symbol in another batch.
        spectra, codebook = self.spectra(wave).double(), self.codebook.double()
        return (codebook.square().sum(dim=1) - 2 * spectra @ codebook.T).argmin(dim=2)

    def estimate(self, wave: Tensor, labels: Tensor) -> None:
        from sklearn.cluster import KMeans

        seed = int(torch.randint(1 << 30, ()))
        spectra = self.spectra(wave).flatten(0, 1).cpu().numpy()
        sample = spectra[:: 1 + len(spectra) // 20_000]
        centres = KMeans(min(SYMBOLS, len(sample)), n_init=1, random_state=seed).fit(sample).cluster_centers_
        self.codebook.copy_(torch.from_numpy(np.resize(centres, self.codebook.shape)))
        for label in labels.unique().tolist():
            sequences = self.symbols(wave[labels == label])[:_MOST_SEQUENCES].cpu().numpy()
            rng = np.random.default_rng(seed)
            chain = Chain(*(rng.dirichlet(np.ones(shape[-1]), shape[:-1]) for shape in _SHAPES))
            for _ in range(_ITERATIONS):
                chain = baum_welch_step(chain, sequences)
            self.log_start[label] = torch.from_numpy(np.log(chain.start))
            self.log_transition[label] = torch.from_numpy(np.log(chain.transition))
            self.log_emission[:, label] = torch.from_numpy(np.log(chain.emission.T))

    def forward(self, wave: Tensor) -> Tensor:
        """The log probability of each class's best state path."""
        first, *rest = self.log_emission[self.symbols(wave)].unbind(dim=1)
        best = self.log_start + first
        for emitted in rest:
            best = (best.unsqueeze(3) + self.log_transition).amax(dim=2) + emitted
        return best.amax(dim=2)
