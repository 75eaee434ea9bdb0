"""A learned tracker: a dilated convolutional network that predicts speed and heading correction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial.attitude import compute_azimuth, to_rotation_matrices
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.motion import MAX_EXTRAPOLATION_S, Motion
from indoorlab.traces.inertial.network import (
    STRIDE,
    Architecture,
    Backend,
    decode_displacements,
    detect_walking,
    encode_features,
)
from indoorlab.traces.inertial.resampling import RATE_HZ
from indoorlab.traces.trace import Trace, Walk

HIDDEN_WIDTH = 16
_BLOCK_COUNT = 5
# Standard deviations of Gaussian smoothing, in output steps.
_DRIFT_WIDTHS, _COMPASS_WIDTHS = (10, 40, 160), (15, 60, 200)
_NORTH_WIDTHS = (50, 300)
# On a nearly straight walk, the magnetometer's bias cannot be separated from the ambient field.
_BIAS_REGULARISATION = 0.1
_STOP_WIDTH, _WALKING_FRACTION_RANGE = 15, (0.2, 0.5)  # the first is in output steps
_SLOW_CHANNELS = 21  # input channels per output step


def compute_network_inputs(motion: Motion) -> tuple[list[np.ndarray], np.ndarray]:
    """Compute the network's inputs from `motion`, in the walker's frame (right, forward, up).

    Returns:
        The inputs, and the boundary times of the output steps, in seconds, as shape (steps + 1,).
        The inputs are the fast features (samples, channels), the slow features (steps, channels),
        and each step's heading, in radians clockwise from north, and duration.
    """
    step_count = len(motion.time) // STRIDE
    sample_slice = slice(step_count * STRIDE)
    matrices = to_rotation_matrices(motion.rotation[sample_slice])
    heading = np.unwrap(compute_azimuth(matrices))

    def to_heading_frame(vectors: np.ndarray) -> np.ndarray:
        east, north, up = np.einsum("tij,tj->it", matrices, vectors[sample_slice])
        cos, sin = np.cos(heading), np.sin(heading)
        return np.stack([east * cos - north * sin, east * sin + north * cos, up], axis=1)

    def pool_samples(values: np.ndarray) -> np.ndarray:
        return values.reshape(step_count, STRIDE, *values.shape[1:]).mean(axis=1)

    acceleration = to_heading_frame(motion.acceleration) - [0, 0, 9.81]
    angular_velocity = to_heading_frame(motion.gyroscope)
    magnetic_field = pool_samples(to_heading_frame(motion.magnetic))
    # Steel distorts the compass and the gyroscope drifts. Their residuals against the reported
    # heading tell the network which is reliable.
    time, after_gap_mask = motion.time[sample_slice], motion.after_gap_mask[sample_slice]
    drift = pool_samples(
        _compute_gyroscope_drift(time, heading, angular_velocity[:, 2], after_gap_mask)
    )
    heading = pool_samples(heading)
    compass_heading = np.arctan2(-magnetic_field[:, 0], magnetic_field[:, 1])
    compass_error = np.angle(np.exp(1j * (compass_heading - heading)))
    heading_residuals = [_smooth_gaussian(drift, width) - drift for width in _DRIFT_WIDTHS]
    heading_residuals.append(compass_error)
    heading_residuals += [_smooth_gaussian(compass_error, width) for width in _COMPASS_WIDTHS]
    step_indices = np.arange(step_count)
    slow_features = np.column_stack(
        [
            5 * np.clip(heading_residuals, -1, 1).T,
            *(sinusoid(harmonic * heading) for harmonic in (1, 2) for sinusoid in (np.sin, np.cos)),
            2 * pool_samples(matrices[:, 2, :2]),  # tilt
            np.hypot(magnetic_field[:, 0], magnetic_field[:, 1]) / 10 - 3,
            magnetic_field[:, 2] / 10 + 3,
            2 * np.exp(-step_indices / 8),  # walks start and end at a standstill
            2 * np.exp(-step_indices[::-1] / 8),
            5 * np.clip(_estimate_heading_corrections(magnetic_field, heading, drift), -1, 1).T,
        ]
    )
    fast_features = np.column_stack([acceleration / 2, angular_velocity * 2])
    edges = np.r_[time[0], time[STRIDE - 1 :: STRIDE]]
    # A step lasts as long as its samples, so motion is extrapolated across a short gap.
    durations_s = np.diff(edges).clip(0, 2 * MAX_EXTRAPOLATION_S)
    # The network handles the short stops at waypoints itself.
    walking_fraction = uniform_filter1d(detect_walking(acceleration, angular_velocity), _STOP_WIDTH)
    durations_s *= np.interp(walking_fraction, _WALKING_FRACTION_RANGE, (0, 1))
    inputs = (fast_features, slow_features, heading, durations_s)
    return [array.astype(np.float32) for array in inputs], edges


def _smooth_gaussian(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth `values` with a Gaussian kernel that is renormalised at both ends of the array."""
    radius = min(int(4 * sigma + 0.5), len(values))
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    sums, weights = (
        np.convolve(array, kernel)[radius:-radius] for array in (values, np.ones(len(values)))
    )
    return sums / weights


