"""Depthwise convolutions whose gradients are themselves computed as depthwise convolutions.

On a CPU in bfloat16, torch has a fast backward pass only for 3 x 3 kernels at stride 1. Its backward pass for other
kernels would take half of a MobileNet's training step.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Depthwise(torch.autograd.Function):
    """A depthwise convolution with a square kernel of odd size, and padding of half that size."""

    @staticmethod
    def forward(context: Any, features: Tensor, kernels: Tensor, stride: int) -> Tensor:
        context.save_for_backward(features, kernels)
        context.stride = stride
        return functional.conv2d(features, kernels, None, stride, kernels.shape[2] // 2, groups=len(kernels))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, kernels), stride = context.saved_tensors, context.stride
        batch, channels, height, width = features.shape
        side, spread = kernels.shape[2], gradient
        if stride > 1:
            spread = torch.zeros_like(features)
            spread[..., ::stride, ::stride] = gradient
        of_features = functional.conv2d(spread, kernels.flip(2, 3), None, 1, side // 2, groups=channels)
        # For the kernels' gradient, each channel of each picture is convolved with its own output gradient.
        planes = features.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        each = functional.conv2d(planes, gradient.flatten(0, 1)[:, None], None, 1, side // 2, stride, batch * channels)
        return of_features, each[0, :, :side, :side].reshape(batch, channels, 1, side, side).sum(dim=0), None


def speed_up(network: nn.Module) -> None:
    """Make the network's slow depthwise layers use `Depthwise`, for training on a CPU under bfloat16 autocast.

    The weights and their names are unchanged.
    """
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups == layer.in_channels == layer.out_channels > 1:
            side, stride = layer.kernel_size[0], layer.stride[0]
            shape = layer.kernel_size, layer.stride, layer.padding, layer.dilation
            plain = (side, side), (stride, stride), (side // 2, side // 2), (1, 1)
            if shape == plain and side % 2 and side * stride > 3:
                layer.forward = functools.partial(_forward, layer)  # type: ignore[method-assign]


def _forward(layer: nn.Conv2d, features: Tensor) -> Tensor:
    result: Tensor = Depthwise.apply(features.bfloat16(), layer.weight.bfloat16(), layer.stride[0])
    return result if layer.bias is None else result + layer.bias.bfloat16()[:, None, None]
