"""The layout of a shortlist, which holds each scan's best candidates with their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from indoorlab.rssi.models.locations import POSITION

# A shortlist is (scans, candidates, COLUMN_COUNT), and its candidates are sorted best first.
# After a candidate's location come its scores: one from each expert, then those of `ResidualMap`.
SCORES = slice(4, 10)
NEIGHBOURS, CLASSIFIER, WHITENED_FIT = 1, 2, 3  # indices within `SCORES`
# Of the scan: the log distance to its nearest fingerprint, and its number of readings.
LOG_DISTANCE, READING_COUNT, COLUMN_COUNT = 10, 11, 12

MIN_LENGTH_M = 0.05
_MEDIAN_ITERATIONS = 3
_MEDIAN_SMOOTHING = 1.5  # of the belief's mean distance from its centroid


@dataclass(frozen=True)
class Offsets:
    """Candidates' positions relative to each scan's first, which float32 represents precisely."""

    origins: np.ndarray  # (scans, 2)
    x: np.ndarray  # (scans, candidates)
    y: np.ndarray

    @classmethod
    def from_shortlists(cls, shortlists: np.ndarray) -> Offsets:
        origins = shortlists[:, 0, POSITION]
        x, y = np.unstack(shortlists[..., POSITION] - origins[:, None], axis=2)
        return cls(origins, x.astype(np.float32), y.astype(np.float32))

    def compute_distances(self, centres: np.ndarray, smoothing_m2: Any = 0.0) -> np.ndarray:
        dx, dy = self.x - centres[:, :1], self.y - centres[:, 1:]
        return np.sqrt(dx * dx + dy * dy + smoothing_m2)

    def _compute_centroids(self, weights: np.ndarray) -> np.ndarray:
        sums = np.column_stack([np.vecdot(weights, self.x), np.vecdot(weights, self.y)])
        return sums / weights.sum(axis=1, keepdims=True)

    def find_medians(self, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each belief's smoothed geometric median, by Weiszfeld's algorithm.

        Returns:
            The medians (scans, 2), and the normalised weights of which they are the centroids.
        """
        centres, weights = self._compute_centroids(belief), belief
        spread_m = np.vecdot(belief, self.compute_distances(centres)) + MIN_LENGTH_M
        smoothing_m2 = (_MEDIAN_SMOOTHING * spread_m[:, None]) ** 2
        for _ in range(_MEDIAN_ITERATIONS):
            weights = belief / self.compute_distances(centres, smoothing_m2)
            centres = self._compute_centroids(weights)
        return centres, weights / weights.sum(axis=1, keepdims=True)
