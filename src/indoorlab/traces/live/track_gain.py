"""Adapts the tracker to one walker: another step length, or a phone that is held at an angle.

Both are one complex gain on the tracker's displacements. It is estimated as in an extended Kalman
filter, from the corrections that the maps and scans make to the position.
"""

import math
from dataclasses import dataclass

import numpy as np

_SCALE_STD, _ROTATION_STD = 0.08, 0.05
_MEMORY_M = 20.0  # the corrections remove an error in the position within about this distance
_MIN_POSITION_VARIANCE_M2 = 3.0
_MAX_CORRECTION_M = 1.0  # a larger one is a relocalisation
_PRIOR_DISTANCE_M = 500.0  # the gain returns to one over this distance
_MAX_LOG_SCALE = 0.5
_MIN_DISTANCE_M = 50.0  # earlier corrections mostly remove the error of the starting position


@dataclass(frozen=True)
class TrackGain:
    """The immutable state of the estimate. Complex numbers are east + 1j * north."""

    log_gain: complex = 0j
    sensitivity_m: complex = 0j  # the derivative of the position with respect to `log_gain`
    distance_m: float = 0.0  # since the start of the walk

    def correct_displacement(self, displacement: np.ndarray) -> np.ndarray:
        corrected = complex(*displacement) * np.exp(self.log_gain)
        return np.array([corrected.real, corrected.imag])

    def add_displacement(self, displacement: np.ndarray) -> TrackGain:
        """Return the state after a corrected `displacement`, in metres."""
        step = complex(*displacement)
        return TrackGain(
            self.log_gain * math.exp(-abs(step) / _PRIOR_DISTANCE_M),
            self.sensitivity_m * math.exp(-abs(step) / _MEMORY_M) + step,
            self.distance_m + abs(step),
        )

    def add_correction(self, correction_m: complex, variance_m2: float) -> TrackGain:
        """Return the state after a position with `variance_m2` moved by `correction_m`."""
        if self.distance_m < _MIN_DISTANCE_M:
            return self
        correction_m /= max(1, abs(correction_m) / _MAX_CORRECTION_M)
        gradient = self.sensitivity_m.conjugate() * correction_m
        gradient /= variance_m2 + _MIN_POSITION_VARIANCE_M2
        log_scale = self.log_gain.real + _SCALE_STD**2 * gradient.real
        log_scale = min(max(log_scale, -_MAX_LOG_SCALE), _MAX_LOG_SCALE)
        rotation = self.log_gain.imag + _ROTATION_STD**2 * gradient.imag
        return TrackGain(complex(log_scale, rotation), self.sensitivity_m, self.distance_m)