def _estimate_heading_corrections(
    magnetic_field: np.ndarray, heading: np.ndarray, drift: np.ndarray
) -> np.ndarray:
    """Return heading corrections (4, steps) from the gyroscope and the magnetic field.

    The gyroscope is trusted for changes of heading, and the field only determines north. The
    magnetometer's bias rotates with the walker and the ambient field does not, so local least
    squares separates them. For each of `_NORTH_WIDTHS`, north is estimated with and without bias
    removal.
    """
    # Vectors are complex numbers in the gyroscope's frame, with clockwise angles.
    drift = drift - drift.mean()
    direction = np.exp(1j * (heading - drift))
    observed_field = (magnetic_field[:, 1] + 1j * magnetic_field[:, 0]) * direction
    north_estimates = []
    for width in _NORTH_WIDTHS:
        mean_field = _smooth_gaussian(observed_field, width)
        mean_direction = _smooth_gaussian(direction, width)
        mean_product = _smooth_gaussian(observed_field * direction.conj(), width)
        covariance = mean_product - mean_field * mean_direction.conj()
        bias = covariance / (1 - np.abs(mean_direction) ** 2 + _BIAS_REGULARISATION)
        north_estimates += [mean_field - bias * mean_direction, mean_field]
    return -drift - np.angle(north_estimates)


def _compute_gyroscope_drift(
    time: np.ndarray, heading: np.ndarray, yaw_rate: np.ndarray, after_gap_mask: np.ndarray
) -> np.ndarray:
    """Return `heading` minus the gyroscope's integrated heading, held constant across gaps.

    `heading` is clockwise, and `yaw_rate` is anticlockwise.
    """
    drift = heading + np.cumsum(yaw_rate * np.gradient(time))
    gap_edge_mask = after_gap_mask | np.r_[after_gap_mask[1:], False]
    drift -= np.cumsum(np.diff(drift, prepend=drift[0]) * gap_edge_mask)
    # A logger that averages rotation vectors across their sign change records a spurious full turn.
    # True drift is slow, so multiples of 2 pi away from its moving circular mean are removed.
    smoothed_drift = np.unwrap(np.angle(uniform_filter1d(np.exp(1j * drift), 2 * RATE_HZ)))
    wrap_counts = np.round((drift - smoothed_drift) / (2 * np.pi))
    return drift - 2 * np.pi * (wrap_counts - wrap_counts[0])


def _predict_displacements(backend: Backend, weights: Mapping[str, Any], *inputs: Any) -> Any:
    """Run the network, a residual stack of dilated convolutions of kernel size 3.

    `inputs` are those of `compute_network_inputs`. The result is each step's (east, north)
    displacement in metres, as shape (steps, 2).
    """
    fast_features, slow_features, heading, durations_s = inputs

    def apply_convolution(name: str, x: Any, dilation: int) -> Any:
        padded_x = backend.pad_rows(x, dilation, dilation)
        taps = backend.xp.concatenate([padded_x[: len(x)], x, padded_x[2 * dilation :]], axis=1)
        return backend.apply_gelu(backend.apply_linear(weights, name, taps))

    x = encode_features(
        backend, weights, apply_convolution, _BLOCK_COUNT, fast_features, slow_features
    )
    return decode_displacements(backend, weights, x, slow_features, heading, durations_s)


_ARCHITECTURE = Architecture(
    compute_network_inputs, _predict_displacements, HIDDEN_WIDTH, _SLOW_CHANNELS, _BLOCK_COUNT
)


@dataclass(frozen=True)
class LearnedTracker:
    """A trained network, which is called on a trace to get its track."""

    weights: Arrays
    history: list[dict[str, float]] = field(default_factory=list)  # of training; not saved

    def __call__(self, trace: Trace) -> Track:
        return _ARCHITECTURE.compute_track(self.weights, trace.motion)

    def to_arrays(self) -> Arrays:
        """Return the network's weights by name."""
        return self.weights

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> LearnedTracker:
        """Invert `to_arrays`."""
        input_count = arrays["slow.weight"].shape[1]
        # Models saved by release 0.1.0 lack the last slow channels. Zero weights on those channels
        # preserve their output.
        padded_weights = {
            name: np.pad(arrays[name], ((0, 0), (0, _SLOW_CHANNELS - input_count)))
            for name in ("slow.weight", "out.weight")
        }
        return cls(arrays | padded_weights)

    @classmethod
    def fit(cls, walks: list[Walk], epoch_count: int) -> LearnedTracker:
        """Train a tracker on `walks` for `epoch_count` epochs, with a fixed seed."""
        # Imported lazily, so that only training imports torch.
        from indoorlab.traces.inertial.tracker_training import train_tracker

        return cls(*train_tracker(_ARCHITECTURE, walks, epoch_count))
