"""Precomputed rasters and spatial indices of a floor's plan and survey."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from indoorlab.traces.maps import path_shape
from indoorlab.traces.maps.raster import Raster
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.radio import magnetic

_CORNER_TOLERANCE_M = 0.5  # a smaller deviation from a straight wall is not a corner
_WALL_SMOOTHING_M, _WALL_RADIUS_M = 0.5, 4.0
# attenuates the direction where nearby walls are less coherent than this
_WALL_REGULARISATION = 0.05
_PATH_WIDTH_M, _TURN_WIDTH_M = 1.0, 1.2
_PRIOR_PASS_COUNT = 0.3  # the number of surveyed paths at which their features reach a half


@dataclass(frozen=True)
class MapFeatures:
    """Spatial features of a floor. All rasters have the grid of `clearance`."""

    has_plan: bool
    clearance: Raster
    # Complex, at four times the angle, so that perpendicular walls are equal. Without a plan, it is
    # the direction of the surveyed paths.
    wall_direction: Raster
    path_density: Raster  # log(1 + the number of surveyed paths through the cell)
    path_axis: Raster  # complex, at twice the angle of the surveyed paths; 0 away from them
    turn_density: Raster  # from 0, to 1 where many surveyed paths turn
    magnetic_field: Raster  # see `magnetic.build_field_map`
    shop_corner_tree: KDTree  # includes the points where two shop fronts meet
    corridor_corner_tree: KDTree
    scan_tree: KDTree
    landmark_tree: KDTree  # the distinct surveyed waypoints
    visit_counts: np.ndarray  # (landmarks,)

    @classmethod
    def from_floor(cls, floor: FloorModel) -> MapFeatures:
        """Compute the features from the plan and the saved survey arrays of `floor`."""
        clearance, plan = floor.clearance, floor.plan
        landmarks, visit_counts = np.unique(floor.arrays["waypoint_xy"], axis=0, return_counts=True)
        # A fallback plan has no shops. Its outline only buffers the paths, so it has no corners.
        walls = plan.shops if plan.shops.is_empty else plan.corridors.simplify(_CORNER_TOLERANCE_M)
        strengths = floor.standardise_field(floor.arrays["field"])
        points = floor.arrays["field_xy"]  # at every metre of the survey
        paths = np.split(points, np.flatnonzero(np.diff(floor.arrays["field_walk"])) + 1)
        tangents = np.concatenate(list(map(path_shape.compute_tangents, paths)))
        turns = np.concatenate(list(map(path_shape.compute_turn_strengths, paths)))
        pass_counts = _sum_over_paths(clearance, points, np.ones_like(turns), _PATH_WIDTH_M)
        axis_sums = _sum_over_paths(clearance, points, tangents**2, _PATH_WIDTH_M)
        turn_counts = _sum_over_paths(clearance, points, turns, _TURN_WIDTH_M)
        return cls(
            not plan.is_fallback,
            clearance,
            _compute_path_direction(clearance, points, tangents)
            if plan.is_fallback
            else _compute_wall_direction(clearance),
            replace(clearance, values=np.log1p(pass_counts)),
            replace(clearance, values=axis_sums / (pass_counts + _PRIOR_PASS_COUNT)),
            replace(clearance, values=turn_counts / (turn_counts + _PRIOR_PASS_COUNT)),
            magnetic.build_field_map(floor.arrays["field_xy"], strengths, clearance),
            KDTree(shapely.get_coordinates(plan.shops)),
            KDTree(shapely.get_coordinates(walls)),
            KDTree(floor.arrays["scan_xy"]),
            KDTree(landmarks),
            visit_counts,
        )


def _compute_wall_direction(clearance: Raster) -> Raster:
    """Return the smoothed and normalised fourth power of the clearance's complex gradient."""
    east, north = np.gradient(
        gaussian_filter(clearance.values, _WALL_SMOOTHING_M / clearance.cell_size)
    )
    gradient = (east + 1j * north) * (0.5 / clearance.cell_size)
    orientation = gaussian_filter(
        (gradient * gradient) ** 2, _WALL_RADIUS_M / clearance.cell_size, truncate=3
    )
    direction = orientation / (np.abs(orientation) + _WALL_REGULARISATION)
    return Raster(clearance.origin, clearance.cell_size, direction)


def _compute_path_direction(template: Raster, points: np.ndarray, tangents: np.ndarray) -> Raster:
    """Return the local mean of `tangents` to the fourth power, or the floor's far from `points`."""
    orientations = tangents**4
    counts, sums = (
        _sum_over_paths(template, points, values, _WALL_RADIUS_M)
        for values in (np.ones(len(points), np.float32), orientations)
    )
    prior = _PRIOR_PASS_COUNT * orientations.sum() / max(1, len(points))
    return replace(template, values=(sums + prior) / (counts + _PRIOR_PASS_COUNT))


def _sum_over_paths(
    template: Raster, points: np.ndarray, values: np.ndarray, width_m: float
) -> np.ndarray:
    """Spread `values`, at `points` a metre apart, over `template` with a Gaussian of `width_m`.

    The result equals the value on the centre line of a single path.
    """
    sums = np.zeros(template.values.shape, values.dtype)
    np.add.at(sums, template.to_cell_indices(points), values)
    scale = math.sqrt(2 * math.pi) * width_m / template.cell_size**2
    return scale * gaussian_filter(sums, width_m / template.cell_size)
