"""Where PyTorch runs, and at what precision."""

import ctypes
import os
import platform
from functools import cache

import torch

from ..errors import UsageError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def best_device() -> torch.device:
    """BEARINGDX_DEVICE if it is set, else CUDA, Apple's GPU or the processor."""
    if wanted := os.environ.get("BEARINGDX_DEVICE"):
        try:
            return torch.empty(0, device=wanted).device
        except (RuntimeError, AssertionError) as error:
            raise UsageError(f"BEARINGDX_DEVICE={wanted} is not available here; unset it, or use cpu") from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def precision(device: torch.device, *, reduced: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=reduced and has_bfloat16(device))


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the system, only to fault them in again next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
