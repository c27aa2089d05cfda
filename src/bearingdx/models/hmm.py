"""One discrete hidden Markov model for each class: Baum-Welch to train, Viterbi to score."""

import logging

import numpy as np
import torch
from torch import Tensor

from .base import Network, Shape
from .blocks import fourier_basis, frames, power

STATES, SYMBOLS = 3, 64
_FRAME = 48
_MOST_SEQUENCES = 300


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
        from hmmlearn.hmm import CategoricalHMM
        from sklearn.cluster import KMeans

        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        seed = int(torch.randint(1 << 30, ()))
        spectra = self.spectra(wave).flatten(0, 1).cpu().numpy()
        sample = spectra[:: 1 + len(spectra) // 20_000]
        centres = KMeans(min(SYMBOLS, len(sample)), n_init=1, random_state=seed).fit(sample).cluster_centers_
        self.codebook.copy_(torch.from_numpy(np.resize(centres, self.codebook.shape)))
        for label in labels.unique().tolist():
            sequences = self.symbols(wave[labels == label])[:_MOST_SEQUENCES].cpu().numpy()
            # The priors keep a symbol or move that training never saw from ruling a class out.
            priors = {"startprob_prior": 1.1, "transmat_prior": 1.1, "emissionprob_prior": 1.1}
            chain = CategoricalHMM(
                STATES, n_features=SYMBOLS, n_iter=30, random_state=seed, implementation="scaling", **priors
            )
            chain.fit(sequences.reshape(-1, 1), [sequences.shape[1]] * len(sequences))
            self.log_start[label] = torch.from_numpy(np.log(chain.startprob_))
            self.log_transition[label] = torch.from_numpy(np.log(chain.transmat_))
            self.log_emission[:, label] = torch.from_numpy(np.log(chain.emissionprob_.T))

    def forward(self, wave: Tensor) -> Tensor:
        """The log probability of each class's best state path."""
        first, *rest = self.log_emission[self.symbols(wave)].unbind(dim=1)
        best = self.log_start + first
        for emitted in rest:
            best = (best.unsqueeze(3) + self.log_transition).amax(dim=2) + emitted
        return best.amax(dim=2)
