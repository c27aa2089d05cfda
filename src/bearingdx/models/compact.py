"""Our own architecture: three views of a window that vote. The fault evidence joins them in `Fusion`."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .base import Network, Shape, Views
from .blocks import GlobalMean, overlapping_frames, power, row_conv

_FILTERS, _TAPS, _HOP = 32, 64, 16
_BINS_AS_CHANNELS, _ENVELOPE_BANDS = 4, 4
# Added before a logarithm, so that the depth of a valley, which noise would fill, tells the network nothing.
_SPECTRUM_FLOOR, _ENERGY_FLOOR = 0.02, 0.05
_SMOOTHING = 0.05
_DROPOUT = 0.2

# Part of each batch is nearly clean but from a very different machine state, and the rest is buried in noise
# but otherwise hardly changed. Both at once would leave nothing to learn from.
_GROUPS, _NOISY_GROUPS = 8, 5
_PATH_DB, _PATH_KNOTS, _SPEED = 10.0, 24, 0.04
_MILD_PATH, _MILD_SPEED_SHARE = 0.3, 0.25
_LOWEST_SNR_DB, _CLEAN_SNR_DB = -14.0, 10.0
_NOISE_SKEW = 3  # crowds the ratios towards the lowest, where there is most to learn


def _conv(inputs: int, outputs: int, *, kernel: int = 5, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    return row_conv(inputs, outputs, kernel, stride), nn.ReLU(inplace=True)


def _as_row(x: Tensor) -> Tensor:
    """(batch, length, channels) as a channels-last image of one row."""
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def _power_spectrum(x: Tensor, size: int) -> Tensor:
    real, imaginary = torch.view_as_real(torch.fft.rfft(F.pad(x, (0, size - x.shape[-1])))).unbind(dim=-1)
    return torch.addcmul(real * real, imaginary, imaginary)


class Compact(Network):
    taper: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.size = 1 << (shape.window - 1).bit_length()
        self.bins = self.size * 3 // 8  # the usable band
        self.register_buffer("taper", torch.hann_window(shape.window).sqrt(), persistent=False)

        def head(features: int) -> list[nn.Module]:
            return [nn.Dropout(_DROPOUT), nn.Linear(features, shape.classes)]

        self.spectrum = nn.Sequential(
            *_conv(_BINS_AS_CHANNELS, 24),
            nn.MaxPool2d((1, 2)),
            *_conv(24, 32, stride=2),
            *_conv(32, 48, stride=2),
            *_conv(48, 48, kernel=3, stride=2),
            nn.Flatten(),
            *head(48 * -(-self.bins // 64)),
        )
        # A learned filter bank, which starts as Gabor pairs across the band.
        self.bank = nn.Linear(_TAPS, 2 * _FILTERS, bias=False)
        time = torch.arange(_TAPS) - (_TAPS - 1) / 2
        angles = 2 * torch.pi * torch.outer(torch.linspace(0.01, 0.37, _FILTERS), time)
        self.bank.weight.data = torch.cat([angles.cos(), angles.sin()]) * torch.exp(-0.5 * (time / 8) ** 2) / 4
        self.waveform = nn.Sequential(
            nn.BatchNorm2d(_FILTERS),
            *_conv(_FILTERS, 32, stride=2),
            *_conv(32, 48, stride=2),
            *_conv(48, 64, stride=2),
            *_conv(64, 64),
            GlobalMean(),
            *head(64),
        )
        self.envelope = nn.Sequential(
            nn.BatchNorm2d(_ENVELOPE_BANDS),
            *_conv(_ENVELOPE_BANDS, 24),
            *_conv(24, 32, stride=2),
            *_conv(32, 32, stride=2),
            nn.Flatten(),
            *head(32 * self.size // 128),
        )
        self.to(memory_format=torch.channels_last)

    def votes(self, wave: Tensor) -> list[Tensor]:
        """Logits from the spectrum, the waveform and the envelope spectra of four bands."""
        x = wave[:, 0]
        spectrum = _power_spectrum(x * self.taper, self.size)[:, : self.bins] / (x.shape[1] / 2)
        energy = power(self.bank(overlapping_frames(F.pad(x, 2 * [(_TAPS - _HOP) // 2]), _TAPS, _HOP)))
        envelopes = (energy.unflatten(2, (_ENVELOPE_BANDS, -1)).sum(dim=3) + 1e-3).sqrt().transpose(1, 2)
        modulation = _power_spectrum(envelopes / envelopes.mean(dim=2, keepdim=True) - 1, self.size // _HOP)
        return [
            self.spectrum(_as_row(torch.log(spectrum + _SPECTRUM_FLOOR).unflatten(1, (-1, _BINS_AS_CHANNELS)))),
            self.waveform(_as_row(torch.log(energy + _ENERGY_FLOOR))),
            self.envelope(_as_row(torch.log(modulation[..., :-1].transpose(1, 2) / energy.shape[1] + _ENERGY_FLOOR))),
        ]

    def forward(self, wave: Tensor) -> Tensor:
        return torch.stack(self.votes(wave)).sum(dim=0)

    def loss(self, views: Views, labels: Tensor) -> Tensor:
        """Each view must be right by itself as well as with the others, or the easiest would do all the work."""
        votes = torch.stack(self.votes(views["wave"]))
        alone = torch.stack([self.cross_entropy(vote, labels, _SMOOTHING) for vote in votes]).sum()
        return alone + self.cross_entropy(votes.sum(dim=0), labels)

    def augment(self, wave: Tensor) -> Tensor:
        """Another transfer path, speed and noise level. Gain goes with the z-score, and shift with the stride."""
        length, device = wave.shape[1], wave.device
        altered = []
        for number, spectra in enumerate(torch.fft.rfft(wave - wave.mean(dim=1, keepdim=True)).chunk(_GROUPS)):
            clean, count = number >= _NOISY_GROUPS, len(spectra)
            knots = torch.randn(count, 1, _PATH_KNOTS, device=device) * torch.rand(count, 1, 1, device=device)
            path_db = (
                F.interpolate(knots, spectra.shape[1], mode="linear")[:, 0] * _PATH_DB * (1 if clean else _MILD_PATH)
            )
            stretch = _SPEED * (2 * float(torch.rand(())) - 1) * (clean or float(torch.rand(())) < _MILD_SPEED_SHARE)
            x = torch.fft.irfft(spectra * 10 ** (path_db / 20), 2 * round(length * (1 + stretch) / 2))
            x = torch.cat([x, x[:, : length // 8]], dim=1)[:, :length]
            chance = torch.rand(count, 1, device=device)
            snr_db = (
                _CLEAN_SNR_DB + 40 * chance
                if clean
                else _LOWEST_SNR_DB + (_CLEAN_SNR_DB - _LOWEST_SNR_DB) * chance**_NOISE_SKEW
            )
            altered.append(x + torch.randn_like(x) * x.std(dim=1, keepdim=True) * 10 ** (-snr_db / 20))
        return torch.cat(altered)
