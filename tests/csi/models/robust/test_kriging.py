"""Tests kriging against direct solutions."""

import numpy as np
import pytest

from indoorlab.csi.models.robust import kriging


def test_leave_one_out_posterior_equals_refit_without_the_point():
    rng = np.random.default_rng(0)
    points, query_positions = rng.uniform(0, 9, (15, 2)), rng.uniform(0, 9, (6, 2))
    values = np.sin(points / 3) + rng.normal(0, 0.1, (15, 2))
    process = kriging.GaussianProcess(points, values, query_positions)
    kernel = kriging.fit_kernel(points, values)

    # In ordinary kriging, a Lagrange multiplier constrains the weights to sum to one.
    remaining_points = points[1:]
    kriging_matrix = np.pad(
        kernel.compute_covariance(remaining_points, remaining_points)
        + kernel.noise_variance * np.eye(14),
        (0, 1),
        constant_values=1,
    )
    kriging_matrix[-1, -1] = 0
    cross_covariance = np.c_[
        kernel.compute_covariance(np.vstack([query_positions, points[:1]]), remaining_points),
        np.ones(7),
    ]
    weights = np.linalg.solve(kriging_matrix, cross_covariance.T).T
    posterior = process.predict_without_point(0)
    actual_mean = np.vstack([posterior.mean, process.leave_one_out.mean[0]])
    np.testing.assert_allclose(actual_mean, weights[:, :-1] @ values[1:], atol=1e-4)
    variance_ratio = np.r_[posterior.variance[:, 0], process.leave_one_out.variance[0, 0]]
    variance_ratio /= 1 + kernel.noise_variance - (weights * cross_covariance).sum(axis=1)
    np.testing.assert_allclose(variance_ratio, variance_ratio[0], rtol=1e-3)


def test_kernel_fit_recovers_anisotropy():
    points = np.array([(x, y) for x in range(9) for y in range(6)], float)
    values = np.random.default_rng(0).normal(size=(6, 5)).cumsum(axis=0)[points[:, 1].astype(int)]
    x_scale, y_scale = np.linalg.norm(kriging.fit_kernel(points, values).metric, axis=1)
    assert y_scale == pytest.approx(2 * x_scale)
