"""Where PyTorch runs, and at what precision."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from ..errors import UsageError, first_line

_GRADIENT_TOLERANCE = 0.05  # a GPU convolves with ten-bit mantissas by default


def best_device() -> torch.device:
    """BEARINGDX_DEVICE if it is set, else CUDA if it passes `matches_the_processor`, else the processor.

    Apple's GPU is taken only on request. In several PyTorch releases its channels-last batch
    normalisation crashes or gives wrong gradients (PyTorch issue 175189), and it has no float64.
    """
    if wanted := os.environ.get("BEARINGDX_DEVICE"):
        try:
            return torch.empty(0, device=wanted).device
        except (RuntimeError, AssertionError) as error:
            raise UsageError(f"BEARINGDX_DEVICE={wanted} is not available here; unset it, or use cpu") from error
    cuda = torch.device("cuda")
    return cuda if torch.cuda.is_available() and matches_the_processor(cuda) else torch.device("cpu")


@cache
def matches_the_processor(device: torch.device) -> bool:
    """Whether one step through the layers that our networks are made of gives the processor's gradients."""
    try:
        error = (_trial_gradient(device) - (expected := _trial_gradient(torch.device("cpu")))).norm() / expected.norm()
        problem = "" if error < _GRADIENT_TOLERANCE else f"its gradients are {error:.0%} off"
    except RuntimeError as failure:  # as from a card that this build of PyTorch is too new for
        problem = first_line(failure)
    if problem:
        warnings.warn(f"{device} is not used, as it failed a trial step ({problem})", stacklevel=1)
    return not problem


@torch.enable_grad()
def _trial_gradient(device: torch.device) -> Tensor:
    generator = torch.Generator().manual_seed(0)  # its own, so that the caller's seed is left alone
    wave, kernels = (torch.randn(shape, generator=generator).to(device) for shape in ((8, 4, 1, 256), (8, 4, 1, 5)))
    spectrum = torch.fft.rfft(wave).abs().contiguous(memory_format=torch.channels_last)
    features = F.batch_norm(F.conv2d(spectrum, kernels.requires_grad_()), None, None, training=True)
    return torch.autograd.grad(features.pow(3).sum(), kernels)[0].cpu()


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def precision(device: torch.device, *, reduced: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=reduced and has_bfloat16(device))


@contextmanager
def repeatable_sums() -> Iterator[None]:
    """Left to itself, a GPU sums in whatever order comes, and a seed would not repeat a run."""
    cudnn = torch.backends.cudnn  # its own `flags` also resets the caller's other settings
    before, cudnn.deterministic = cudnn.deterministic, True
    try:
        yield
    finally:
        cudnn.deterministic = before
