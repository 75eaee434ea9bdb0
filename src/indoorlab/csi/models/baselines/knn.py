"""The kNN vote: k-nearest-neighbour classification by Euclidean distance between amplitudes."""

from typing import Any, ClassVar

import numpy as np

from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.amplitude_features import scale_min_max
from indoorlab.csi.models.base import Classifier, History, Settings, TrainingRun

_DISTANCES_PER_BATCH = 2**23


class NearestNeighbours(Classifier):
    """A classifier whose belief is each point's fraction of the k nearest training packets."""

    defaults: ClassVar[Settings] = {"neighbours": 1, "scaling": "min-max"}
    space: ClassVar[dict[str, list[Any]]] = {
        "neighbours": [1, 3, 7, 15],
        "scaling": ["min-max", "unit", "none"],
    }

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        self.arrays |= {
            "known": self._compute_vectors(train.packets),
            "labels": self.compute_labels(train),
        }
        return []

    def predict_raw(self, packets: Packets) -> np.ndarray:
        train_vectors, vectors = self.arrays["known"].astype(float), self._compute_vectors(packets)
        neighbour_count = min(self.settings["neighbours"], len(train_vectors))
        half_norms = (train_vectors**2).sum(axis=1) / 2
        votes = np.zeros((len(vectors), len(self.points)))
        batch_count = 1 + len(vectors) * len(train_vectors) // _DISTANCES_PER_BATCH
        for rows in np.array_split(np.arange(len(vectors)), batch_count):
            neighbour_indices = np.argpartition(
                half_norms - vectors[rows] @ train_vectors.T,  # ranks as Euclidean distance does
                neighbour_count - 1,
            )[:, :neighbour_count]
            neighbour_labels = self.arrays["labels"][neighbour_indices]
            np.add.at(votes, (rows[:, None], neighbour_labels), 1 / neighbour_count)
        return votes

    def _compute_vectors(self, packets: Packets) -> np.ndarray:
        amplitude = np.abs(packets.csi)
        if self.settings["scaling"] == "min-max":
            amplitude = scale_min_max(amplitude)
        elif self.settings["scaling"] == "unit":
            amplitude = amplitude / np.linalg.norm(amplitude, axis=(1, 2), keepdims=True)
        return amplitude.reshape(len(amplitude), -1)
