"""MHSA-EC (Liu et al., 2022), and MHSA, which is the same network without effective CSI."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.amplitude_features import compute_effective_csi, scale_min_max
from indoorlab.csi.models.base import Settings
from indoorlab.csi.models.networks import attention
from indoorlab.csi.models.networks.dense import Dense
from indoorlab.csi.models.networks.neural_model import PAPER_SPACE, TRAINING_DEFAULTS, NeuralModel

# The names of these submodules in the weight keys of saved models. The attribute names of all other
# submodules are weight keys as they are.
_SAVED_NAMES = {"embedding": "widen", "classifier": "decide"}
KERNEL_SIZE = 3


class SelfAttention(nn.Module):
    """Multi-head self-attention with a residual connection and layer normalisation.

    The input and the output have shape (batch * tokens, width).
    """

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count, self.head_width = head_count, width // head_count
        self.scale = self.head_width**-0.5
        self.project = nn.Linear(width, 3 * width)  # ordered by head, then query, key and value
        self.out = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width, attention.LAYER_NORM_EPSILON)

    def compute_attention(self, rows: Tensor, token_count: int) -> tuple[Tensor, Tensor]:
        """Return the attention weights and the values for `rows` (batch * tokens, width).

        Their shapes are (batch * heads, tokens, tokens) and (batch * heads, tokens, head_width).
        """
        qkv = self.project(rows).view(-1, token_count, self.head_count, 3, self.head_width)
        query, key, value = qkv.permute(3, 0, 2, 1, 4).flatten(1, 2)
        return (query @ key.mT * self.scale).softmax(dim=-1), value

    def forward(self, rows: Tensor, token_count: int) -> Tensor:
        if not rows.is_cpu:
            return self.forward_generic(rows, token_count)
        head_layout = attention.HeadLayout(self.head_count, token_count, self.scale)
        if torch.is_grad_enabled():
            return attention.AttentionFunction.apply(head_layout, rows, *self._weights)
        return attention.apply_attention(head_layout, self._weight_views, rows.numpy())[0]

    @cached_property
    def _weights(self) -> tuple[Tensor, ...]:
        return tuple(self.parameters())

    @cached_property
    def _weight_views(self) -> attention.Weights:
        return attention.Weights.from_parameters(self._weights)

    def train(self, mode: bool = True) -> Self:
        vars(self).pop("_weight_views", None)  # An optimiser may have reallocated the weights.
        return super().train(mode)

    def forward_generic(self, rows: Tensor, token_count: int) -> Tensor:
        """Apply the layer with torch operations on any device.

        This is the reference implementation for the CPU kernel in `attention`.
        """
        context = torch.bmm(*self.compute_attention(rows, token_count))
        head_context = context.unflatten(0, (-1, self.head_count))
        return self.norm(rows + self.out(head_context.transpose(1, 2).reshape(rows.shape)))


class Branch(nn.Module):
    """A 1-D convolutional token embedding and a stack of attention layers, with flat output."""

    def __init__(self, in_channels: int, width: int, head_count: int, layer_count: int) -> None:
        super().__init__()
        # The convolution is a matrix product with unfolded windows, which is faster at these sizes.
        self.embedding = Dense(in_channels * KERNEL_SIZE, width)
        self.layers = nn.ModuleList(SelfAttention(width, head_count) for _ in range(layer_count))

    def embed_tokens(self, x: Tensor) -> Tensor:
        """Embed `x` of shape (batch, tokens, channels) as (batch * tokens, width)."""
        padded_tokens = torch.constant_pad_nd(x, (0, 0, KERNEL_SIZE // 2, KERNEL_SIZE // 2))
        windows = padded_tokens.unfold(1, KERNEL_SIZE, 1)
        return self.embedding(windows.reshape(-1, self.embedding.in_features)).relu_()

    def forward(self, x: Tensor) -> Tensor:
        batch_size, token_count, _ = x.shape
        rows = self.embed_tokens(x)
        for layer in self.layers:
            rows = layer(rows, token_count)
        return rows.view(batch_size, -1)


class MhsaNetwork(nn.Module):
    """Attention over subcarriers and over links, fused with optional effective CSI into logits."""

    def __init__(
        self, link_count: int, subcarrier_count: int, point_count: int, settings: Settings
    ) -> None:
        super().__init__()
        width, hidden_size = settings["width"], settings["fusion_width"]
        self.carriers = Branch(link_count, width, settings["heads"], settings["layers"])
        self.antennas = Branch(subcarrier_count, width, settings["heads"], settings["layers"])
        effective_mode = settings.get("effective")
        uses_layer_norm = effective_mode in ("layer-norm", "after-min-max")
        self.effective_norm = nn.LayerNorm(link_count) if uses_layer_norm else nn.Identity()
        branch_sizes = [subcarrier_count * width, link_count * width]
        if effective_mode:
            branch_sizes.append(link_count)
        is_sum_fusion = settings["fusion"] == "sum"
        self.align = nn.ModuleList(
            Dense(size, hidden_size) for size in branch_sizes if is_sum_fusion
        )
        fused_size = hidden_size if is_sum_fusion else sum(branch_sizes)
        self.classifier = nn.Sequential(
            nn.LayerNorm(fused_size),
            Dense(fused_size, hidden_size),
            nn.ReLU(),
            Dense(hidden_size, hidden_size // 2),
            nn.ReLU(),
            Dense(hidden_size // 2, point_count),
        )

    def forward(self, amplitude: Tensor, effective_csi: Tensor | None = None) -> Tensor:
        # amplitude: (batch, links, subcarriers); effective_csi: (batch, links)
        branch_outputs = [self.carriers(amplitude.mT), self.antennas(amplitude)]
        if effective_csi is not None:
            branch_outputs.append(self.effective_norm(effective_csi))
        if not self.align:
            return self.classifier(torch.cat(branch_outputs, dim=1))
        first_term, *remaining_terms = (
            projection(output)
            for projection, output in zip(self.align, branch_outputs, strict=True)
        )
        return self.classifier(sum(remaining_terms, first_term))


def _translate_keys(state: Arrays, names: Mapping[str, str]) -> Arrays:
    """Return `state` with each submodule name in its keys replaced according to `names`."""
    return {
        re.sub(r"\w+(?=\.)", lambda match: names.get(match[0], match[0]), key): array
        for key, array in state.items()
    }


class Mhsa(NeuralModel):
    """The MHSA model, whose only input is the min-max scaled amplitude."""

    defaults: ClassVar[Settings] = TRAINING_DEFAULTS | {
        "heads": 5,
        "layers": 3,
        "fusion": "sum",
        "width": 60,  # A multiple of 60 is divisible by every head count from 2 to 6.
        "fusion_width": 128,
    }
    space: ClassVar[dict[str, list[Any]]] = PAPER_SPACE | {"heads": [2, 3, 4, 5, 6]}

    def build_network(self) -> MhsaNetwork:
        return MhsaNetwork(
            self.layout.link_count, self.layout.subcarrier_count, len(self.points), self.settings
        )

    def get_state(self) -> Arrays:
        return _translate_keys(super().get_state(), _SAVED_NAMES)

    def load_state(self, state: Arrays) -> None:
        attribute_names = {saved_name: name for name, saved_name in _SAVED_NAMES.items()}
        super().load_state(_translate_keys(state, attribute_names))


class MhsaEc(Mhsa):
    """The MHSA-EC model, which adds effective CSI as a second input.

    The setting `effective` selects its normalisation: "layer-norm" as in the paper, or the
    ablations "standardised" and "after-min-max".
    """

    defaults: ClassVar[Settings] = Mhsa.defaults | {"effective": "layer-norm"}

    def fit_preprocessing(self, train: Survey) -> None:
        if self.settings["effective"] == "standardised":
            values = compute_effective_csi(np.abs(train.packets.csi), self.layout.frequency_ratio)
            self.arrays = {"mean": values.mean(axis=0), "spread": values.std(axis=0) + 1e-12}

    def compute_features(self, packets: Packets) -> list[Tensor]:
        amplitude = np.abs(packets.csi)
        scaled_amplitude = scale_min_max(amplitude)
        source_amplitude = (
            scaled_amplitude if self.settings["effective"] == "after-min-max" else amplitude
        )
        effective_csi = compute_effective_csi(source_amplitude, self.layout.frequency_ratio)
        if self.settings["effective"] == "standardised":
            effective_csi = (effective_csi - self.arrays["mean"]) / self.arrays["spread"]
        return [torch.from_numpy(scaled_amplitude), torch.from_numpy(effective_csi)]
