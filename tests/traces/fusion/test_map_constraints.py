"""Corrections of a fused path from the floor plan and from landmarks."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from indoorlab.traces.fusion import least_squares
from indoorlab.traces.fusion.map_constraints import LandmarkSnapper, constrain_to_corridors
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.maps.floor_plan import FloorPlan

TIMES_S = 2.0 * np.arange(5)
STRAIGHT_PATH = np.c_[5.0 * np.arange(5), np.zeros(5)]


def test_corridor_constraint_shifts_whole_path():
    """Only the first two waypoints are inside the shop, but all five are shifted."""
    plan = FloorPlan(shapely.box(-5, -9, 30, 9), shapely.box(-5, -9, 7, 2), shapely.LineString())
    chain = least_squares.ChainWeights.from_track(Track(TIMES_S, STRAIGHT_PATH), TIMES_S, 1000)
    path = STRAIGHT_PATH - np.array([3, 0])
    corrected_path = constrain_to_corridors(path, chain, plan)
    assert shapely.intersects_xy(plan.corridors, *corrected_path.T).all()
    assert (corrected_path[3:, 1] > 1.5).all()


def test_snapping_selects_landmarks_that_fit_whole_path():
    """One landmark is 1 m from one waypoint; the correct set is 4 m from all five waypoints."""
    truth = STRAIGHT_PATH + np.array([0, 4])
    landmarks = KDTree(np.vstack([truth, [10, -1]]))
    chain = least_squares.ChainWeights.from_track(Track(TIMES_S, STRAIGHT_PATH), TIMES_S, 300)
    np.testing.assert_allclose(
        LandmarkSnapper(60.0)(STRAIGHT_PATH, chain, landmarks), truth, atol=0.01
    )
    distant_landmarks = KDTree(truth + 500)
    np.testing.assert_allclose(
        LandmarkSnapper(60.0)(STRAIGHT_PATH, chain, distant_landmarks), STRAIGHT_PATH, atol=1e-6
    )
