"""Decoding of a belief, a distribution over candidate positions, into a position and a radius."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

COVERAGE = 0.9
_MIN_PROBABILITY = 1e-30
_CHUNK_ROWS = 256


def compute_distances(positions: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the (n, m) Euclidean distances between `positions` (n, 2) and `points` (m, 2)."""
    return np.hypot(positions[:, None, 0] - points[:, 0], positions[:, None, 1] - points[:, 1])


def compute_nearest_distances(
    positions: np.ndarray, points: np.ndarray, rank: int = 0
) -> np.ndarray:
    """Return the distance from each of `positions` (n, 2) to the nearest of `points` (m, 2).

    With `rank=1` it is the distance to the second nearest. The search is exhaustive because
    prediction needs it, and within the limit on points that is faster than importing a k-d tree.
    """
    squared_distances = np.empty(len(positions))
    for start in range(0, len(positions), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        dx, dy = positions[rows].T[:, :, None] - points.T[:, None]  # each (positions, points)
        squared_distances[rows] = np.partition(dx * dx + dy * dy, rank, axis=1)[:, rank]
    return np.sqrt(squared_distances)


def compute_spacing(points: np.ndarray) -> float:
    """Return the median nearest-neighbour distance of `points` (n, 2)."""
    return float(np.median(compute_nearest_distances(points, points, rank=1)))


def find_nearest_indices(positions: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the index of the nearest of `points` (m, 2) for each of `positions` (n, 2)."""
    from scipy.spatial import KDTree  # slow to import, and only fitting needs it

    return KDTree(points).query(positions)[1]


@dataclass(frozen=True)
class CandidatePositions:
    """The positions over which a belief is defined. A belief has shape (packets, candidates)."""

    positions: np.ndarray  # (candidates, 2), in metres

    @cached_property
    def _distance_matrix(self) -> np.ndarray:
        matrix = np.empty((len(self.positions),) * 2, np.float32)
        for start in range(0, len(matrix), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            matrix[rows] = compute_distances(self.positions[rows], self.positions)
        return matrix

    def decode_belief(self, belief: np.ndarray, decoder: str) -> np.ndarray:
        """Return a position for each row of `belief`, as (packets, 2) in metres.

        Args:
            belief: Probabilities, (packets, candidates).
            decoder: "best" for the most probable candidate, "centroid" for the probability-weighted
                mean, or "median" for the candidate with the least expected error.
        """
        if decoder == "centroid":
            total_probability = belief.sum(axis=1, dtype=float, keepdims=True)
            return belief.astype(float) @ self.positions / total_probability
        if decoder == "median":
            # A confident belief has many subnormal values, which slow the product many times over.
            expected_error = np.where(belief > _MIN_PROBABILITY, belief, 0) @ self._distance_matrix
            return self.positions[expected_error.argmin(axis=1)]
        return self.positions[belief.argmax(axis=1)]

    def compute_credible_radius(self, belief: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Return the radius of the smallest circle that contains `COVERAGE` of each belief.

        Args:
            belief: Probabilities, (packets, candidates).
            centres: The circles' centres, (packets, 2), in metres.
        """
        distances = compute_distances(centres, self.positions)
        order = distances.argsort(axis=1)
        below_coverage_mask = np.take_along_axis(belief, order, axis=1).cumsum(axis=1) < COVERAGE
        row_indices = np.arange(len(belief))
        boundary_ranks = below_coverage_mask.sum(axis=1).clip(max=len(self.positions) - 1)
        return distances[row_indices, order[row_indices, boundary_ranks]]
