"""The forward and backward passes of one self-attention layer, optimised for the CPU.

The per-head matrix products are tiny, and numpy runs a stack of them on strided views twice as fast
as torch. Inside the layer, arrays have shape (features, batch * tokens), so that every pass runs
along long contiguous rows. The softmax is not normalised: the context vectors, which have fewer
elements, are divided by its sums instead.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from indoorlab.csi.models.networks.dense import multiply_matrices, sum_columns

LAYER_NORM_EPSILON = 1e-5
_LN_2 = math.log(2)  # Scores are scaled to base 2, because exp2 is faster than exp.
_MAX_EXP_SUM = 2.0**60  # Softmax sums within this factor of 1 are far from float32's limits.
_CACHE_BYTES = 2**20  # Larger score arrays are processed per head, to stay in the CPU cache.


@dataclass
class HeadLayout:
    """The dimensions that split a layer's features into attention heads."""

    head_count: int
    token_count: int
    scale: float  # multiplies the attention scores

    def split_heads(self, features: np.ndarray, projection_count: int) -> np.ndarray:
        """Return a view of `features` as (projections, heads, batch, head_width, tokens).

        `features` has shape (projection_count * width, batch * tokens).
        """
        batch_size = features.shape[1] // self.token_count
        shape = self.head_count, projection_count, -1, batch_size, self.token_count
        return features.reshape(shape).transpose(1, 0, 3, 2, 4)


class Weights(NamedTuple):
    """Views of a layer's parameters, each as the array type of the library that uses it."""

    qkv_weight: np.ndarray
    qkv_bias: np.ndarray
    output_weight: np.ndarray
    output_bias: np.ndarray
    norm_weight: Tensor
    norm_bias: Tensor

    @classmethod
    def from_parameters(cls, parameters: Sequence[Tensor]) -> Weights:
        """Wrap `parameters`, given in the order of the fields, without copying them."""
        *linear_parameters, norm_weight, norm_bias = parameters
        return cls._make(
            [*(tensor.detach().numpy() for tensor in linear_parameters), norm_weight, norm_bias]
        )


class ForwardCache(NamedTuple):
    """The intermediate values of a forward pass that the backward pass needs."""

    qkv: np.ndarray  # (3 * width, batch * tokens), with the queries scaled
    exp_scores: np.ndarray  # (heads, batch, keys, queries)
    exp_sums: np.ndarray  # (heads, batch, 1, queries)
    context: np.ndarray  # (width, batch * tokens)
    residual_sum: Tensor  # (batch * tokens, width), the input of the layer norm
    moments: list[Tensor]  # the layer norm's mean and reciprocal standard deviation


@np.errstate(all="ignore")  # Overflow is checked explicitly below.
def apply_attention(
    layout: HeadLayout, weights: Weights, rows: np.ndarray
) -> tuple[Tensor, ForwardCache]:
    """Return norm(rows + out(attention(rows))) and the cache for the backward pass.

    `rows` and the output have shape (batch * tokens, width).
    """
    qkv = multiply_matrices(weights.qkv_weight, rows.T)
    qkv += weights.qkv_bias[:, None]
    query, key, value = layout.split_heads(qkv, 3)
    query *= layout.scale / _LN_2
    exp_scores, exp_sums = _exponentiate_scores(key.mT @ query)
    if not (exp_sums.min() > 1 / _MAX_EXP_SUM and exp_sums.max() < _MAX_EXP_SUM):
        scores = key.mT @ query
        scores -= scores.max(axis=2, keepdims=True)
        exp_scores, exp_sums = _exponentiate_scores(scores)
    context = np.empty(rows.shape[::-1], rows.dtype)
    head_context = layout.split_heads(context, 1)[0]
    np.matmul(value, exp_scores, out=head_context)
    head_context /= exp_sums

    update = multiply_matrices(context.T, weights.output_weight.T)
    update += rows
    update += weights.output_bias
    residual_sum = torch.from_numpy(update)
    output, *moments = torch.native_layer_norm(
        residual_sum, rows.shape[1:], weights.norm_weight, weights.norm_bias, LAYER_NORM_EPSILON
    )
    return output, ForwardCache(qkv, exp_scores, exp_sums, context, residual_sum, moments)


def _exponentiate_scores(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    torch.from_numpy(scores).exp2_()
    return scores, sum_columns(scores)[:, :, None]


def _compute_qkv_grad(
    layout: HeadLayout, cache: ForwardCache, context_grad: np.ndarray
) -> np.ndarray:
    qkv, exp_scores, exp_sums, context, *_ = cache
    qkv_grad = np.empty_like(qkv)
    query, key, value = layout.split_heads(qkv, 3)
    query_grad, key_grad, value_grad = layout.split_heads(qkv_grad, 3)
    head_grad = layout.split_heads(context_grad, 1)[0]
    head_context = layout.split_heads(context, 1)[0]
    head_grad /= exp_sums
    # The mean gradient under each query's attention weights, for the softmax Jacobian.
    mean_grad = np.einsum("hbwq,hbwq->hbq", head_grad, head_context)[:, :, None]
    head_indices = range(layout.head_count) if exp_scores.nbytes > _CACHE_BYTES else [slice(None)]
    for head in head_indices:
        scores_grad = value[head].mT @ head_grad[head]
        torch.from_numpy(scores_grad).sub_(torch.from_numpy(mean_grad[head]))
        scores_grad *= exp_scores[head]
        np.matmul(head_grad[head], exp_scores[head].mT, out=value_grad[head])
        np.matmul(key[head], scores_grad, out=query_grad[head])
        np.matmul(query[head], scores_grad.mT, out=key_grad[head])
    query_grad *= layout.scale
    key_grad *= _LN_2
    return qkv_grad


class AttentionFunction(torch.autograd.Function):
    """The autograd function of `apply_attention`. Parameters are in the order of `Weights`."""

    @staticmethod
    def forward(ctx: Any, layout: HeadLayout, rows: Tensor, *parameters: Tensor) -> Tensor:
        weights, inputs = Weights.from_parameters(parameters), rows.numpy()
        output, cache = apply_attention(layout, weights, inputs)
        ctx.saved_state = layout, weights, inputs, cache
        return output

    @staticmethod
    @np.errstate(all="ignore")  # Divergence shows in the loss, as with torch's layers.
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, ...]:  # ty: ignore[incompatible-method-override]
        layout, weights, rows, cache = ctx.saved_state
        del ctx.saved_state  # Otherwise it would live as long as the loss tensor.
        layer_norm_backward = torch.ops.aten.native_layer_norm_backward.default
        residual_grad, norm_weight_grad, norm_bias_grad = layer_norm_backward(
            output_grad, cache.residual_sum, rows.shape[1:], *cache.moments,
            weights.norm_weight, weights.norm_bias, [True] * 3,
        )  # fmt: skip
        update_grad = residual_grad.numpy()
        context_grad = multiply_matrices(weights.output_weight.T, update_grad.T)
        qkv_grad = _compute_qkv_grad(layout, cache, context_grad)
        linear_grads = (
            multiply_matrices(qkv_grad, rows),
            sum_columns(qkv_grad.T),
            multiply_matrices(cache.context, update_grad).T,
            sum_columns(update_grad),
        )
        rows_grad = update_grad  # accumulated in place, which overwrites `update_grad`
        rows_grad += multiply_matrices(weights.qkv_weight.T, qkv_grad).T
        return (
            None,
            residual_grad,  # shares its memory with `rows_grad`
            *map(torch.from_numpy, linear_grads),
            norm_weight_grad,
            norm_bias_grad,
        )
