"""A Kalman (Rauch-Tung-Striebel) smoother over the same fixes and track as the paper's Equation 2.

It also models a rotation and scale error that is constant over the walk, and an autocorrelated bias
of the fixes. Positions are complex numbers, so one complex factor both rotates and scales.
Variances are relative to the variance of a fix.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from indoorlab.traces.fusion.least_squares import compute_displacement_weights
from indoorlab.traces.inertial.dead_reckoning import Track

SEARCH_SPACE: dict[str, list[Any]] = {
    "stiffness": [100.0, 300.0, 1000.0, 3000.0, 10_000.0],
    "turn_variance": [1e-5, 1e-4, 3e-4, 1e-3],
    "lasting_share": [0.1, 0.5, 0.8, 0.95],
    "lasting_s": [3.0, 8.0, 20.0],
}
_DIFFUSE_PRIOR_VARIANCE = 1e6
_MEASUREMENT_MATRIX = np.array([1, 0, 1])  # a fix measures the position plus the bias


@dataclass(frozen=True)
class Settings:
    """The smoother's noise parameters."""

    stiffness: float = 1000.0  # as in Equation 2
    turn_variance: float = 1e-4  # prior variance of the rotation and scale factor
    lasting_share: float = 0.8  # fraction of a fix's variance that is due to the bias
    lasting_s: float = 8.0  # correlation time of the bias


def smooth_track(fixes: Track, track: Track, times: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the smoothed positions at `times`, as shape (times, 2), in metres.

    `fixes` holds absolute position estimates, and `track` gives the displacements. The state vector
    is (position, rotation and scale factor, fix bias).
    """
    node_times = np.union1d(fixes.time, times)
    measurements, has_fix = fixes.interpolate(node_times) @ [1, 1j], np.isin(node_times, fixes.time)
    bias_decay = np.exp(-np.diff(node_times) / settings.lasting_s)
    transitions = np.tile(np.eye(3, dtype=complex), (len(bias_decay), 1, 1))
    transitions[:, 0, 1] = np.diff(track.interpolate(node_times) @ [1, 1j])
    transitions[:, 2, 2] = bias_decay
    process_noise = np.zeros((len(bias_decay), 3, 3))
    process_noise[:, 0, 0] = 1 / compute_displacement_weights(track, node_times, settings.stiffness)
    process_noise[:, 2, 2] = settings.lasting_share * (1 - bias_decay**2)

    mean = np.array([measurements[0], 1, 0])
    prior_variances = [_DIFFUSE_PRIOR_VARIANCE, settings.turn_variance, settings.lasting_share]
    covariance = np.diag(prior_variances).astype(complex)
    means, covariances = [], []
    for k in range(len(node_times)):
        if k:
            transition = transitions[k - 1]
            mean = transition @ mean
            covariance = transition @ covariance @ transition.conj().T + process_noise[k - 1]
        if has_fix[k]:
            cross_covariance = covariance @ _MEASUREMENT_MATRIX
            innovation_variance = (
                _MEASUREMENT_MATRIX @ cross_covariance + 1 - settings.lasting_share
            )
            kalman_gain = cross_covariance / innovation_variance
            mean = mean + kalman_gain * (measurements[k] - _MEASUREMENT_MATRIX @ mean)
            covariance = covariance - np.outer(kalman_gain, cross_covariance.conj())
        means.append(mean)
        covariances.append(covariance)

    lag_covariances = transitions @ np.array(covariances)[:-1]
    predicted_covariances = lag_covariances @ transitions.conj().mT + process_noise
    smoother_gains = np.linalg.solve(predicted_covariances, lag_covariances).conj().mT
    for k in reversed(range(len(transitions))):
        means[k] = means[k] + smoother_gains[k] @ (means[k + 1] - transitions[k] @ means[k])
    positions = np.array(means)[np.searchsorted(node_times, times), 0]
    return np.c_[positions.real, positions.imag]
