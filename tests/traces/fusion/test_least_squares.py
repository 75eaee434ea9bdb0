"""Least-squares fusion of fixes and tracks (Equation 2)."""

import numpy as np
import pytest

from indoorlab.traces.fusion import least_squares
from indoorlab.traces.inertial.dead_reckoning import Track


@pytest.mark.parametrize("position_count", [1, 2, 9])
def test_solution_matches_dense_least_squares(position_count):
    rng = np.random.default_rng(position_count)
    positions = rng.normal(size=(position_count, 2))
    displacements = rng.normal(size=(position_count - 1, 2))
    alpha, beta = rng.random(position_count), rng.random(position_count - 1)
    alpha[1::3] = 0
    sqrt_weights = np.sqrt(np.r_[alpha, beta])[:, None]
    design_matrix = np.vstack([np.eye(position_count), np.diff(np.eye(position_count), axis=0)])
    expected = np.linalg.lstsq(
        sqrt_weights * design_matrix, sqrt_weights * np.vstack([positions, displacements])
    )[0]
    np.testing.assert_allclose(
        least_squares.solve_least_squares(positions, displacements, alpha, beta), expected
    )


def test_adding_position_targets_matches_dense_least_squares():
    rng = np.random.RandomState(0)
    fixes, displacements, targets = rng.rand(5, 2), rng.rand(4, 2), rng.rand(5, 2)
    chain, target_weights = least_squares.ChainWeights(rng.rand(5) + 0.1, rng.rand(4)), rng.rand(5)
    design_matrix = np.vstack([np.eye(5), np.diff(np.eye(5), axis=0), np.eye(5)])
    weights = np.sqrt(np.r_[chain.alpha, chain.beta, target_weights])[:, None]
    expected = np.linalg.lstsq(
        weights * design_matrix, weights * np.vstack([fixes, displacements, targets])
    )[0]
    fused_path = least_squares.solve_least_squares(fixes, displacements, chain.alpha, chain.beta)
    np.testing.assert_allclose(
        chain.solve_with_targets(fused_path, targets, target_weights), expected
    )


def test_fusion_follows_fixes_during_sensor_gap():
    """The walker moves east at 1 m/s for 40 s, and the motion sensors stop at 20 s."""
    time = np.arange(41.0)
    fixes = Track(time, np.c_[time, 0 * time])
    track = Track(time[:21], fixes.xy[:21], np.array([[20, np.inf]]))
    assert track.compute_gap_s(np.array([0, 15, 25, 40])).tolist() == [0, 5, 15]
    np.testing.assert_allclose(least_squares.fuse_track(fixes, track, time, 1000), fixes.xy, atol=1)
    np.testing.assert_allclose(
        least_squares.fill_sensor_gaps(track, fixes, 1000).interpolate(time), fixes.xy, atol=1
    )
