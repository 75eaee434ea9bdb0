"""A map of the compass's error on one floor, and the test of whether a survey supports one."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from indoorlab.traces.maps.raster import Raster
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.radio import magnetic

_ERROR_STD = 0.25  # in radians, where there is no survey
_NEIGHBOUR_COUNT, _MAX_NEIGHBOUR_DISTANCE_M = 8, 1.5
_MIN_PAIR_COUNT = 100


def build_compass_map(floor: FloorModel, template: Raster) -> Raster:
    """Return the error's mean in radians and its variance, on the grid of `template`."""
    xy, errors, _ = _get_samples(floor)
    values = np.column_stack([errors / _ERROR_STD, np.zeros(len(errors))])
    field_map = magnetic.build_field_map(xy, values, template)
    scales = np.array([_ERROR_STD, _ERROR_STD**2], np.float32)
    return replace(field_map, values=np.ascontiguousarray(field_map.values[..., ::2] * scales))


def compute_repeatability(floors: list[FloorModel]) -> float:
    """Return the correlation between the compass errors of two walks at the same position.

    It is low where the errors come from the phones' calibration and not from the building. It is
    zero if too few walks overlap.
    """
    pairs = [np.empty((0, 2))]
    for floor in floors:
        xy, errors, walk_indices = _get_samples(floor)
        distances_m, indices = KDTree(xy).query(xy, _NEIGHBOUR_COUNT)
        rows, ranks = np.nonzero(distances_m < _MAX_NEIGHBOUR_DISTANCE_M)
        index_pairs = np.column_stack([rows, indices[rows, ranks]])
        pairs.append(errors[index_pairs[np.ptp(walk_indices[index_pairs], axis=1) > 0]])
    first_errors, second_errors = np.vstack(pairs).T
    if len(first_errors) < _MIN_PAIR_COUNT:
        return 0.0
    return float(first_errors @ second_errors / (first_errors @ first_errors + 1e-9))


def _get_samples(floor: FloorModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions, errors and walk indices of the samples whose error is known."""
    errors = floor.arrays["compass_error"]
    mask = ~np.isnan(errors)
    return floor.arrays["field_xy"][mask], errors[mask], floor.arrays["field_walk"][mask]
