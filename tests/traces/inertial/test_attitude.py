"""Attitude estimation and rotation vectors."""

import numpy as np
from scipy.spatial.transform import Rotation

from indoorlab.traces.inertial import attitude
from indoorlab.traces.inertial.resampling import Sensor


def test_rotation_matrices_match_scipy():
    rotations = Rotation.random(5, rng=0)
    vectors = rotations.as_quat(canonical=True)[:, :3]
    np.testing.assert_allclose(
        attitude.to_rotation_matrices(vectors), rotations.as_matrix(), atol=1e-12
    )


def test_attitude_and_angular_velocity_are_recovered_for_tilted_rotating_phone():
    time = np.arange(500) / 50
    tilt = Rotation.from_euler("xy", [0.5, 0.2])
    true_rotations = Rotation.from_euler("z", 0.9 * time[:, None]) * tilt
    vectors = true_rotations.as_quat(canonical=True)[:, :3]
    gravity, magnetic_field, angular_velocity = (
        true_rotations.inv().apply(vector) for vector in ([0, 0, 9.8], [0, 25, -40], [0, 0, 0.9])
    )
    estimate = attitude.estimate_rotation(
        time, gravity, angular_velocity, magnetic_field, np.full((500, 3), np.nan)
    )
    np.testing.assert_allclose(
        attitude.to_rotation_matrices(estimate), true_rotations.as_matrix(), atol=1e-3
    )
    np.testing.assert_allclose(
        attitude.compute_angular_velocity(time, vectors), angular_velocity, atol=1e-3
    )
    resampled_vectors = attitude.resample_rotation(Sensor(time[::3], vectors[::3]), time[:490])
    np.testing.assert_allclose(
        attitude.to_rotation_matrices(resampled_vectors),
        true_rotations.as_matrix()[:490],
        atol=1e-3,
    )
