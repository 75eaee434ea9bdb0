"""The features that score the search's candidate positions and edges, and their weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from indoorlab.traces.maps.map_features import MapFeatures
from indoorlab.traces.radio import magnetic

# Maps a field name of `FeatureWeights` to one value per candidate position or per edge.
Features = dict[str, np.ndarray]

_CORNER_STANDOFF_M = 1.1  # the typical distance from a corner at which people pass or stop
_SURVEY_LENGTH_SCALE_M = 5.0
_LANDMARK_LENGTH_SCALE_M = 2.5
_MAX_WALL_DEPTH_M, _MAX_CLEARANCE_CHANGE_M = 2, 2
_ALIGNMENT_SATURATION_M = 5.0  # the direction of a shorter edge gets proportionally less weight


@dataclass(frozen=True)
class FeatureWeights:
    """The weights of a log-linear model: a path's score is the weighted sum of its features."""

    radio: float  # the scans' whitened log-likelihood under the radio map
    similarity: float  # the scans' unwhitened similarity to the radio map
    survey_proximity: float
    shop_corner: float
    corridor_corner: float
    motion: float  # the log-likelihood of the tracker's displacement
    wall_penetration: float
    wall_alignment: float
    clearance_change: float
    magnetic: float
    # These model the habits of surveyors. Only a search at waypoints uses them.
    landmark: float = 0.0
    log_visit_count: float = 0.0
    landmark_proximity: float = 0.0
    path_density: float = 0.0
    # Both searches use this.
    path_alignment: float = 0.0  # replaces `wall_alignment` on a floor without a plan
    # Only a search with neither waypoints nor a plan uses these.
    radio_direction: float = 0.0  # like `radio`, but scans count less when close together
    radio_distance: float = 0.0  # also compares the scans' magnitude
    radio_change: float = 0.0  # compares how the scans change along the walk
    spaced_similarity: float = 0.0  # like `similarity`, but scans count less when close together
    survey_distance: float = 0.0
    path_following: float = 0.0
    surveyed_turn: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {
            "radio": self.radio,
            "likeness": self.similarity,
            "near_survey": self.survey_proximity,
            "shop_corner": self.shop_corner,
            "corridor_corner": self.corridor_corner,
            "tracked": self.motion,
            "into_walls": self.wall_penetration,
            "along_walls": self.wall_alignment,
            "drift_from_wall": self.clearance_change,
            "magnetic": self.magnetic,
            "landmark": self.landmark,
            "visits": self.log_visit_count,
            "beside_landmark": self.landmark_proximity,
            "trodden": self.path_density,
            "path_alignment": self.path_alignment,
            "radio_direction": self.radio_direction,
            "radio_distance": self.radio_distance,
            "radio_change": self.radio_change,
            "spaced_similarity": self.spaced_similarity,
            "survey_distance": self.survey_distance,
            "path_following": self.path_following,
            "surveyed_turn": self.surveyed_turn,
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> FeatureWeights:
        """Invert `to_dict`. Format version 2 lacks the keys that have a default."""
        return cls(
            radio=fields["radio"],
            similarity=fields["likeness"],
            survey_proximity=fields["near_survey"],
            shop_corner=fields["shop_corner"],
            corridor_corner=fields["corridor_corner"],
            motion=fields["tracked"],
            wall_penetration=fields["into_walls"],
            wall_alignment=fields["along_walls"],
            clearance_change=fields["drift_from_wall"],
            magnetic=fields["magnetic"],
            landmark=fields["landmark"],
            log_visit_count=fields["visits"],
            landmark_proximity=fields["beside_landmark"],
            path_density=fields["trodden"],
            path_alignment=fields.get("path_alignment", fields["along_walls"]),
            radio_direction=fields.get("radio_direction", 0.0),
            radio_distance=fields.get("radio_distance", 0.0),
            radio_change=fields.get("radio_change", 0.0),
            spaced_similarity=fields.get("spaced_similarity", 0.0),
            survey_distance=fields.get("survey_distance", 0.0),
            path_following=fields.get("path_following", 0.0),
            surveyed_turn=fields.get("surveyed_turn", 0.0),
        )


def compute_position_features(
    map_features: MapFeatures, positions: np.ndarray, scan_count: int, is_landmark: np.ndarray
) -> Features:
    """Return the survey and corner proximity features of a node's candidates.

    Args:
        positions: The candidates in metres, (candidates, 2).
        scan_count: The number of scans assigned to the node.
        is_landmark: True for each candidate that is a surveyed waypoint.
    """
    shop_scores = _score_corner_proximity(map_features.shop_corner_tree, positions)
    corridor_scores = _score_corner_proximity(map_features.corridor_corner_tree, positions)
    scan_distances_m = map_features.scan_tree.query(positions)[0]
    return {
        # The radio map is sharpest near surveyed scans, which biases estimates towards them.
        # This feature's negative weight cancels the bias.
        "survey_proximity": scan_count * np.exp(-scan_distances_m / _SURVEY_LENGTH_SCALE_M),
        "shop_corner": ~is_landmark * shop_scores,
        "corridor_corner": ~is_landmark * corridor_scores,
        "survey_distance": np.log1p(scan_distances_m / _SURVEY_LENGTH_SCALE_M),
    }


def compute_waypoint_features(
    map_features: MapFeatures, positions: np.ndarray, is_landmark: np.ndarray
) -> Features:
    """Return the landmark features of `positions` (candidates, 2), for a node at a waypoint.

    Surveyors reuse waypoints, and do not put a new one next to an existing one. `is_landmark` is
    True for each candidate that is a surveyed waypoint.
    """
    distances, nearest_indices = map_features.landmark_tree.query(positions)
    return {
        "landmark": is_landmark,
        "log_visit_count": is_landmark * np.log(map_features.visit_counts[nearest_indices]),
        "landmark_proximity": ~is_landmark * np.exp(-((distances / _LANDMARK_LENGTH_SCALE_M) ** 2)),
    }


def compute_edge_features(
    map_features: MapFeatures, source_xy: np.ndarray, target_xy: np.ndarray
) -> Features:
    """Return the features of straight edges from `source_xy` to `target_xy`, both (edges, 2)."""
    edge_vectors = (target_xy - source_xy) @ np.array([1, 1j], np.complex64)
    length = np.abs(edge_vectors)
    heading = edge_vectors / (length + 1e-6)
    wall_directions = map_features.wall_direction.sample_nearest((source_xy + target_xy) / 2)
    # The alignment is 1 for an edge that is parallel or perpendicular to the walls.
    alignment = ((heading * heading) ** 2 * wall_directions.conj()).real
    alignment *= np.minimum(length / _ALIGNMENT_SATURATION_M, 1)
    if not map_features.has_plan:
        return {"path_alignment": alignment}
    clearance = map_features.clearance
    clearance_change = clearance.sample_nearest(target_xy) - clearance.sample_nearest(source_xy)
    return {
        "wall_alignment": alignment,
        "clearance_change": np.abs(clearance_change).clip(0, _MAX_CLEARANCE_CHANGE_M),
    }


def compute_path_features(
    map_features: MapFeatures, paths: np.ndarray, field: np.ndarray
) -> Features:
    """Return the wall, magnetic and path density features of candidate `paths`.

    Args:
        paths: Where each candidate implies that `field` was sampled, (candidates, samples, 2).
        field: The standardised magnetic field at every metre walked, (samples, 2).
    """
    cell_indices = map_features.clearance.to_flat_indices(paths)  # (candidates, samples)
    wall_depth = -map_features.clearance.take_values(cell_indices).min(axis=1, initial=0)
    expected_field = map_features.magnetic_field.take_values(cell_indices)
    return {
        "wall_penetration": wall_depth.clip(0, _MAX_WALL_DEPTH_M),
        "magnetic": magnetic.compute_log_likelihood(field, expected_field),
        # A survey seldom covers the same path twice.
        "path_density": map_features.path_density.take_values(cell_indices).sum(axis=1),
    }


def compute_shape_features(
    map_features: MapFeatures, paths: np.ndarray, tangents: np.ndarray, turns: np.ndarray
) -> Features:
    """Return how well the directions and turns of candidate `paths` suit the surveyed paths.

    Args:
        paths: Translations of one part of the track, (candidates, samples, 2).
        tangents: The result of `path_shape.compute_tangents`, (samples,).
        turns: The result of `path_shape.compute_turn_strengths`, (samples,).
    """
    cell_indices = map_features.clearance.to_flat_indices(paths)  # (candidates, samples)
    path_axes = map_features.path_axis.take_values(cell_indices)
    return {
        "path_following": (path_axes.conj() @ tangents**2).real,
        "surveyed_turn": map_features.turn_density.take_values(cell_indices) @ turns,
    }


def _score_corner_proximity(corners: KDTree, positions: np.ndarray) -> np.ndarray:
    """Return 1 for each of `positions` (..., 2) at the usual standoff from a corner, else less."""
    distances = corners.query(positions, distance_upper_bound=5 * _CORNER_STANDOFF_M)[0]
    return np.exp(-((distances / _CORNER_STANDOFF_M - 1) ** 2))
