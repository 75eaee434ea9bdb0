"""An ablation that runs MHSA on the features of `robust`, to separate them from its networks."""

import math

import numpy as np
import torch
from torch import Tensor

from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.networks.mhsa import Mhsa, MhsaNetwork
from indoorlab.csi.models.robust import invariants


class InvariantMhsa(Mhsa):
    """MHSA whose input is the feature vector, zero-padded and reshaped to (rows, subcarriers).

    The input is as wide as the paper's, and its rows replace the links.
    """

    def fit_preprocessing(self, train: Survey) -> None:
        views = invariants.compute_views(train.packets.csi, self.layout)
        self.arrays = invariants.compute_scales(views)

    @property
    def _row_count(self) -> int:
        feature_count = sum(invariants.count_view_features(self.arrays))
        return math.ceil(feature_count / self.layout.subcarrier_count)

    def build_network(self) -> MhsaNetwork:
        return MhsaNetwork(
            self._row_count, self.layout.subcarrier_count, len(self.points), self.settings
        )

    def compute_features(self, packets: Packets) -> list[Tensor]:
        views = invariants.compute_views(packets.csi, self.layout)
        features = np.hstack(invariants.standardise_views(views, self.arrays))
        padding_width = self._row_count * self.layout.subcarrier_count - features.shape[1]
        padded_features = np.pad(features, ((0, 0), (0, padding_width)))
        return [torch.from_numpy(padded_features.reshape(len(packets), self._row_count, -1))]
