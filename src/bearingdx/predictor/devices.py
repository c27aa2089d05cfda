"""Where PyTorch runs, and at what precision."""

import os
from functools import cache

import torch

from ..errors import UsageError


def best_device() -> torch.device:
    """BEARINGDX_DEVICE if it is set, else CUDA or the processor.

    Apple's GPU is taken only on request. In PyTorch releases that we admit, its channels-last batch
    normalisation crashes or gives wrong gradients (PyTorch issue 175189), and it has no float64.
    """
    if wanted := os.environ.get("BEARINGDX_DEVICE"):
        try:
            return torch.empty(0, device=wanted).device
        except (RuntimeError, AssertionError) as error:
            raise UsageError(f"BEARINGDX_DEVICE={wanted} is not available here; unset it, or use cpu") from error
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def precision(device: torch.device, *, reduced: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=reduced and has_bfloat16(device))
