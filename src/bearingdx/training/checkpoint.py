"""The state of a training run, and keeping it on disk between epochs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from ..errors import InputError, first_line
from ..predictor.tensor_files import save_arrays
from .results import Epoch


@dataclass
class State:
    network: nn.Module
    optimizer: torch.optim.Optimizer
    history: list[Epoch] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    def changing(self) -> dict[str, Tensor]:
        frozen = {name for name, parameter in self.network.named_parameters() if not parameter.requires_grad}
        return {name: tensor for name, tensor in self.network.state_dict().items() if name not in frozen}

    def record(self, epoch: Epoch) -> None:
        if all(epoch.validation_loss <= earlier.validation_loss for earlier in self.history):
            self.best.clear()
            self.best.update({name: tensor.to("cpu", copy=True) for name, tensor in self.changing().items()})
        self.history.append(epoch)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: str  # of the settings and the data, so that another run's state is never picked up
    resume: bool

    def store(self, state: State) -> None:
        tensors = {f"now/{name}": tensor for name, tensor in state.changing().items()}
        tensors |= {f"best/{name}": tensor for name, tensor in state.best.items()}
        for index, moments in state.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        save_arrays(self.path, arrays, {"key": self.key, "history": json.dumps([asdict(e) for e in state.history])})

    def restore(self, state: State) -> None:
        if not (self.resume and self.path.exists()):
            return
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("key") != self.key:
                    raise InputError(f"{self.path}: is from other data or settings; repeat those, or drop --resume")
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(f"{self.path}: is damaged ({first_line(error)}); drop --resume") from error
        state.network.load_state_dict(groups.pop("now"), strict=False)
        state.best = groups.pop("best")
        state.history = [Epoch(**epoch) for epoch in json.loads(metadata["history"])]
        # The fused optimiser walks memory, so each moment must be laid out as its parameter is.
        parameters = [parameter for group in state.optimizer.param_groups for parameter in group["params"]]
        moments = {
            int(index): {
                name: torch.empty_like(parameters[int(index)]).copy_(tensor) if name != "step" else tensor
                for name, tensor in saved.items()
            }
            for index, saved in groups.items()
        }
        state.optimizer.load_state_dict({**state.optimizer.state_dict(), "state": moments})
