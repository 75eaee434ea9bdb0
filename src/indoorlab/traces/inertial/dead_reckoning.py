"""Pedestrian dead reckoning by the competition organisers' method, and the `Track` class."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import signal

from indoorlab.traces.inertial.attitude import compute_azimuth, to_rotation_matrices
from indoorlab.traces.inertial.resampling import RATE_HZ, compute_overlap_s
from indoorlab.traces.trace import Trace, Walk

_WINDOW_SAMPLES = 22  # for the moving estimates of gravity and variance
_MIN_STEP_S = 0.25
_MIN_SEGMENT_M = 2.0
# A step's peak and valley must differ from gravity by both an amplitude (m/s^2) and a multiple of
# the moving standard deviation.
_MIN_PEAK_AMPLITUDE, _PEAK_THRESHOLD_STDS = 0.6, 0.4
# Weinberg's model, with the organisers' values: a step's length is a gain times the fourth root of
# its peak-to-valley acceleration.
_GAIN, _GAIN_PER_HZ, _GAIN_PER_VARIANCE, _GAIN_RANGE = 0.2147, 0.0915, 0.0230, (0.4, 0.8)
_LOW_PASS = signal.butter(4, 2.0, fs=RATE_HZ)
_INITIAL_FILTER_STATE = signal.lfilter_zi(*_LOW_PASS) * 9.81


@dataclass(frozen=True)
class Track:
    """A piecewise linear path. A tracker's output is relative to the walk's starting position."""

    time: np.ndarray  # (points,), in seconds
    xy: np.ndarray  # (points, 2), in metres
    # (gaps, 2): the start and stop times of the intervals without motion data
    sensor_gaps: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @classmethod
    def create_empty(cls) -> Track:
        """Return a track that is one infinite sensor gap, for a trace without motion data."""
        return cls(np.empty(0), np.empty((0, 2)), np.array([[-np.inf, np.inf]]))

    def interpolate(self, times: np.ndarray) -> np.ndarray:
        """Return the positions at `times`, as shape (times, 2). An empty track gives zeros."""
        if not len(self.time):
            return np.zeros((len(times), 2))
        return np.stack([np.interp(times, self.time, axis) for axis in self.xy.T], axis=1)

    def compute_gap_s(self, times: np.ndarray) -> np.ndarray:
        """Return the seconds of sensor gap between each pair of consecutive `times`."""
        return compute_overlap_s(self.sensor_gaps, times)

    def warp_to_positions(self, times: np.ndarray, positions: np.ndarray) -> Track:
        """Return this track, offset piecewise linearly to pass through `positions` at `times`."""
        knots = np.union1d(self.time, times)
        offsets = Track(times, positions - self.interpolate(times))
        return Track(knots, self.interpolate(knots) + offsets.interpolate(knots))

    def scale(self, factor: float) -> Track:
        """Return a copy with every position, and so every step length, multiplied by `factor`."""
        return replace(self, xy=self.xy * factor)


def run_dead_reckoning(trace: Trace) -> Track:
    """Return the track of `trace` from step detection, step length and the phone's azimuth."""
    motion = trace.motion
    if len(motion.time) <= _WINDOW_SAMPLES:
        return Track.create_empty()
    magnitude = np.sqrt(np.einsum("tc,tc->t", motion.acceleration, motion.acceleration))
    filtered_magnitude, _ = signal.lfilter(*_LOW_PASS, magnitude, zi=_INITIAL_FILTER_STATE)
    mean_kernel = np.full(_WINDOW_SAMPLES, 1 / _WINDOW_SAMPLES)
    gravity = np.convolve(filtered_magnitude, mean_kernel)[: len(filtered_magnitude)]
    mean_square = np.convolve(filtered_magnitude**2, mean_kernel)[: len(filtered_magnitude)]
    variance = np.maximum(mean_square - gravity**2, 0)
    threshold = np.maximum(_MIN_PEAK_AMPLITUDE, _PEAK_THRESHOLD_STDS * variance**0.5)
    peak_indices, valley_indices = _detect_steps(
        motion.time, filtered_magnitude - gravity, threshold
    )

    time = motion.time[valley_indices]
    periods = np.diff(time)
    periods = (periods + np.r_[periods[:1], periods[:-1]]) / 2
    gain = np.full(len(time), _GAIN_RANGE[0])
    raw_gain = _GAIN + _GAIN_PER_HZ / periods + _GAIN_PER_VARIANCE * variance[valley_indices[:-1]]
    gain[1:] = raw_gain.clip(*_GAIN_RANGE)
    peak_to_valley = filtered_magnitude[peak_indices] - filtered_magnitude[valley_indices]
    step_length = gain * np.maximum(peak_to_valley, 1) ** 0.25
    heading = compute_azimuth(to_rotation_matrices(motion.rotation[valley_indices]))
    xy = np.cumsum(
        step_length[:, None] * np.stack([np.sin(heading), np.cos(heading)], axis=1), axis=0
    )
    # A step is instantaneous, so it has one knot just before its time and one at its time.
    knots = np.stack([time - 1e-4, time], axis=1).ravel()
    return Track(knots, np.repeat(np.vstack([[0, 0], xy]), 2, axis=0)[1:-1], motion.sensor_gaps)


