"""Trains a tracker on the displacements between waypoints. Only this part of one needs torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from indoorlab.core import training
from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial.network import FAST_CHANNELS, STRIDE, Architecture, Backend
from indoorlab.traces.inertial.resampling import compute_overlap_s
from indoorlab.traces.trace import Walk

_WALKS_PER_BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 8, 0.01, 0.3
_PAIR_LOSS_WEIGHT, _LOSS_EPSILON_M2 = 0.3, 0.05


class TorchBackend(Backend):
    """The array operations of a network in torch."""

    xp = torch

    def apply_linear(self, weights: Mapping[str, Any], name: str, x: Any) -> Any:
        return nn.functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def apply_gelu(self, x: Any) -> Any:
        return nn.functional.gelu(x)

    def pad_rows(self, x: Any, leading_count: int, trailing_count: int) -> Any:
        return nn.functional.pad(x, (0, 0, leading_count, trailing_count))


class _Parameters(nn.Module):
    """The trainable parameters of an `Architecture`. Attribute names are saved keys."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, slow_channel_count = architecture.hidden_width, architecture.slow_channel_count
        self.fast = nn.Linear(3 * FAST_CHANNELS * STRIDE, width)
        self.slow = nn.Linear(slow_channel_count, width)
        self.blocks = nn.ModuleList(
            nn.Linear(3 * width, width) for _ in range(architecture.block_count)
        )
        self.out = nn.Linear(width + slow_channel_count, 2)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)


def train_tracker(
    architecture: Architecture, walks: list[Walk], epoch_count: int
) -> tuple[Arrays, training.History]:
    """Train `architecture` on `walks` for `epoch_count` epochs, with a fixed seed.

    The network's outputs are summed over each segment between consecutive waypoints. A second loss
    term, on pairs of consecutive segments, penalises drift.

    Returns:
        The weights, and the training history, which is empty if no segment is usable.
    """
    torch.manual_seed(0)
    network, backend = _Parameters(architecture), TorchBackend()
    weights = dict(network.named_parameters())
    examples = [example for walk in walks if (example := _build_example(architecture, walk))]

    def compute_loss(batch: Tensor) -> Tensor:
        *columns, overlap_weights = zip(*(examples[index] for index in batch.tolist()), strict=True)
        fast_features, *other_inputs, displacements = map(torch.cat, columns)
        # Augment the data with a random time shift and a random gain per channel.
        fast_features = fast_features.roll(int(torch.randint(-4, 5, ())), 0)
        gains = (1 + 0.1 * torch.randn(FAST_CHANNELS)).repeat(STRIDE)
        fast_features = fast_features.reshape(-1, len(gains)) * gains
        steps = architecture.predict_displacements(backend, weights, fast_features, *other_inputs)
        errors = torch.block_diag(*overlap_weights) @ steps - displacements
        pair_errors = errors + errors.roll(1, 0)
        segment_loss = _compute_charbonnier_loss(errors)
        return segment_loss + _PAIR_LOSS_WEIGHT * _compute_charbonnier_loss(pair_errors)

    if not examples:  # the untrained network predicts 1 m/s along the phone's heading
        return training.get_weights(network), []
    schedule = training.Schedule(
        epoch_count, _WALKS_PER_BATCH, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY
    )
    history = training.train_network(
        network, lambda: [torch.arange(len(examples))], compute_loss, schedule
    )
    return training.get_weights(network), history


def _build_example(architecture: Architecture, walk: Walk) -> list[Tensor]:
    """Return the inputs, the segments' displacements and their overlaps (segments, steps).

    A segment that overlaps a sensor gap has no valid target. If all do, the result is empty.
    """
    motion = walk.trace.motion
    gap_free_mask = compute_overlap_s(motion.sensor_gaps, walk.times) == 0
    if len(motion.time) < STRIDE or not gap_free_mask.any():
        return []
    inputs, edges = architecture.compute_inputs(motion)
    edge_offsets = np.interp(walk.times, edges, np.arange(len(edges)))
    overlap_weights = np.diff(
        np.clip(edge_offsets[:, None] - np.arange(len(edges) - 1), 0, 1), axis=0
    )
    targets = [np.diff(walk.waypoints, axis=0)[gap_free_mask], overlap_weights[gap_free_mask]]
    return [torch.from_numpy(np.ascontiguousarray(array, np.float32)) for array in inputs + targets]


def _compute_charbonnier_loss(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=1) + _LOSS_EPSILON_M2).sqrt().mean()
