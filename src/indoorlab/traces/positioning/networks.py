"""MLP and LSTM networks that predict position and floor from the scans of one or more sites."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from indoorlab.core import training
from indoorlab.traces.positioning.scan_table import ScanEncoder, ScanTable

SEARCH_SPACE: dict[str, list[Any]] = {
    "noise": [0.02, 0.04, 0.06, 0.1, 0.16],
    "spread_m": [4.0, 7.0, 10.0, 14.0],
    "learning_rate": [0.006, 0.012, 0.024],
}
_HIDDEN_WIDTH = 128
SCANS_PER_COMPONENT, COMPONENT_RANGE = 16, (16, 512)  # a larger survey gets more components
_CELL_SIZE_M = 8.0
_SEQUENCE_LENGTH = 6  # scans per training example of the LSTM
_POSITION_SCALE_M, _COMPONENT_GAIN, _OFFSET_GAIN = 50.0, 4.0, 0.1  # normalise magnitudes to about 1
SCANS_PER_BATCH, _WEIGHT_DECAY = 256, 0.05
_CELL_LOSS_WEIGHT, _FLOOR_LOSS_WEIGHT = 0.2, 0.2  # relative to the distance loss
_LOSS_EPSILON = 1e-4  # makes the distance differentiable at zero
_NOISE_ROWS = 4096  # noise is sampled once, since resampling costs as much as a training step


@dataclass(frozen=True)
class Settings:
    """Training hyperparameters."""

    noise: float = 0.06  # standard deviation of the noise that is added to the training inputs
    spread_m: float = 7.0  # standard deviation of the Gaussian soft labels over the cells
    learning_rate: float = 0.012


class Network(nn.Module):
    """An MLP, with an optional bidirectional LSTM, that classifies scans by grid cell and by floor.

    The predicted position is the mean of the distribution over cells, plus a small offset.
    """

    cells: Tensor  # (cells, 2): the centroids of the surveyed grid cells

    def __init__(
        self, input_count: int, cells: Tensor, floor_count: int, is_recurrent: bool
    ) -> None:
        super().__init__()
        self.register_buffer("cells", cells)
        self.output_sizes = [2, len(cells), floor_count]
        self.embed = nn.Sequential(nn.Linear(input_count, _HIDDEN_WIDTH), nn.GELU())
        self.lstm = (
            nn.LSTM(_HIDDEN_WIDTH, _HIDDEN_WIDTH // 2, batch_first=True, bidirectional=True)
            if is_recurrent
            else None
        )
        self.head = nn.Sequential(
            nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH),
            nn.GELU(),
            nn.Linear(_HIDDEN_WIDTH, sum(self.output_sizes)),
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Map `features` (batch, scans, inputs) to positions and log-probabilities.

        Returns:
            Centred positions (batch, scans, 2) in units of `_POSITION_SCALE_M`, and
            log-probabilities over the cells (batch, scans, cells) and the floors (batch, scans,
            floors).
        """
        x = self.embed(features)
        x = self.head(x if self.lstm is None else x + self.lstm(x)[0])
        offset, cell_logits, floor_logits = x.split(self.output_sizes, dim=2)
        cell_log_probs = cell_logits.log_softmax(dim=2)
        positions = cell_log_probs.exp() @ self.cells + _OFFSET_GAIN * offset
        return positions, cell_log_probs, floor_logits.log_softmax(dim=2)


