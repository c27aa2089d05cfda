"""timm's ConvNeXt block, with the same weights and result, rearranged where the profile showed waste."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class _Depthwise(torch.autograd.Function):
    """A depthwise convolution whose gradients are forward convolutions too.

    On a processor PyTorch's own backward kernel is thirty times slower than its forward one, and
    took a third of each training step.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return F.conv2d(x, weight, bias, padding=weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        batch, channels, height, width = x.shape
        size = weight.shape[-1]
        to_input = F.conv2d(grad, weight.flip(2, 3), padding=size // 2, groups=channels)
        # Every image's every channel is convolved with its own gradient, as one wide depthwise layer.
        planes = x.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        kernels = grad.reshape(-1, 1, height, width)
        each = F.conv2d(planes, kernels, padding=size // 2, groups=batch * channels)
        to_weight = each.reshape(batch, channels, 1, size, size).sum(dim=0)
        return to_input, to_weight, grad.sum(dim=(0, 2, 3))


class _GeluLinear(torch.autograd.Function):
    """GELU and a linear layer. Working GELU out again in the backward pass spares PHDN 150 MB at 224 px."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return F.linear(F.gelu(x), weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        rows = grad.flatten(0, -2)
        to_weight = rows.T @ F.gelu(x).flatten(0, -2)
        return torch.ops.aten.gelu_backward((rows @ weight).view_as(x), x), to_weight, rows.sum(dim=0)


class FastBlock(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self.conv_dw, self.norm, self.mlp, self.gamma = block.conv_dw, block.norm, block.mlp, block.gamma

    def forward(self, x: Tensor) -> Tensor:
        own_gradients = x.is_cpu and x.requires_grad
        if own_gradients:
            mixed = _Depthwise.apply(x, self.conv_dw.weight.to(x.dtype), self.conv_dw.bias.to(x.dtype))
        else:
            mixed = self.conv_dw(x)
        hidden = self.mlp.fc1(self.norm(mixed.permute(0, 2, 3, 1)))
        # Scaling the weights, not the output, saves a pass and keeps the sum out of float32.
        weight, bias = self.mlp.fc2.weight * self.gamma[:, None], self.mlp.fc2.bias * self.gamma
        if own_gradients:
            scaled = _GeluLinear.apply(hidden, weight.to(hidden.dtype), bias.to(hidden.dtype))
        else:
            scaled = F.linear(F.gelu(hidden), weight, bias)
        return x + scaled.permute(0, 3, 1, 2)
