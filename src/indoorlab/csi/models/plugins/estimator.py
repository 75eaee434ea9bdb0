"""Adapter for a plugin estimator with `fit(packets, positions)` and `predict(packets)`."""

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.csi.models.base import Model
from indoorlab.fingerprinting.plugins import estimator


class PluginEstimator(estimator.PluginEstimator[Layout, Packets, Survey], Model):
    """A plugin estimator of CSI. A scikit-learn object gets a row of amplitudes per packet."""

    sample_noun = "packets"

    def build_input(self, samples: Packets) -> Packets | np.ndarray:
        if self.plugin.takes_matrix:
            return np.abs(samples.csi).reshape(len(samples), -1)
        return samples[np.arange(len(samples))]

    def serialize_samples(self, samples: Packets) -> Arrays:
        return {
            "csi": samples.csi,
            "capture": samples.capture_indices,
            "number": samples.packet_indices,
        }

    def deserialize_samples(self, arrays: Arrays) -> Packets:
        return Packets(self.layout, arrays["csi"], arrays["capture"], arrays["number"])

    def pool_predictions(self, raw_predictions: np.ndarray) -> np.ndarray:
        return np.median(raw_predictions, axis=0)
