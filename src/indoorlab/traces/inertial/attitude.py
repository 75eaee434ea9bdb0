"""Phone attitude: conversions of Android's rotation vectors, and estimation of missing ones."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from indoorlab.traces.inertial.resampling import GAP_THRESHOLD_S, RATE_HZ, Sensor

_GRAVITY_WINDOW_S = 1.0  # about two steps, over which the acceleration of walking cancels
_COMPASS_WINDOW_S = 1.0  # without a gyroscope, the compass must be fast enough to follow turns
_DRIFT_WINDOW_S = 20.0  # with a gyroscope, the compass only corrects drift
_ROTATION_VECTOR_WEIGHT = 100  # relative to the compass


def to_rotation_matrices(rotation: np.ndarray) -> np.ndarray:
    """Convert Android rotation vectors (samples, 3) to rotation matrices (samples, 3, 3).

    Each matrix maps the phone's frame to the world frame (east, north, up).
    """
    x, y, z = rotation.T.astype(float)
    w = np.sqrt(np.maximum(1 - x * x - y * y - z * z, 0))
    rows = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    return 2 * np.moveaxis(np.array(rows), 2, 0)


def compute_azimuth(matrices: np.ndarray) -> np.ndarray:
    """Return the azimuth of the phone's top edge, in radians clockwise from north.

    `matrices` is a result of `to_rotation_matrices`.
    """
    return np.arctan2(matrices[:, 0, 1], matrices[:, 1, 1])


def resample_rotation(rotation: Sensor, times: np.ndarray) -> np.ndarray:
    """Return the rotation vectors at `times`, as shape (times, 3).

    A rotation vector changes sign as the heading passes south, so the interpolation is done on
    sign-continuous quaternions.
    """
    quaternions = _to_quaternions(rotation.values)  # (samples, 4): x, y, z, w
    sign_flip_mask = np.einsum("tq,tq->t", quaternions[1:], quaternions[:-1]) < 0
    quaternions[1:] *= (-1.0) ** sign_flip_mask.cumsum()[:, None]
    interpolants = Sensor(rotation.time, quaternions).resample(times)
    interpolants /= np.linalg.norm(interpolants, axis=1, keepdims=True) + 1e-12
    return interpolants[:, :3] * np.where(interpolants[:, 3:] < 0, -1, 1)


def compute_angular_velocity(time: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Differentiate rotation vectors (samples, 3) with respect to `time`, to impute a gyroscope.

    Returns:
        The angular velocity in the phone's frame, in rad/s, as shape (samples, 3).
    """
    if len(time) < 2:
        return np.zeros((len(time), 3))
    attitudes = Rotation.from_quat(_to_quaternions(rotation))
    intervals_s = np.maximum(np.diff(time), 0.5 / RATE_HZ)[:, None]
    rates = np.where(
        intervals_s > GAP_THRESHOLD_S,
        0,
        (attitudes[:-1].inv() * attitudes[1:]).as_rotvec() / intervals_s,  # ty: ignore[missing-union-attribute]
    )
    return (np.vstack([rates[:1], rates]) + np.vstack([rates, rates[-1:]])) / 2


def estimate_rotation(
    time: np.ndarray,
    acceleration: np.ndarray,
    gyroscope: np.ndarray,
    magnetic: np.ndarray,
    rotation: np.ndarray,
) -> np.ndarray:
    """Estimate rotation vectors with a complementary filter.

    Gravity gives the tilt. The integrated gyroscope gives changes of heading, and its offset from
    north is a moving average of the absolute heading, which comes from `rotation` where that is
    available and otherwise from the compass.

    Args:
        time: Sample times at `RATE_HZ`, in seconds.
        acceleration: Shape (samples, 3), without NaN.
        gyroscope: Shape (samples, 3), with NaN where it is missing.
        magnetic: Shape (samples, 3), with NaN where it is missing.
        rotation: The phone's rotation vectors (samples, 3), with NaN where they are missing.

    Returns:
        Rotation vectors (samples, 3), with NaN where no estimate is possible.
    """
    up = _normalise_rows(_compute_moving_average(acceleration, _GRAVITY_WINDOW_S))
    forward = _normalise_rows([0, 1, 0] - up[:, 1:2] * up)  # the top edge's horizontal projection
    right = np.cross(forward, up)
    compass_heading = np.arctan2(-(magnetic * right).sum(axis=1), (magnetic * forward).sum(axis=1))
    reported_heading = compute_azimuth(to_rotation_matrices(rotation))
    bearing = np.where(
        np.isnan(reported_heading),
        np.exp(1j * compass_heading),
        _ROTATION_VECTOR_WEIGHT * np.exp(1j * reported_heading),
    )

    heading = np.full(len(time), np.nan)
    has_gyroscope = ~np.isnan(gyroscope[:, 0])
    boundaries = np.flatnonzero((np.diff(time) > GAP_THRESHOLD_S) | np.diff(has_gyroscope)) + 1
    for run_indices in np.split(np.arange(len(time)), boundaries):
        vertical_rate = (gyroscope[run_indices] * up[run_indices]).sum(axis=1)
        yaw_rate = -np.nan_to_num(vertical_rate)  # clockwise
        intervals_s = np.diff(time[run_indices], prepend=time[run_indices[0]])
        integrated_yaw = np.cumsum(yaw_rate * intervals_s)
        offsets = bearing[run_indices] * np.exp(-1j * integrated_yaw)
        valid_indices = np.flatnonzero(~np.isnan(offsets))
        if len(valid_indices):
            window_s = _DRIFT_WINDOW_S if has_gyroscope[run_indices[0]] else _COMPASS_WINDOW_S
            offset = np.unwrap(np.angle(_compute_moving_average(offsets[valid_indices], window_s)))
            heading[run_indices] = integrated_yaw + np.interp(
                np.arange(len(run_indices)), valid_indices, offset
            )
            if not has_gyroscope[run_indices[0]]:
                heading[run_indices[np.isnan(offsets)]] = np.nan

    cos, sin = np.cos(heading)[:, None], np.sin(heading)[:, None]
    matrices = np.stack([cos * right + sin * forward, cos * forward - sin * right, up], axis=1)
    valid_mask = np.linalg.det(np.nan_to_num(matrices)) > 0.5  # false if the top edge is vertical
    vectors = np.full((len(time), 3), np.nan)
    if valid_mask.any():
        quaternions = Rotation.from_matrix(matrices[valid_mask]).as_quat(canonical=True)
        vectors[valid_mask] = quaternions[:, :3]
    return vectors


def _to_quaternions(rotation: np.ndarray) -> np.ndarray:
    vectors = rotation.astype(float)
    return np.c_[vectors, np.sqrt(np.maximum(1 - (vectors**2).sum(axis=1), 0))]


def _compute_moving_average(values: np.ndarray, window_s: float) -> np.ndarray:
    """Return a zero-padded moving average.

    The padding scales the ends by a positive factor, which does not affect directions or angles.
    """
    return uniform_filter1d(values, round(window_s * RATE_HZ), axis=0, mode="constant")


def _normalise_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
