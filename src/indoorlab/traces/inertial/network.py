"""What both learned trackers share: one network definition runs in numpy and in torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.motion import Motion

STRIDE = 10  # sensor samples per output step
FAST_CHANNELS = 6  # input channels per sensor sample
_WALKING_WINDOW = 3  # in output steps
_VERTICAL_STD_RANGE = (0.3, 0.6)  # in m/s², from standing to walking
_TILT_RATE_RANGE = (1.5, 2.5)  # in rad/s, from a swinging arm to a phone that is being shaken


class Backend:
    """The array operations of a network in numpy, for inference. Training overrides them."""

    xp: Any = np

    def apply_linear(self, weights: Mapping[str, Any], name: str, x: Any) -> Any:
        """Apply the layer `name` of `weights` to the rows of `x`."""
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_gelu(self, x: Any) -> Any:
        return x * special.ndtr(x)

    def pad_rows(self, x: Any, leading_count: int, trailing_count: int) -> Any:
        """Return `x` with rows of zeros before and after it."""
        padded_x = np.zeros((leading_count + len(x) + trailing_count, x.shape[1]), x.dtype)
        padded_x[leading_count : leading_count + len(x)] = x
        return padded_x


@dataclass(frozen=True)
class Architecture:
    """A tracker's network, without its weights."""

    # Returns the inputs, with the fast features first, and the boundary times of the output steps.
    compute_inputs: Callable[[Motion], tuple[list[np.ndarray], np.ndarray]]
    # Maps a `Backend`, the weights and the inputs to displacements (steps, 2), in metres.
    predict_displacements: Callable[..., Any]
    hidden_width: int
    slow_channel_count: int
    block_count: int

    def compute_track(self, weights: Arrays, motion: Motion) -> Track:
        """Run the network with `weights` on `motion`."""
        if len(motion.time) < STRIDE:
            return Track.create_empty()
        inputs, edges = self.compute_inputs(motion)
        path = self.predict_displacements(Backend(), weights, *inputs).cumsum(axis=0, dtype=float)
        return Track(edges, np.vstack([[0, 0], path]), motion.sensor_gaps)


def compute_running_sum(values: np.ndarray, length: int) -> np.ndarray:
    """Return the sum of each of `values` and the `length` - 1 before it."""
    sums = values.cumsum()
    sums[length:] = sums[length:] - sums[:-length]
    return sums


def detect_walking(acceleration: np.ndarray, angular_velocity: np.ndarray) -> np.ndarray:
    """Return for each output step a causal factor from 0, for a walker who stands, to 1.

    Surveyors rarely stand still or shake the phone, so a network cannot learn to detect either.
    Both arguments are (steps * STRIDE, 3), with the vertical component last.
    """
    tilt_rate = np.hypot(angular_velocity[:, 0], angular_velocity[:, 1])
    series = np.array([acceleration[:, 2], acceleration[:, 2] ** 2, tilt_rate])
    step_means = series.reshape(len(series), -1, STRIDE).mean(axis=2)
    window_sizes = np.minimum(np.arange(step_means.shape[1]) + 1, _WALKING_WINDOW)
    mean, mean_square, mean_tilt_rate = (
        compute_running_sum(means, _WALKING_WINDOW) / window_sizes for means in step_means
    )
    vertical_std = np.sqrt(np.maximum(mean_square - mean**2, 0))
    has_steps = np.interp(vertical_std, _VERTICAL_STD_RANGE, (0, 1))
    return has_steps * np.interp(mean_tilt_rate, _TILT_RATE_RANGE, (1, 0))


def encode_features(
    backend: Backend,
    weights: Mapping[str, Any],
    apply_convolution: Callable[[str, Any, int], Any],
    block_count: int,
    fast_features: Any,
    slow_features: Any,
) -> Any:
    """Return the hidden features (steps, width) after `block_count` dilated residual blocks.

    `apply_convolution` takes a layer's name, its input and its dilation.
    """
    x = apply_convolution("fast", fast_features.reshape(len(slow_features), -1), 1)
    x = x + backend.apply_linear(weights, "slow", slow_features) / 2
    for depth in range(block_count):
        x = x + apply_convolution(f"blocks.{depth}", x, 2**depth)
    return x


def decode_displacements(
    backend: Backend,
    weights: Mapping[str, Any],
    hidden_features: Any,
    slow_features: Any,
    heading: Any,
    durations_s: Any,
) -> Any:
    """Apply a tracker's output layer, and return the displacements (steps, 2) in metres."""
    xp = backend.xp
    head_input = xp.concatenate([hidden_features, 2 * slow_features], axis=1)
    speed, heading_correction = backend.apply_linear(weights, "out", head_input).T
    direction = heading + heading_correction / 10
    return ((1 + 0.3 * speed) * durations_s * xp.stack([xp.sin(direction), xp.cos(direction)])).T
