"""A causal convolutional tracker: each output depends on the preceding 18 s of sensor data.

It is stateless, so the last seconds of a walk give the same output as the whole walk.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial.attitude import compute_azimuth, to_rotation_matrices
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.motion import MAX_EXTRAPOLATION_S, Motion
from indoorlab.traces.inertial.network import (
    STRIDE,
    Architecture,
    Backend,
    compute_running_sum,
    decode_displacements,
    detect_walking,
    encode_features,
)
from indoorlab.traces.trace import Trace, Walk

_HIDDEN_WIDTH, _BLOCK_COUNT = 16, 4
_RUNNING_MEAN_LENGTHS = (5, 20, 60)  # in output steps
_SLOW_CHANNEL_COUNT = 15  # input channels at the output rate
_BLEND_WINDOW, _BLEND_PRIOR_M, _MAX_BLEND_FACTOR = 60, 2.0, 1.5  # the first is in output steps
_GRAVITY = np.array([0, 0, 9.81])


def extract_features(motion: Motion) -> tuple[list[np.ndarray], np.ndarray]:
    """Compute the network's inputs in the walker's frame, with one step per `STRIDE` samples.

    Returns:
        The inputs, and the steps' boundary times in seconds, (steps + 1,), which end at the last
        sample. The inputs are the fast features (samples, channels), the slow features (steps,
        channels), and each step's heading, duration and index.
    """
    step_count = len(motion.time) // STRIDE
    sample_slice = slice(-step_count * STRIDE, None)
    time, rotations = motion.time[sample_slice], to_rotation_matrices(motion.rotation[sample_slice])
    heading_phasor = np.exp(1j * compute_azimuth(rotations))  # complex, to avoid angle wrapping

    def to_heading_frame(vectors: np.ndarray) -> np.ndarray:
        east, north, up = np.einsum("tij,tj->it", rotations, vectors[sample_slice])
        horizontal_vectors = (east + 1j * north) * heading_phasor  # right + 1j * forward
        return np.column_stack([horizontal_vectors.real, horizontal_vectors.imag, up])

    def pool_samples(values: np.ndarray) -> np.ndarray:
        return values.reshape(step_count, STRIDE, *values.shape[1:]).mean(axis=1)

    acceleration = to_heading_frame(motion.acceleration) - _GRAVITY
    angular_velocity = to_heading_frame(motion.gyroscope)
    right, forward, up = pool_samples(to_heading_frame(motion.magnetic)).T
    heading = np.angle(pool_samples(heading_phasor))
    # Steel distorts the compass and the gyroscope drifts. Their residuals show which is reliable.
    yaw_change = np.angle(heading_phasor[1:] / heading_phasor[:-1])
    yaw_residual = yaw_change + angular_velocity[1:, 2] * np.diff(time)
    is_contiguous = ~motion.after_gap_mask[sample_slice][1:]
    drift = pool_samples(np.exp(1j * np.r_[0, yaw_residual * is_contiguous].cumsum()))
    compass = np.exp(1j * (np.arctan2(-right, forward) - heading))
    heading_residuals = [
        compute_running_sum(drift, length) * drift.conj() for length in _RUNNING_MEAN_LENGTHS
    ]
    heading_residuals += [
        compute_running_sum(compass, length) for length in (1, *_RUNNING_MEAN_LENGTHS)
    ]
    slow_features = np.column_stack(
        [
            5 * np.angle(heading_residuals).clip(-1, 1).T,
            *(basis(harmonic * heading) for harmonic in (1, 2) for basis in (np.sin, np.cos)),
            2 * pool_samples(rotations[:, 2, :2]),  # tilt
            np.hypot(right, forward) / 10 - 3,
            up / 10 + 3,
        ]
    )
    fast_features = np.column_stack([acceleration / 2, angular_velocity * 2])
    edges = np.r_[time[0], time[STRIDE - 1 :: STRIDE]]
    durations_s = np.diff(edges).clip(0, 2 * MAX_EXTRAPOLATION_S)  # extrapolates over a short gap
    durations_s *= detect_walking(acceleration, angular_velocity)
    step_indices = np.arange(step_count)[:, None]
    inputs = (fast_features, slow_features, heading, durations_s, step_indices)
    return [array.astype(np.float32) for array in inputs], edges


def _predict_displacements(backend: Backend, weights: Mapping[str, Any], *inputs: Any) -> Any:
    """Run the network, and return each step's east and north displacement, (steps, 2)."""
    # In a batch of concatenated walks, `step_indices` restarts at each walk.
    fast_features, slow_features, heading, durations_s, step_indices = inputs

    def apply_causal_conv(name: str, x: Any, dilation: int) -> Any:
        """Convolve each step with two earlier steps, zero-padded at the start of its walk."""
        padded_x = backend.pad_rows(x, 2 * dilation, 0)
        second_lag = padded_x[: -2 * dilation] * (step_indices >= 2 * dilation)
        first_lag = padded_x[dilation:-dilation] * (step_indices >= dilation)
        taps = backend.xp.concatenate([second_lag, first_lag, x], axis=1)
        return backend.apply_gelu(backend.apply_linear(weights, name, taps))

    x = encode_features(
        backend, weights, apply_causal_conv, _BLOCK_COUNT, fast_features, slow_features
    )
    return decode_displacements(backend, weights, x, slow_features, heading, durations_s)


_ARCHITECTURE = Architecture(
    extract_features, _predict_displacements, _HIDDEN_WIDTH, _SLOW_CHANNEL_COUNT, _BLOCK_COUNT
)


@dataclass(frozen=True)
class CausalTracker:
    """A trained network, which is called on a trace to get its track."""

    weights: Arrays

    def __call__(self, trace: Trace) -> Track:
        return _ARCHITECTURE.compute_track(self.weights, trace.motion)

    @classmethod
    def fit(cls, walks: list[Walk], epochs: int) -> CausalTracker:
        """Train for `epochs` on the displacements between the waypoints of `walks`."""
        # Imported lazily, so that only training imports torch.
        from indoorlab.traces.inertial.tracker_training import train_tracker

        return cls(train_tracker(_ARCHITECTURE, walks, epochs)[0])


def blend_distances(track: Track, step_track: Track) -> Track:
    """Scale `track` so that its recent distance is halfway to that of `step_track`.

    The network and the step model err differently for a new walker, and the network can extrapolate
    badly from a few walks.
    """
    steps = np.diff(track.xy, axis=0)
    counted_steps = np.diff(step_track.interpolate(track.time), axis=0)
    tracked_m, counted_m = (
        compute_running_sum(np.hypot(*moves.T), _BLEND_WINDOW) + _BLEND_PRIOR_M
        for moves in (steps, counted_steps)
    )
    factors = np.minimum((1 + counted_m / tracked_m) / 2, _MAX_BLEND_FACTOR)
    return replace(track, xy=np.vstack([[0, 0], (steps * factors[:, None]).cumsum(axis=0)]))
