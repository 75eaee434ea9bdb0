"""Distance-weighted k-nearest-neighbour regression on a floor's scans, and its tuning."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from indoorlab.core.tuning import get_best_settings, tune_hyperparameters
from indoorlab.traces.radio.scans import RadioSurvey

SEARCH_SPACE: dict[str, list[Any]] = {
    "metric": ["cosine", "pearson", "euclidean"],
    "neighbours": [2, 4, 8, 16, 32],
    "memory_s": [1.0, 2.5, 6.0],
    "power": [1.0, 1.5, 2.0, 3.0],
    "sharpness": [1.0, 2.0, 4.0, 6.0],
}
SCANS_PER_TRIAL = 40  # validation scans per trial, so that a longer search does not overfit them
_MAX_DENSE_SIZE = 10_000_000


@dataclass(frozen=True)
class Settings:
    """Hyperparameters of `KnnRegressor` and of its input vectors."""

    metric: str = "cosine"
    neighbours: int = 8
    memory_s: float = 2.5  # time constant of the readings' age weighting
    power: float = 1.5  # exponent on strengths, which emphasises strong readings
    sharpness: float = 2.0  # a neighbour's weight is distance ** -sharpness

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {
            "metric": self.metric,
            "neighbours": self.neighbours,
            "memory_s": self.memory_s,
            "power": self.power,
            "sharpness": self.sharpness,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Settings:
        """Invert `to_dict`."""
        return cls(
            metric=saved["metric"],
            neighbours=saved["neighbours"],
            memory_s=saved["memory_s"],
            power=saved["power"],
            sharpness=saved.get("sharpness", 2.0),  # format version 1 used 2 and did not save it
        )


class KnnRegressor:
    """A kNN regressor over `vectors` (scans, transmitters) and their `positions` (scans, 2)."""

    def __init__(self, vectors: sparse.csr_array, positions: np.ndarray, settings: Settings):
        self.settings, self.positions = settings, positions
        self.transmitter_indices = np.unique(vectors.indices)  # those observed on this floor
        train_vectors = vectors[:, self.transmitter_indices].power(settings.power)
        self.train_moments = self._compute_moments(train_vectors)
        # Dense products are faster, unless the matrix is large and very sparse.
        is_small = np.prod(train_vectors.shape) <= _MAX_DENSE_SIZE
        self.train_vectors = train_vectors.toarray() if is_small else train_vectors

    def _compute_moments(self, vectors: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's component along the all-ones direction, and its remaining energy.

        The component is zero unless the metric is Pearson's, which centres the rows.
        """
        is_centred = self.settings.metric == "pearson"
        level = vectors.sum(axis=1) * is_centred / max(1, len(self.transmitter_indices)) ** 0.5
        return level, np.maximum((vectors * vectors).sum(axis=1) - level**2, 1e-12)

    def predict(self, vectors: np.ndarray, distance_scale: np.ndarray | None = None) -> np.ndarray:
        """Return the positions (queries, 2) of `vectors` (queries, transmitters), in metres.

        If `distance_scale` is given, it multiplies the distances, whose shape is (queries, training
        scans).
        """
        queries = vectors.take(self.transmitter_indices, axis=1) ** self.settings.power
        level, energy = self._compute_moments(queries)
        train_level, train_energy = self.train_moments
        products = (self.train_vectors @ queries.T).T - level[:, None] * train_level
        if self.settings.metric == "euclidean":
            distances = (energy[:, None] + train_energy) / 2 - products
        else:
            distances = 1 - products / np.sqrt(energy[:, None] * train_energy)
        distances = np.maximum(distances, 0) + 1e-4
        if distance_scale is not None:
            distances *= distance_scale
        k = min(self.settings.neighbours, len(self.positions))
        neighbour_indices = np.argpartition(distances, k - 1)[:, :k]
        neighbour_distances = np.take_along_axis(distances, neighbour_indices, axis=1)
        weights = neighbour_distances.astype(float) ** -self.settings.sharpness  # (queries, k)
        weighted_sums = np.einsum("sn,snc->sc", weights, self.positions[neighbour_indices])
        return weighted_sums / weights.sum(1)[:, None]


def build_leave_one_out_scale(scan_walks: np.ndarray, query_walks: np.ndarray) -> np.ndarray:
    """Return a `distance_scale` (queries, scans) that excludes the scans of each query's walk.

    `scan_walks` and `query_walks` hold the walk index of each training scan and of each query.
    """
    return np.where(query_walks[:, None] == scan_walks, np.float32(1e9), np.float32(1))


def tune_knn(survey: RadioSurvey, trial_count: int) -> Settings:
    """Return the settings with the lowest leave-one-walk-out error on `survey`.

    Hyperopt runs `trial_count` trials. With none, the defaults are returned.
    """
    if not trial_count:
        return Settings()
    scan_count = len(survey.walk_indices)
    query_indices = np.arange(scan_count)[:: 1 + scan_count // (SCANS_PER_TRIAL * trial_count)]
    distance_scale = build_leave_one_out_scale(
        survey.walk_indices, survey.walk_indices[query_indices]
    )
    get_vectors = cache(survey.to_vectors)

    def evaluate_trial(params: dict[str, Any]) -> float:
        settings = Settings.from_dict(params)
        vectors = get_vectors(settings.memory_s)
        model = KnnRegressor(vectors, survey.positions, settings)
        predictions = model.predict(vectors[query_indices].toarray(), distance_scale)
        return float(np.linalg.norm(predictions - survey.positions[query_indices], axis=1).mean())

    trials = tune_hyperparameters(evaluate_trial, SEARCH_SPACE, Settings().to_dict(), trial_count)
    return Settings.from_dict(get_best_settings(trials))
