"""Nearest-neighbour baselines."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from indoorlab.core.serialization import add_prefix, extract_prefixed
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.models.base import History, Settings, TrainingRun
from indoorlab.rssi.model import Model
from indoorlab.rssi.models.fingerprint_index import FingerprintIndex
from indoorlab.rssi.models.levels import MAX_LEVEL_DB, to_levels
from indoorlab.rssi.models.locations import (
    BUILDING,
    POSITION,
    average_rows,
    get_locations,
    label_rows,
    vote_floors,
)
from indoorlab.rssi.scans import Scans, Survey

_MIN_DISTANCE = 1e-4
_GROUPS_PER_NEIGHBOUR = 32


class _Neighbours(Model):
    """A search whose raw prediction is the location and distance of each nearest reference.

    A decoder's name is its neighbour count, so that one search evaluates all of them.
    """

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        rssi, locations = train.scans.rssi, get_locations(train)
        flat_indices = np.flatnonzero(rssi > -np.inf)  # faster than negating `isnan`
        references, columns = np.divmod(flat_indices, rssi.shape[1])
        readings = rssi.take(flat_indices)
        self.arrays = {"noise_floor_dbm": np.array(readings.min() - 1)}
        features = self._compute_features(readings)
        if self.settings.get("average_scans"):
            point_indices = label_rows(locations)
            references, locations = (
                point_indices[references],
                average_rows(locations, point_indices),
            )
            features /= np.bincount(point_indices)[references]
        order = np.lexsort((locations[:, 0], locations[:, BUILDING]))  # shortens the index's spans
        index = FingerprintIndex.from_entries(
            (rssi.shape[1], len(locations)), columns, order.argsort()[references], features
        )
        self.arrays |= {"locations": locations[order], "order": order}
        self.arrays |= add_prefix("index", index.to_arrays())
        return []

    @cached_property
    def _index(self) -> FingerprintIndex:
        return FingerprintIndex.from_arrays(extract_prefixed("index", self.arrays))

    def _compute_features(self, rssi: np.ndarray) -> np.ndarray:
        return to_levels(rssi, self.arrays["noise_floor_dbm"])

    @abstractmethod
    def _compute_distances(self, query: np.ndarray) -> np.ndarray:
        """Return the distance from the features `query` to each reference."""

    def predict_raw(self, scans: Scans, /) -> np.ndarray:
        locations = self.arrays["locations"]
        neighbour_count = min(max(map(int, self.decoders)), len(locations))
        neighbours = np.empty((len(scans), neighbour_count, 5))
        for row, query in zip(neighbours, self._compute_features(scans.rssi), strict=True):
            distances = self._compute_distances(query)
            indices = np.flatnonzero(distances <= _bound_distance(distances, neighbour_count))
            # Repeated scans tie. The survey's order resolves that equally on every processor.
            ranks = np.lexsort((self.arrays["order"][indices], distances[indices]))
            indices = indices[ranks[:neighbour_count]]
            row[:, :4], row[:, 4] = locations[indices], distances[indices]
        return neighbours.reshape(len(scans), neighbour_count * 5)

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        shape = (len(raw_predictions), raw_predictions.shape[1] // 5, 5)
        neighbours = raw_predictions.reshape(shape)[:, : int(decoder)]
        weights = np.maximum(neighbours[..., 4], _MIN_DISTANCE) ** -2
        floor, building = vote_floors(neighbours, weights)
        weights *= neighbours[..., BUILDING] == building[:, None]
        weights /= weights.sum(axis=1, keepdims=True)
        position = np.einsum("sn,snc->sc", weights, neighbours[..., POSITION])
        distances_m = np.linalg.norm(neighbours[..., POSITION] - position[:, None], axis=2)
        radius = (weights * distances_m).sum(axis=1)
        return Estimate(position, radius, floor=floor, building=building)


class NearestNeighbour(_Neighbours):
    """The location of the training scan with the least Manhattan distance in dB."""

    decoders = ("1",)

    def _compute_distances(self, query: np.ndarray) -> np.ndarray:
        return self._index.compute_manhattan_distances(query)


class WeightedNeighbours(_Neighbours):
    """Weighted kNN on levels raised to a power, with the Sorensen distance."""

    defaults: ClassVar[Settings] = {"exponent": 2.7, "average_scans": False}
    space: ClassVar[dict[str, list[Any]]] = {
        "exponent": [1.0, 2.0, 2.7],
        "average_scans": [False, True],  # one mean fingerprint per reference point
    }
    decoders = ("7", "1", "2", "3", "5", "11", "15", "21", "31")

    def _compute_features(self, rssi: np.ndarray) -> np.ndarray:
        features = super()._compute_features(rssi) / np.float32(MAX_LEVEL_DB)
        return np.power(features, self.settings["exponent"], out=features, where=features > 0)

    def _compute_distances(self, query: np.ndarray) -> np.ndarray:
        return self._index.compute_sorensen_distances(query)


def _bound_distance(distances: np.ndarray, count: int) -> np.floating:
    """Return an upper bound of the `count` smallest `distances`, faster than a full partition."""
    group_count = min(_GROUPS_PER_NEIGHBOUR * count, len(distances))
    groups = distances[: len(distances) // group_count * group_count].reshape(-1, group_count)
    return np.partition(groups.min(axis=0), count - 1)[count - 1]
