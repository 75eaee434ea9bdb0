"""Training of the networks of a walking survey, by cross-entropy with Gaussian soft labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from indoorlab.core import training
from indoorlab.core.errors import InputError
from indoorlab.csi.models.base import History, Settings, TrainingRun
from indoorlab.csi.models.networks.dense import Dense
from indoorlab.csi.models.robust.walking.network import CellNetwork

_HIDDEN_SIZE = 192
_LABEL_STD_CELLS = 0.75
_MIN_LOG_LABEL = -40  # avoids slow subnormal numbers
_MIN_STD = 1e-3
_TRANSMITTER_DROPOUT = 0.1
_MAX_EXCHANGE_LAG = 64  # packets


@dataclass(frozen=True)
class CellTrainer:
    """Trains networks that map the features of a survey's packets to a belief over its cells."""

    positions: np.ndarray  # (packets, 2), in metres
    cells: np.ndarray  # (cells, 2), in metres
    cell_size_m: float
    settings: Settings
    run: TrainingRun

    def train_network(
        self,
        features: np.ndarray,
        pass_count: int,
        exchange_radius_m: float,
        compute_validation_error: Callable[[CellNetwork], float] | None = None,
    ) -> tuple[CellNetwork, History]:
        """Return a trained network, and the metrics of each epoch.

        Args:
            features: The inputs, of shape (packets, transmitters, features).
            pass_count: The number of passes over the packets in an epoch.
            exchange_radius_m: Each transmitter's features are drawn separately from the adjacent
                packets within this distance. Transmitters fade independently, so every combination
                is a plausible new packet.
            compute_validation_error: Scores the network after each epoch, to select the best.
        """
        device = self.run.device
        if device != "cpu" and not torch.cuda.is_available():
            raise InputError(f"device {device} was requested, but CUDA is not available to torch")
        scales = {"mean": features.mean(axis=0), "std": features.std(axis=0) + np.float32(_MIN_STD)}
        packet_count, transmitter_count, feature_count = features.shape
        inputs = torch.from_numpy((features - scales["mean"]) / scales["std"])
        # Offsets from one cell fit in float32, even if the positions are map coordinates.
        positions, cells = (
            torch.from_numpy((xy - self.cells[0]) / self.cell_size_m).float()
            for xy in (self.positions, self.cells)
        )
        cells, label_scale = cells.to(device), -0.5 / _LABEL_STD_CELLS**2
        first_rows, row_counts = map(torch.from_numpy, self._find_adjacent_rows(exchange_radius_m))

        def draw_samples() -> list[Tensor]:
            rows = torch.arange(packet_count).repeat(pass_count)
            fractions = torch.rand(len(rows), transmitter_count)
            source_rows = first_rows[rows, None] + (fractions * row_counts[rows, None]).long()
            return [
                source_rows * transmitter_count + torch.arange(transmitter_count),
                positions[rows],
            ]

        flat_inputs = inputs.reshape(-1, feature_count).to(device)

        def compute_loss(input_indices: Tensor, batch_positions: Tensor) -> Tensor:
            batch = flat_inputs.index_select(0, input_indices.ravel())
            if transmitter_count > 1:
                batch *= torch.rand(len(batch), 1, device=device) > _TRANSMITTER_DROPOUT
            log_labels = torch.cdist(batch_positions, cells).square() * label_scale
            labels = log_labels.clamp(min=_MIN_LOG_LABEL).softmax(dim=1)
            return nn.functional.cross_entropy(network(batch.view(len(labels), -1)), labels)

        def export_network() -> CellNetwork:
            return CellNetwork(training.get_weights(network) | scales)

        torch.manual_seed(self.run.seed)
        network = nn.Sequential(
            Dense(transmitter_count * feature_count, _HIDDEN_SIZE),
            nn.ReLU(),
            Dense(_HIDDEN_SIZE, _HIDDEN_SIZE),
            nn.ReLU(),
            Dense(_HIDDEN_SIZE, len(cells)),
        ).to(device)
        history = training.train_network(
            network,
            draw_samples,
            compute_loss,
            training.Schedule.from_settings(self.settings, self.run.seed),
            (lambda: compute_validation_error(export_network()))
            if compute_validation_error
            else None,
        )
        return export_network(), history

    def _find_adjacent_rows(self, radius_m: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and length of the run of rows within `radius_m` around each packet."""
        xy = self.positions @ [1, 1j]
        run_lengths = []
        for ordered_xy in (xy[::-1], xy):
            counts, within_mask = np.zeros(len(xy), int), np.ones(len(xy), bool)
            for lag in range(1, min(_MAX_EXCHANGE_LAG + 1, len(xy))):
                within_mask = within_mask[:-1] & (
                    np.abs(ordered_xy[lag:] - ordered_xy[:-lag]) < radius_m
                )
                counts[:-lag] += within_mask
            run_lengths.append(counts)
        counts_before, counts_after = run_lengths[0][::-1], run_lengths[1]
        return np.arange(len(xy)) - counts_before, counts_before + 1 + counts_after
