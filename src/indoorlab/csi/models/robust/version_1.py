"""Inference for `robust` models of format version 1, which release 0.1.0 saved."""

from functools import cached_property

import numpy as np

from indoorlab.csi.data.packets import Packets
from indoorlab.csi.models.base import Classifier
from indoorlab.csi.models.robust import fields
from indoorlab.csi.models.robust.model import Robust
from indoorlab.fingerprinting.inference.decoding import CandidatePositions
from indoorlab.fingerprinting.inference.estimate import Estimate


class RobustV1(Robust):
    """A `robust` model with a field for each transmitter. It can predict, but is never fitted."""

    @cached_property
    def candidates(self) -> CandidatePositions:
        cells = fields.build_grid(self.points, radius_in_spacings=1)
        return CandidatePositions(np.vstack([self.points, cells]))

    def compute_field_logits(self, packets: Packets) -> np.ndarray:
        power = np.abs(packets.csi).reshape(len(packets), self.layout.transmitter_count, -1) ** 2
        mean_power = power.mean(axis=2) + 1e-30
        features = np.hstack(
            [np.log(mean_power), np.sqrt(power).mean(axis=2) / np.sqrt(mean_power)], dtype=float
        )
        field, whitening = self.arrays["field"], self.arrays["whitening"]
        whitened_features = (features - field[0]) @ whitening
        whitened_means = (field - field[0]) @ whitening
        return whitened_features @ whitened_means.T - (whitened_means**2).sum(axis=1) / 2

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        return Classifier.decode_predictions(self, raw_predictions, decoder)
