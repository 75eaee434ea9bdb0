"""An interacting multiple model (IMM) Kalman filter over a sequence of position estimates.

It needs no timestamps. Its constant-velocity modes span eight orders of magnitude of process noise
per packet, so their probabilities adapt to the packet rate and to the speed. A sequential test
restarts the modes after a gap in the packets. Positions are complex numbers, x + iy in metres, and
both axes share one covariance. Six modes are faster as Python scalars than as arrays.
"""

import math
from dataclasses import dataclass

import numpy as np

from indoorlab.fingerprinting.inference.estimate import Estimate

# The variance that one packet adds to each mode's velocity, in (m / packet) ** 2.
_ACCELERATION_VARIANCES = (1e-10, 1e-8, 1e-6, 3e-5, 1e-3, 3e-2)
_MODE_COUNT = len(_ACCELERATION_VARIANCES)
_SWITCH_PROBABILITY = 0.01  # per packet, to each adjacent mode
_RESTART_PROBABILITY, _OUTLIER_PROBABILITY = 1e-3, 0.05
_RESTART_ODDS_THRESHOLD = 100
_SQUARED_RADIUS_PER_VARIANCE = -2 * math.log(0.1)  # for the 90% radius of a 2-D Gaussian
_SMOOTHING_FACTOR = 0.05  # of the moving averages of the radius and the scatter
_SPEED_SMOOTHING_FACTOR = 0.01  # so that turns and brief pauses barely change the mean speed
_MIN_BIAS_FRACTION = 0.2


@dataclass(slots=True)
class _Mode:
    """The probability and the Gaussian state of one constant-velocity model."""

    probability: float
    position: complex
    velocity: complex
    position_variance: float
    cross_covariance: float
    velocity_variance: float

    def mix_and_predict(self, adjacent_modes: list[_Mode], acceleration_variance: float) -> _Mode:
        """Return this mode after the switches from `adjacent_modes`, advanced by one packet."""
        probability = self.probability * (1 - _SWITCH_PROBABILITY * len(adjacent_modes))
        # Weighted sums of the moments about this mode's mean.
        position_shift = velocity_shift = 0j
        position_moment = probability * self.position_variance
        cross_moment = probability * self.cross_covariance
        velocity_moment = probability * self.velocity_variance
        for mode in adjacent_modes:
            weight = _SWITCH_PROBABILITY * mode.probability
            dx, dv = mode.position - self.position, mode.velocity - self.velocity
            probability += weight
            position_shift += weight * dx
            velocity_shift += weight * dv
            position_moment += weight * (mode.position_variance + abs(dx) ** 2 / 2)
            cross_moment += weight * (mode.cross_covariance + (dx * dv.conjugate()).real / 2)
            velocity_moment += weight * (mode.velocity_variance + abs(dv) ** 2 / 2)
        dx, dv = position_shift / probability, velocity_shift / probability
        position_variance = position_moment / probability - abs(dx) ** 2 / 2
        cross_covariance = cross_moment / probability - (dx * dv.conjugate()).real / 2
        velocity_variance = velocity_moment / probability - abs(dv) ** 2 / 2
        return _Mode(
            probability,
            self.position + dx + self.velocity + dv,
            self.velocity + dv,
            position_variance + 2 * cross_covariance + velocity_variance,
            cross_covariance + velocity_variance,
            velocity_variance + acceleration_variance,
        )

    def correct_state(self, measurement: complex, variance: float, uniform_density: float) -> None:
        """Update by probabilistic data association, since a packet may be an outlier.

        The probability is multiplied by the likelihood of `measurement`, and not normalised.
        """
        innovation = measurement - self.position
        innovation_variance = self.position_variance + variance
        squared_innovation = abs(innovation) ** 2 / 2  # per axis
        inlier_likelihood = math.exp(-squared_innovation / innovation_variance)
        inlier_likelihood *= (1 - _OUTLIER_PROBABILITY) / (2 * math.pi * innovation_variance)
        likelihood = inlier_likelihood + _OUTLIER_PROBABILITY * uniform_density
        inlier_probability = inlier_likelihood / likelihood

        position_gain = self.position_variance / innovation_variance
        velocity_gain = self.cross_covariance / innovation_variance
        self.position += position_gain * inlier_probability * innovation
        self.velocity += velocity_gain * inlier_probability * innovation
        variance_reduction = inlier_probability * (
            innovation_variance - (1 - inlier_probability) * squared_innovation
        )
        self.position_variance -= position_gain * position_gain * variance_reduction
        self.cross_covariance -= position_gain * velocity_gain * variance_reduction
        self.velocity_variance -= velocity_gain * velocity_gain * variance_reduction
        self.probability *= likelihood


