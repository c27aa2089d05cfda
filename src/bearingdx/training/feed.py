"""Batches for a network. Work that training never changes is done once, as far as memory allows."""

import numpy as np
import torch

from ..datasets.windows import Windows
from ..dsp.threads import chunks
from ..models.base import Network, Views
from ..predictor.devices import has_bfloat16, precision
from ..predictor.front_end import FrontEnd
from ..predictor.torch_backend import as_tensors

# Without bfloat16 a step needs more memory itself. With these, PHDN needs about 3 GB either way.
_CACHE_BYTES, _CACHE_BYTES_IN_FLOAT32 = 768 << 20, 448 << 20
_FILL_BATCH, _IMAGE_FILL_BATCH = 256, 8


def cache_bytes(device: torch.device) -> int:
    """The room that the feeds of one run share."""
    return _CACHE_BYTES if has_bfloat16(device) else _CACHE_BYTES_IN_FLOAT32


class Feed:
    def __init__(
        self,
        windows: Windows,
        front_end: FrontEnd,
        network: Network,
        device: torch.device,
        *,
        reduced: bool,
        budget: int,
    ) -> None:
        self.windows, self.front_end, self.network = windows, front_end, network
        self.device, self.reduced = device, reduced
        self.labels = torch.from_numpy(windows.labels).to(device)
        self.cache: Views = {}
        self.dtypes: dict[str, torch.dtype] = {}
        self.cached = 0
        if front_end.is_heavy:
            self._fill(budget)

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, chosen: np.ndarray) -> tuple[Views, torch.Tensor]:
        """Views and labels of some windows; those in the cache come first."""
        held, fresh = chosen[chosen < self.cached], chosen[chosen >= self.cached]
        stored = {name: view[held].to(self.dtypes[name]).to(self.device) for name, view in self.cache.items()}
        parts = [stored] if len(held) else []
        parts += [self._compute(fresh)] if len(fresh) else []
        views = parts[0] if len(parts) == 1 else {name: torch.cat([p[name] for p in parts]) for name in parts[0]}
        return views, self.labels[np.concatenate([held, fresh])]

    @torch.no_grad()
    def _compute(self, chosen: np.ndarray | slice) -> Views:
        views = as_tensors(self.front_end.views(self.windows[chosen]), self.device)
        if "image" in views:
            with precision(self.device, reduced=self.reduced):
                views["image"] = self.network.frozen(views["image"])
        return views

    def _fill(self, budget: int) -> None:
        self.network.eval()
        sample = self._compute(slice(0, 1))
        self.dtypes = {name: view.dtype for name, view in sample.items()}
        if self.reduced and "image" in sample and sample["image"].is_floating_point():
            # Any processor can store bfloat16, and twice as many windows then fit.
            sample["image"] = sample["image"].cpu().bfloat16()
        self.cached = min(len(self), budget // sum(view.nbytes for view in sample.values()))
        self.cache = {name: torch.empty((self.cached, *v.shape[1:]), dtype=v.dtype) for name, v in sample.items()}
        for part in chunks(self.cached, _IMAGE_FILL_BATCH if "image" in sample else _FILL_BATCH):
            for name, view in self._compute(part).items():
                self.cache[name][part] = view
