"""The Kalman smoother, compared with a dense Gaussian process solution."""

import numpy as np

from indoorlab.traces.fusion import kalman
from indoorlab.traces.inertial.dead_reckoning import Track

TIMES_S = 2.0 * np.arange(5)


def test_smoother_equals_gaussian_process_posterior_mean():
    rng, settings = np.random.RandomState(0), kalman.Settings(20.0, 0.05, 0.6, 3.0)
    fixes, track = Track(TIMES_S, 9 * rng.rand(5, 2)), Track(TIMES_S, 9 * rng.rand(5, 2))
    displacements, measurements = (track.xy - track.xy[0]) @ [1, 1j], fixes.xy @ [1, 1j]
    state_covariance = (
        1e6
        + np.minimum.outer(TIMES_S, TIMES_S) / 20
        + 0.05 * np.outer(displacements, displacements.conj())
    )
    noise_covariance = 0.6 * np.exp(-np.abs(TIMES_S - TIMES_S[:, None]) / 3) + 0.4 * np.eye(5)
    expected = displacements + state_covariance @ np.linalg.solve(
        state_covariance + noise_covariance, measurements - displacements
    )
    actual = kalman.smooth_track(fixes, track, TIMES_S, settings) @ [1, 1j]
    np.testing.assert_allclose(actual, expected, atol=1e-4)
