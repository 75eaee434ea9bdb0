"""Additional terms for Equation 2, which attract a fused path to the corridors and to landmarks.

The whole path is solved again, because moving one waypoint also moves its neighbours.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from indoorlab.traces.fusion.least_squares import ChainWeights
from indoorlab.traces.maps.floor_plan import FloorPlan

_CORRIDOR_ITERATIONS, _CORRIDOR_WEIGHT = 4, 30.0  # a weight of 1 equals one scan
_SNAP_ITERATIONS, _NEIGHBOUR_COUNT = 3, 4
_SNAP_RADIUS_M = 2.0  # an optimised waypoint within this distance of a landmark is moved onto it
_PATH_ERROR_M = 3.0  # standard deviation of a fused path's overall offset, per axis
_INITIAL_OFFSETS = 2.5 * np.array(
    [(x, y) for x in range(-2, 3) for y in range(-2, 3) if abs(x * y) < 4]
)
_WEISZFELD_ITERATIONS, _WEISZFELD_EPSILON_M = 8, 0.1


def constrain_to_corridors(path: np.ndarray, chain: ChainWeights, plan: FloorPlan) -> np.ndarray:
    """Return `path` (waypoints, 2) moved into the corridors of `plan`.

    Projection onto the corridors alternates with solving `chain` with the projections as targets.
    """
    projected_path = plan.project_to_corridors(path)
    if (projected_path == path).all():
        return path
    for _ in range(_CORRIDOR_ITERATIONS):
        projected_path = plan.project_to_corridors(
            chain.solve_with_targets(path, projected_path, _CORRIDOR_WEIGHT)
        )
    return projected_path


@dataclass(frozen=True)
class LandmarkSnapper:
    """A refiner that snaps a path to landmarks, which are the surveyed waypoints."""

    weight: float  # of the landmark terms; zero disables snapping
    # The affinity at which a waypoint is equally likely to be on a landmark or on none.
    outlier_likelihood: float = 0.05

    def __call__(self, path: np.ndarray, chain: ChainWeights, landmark_tree: KDTree) -> np.ndarray:
        """Return `path` (waypoints, 2) snapped to the landmarks in `landmark_tree`.

        The path is optimised under `chain` from several initial offsets, and the result is the
        likelihood-weighted geometric median of the candidates. A single start would converge to the
        nearest landmarks, which are often wrong.
        """
        if not self.weight:
            return path
        candidates = self._optimise_candidates(path, chain, landmark_tree)  # (starts, waypoints, 2)
        distances, nearest_indices = landmark_tree.query(candidates)
        offsets = candidates - path
        shift_cost = np.square(offsets).sum(axis=2).mean(axis=1) / _PATH_ERROR_M**2
        deformation_cost = (
            np.square(np.diff(offsets, axis=1)).sum(axis=2) @ chain.beta / self.weight
        )
        landmark_terms = np.log(self.outlier_likelihood + _compute_affinity(distances))
        log_likelihood = landmark_terms.sum(axis=1) - (shift_cost + deformation_cost) / 2
        snap_mask = (distances <= _SNAP_RADIUS_M)[..., None]
        snapped_paths = np.where(snap_mask, landmark_tree.data[nearest_indices], candidates)
        return _compute_geometric_median(snapped_paths, softmax(log_likelihood))

    def _optimise_candidates(
        self, path: np.ndarray, chain: ChainWeights, landmark_tree: KDTree
    ) -> np.ndarray:
        """Run expectation-maximisation from each of `_INITIAL_OFFSETS`, as one batched system."""
        chains = ChainWeights.concatenate([chain] * len(_INITIAL_OFFSETS))
        paths = np.tile(path, (len(_INITIAL_OFFSETS), 1))
        candidates = paths + _INITIAL_OFFSETS.repeat(len(path), axis=0)
        ranks = 1 + np.arange(min(_NEIGHBOUR_COUNT, landmark_tree.n))
        for _ in range(_SNAP_ITERATIONS):
            distances, nearest_indices = landmark_tree.query(candidates, ranks)  # (points, ranks)
            affinity = _compute_affinity(distances) + 1e-30
            total_affinity = affinity.sum(axis=1)
            neighbours = landmark_tree.data[nearest_indices]
            targets = np.einsum("wr,wrc->wc", affinity, neighbours) / total_affinity[:, None]
            weights = self.weight * total_affinity / (total_affinity + self.outlier_likelihood)
            candidates = chains.solve_with_targets(paths, targets, weights)
        return candidates.reshape(len(_INITIAL_OFFSETS), -1, 2)


# The first disables snapping, which suits a site whose walks share no waypoints.
CANDIDATE_SNAPPERS = (
    LandmarkSnapper(0.0),
    LandmarkSnapper(25.0),
    LandmarkSnapper(60.0),
    LandmarkSnapper(120.0, outlier_likelihood=0.2),
)


def _compute_affinity(distances_m: np.ndarray) -> np.ndarray:
    """Return a Gaussian kernel with a sigma of 1 m, which is about the accuracy of a waypoint."""
    return np.exp(-(distances_m**2) / 2)


def _compute_geometric_median(candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each waypoint's weighted geometric median of `candidates`, by Weiszfeld's method."""
    median = np.tensordot(weights, candidates, 1)
    for _ in range(_WEISZFELD_ITERATIONS):
        distances_m = np.linalg.norm(candidates - median, axis=2)
        point_weights = weights[:, None] / (distances_m + _WEISZFELD_EPSILON_M)
        median = np.einsum("sw,swc->wc", point_weights / point_weights.sum(axis=0), candidates)
    return median