class MotionFilter:
    """The state of the filter along one capture."""

    def __init__(self, points: np.ndarray) -> None:
        """Create a filter for the survey with the reference `points` (points, 2), in metres."""
        self._area_m2 = float((np.ptp(points, axis=0) ** 2).sum()) / 2
        self._packet_count = 0
        self._modes: list[_Mode] = []
        self._restart_position, self._restart_variance, self._restart_odds = 0j, 1.0, 0.0
        self._mean_radius_m = self._noise_fraction = self._speed = 0.0

    def filter_estimate(self, estimate: Estimate) -> tuple[Estimate, np.ndarray]:
        """Filter the `estimate` of the capture's next packets, whose radii must be calibrated.

        Returns:
            The filtered estimate, and the recent mean speed at each packet, in metres per packet.
        """
        measurements = (estimate.position @ [1, 1j]).tolist()
        results = map(self._update_state, measurements, estimate.radius.tolist(), strict=True)
        positions, radii, speeds = map(np.array, zip(*results, strict=True))
        return Estimate(positions.view(float).reshape(-1, 2), radii), speeds

    def _update_state(self, measurement: complex, radius_m: float) -> tuple[complex, float, float]:
        """Return the position, its 90% radius and the mean speed after one more packet."""
        variance = radius_m**2 / _SQUARED_RADIUS_PER_VARIANCE
        self._packet_count += 1
        if self._packet_count == 1:
            self._restart_modes(measurement, variance)
        else:
            self._advance_modes(measurement, variance)
        position = sum([mode.probability * mode.position for mode in self._modes], 0j)
        velocity = sum([mode.probability * mode.velocity for mode in self._modes], 0j)
        position_variance = sum(
            mode.probability * (mode.position_variance + abs(mode.position - position) ** 2 / 2)
            for mode in self._modes
        )

        # Filtering removes only the part of the error that varies from packet to packet. That part
        # shows as scatter around the filtered position, and the rest of the variance is bias.
        weight = max(_SMOOTHING_FACTOR, 1 / self._packet_count)
        scatter = min(abs(measurement - position) / radius_m, 1) ** 2
        noise_fraction = scatter * _SQUARED_RADIUS_PER_VARIANCE / (2 * 0.9)
        self._noise_fraction += weight * (noise_fraction - self._noise_fraction)
        self._mean_radius_m += weight * (radius_m - self._mean_radius_m)
        bias_fraction = max(1 - self._noise_fraction, _MIN_BIAS_FRACTION)
        squared_radius = (
            bias_fraction * self._mean_radius_m**2
            + (1 - bias_fraction) * _SQUARED_RADIUS_PER_VARIANCE * position_variance
        )
        speed_weight = max(_SPEED_SMOOTHING_FACTOR, 2 / (self._packet_count + 1))
        self._speed += speed_weight * (abs(velocity) - self._speed)
        return position, math.sqrt(squared_radius), self._speed

    def _advance_modes(self, measurement: complex, variance: float) -> None:
        modes = self._modes
        self._modes = [
            modes[index].mix_and_predict(
                modes[max(0, index - 1) : index] + modes[index + 1 : index + 2], process_noise
            )
            for index, process_noise in enumerate(_ACCELERATION_VARIANCES)
        ]
        uniform_density = 1 / max(self._area_m2, 4 * math.pi * variance)
        evidence = 0.0
        for mode in self._modes:
            mode.correct_state(measurement, variance, uniform_density)
            evidence += mode.probability
        for mode in self._modes:
            mode.probability /= evidence
        self._test_restart(measurement, variance, evidence, uniform_density)

    def _test_restart(
        self, measurement: complex, variance: float, evidence: float, uniform_density: float
    ) -> None:
        """Restart the modes once the latest packets agree on a position that they do not explain.

        `evidence` is the likelihood of `measurement` under the modes.
        """
        innovation = measurement - self._restart_position
        innovation_variance = self._restart_variance + variance
        density = math.exp(-(abs(innovation) ** 2) / (2 * innovation_variance))
        continued_odds = self._restart_odds * density / (2 * math.pi * innovation_variance)
        new_odds = _RESTART_PROBABILITY * uniform_density
        if continued_odds > new_odds:
            self._restart_position += self._restart_variance / innovation_variance * innovation
            self._restart_variance *= variance / innovation_variance
        else:
            self._restart_position, self._restart_variance = measurement, variance
        self._restart_odds = max(continued_odds, new_odds) / evidence
        if self._restart_odds > _RESTART_ODDS_THRESHOLD:
            self._restart_modes(self._restart_position, self._restart_variance)

    def _restart_modes(self, position: complex, variance: float) -> None:
        self._modes = [
            _Mode(1 / _MODE_COUNT, position, 0j, variance, 0.0, math.sqrt(acceleration_variance))
            for acceleration_variance in _ACCELERATION_VARIANCES
        ]
        self._restart_odds = 0.0