class TrainingData:
    """The encoded inputs and targets of a `ScanTable`, which all trials on that table share."""

    def __init__(self, scans: ScanTable) -> None:
        component_count = int(np.clip(len(scans) // SCANS_PER_COMPONENT, *COMPONENT_RANGE))
        self.encoder = ScanEncoder(scans, component_count)
        self.inputs = self.encode_scans(scans.vectors)
        centred_xy = scans.positions - self.encoder.mean_position
        cell_indices = np.unique(centred_xy // _CELL_SIZE_M, axis=0, return_inverse=True)[1]
        centroids = np.column_stack(
            [np.bincount(cell_indices, axis) / np.bincount(cell_indices) for axis in centred_xy.T]
        )
        self.positions, self.cells = (
            torch.tensor(xy / _POSITION_SCALE_M).float() for xy in (centred_xy, centroids)
        )
        self.floor_indices = torch.tensor(scans.floor_indices)
        # For each scan, the last row of its walk.
        self.walk_end_indices = torch.tensor(
            np.searchsorted(scans.walk_indices, scans.walk_indices, "right") - 1
        )

    def encode_scans(self, vectors: sparse.csr_array | np.ndarray) -> Tensor:
        """Return the scaled network inputs (scans, inputs) of `vectors` (scans, transmitters)."""
        features = torch.from_numpy(self.encoder(vectors))
        return torch.cat(
            [features[:, :2] / _POSITION_SCALE_M, features[:, 2:] * _COMPONENT_GAIN], dim=1
        )

    def sample_sequences(self, length: int) -> Tensor:
        """Sample one epoch of sequences of consecutive row indices, as shape (sequences, length).

        A sequence that reaches the end of its walk repeats the last row. Each sequence is reversed
        with probability 0.5.
        """
        scan_count = len(self.walk_end_indices)
        starts = torch.randperm(scan_count)[: 1 + scan_count // length]
        rows = torch.minimum(
            starts[:, None] + torch.arange(length), self.walk_end_indices[starts, None]
        )
        return torch.where(torch.rand(len(rows), 1) < 0.5, rows, rows.flip(1))

    def compute_soft_labels(self, positions: Tensor, std_m: float) -> Tensor:
        """Return a Gaussian of width `std_m` around each of `positions`, normalised over cells."""
        logits = positions @ self.cells.T - self.cells.square().sum(dim=1) / 2
        return (logits * (_POSITION_SCALE_M / std_m) ** 2).softmax(dim=-1)


class NetworkEnsemble:
    """Networks that differ only in their seeds, and are averaged to reduce that variance."""

    def __init__(
        self,
        training_data: TrainingData,
        is_recurrent: bool,
        settings: Settings,
        epoch_count: int,
        seeds: Iterable[int],
    ) -> None:
        """Train one network for each of `seeds`: an LSTM if `is_recurrent`, else an MLP."""
        self.training_data = training_data
        self.sequence_length = _SEQUENCE_LENGTH if is_recurrent else 1
        results = [
            _train_network(training_data, is_recurrent, settings, epoch_count, seed)
            for seed in seeds
        ]
        self.networks, self.histories = zip(*results, strict=True)

    def predict(self, vectors: sparse.csr_array | np.ndarray) -> tuple[int, np.ndarray]:
        """Predict the floor and the positions of one walk's `vectors` (scans, transmitters).

        The LSTM runs on sliding windows of its training length, because it is less accurate on
        longer sequences. A scan's prediction is the mean over the windows that contain it.

        Returns:
            One floor index for the walk, and the positions (scans, 2) in metres.
        """
        inputs = self.training_data.encode_scans(vectors)
        offsets = torch.arange(self.sequence_length)
        starts = torch.arange(1 - self.sequence_length, len(inputs))
        windows = inputs[(starts[:, None] + offsets).clamp(0, len(inputs) - 1)]
        # For each scan, the indices of the windows that contain it, and its index within each.
        scan_indices = torch.arange(len(inputs))[:, None] + offsets, offsets.flip(0)
        positions, floor_scores = [], []
        with torch.inference_mode():
            for network in self.networks:
                window_positions, _, floor_log_probs = network(windows)
                positions.append(window_positions[scan_indices].mean(dim=1))  # (scans, 2)
                floor_scores.append(floor_log_probs[scan_indices].sum(dim=(0, 1)))
        positions_m = torch.stack(positions).mean(dim=0).double().numpy() * _POSITION_SCALE_M
        floor_index = int(torch.stack(floor_scores).sum(dim=0).argmax())
        return floor_index, positions_m + self.training_data.encoder.mean_position


def _train_network(
    training_data: TrainingData, is_recurrent: bool, settings: Settings, epoch_count: int, seed: int
) -> tuple[Network, training.History]:
    input_count = training_data.inputs.shape[1]
    floor_count = int(training_data.floor_indices.max()) + 1
    sequence_length = _SEQUENCE_LENGTH if is_recurrent else 1
    torch.manual_seed(seed)
    network = Network(input_count, training_data.cells, floor_count, is_recurrent)
    noise = settings.noise * torch.randn(_NOISE_ROWS, 1, input_count)

    def compute_loss(rows: Tensor) -> Tensor:
        # All scans of a sequence get the same noise, as the errors within a walk are correlated.
        # With independent noise, the LSTM learns to average the scans and oversmooths the path.
        inputs = training_data.inputs[rows] + noise[torch.randint(_NOISE_ROWS, (len(rows),))]
        positions, cell_log_probs, floor_log_probs = network(inputs)
        targets = training_data.positions[rows]
        distance = ((positions - targets).square().sum(dim=2) + _LOSS_EPSILON).sqrt()
        soft_labels = training_data.compute_soft_labels(targets, settings.spread_m)
        cell_term = (soft_labels * cell_log_probs).sum(dim=2)
        floor_term = floor_log_probs.gather(2, training_data.floor_indices[rows, None])[..., 0]
        return (distance - _CELL_LOSS_WEIGHT * cell_term - _FLOOR_LOSS_WEIGHT * floor_term).mean()

    schedule = training.Schedule(
        epoch_count,
        SCANS_PER_BATCH // sequence_length,
        settings.learning_rate,
        weight_decay=_WEIGHT_DECAY,
        seed=seed,
    )
    return network, training.train_network(
        network, lambda: [training_data.sample_sequences(sequence_length)], compute_loss, schedule
    )