def _detect_steps(time: np.ndarray, amplitude: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Return the sample indices of each step's peak and valley, as shape (2, steps)."""
    previous_amplitude = np.r_[0, amplitude[:-1]]
    is_rising = amplitude > np.maximum(previous_amplitude, threshold)
    is_falling = amplitude < np.minimum(previous_amplitude, -threshold)
    is_extending = is_rising | is_falling
    extremum_indices = np.flatnonzero(is_extending[:-1] & ~is_extending[1:]) + 1
    steps: list[tuple[int | None, int]] = []
    peak_index, last_event_s = None, {True: -np.inf, False: -np.inf}
    events = zip(
        extremum_indices.tolist(),
        is_rising[extremum_indices - 1].tolist(),
        time[extremum_indices].tolist(),
        strict=True,
    )
    for sample_index, is_peak, event_s in events:
        if is_peak == (peak_index is None) and event_s - last_event_s[is_peak] > _MIN_STEP_S:
            last_event_s[is_peak] = event_s
            if not is_peak:
                steps.append((peak_index, sample_index))
            peak_index = sample_index if is_peak else None
    return np.array(steps, dtype=int).reshape(-1, 2).T


def fit_step_scale(walks: list[Walk], tracks: list[Track]) -> float:
    """Return the least-squares factor that scales `tracks` to the displacements of `walks`.

    Segments that overlap a sensor gap are excluded. Without any tracked displacement, the factor is
    1.
    """
    estimated_moves = np.vstack(
        [
            np.diff(track.interpolate(walk.times), axis=0)
            for walk, track in zip(walks, tracks, strict=True)
        ]
    )
    true_moves = np.vstack([np.diff(walk.waypoints, axis=0) for walk in walks])
    tracked_mask = np.concatenate(
        [track.compute_gap_s(walk.times) == 0 for walk, track in zip(walks, tracks, strict=True)]
    )
    estimated_moves, true_moves = estimated_moves[tracked_mask], true_moves[tracked_mask]
    squared_norm = np.sum(estimated_moves**2)
    return float(np.sum(estimated_moves * true_moves) / squared_norm) if squared_norm else 1.0


def fit_distance_scale(walks: list[Walk]) -> float:
    """Return the median ratio of the distance between waypoints to that by dead reckoning.

    Unlike `fit_step_scale`, it is not lowered by errors of heading. Without segments it is 1.
    """
    ratios = []
    for walk in walks:
        true_m, tracked_m = (
            np.hypot(*np.diff(xy, axis=0).T)
            for xy in (walk.waypoints, run_dead_reckoning(walk.trace).interpolate(walk.times))
        )
        mask = np.minimum(true_m, tracked_m) > _MIN_SEGMENT_M
        ratios += (true_m[mask] / tracked_m[mask]).tolist()
    return float(np.median(ratios)) if ratios else 1.0
