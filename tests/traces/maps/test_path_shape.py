"""Directions and turns of paths, and the features that a survey's paths give a floor."""

import numpy as np
import pytest

from indoorlab.traces.maps import path_shape
from indoorlab.traces.maps.floor_plan import FloorPlan
from indoorlab.traces.maps.map_features import MapFeatures
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.positioning import knn

L_PATH = np.array([(x, 0) for x in range(20)] + [(20, y) for y in range(21)], float)


def test_turn_strength_peaks_at_the_corner_and_is_zero_on_the_straights():
    strengths = path_shape.compute_turn_strengths(L_PATH)
    assert (strengths.argmax(), strengths.max()) == (20, 1)
    assert not strengths[:18].any()
    assert not strengths[23:].any()


@pytest.mark.parametrize("point_count", [0, 1])
def test_path_without_length_has_no_direction_or_turn(point_count):
    for function in (path_shape.compute_tangents, path_shape.compute_turn_strengths):
        assert function(L_PATH[:point_count]).tolist() == [0] * point_count


def test_floor_without_plan_takes_directions_and_turns_from_its_paths():
    """The L is rotated by 0.3 rad, and the point (0, 12) is 11 m from it."""
    rotation = np.exp(0.3j)
    points = L_PATH @ [1, 1j] * rotation
    path = np.c_[points.real, points.imag]
    arrays = dict.fromkeys(("waypoint_xy", "scan_xy", "field_xy", "field"), path)
    arrays |= {"plan": FloorPlan.from_paths([path]).to_array(), "field_walk": np.zeros(len(path))}
    features = MapFeatures.from_floor(FloorModel("F1", 0, 1, knn.Settings(), arrays))
    positions = np.array([path[10], path[20], [0, 12]])
    assert (features.clearance.sample_nearest(positions) > 0).all()
    directions = features.wall_direction.sample_nearest(positions)
    np.testing.assert_allclose(np.angle(directions), 4 * 0.3, atol=0.01)
    assert (features.turn_density.sample_nearest(positions) > 0.5).tolist() == [False, True, False]
    axes = features.path_axis.sample_nearest(positions[[0, 2]])
    np.testing.assert_allclose(axes, [rotation**2 / 1.3, 0], atol=0.1)
