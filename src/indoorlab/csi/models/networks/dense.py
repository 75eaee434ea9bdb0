"""Matrix multiplication for the CPU, and a linear layer that uses it.

torch dispatches float32 products to MKL, which runs at half oneDNN's speed on AMD's AVX-512 cores.
With AVX-512, large products therefore use oneDNN, and small ones use numpy, which has the lowest
call overhead. Without AVX-512, numpy is the fastest at every size.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_SMALL_MATMUL_THRESHOLD = 1_000_000  # scalar multiplications
_USES_ONEDNN = (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def multiply_matrices(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right`. A large `left` is copied if it is transposed; `right` never is."""
    if left.size * right.shape[1] <= _SMALL_MATMUL_THRESHOLD or not _USES_ONEDNN:
        return left @ right
    rows, weight = torch.from_numpy(np.ascontiguousarray(left)), torch.from_numpy(right.T)
    return torch.ops.mkldnn._linear_pointwise.default(rows, weight, None, "none", [], "").numpy()


def sum_columns(matrices: np.ndarray) -> np.ndarray:
    """Sum `matrices` over axis -2 as a product with ones, several times faster than `sum`."""
    return _get_ones(matrices.shape[-2]) @ matrices


@lru_cache(maxsize=32)
def _get_ones(length: int) -> np.ndarray:
    return np.ones(length, np.float32)


class _LinearFunction(torch.autograd.Function):
    @staticmethod
    @np.errstate(all="ignore")  # Divergence shows in the loss, as with torch's layers.
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight)
        output = multiply_matrices(rows.numpy(), weight.numpy().T)
        output += bias.numpy()
        return torch.from_numpy(output)

    @staticmethod
    @np.errstate(all="ignore")
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, ...]:  # ty: ignore[incompatible-method-override]
        rows, weight = (tensor.numpy() for tensor in ctx.saved_tensors)
        grad_array = output_grad.contiguous().numpy()
        rows_grad = (
            torch.from_numpy(multiply_matrices(grad_array, weight))
            if ctx.needs_input_grad[0]
            else None
        )
        weight_grad = (
            multiply_matrices(grad_array.T, rows)
            if grad_array.size <= rows.size
            else multiply_matrices(rows.T, grad_array).T
        )
        return rows_grad, torch.from_numpy(weight_grad), torch.from_numpy(sum_columns(grad_array))


class Dense(nn.Linear):
    """A version of `nn.Linear` for inputs of shape (rows, features) that is faster on the CPU."""

    def forward(self, input: Tensor) -> Tensor:
        if input.numel() * self.out_features > _SMALL_MATMUL_THRESHOLD and input.is_cpu:
            return _LinearFunction.apply(input.contiguous(), self.weight, self.bias)
        return nn.functional.linear(input, self.weight, self.bias)
