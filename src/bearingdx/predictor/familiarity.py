"""How unlike the training signals a window is, judged by the shape of its spectrum.

Resonances are the signature of a machine and a sensor's place on it. Unlike a network's own features,
which fold everything onto the known classes, they tell another rig, noise or a tone from the known one.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ..models.blocks import fourier_basis, overlapping_frames, power

_FRAME, _HOP = 256, 64
_BINS = slice(1, 89)  # where the band filter is flat
_FLOOR = 0.1  # of the mean power; what lies deeper is the recorder's noise, not the machine
_CLUSTERS_PER_LABEL = 8
_NOISE_STEP_DB = 4
# A spectrum from n frames scatters by about 2 / n in each bin; this much of a mismatch is put down to it.
_SCATTER_ALLOWED = 1.2
# And a match must stand this far above what scatter gives by chance, in squared standard deviations.
_CHANCE = 20
# What a remainder counts for. With it, bearings at another load stay under about 0.25.
_STRICTNESS = 1.3
# Plain noise scores a half where it leaves unexplained this share of what the known shapes leave.
_PLAIN_SHARE = 0.2
# The least score that counts as unfamiliar. A change of load or speed stays under it.
LEAST_THRESHOLD = 0.34


class Familiarity(nn.Module):
    basis: Tensor
    plain: Tensor
    shapes: Tensor
    strictness: Tensor

    def __init__(self, window: int) -> None:
        super().__init__()
        self.frame = min(_FRAME, 1 << (window // 2).bit_length() - 1)
        self.hop = self.frame * _HOP // _FRAME
        bins = slice(_BINS.start, _BINS.stop * self.frame // _FRAME)
        self.scatter = 2 / (1 + (window - self.frame) // self.hop + 1)
        self.register_buffer("basis", fourier_basis(self.frame, bins), persistent=False)
        self.register_buffer("plain", _plain_noises(np.arange(bins.start, bins.stop) / self.frame), persistent=False)
        self.register_buffer("shapes", torch.zeros(1, self.basis.shape[1] // 2))
        self.register_buffer("strictness", torch.tensor(_STRICTNESS))

    def spectrum(self, wave: Tensor) -> Tensor:
        spectrum = power(overlapping_frames(wave[:, 0], self.frame, self.hop) @ self.basis).mean(dim=1)
        return spectrum / (spectrum.mean(dim=1, keepdim=True) + 1e-12)

    def forward(self, wave: Tensor) -> tuple[Tensor, Tensor]:
        """Two scores from 0 to 1: how far each window is from the known shapes, and how much nearer plain noise is.

        Hiss can resemble a resonance as closely as that resonance resembles itself at another load,
        so the first score alone would let it pass.
        """
        shape = _shape(self.spectrum(wave))
        match, mismatch = self._fit(shape, self.shapes)
        _, plain_mismatch = self._fit(shape, self.plain)
        chance = _CHANCE * self.scatter
        distance = 1 - match / (match.square() + self.strictness * mismatch + chance).sqrt()
        return distance, mismatch / (mismatch + plain_mismatch / _PLAIN_SHARE + 2 * chance)

    def _fit(self, shape: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
        """The best match, and the squared remainder that scatter does not account for."""
        match = (shape @ candidates.T).amax(dim=1).clamp_min(0)
        remainder = shape.square().sum(dim=1) - match.square() - _SCATTER_ALLOWED * self.scatter * shape.shape[1]
        return match, remainder.clamp_min(0)

    def learn(self, spectra: Tensor, labels: np.ndarray, lowest_snr_db: float) -> None:
        """Add the typical spectra of each label, clean and under the noise that the network can bear."""
        centres = torch.cat([_centres(spectra[labels == label]) for label in np.unique(labels)])
        noise = [0, *10 ** (-np.arange(lowest_snr_db, 21, _NOISE_STEP_DB) / 10)]
        share = 2 * spectra.shape[1] / self.frame  # of white noise that falls inside our bins
        shapes = torch.cat([_shape((centres + share * level) / (1 + share * level)) for level in noise])
        known = self.shapes[self.shapes.any(dim=1)]
        self.shapes = torch.cat([known, nn.functional.normalize(shapes, dim=1).to(known.device)])


def _shape(spectrum: Tensor) -> Tensor:
    level = torch.log(spectrum + _FLOOR)
    return level - level.mean(dim=1, keepdim=True)


def _plain_noises(frequencies: np.ndarray) -> Tensor:
    """Shapes without any resonance: power laws, and white noise through a low-pass or high-pass filter."""
    slopes = [frequencies**power for power in np.arange(-4, 6.1, 0.25) if power]
    ratios = np.tan(np.pi * frequencies) / np.tan(np.pi * np.arange(0.01, 0.4, 0.005))[:, None]
    filters = [1 / (1 + ratios ** (side * 2 * order)) for side in (-1, 1) for order in (1, 2, 3, 4, 6, 8)]
    spectra = torch.from_numpy(np.vstack([*slopes, *filters]))
    return nn.functional.normalize(_shape(spectra / spectra.mean(dim=1, keepdim=True)), dim=1).float()


def _centres(spectra: Tensor) -> Tensor:
    """Farthest-point clusters. Each has many members, so that no one window's scatter becomes a shape."""
    shapes = _shape(spectra)
    seeds = shapes.mean(dim=0, keepdim=True)
    for _ in range(min(_CLUSTERS_PER_LABEL, len(spectra) // 8) - 1):
        seeds = torch.cat([seeds, shapes[torch.cdist(shapes, seeds).amin(dim=1).argmax()][None]])
    nearest = torch.cdist(shapes, seeds).argmin(dim=1)
    clusters = [spectra[nearest == seed] for seed in range(len(seeds))]
    return torch.stack(
        [cluster.mean(dim=0) for cluster in [spectra, *clusters] if len(cluster) >= min(4, len(spectra))]
    )
