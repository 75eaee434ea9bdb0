"""Convolution layers for ConFi and 1dCNN-CSI in oneDNN's native channels-last memory format.

In the default format, each layer would reorder its input, its output and both their gradients.
"""

from typing import Any

import torch
from torch import Tensor, nn

KERNEL_SIZE = 3


class Conv1d(nn.Conv1d):
    """A convolution along the subcarriers, with output (batch, channels, 1, subcarriers).

    The output is 4-D because channels-last is not available for 3-D tensors.
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, KERNEL_SIZE)

    def forward(self, input: Tensor) -> Tensor:
        images = input.unsqueeze(2) if input.ndim == 3 else input
        return _convolve_channels_last(
            images, self.weight.unsqueeze(2), self.bias, (0, KERNEL_SIZE // 2)
        )


class Conv2d(nn.Conv2d):
    """A channels-last convolution, padded to preserve the image size."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, KERNEL_SIZE)

    def forward(self, input: Tensor) -> Tensor:
        return _convolve_channels_last(
            input, self.weight, self.bias, (KERNEL_SIZE // 2, KERNEL_SIZE // 2)
        )


def _convolve_channels_last(
    images: Tensor, weight: Tensor, bias: Tensor | None, padding: tuple[int, int]
) -> Tensor:
    # `to` also restrides a single-channel tensor, whose format `contiguous` leaves ambiguous.
    return torch.conv2d(images.to(memory_format=torch.channels_last), weight, bias, 1, padding)


class _FlattenFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor) -> Tensor:
        ctx.shape = images.shape
        return images.flatten(1)

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> Tensor:  # ty: ignore[incompatible-method-override]
        return output_grad.reshape(ctx.shape).contiguous(memory_format=torch.channels_last)


class Flatten(nn.Module):
    """A version of `nn.Flatten` whose input gradient is in channels-last format."""

    def forward(self, images: Tensor) -> Tensor:
        return _FlattenFunction.apply(images)
