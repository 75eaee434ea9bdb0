"""A Kalman filter of the walker's heading, from the gyroscope and the map-corrected compass.

Its state is the heading, the gyroscope's bias, and the part of the compass's error that the map
does not explain. That part has unit variance, and changes only as the walker moves, so a standstill
measures the bias.
"""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from indoorlab.traces.inertial.compass import wrap_angle
from indoorlab.traces.live.measurements import HeadingReading

_INITIAL_STDS = (10.0, 0.01, 1.0)  # in radians, in rad/s, and without a unit
_HEADING_NOISE_PER_S, _BIAS_NOISE_PER_S = 0.004**2, 1e-4**2
_TILT_NOISE = 0.1  # radians per square root of a second, at a tilt rate of 1 rad/s
_COMPASS_NOISE_STD = 0.08
_ERROR_LENGTH_M, _ERROR_DRIFT_M_S = 4.0, 0.01
_MAX_INNOVATION_STDS = 2.5  # a larger innovation is given a larger variance
_LOST_HEADING_RAD, _LOST_HEADING_S = 1.0, 15.0  # so long a disagreement restarts the filter


@dataclass(frozen=True)
class HeadingFilter:
    """The filter's immutable state. Angles are in radians clockwise from north."""

    mean: np.ndarray  # (3,)
    covariance: np.ndarray  # (3, 3)
    map_error: float = 0.0  # the compass error that the map predicts
    map_variance: float = 0.08
    disagreement_s: float = 0.0

    @classmethod
    def from_compass(cls, compass: float) -> HeadingFilter:
        return cls(np.array([compass, 0.0, 0.0]), np.diag(np.square(_INITIAL_STDS)))

    def apply_gyroscope(self, reading: HeadingReading, duration_s: float) -> HeadingFilter:
        """Return the prediction after the turn in `reading`, which took `duration_s`."""
        distance_m = abs(reading.displacement) + _ERROR_DRIFT_M_S * duration_s
        decay = math.exp(-distance_m / _ERROR_LENGTH_M)
        transition = np.array([[1, duration_s, 0], [0, 1, 0], [0, 0, decay]])
        mean = transition @ self.mean
        mean[0] += reading.turn
        covariance = transition @ self.covariance @ transition.T
        heading_noise = _HEADING_NOISE_PER_S + (_TILT_NOISE * reading.tilt_rate**2) ** 2
        covariance[0, 0] += heading_noise * duration_s + reading.has_gap
        covariance[1, 1] += _BIAS_NOISE_PER_S * duration_s
        covariance[2, 2] += 1 - decay**2
        return replace(self, mean=mean, covariance=covariance)

    def rotate_displacement(self, reading: HeadingReading) -> np.ndarray:
        """Return the east and north displacement of `reading`, in metres."""
        displacement = reading.displacement * cmath.exp(1j * self.mean[0])
        return np.array([displacement.imag, displacement.real])

    def compute_compass_error(self, reading: HeadingReading) -> tuple[float, float]:
        """Return the compass's deviation from this heading, and the variance of the heading."""
        return float(wrap_angle(reading.compass - self.mean[0])), float(self.covariance[0, 0])

    def apply_compass(
        self, reading: HeadingReading, duration_s: float, map_error: float, map_variance: float
    ) -> HeadingFilter:
        """Return the posterior, given the mean and variance of the compass error on the map."""
        # While the walker stands, a change of the map's value is a change of belief, not of field.
        fraction = min(1.0, 2 * abs(reading.displacement))
        map_error = self.map_error + fraction * (map_error - self.map_error)
        map_variance = self.map_variance + fraction * (map_variance - self.map_variance)
        error = self.compute_compass_error(reading)[0] - map_error
        disagreement_s = (self.disagreement_s + duration_s) * (abs(error) > _LOST_HEADING_RAD)
        if disagreement_s > _LOST_HEADING_S and fraction == 1:
            return HeadingFilter.from_compass(reading.compass)
        measurement_matrix = np.array([1, 0, math.sqrt(map_variance)])
        innovation = error - measurement_matrix[2] * self.mean[2]
        cross_covariance = self.covariance @ measurement_matrix
        innovation_variance = max(
            measurement_matrix @ cross_covariance + _COMPASS_NOISE_STD**2,
            (innovation / _MAX_INNOVATION_STDS) ** 2,
        )
        kalman_gain = cross_covariance / innovation_variance
        covariance = self.covariance - kalman_gain[:, None] * cross_covariance
        mean = self.mean + kalman_gain * innovation
        return HeadingFilter(mean, covariance, map_error, map_variance, disagreement_s)
