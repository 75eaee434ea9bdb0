"""Training of the ensemble of `robust`: one small multilayer perceptron per feature view."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from indoorlab.csi.data.packets import Packets
from indoorlab.csi.models.base import Settings
from indoorlab.csi.models.networks.dense import Dense
from indoorlab.csi.models.networks.neural_model import NeuralModel
from indoorlab.csi.models.robust import invariants
from indoorlab.csi.models.robust.model import Robust

_HIDDEN_SIZE = 256


class Ensemble(nn.Module):
    """Members with separate losses, combined by the weighted mean of `ensemble.predict_logits`.

    The output is (members, batch, points) in training mode, and (batch, points) in evaluation mode.
    """

    def __init__(self, input_sizes: list[int], point_count: int, dropout: float) -> None:
        super().__init__()
        self.members = nn.ModuleList(
            nn.Sequential(
                Dense(input_size, _HIDDEN_SIZE),
                nn.GELU(),
                nn.Dropout(dropout),
                Dense(_HIDDEN_SIZE, _HIDDEN_SIZE),
                nn.GELU(),
                nn.Dropout(dropout),
                Dense(_HIDDEN_SIZE, point_count),
            )
            for input_size in input_sizes
        )

    def forward(self, *views: Tensor) -> Tensor:
        logits = torch.stack(
            [member(view) for member, view in zip(self.members, views, strict=True)]
        )
        return logits if self.training else (logits.sum(dim=0) + logits[0]) / (len(logits) + 1)


class EnsembleTrainer(NeuralModel):
    """An adapter that trains the ensemble of `robust_model` with `NeuralModel.fit`."""

    defaults: ClassVar[Settings] = Robust.defaults
    decoders = ("median",)
    inference_batch_size = 1024

    def __init__(self, robust_model: Robust) -> None:
        super().__init__(robust_model.layout, robust_model.points, robust_model.settings)
        self.robust_model = robust_model

    def build_network(self) -> nn.Module:
        input_sizes = invariants.count_view_features(self.robust_model.arrays)
        return Ensemble(input_sizes, len(self.points), self.settings["dropout"])

    def compute_features(self, packets: Packets) -> list[Tensor]:
        return list(map(torch.from_numpy, self.robust_model.compute_views(packets.csi)))

    def compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        repeated_labels = labels.repeat(len(logits))
        return nn.functional.cross_entropy(
            logits.flatten(0, 1), repeated_labels, label_smoothing=0.05
        )
