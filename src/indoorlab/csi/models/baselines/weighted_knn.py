"""Weighted k-nearest neighbours over the mean fingerprint of each reference point, in dB."""

from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.base import Classifier, History, Settings, TrainingRun
from indoorlab.csi.models.baselines.decibels import to_decibels

_DISTANCE_EPSILON = 1e-9


class WeightedNeighbours(Classifier):
    """A classifier that weights the k nearest points by a power of their inverse distance.

    The setting `fingerprint` selects the features: "subcarriers" (all amplitudes), "shape" (the
    same without the packet's mean gain) or "levels" (the mean of each link).
    """

    defaults: ClassVar[Settings] = {
        "neighbours": 4,
        "fingerprint": "subcarriers",
        "distance": "euclidean",
        "power": 2,
    }
    space: ClassVar[dict[str, list[Any]]] = {
        "neighbours": [2, 3, 4, 6, 8],
        "fingerprint": ["subcarriers", "levels", "shape"],
        "distance": ["euclidean", "cityblock"],
        "power": [1, 2, 4],
    }

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        fingerprints, labels = self._compute_fingerprints(train.packets), self.compute_labels(train)
        sums = np.stack([np.bincount(labels, column) for column in fingerprints.T], axis=1)
        self.arrays = {"means": sums / np.bincount(labels)[:, None]}  # (points, features)
        return []

    def predict_raw(self, packets: Packets) -> np.ndarray:
        fingerprints = self._compute_fingerprints(packets)
        distances = cdist(fingerprints, self.arrays["means"], self.settings["distance"])
        neighbour_count = self.settings["neighbours"]
        neighbour_indices = distances.argsort(axis=1, kind="stable")[:, :neighbour_count]
        neighbour_distances = np.take_along_axis(distances, neighbour_indices, axis=1)
        weights = (1 / (neighbour_distances + _DISTANCE_EPSILON)) ** self.settings["power"]
        probabilities = weights / weights.sum(axis=1, keepdims=True)
        belief = np.zeros_like(distances)
        np.put_along_axis(belief, neighbour_indices, probabilities, axis=1)
        return belief

    def _compute_fingerprints(self, packets: Packets) -> np.ndarray:
        amplitude_db = to_decibels(packets.csi)  # (packets, links, subcarriers)
        if self.settings["fingerprint"] == "levels":
            return amplitude_db.mean(axis=2)
        if self.settings["fingerprint"] == "shape":
            amplitude_db -= amplitude_db.mean(axis=(1, 2), keepdims=True)
        return amplitude_db.reshape(len(amplitude_db), -1)
