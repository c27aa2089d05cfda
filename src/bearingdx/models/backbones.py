"""ImageNet networks from timm, cut into a frozen lower part and a fine-tuned upper part."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError, first_line
from .base import Shape
from .blocks import GlobalMean
from .fast_convnext import FastBlock

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SMALLEST_IMAGE = 32


def imagenet_weights(backbone: str, local: Path | None) -> Path:
    """The user's file, or timm's weights from the Hugging Face cache or hub."""
    if local is not None:
        if local.suffix != ".safetensors" or not local.is_file():
            raise InputError(f"{local}: is not a .safetensors file; give --weights timm's file for {backbone}")
        return local
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(f"timm/{backbone}", "model.safetensors")
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(f"timm/{backbone}", "model.safetensors"))
    except Exception as error:  # the hub client has no common root for its network errors
        raise WeightsUnavailableError(
            f"the ImageNet weights {backbone} cannot be had ({type(error).__name__}); save model.safetensors "
            f"from https://huggingface.co/timm/{backbone} and give --weights FILE, or add --from-scratch"
        ) from error


class WeightsUnavailableError(InputError):
    """Pretrained weights are neither in the cache nor within reach."""


def _cut(name: str, net: Any) -> tuple[list[nn.Module], list[nn.Module]]:
    """The input layer and the first two stages, and the rest up to a pooled feature vector."""
    if name.startswith("convnext"):
        for stage in net.stages:
            stage.blocks = nn.Sequential(*map(FastBlock, stage.blocks))
        return [net.stem, *net.stages[:2]], [*net.stages[2:], net.head]
    if name.startswith("resnet"):
        lower = [net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, net.layer2]
        return lower, [net.layer3, net.layer4, GlobalMean()]
    # VGG's first three blocks, or DenseNet's stem and first two, also end at an eighth of the size or less.
    border = 17 if name.startswith("vgg") else 7
    return list(net.features[:border]), [*net.features[border:], GlobalMean()]


class Backbone(nn.Module):
    gain: Tensor
    offset: Tensor

    def __init__(self, shape: Shape) -> None:
        import timm  # slow to import, and only the image networks need it

        super().__init__()
        name = str(shape.backbone)
        # VGG's two 4096-wide layers are left out: they are most of its size, and need 224 px.
        options: dict[str, Any] = {"mlp_ratio": 1 / 512} if name.startswith("vgg") else {}
        net: Any = timm.create_model(name, num_classes=0, **options)
        if shape.weights is not None:
            _load(net, shape.weights, name)
        lower, upper = _cut(name, net)
        self.lower, self.upper = nn.Sequential(*lower), nn.Sequential(*upper)
        self.width: int = net.num_features
        self.is_frozen = shape.pretrained
        self.lower.requires_grad_(not self.is_frozen)
        self.register_buffer("gain", 1 / (255 * torch.tensor(_STD)), persistent=False)
        self.register_buffer("offset", -torch.tensor(_MEAN) / torch.tensor(_STD), persistent=False)
        self.to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> Backbone:
        super().train(mode)
        self.lower.train(mode and not self.is_frozen)  # frozen batch norm keeps ImageNet's statistics
        return self

    def frozen(self, image: Tensor) -> Tensor:
        """Channels last, both in (bytes) and out."""
        return self._lower(image).permute(0, 2, 3, 1) if self.is_frozen else image

    def forward(self, image: Tensor) -> Tensor:
        return self.upper(image.permute(0, 3, 1, 2) if self.is_frozen else self._lower(image))

    def _lower(self, image: Tensor) -> Tensor:
        return self.lower((image.float() * self.gain + self.offset).permute(0, 3, 1, 2))


def _load(net: nn.Module, path: Path, name: str) -> None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file:
            wanted = [key for key in net.state_dict() if not key.startswith("pre_logits") and "num_batches" not in key]
            net.load_state_dict({key: file.get_tensor(key) for key in wanted}, strict=False)
    except (SafetensorError, RuntimeError, OSError) as error:
        raise InputError(f"{path}: holds no weights for {name} ({first_line(error)}); download them again") from error
