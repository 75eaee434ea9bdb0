"""The compass and the gyroscope as separate sources of heading, and the compass's surveyed error.

Steel deflects the compass by up to tens of degrees, but by the same angle on every visit to a
position. Headings are in radians clockwise from north.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from indoorlab.traces.inertial.attitude import compute_azimuth, to_rotation_matrices
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.motion import Motion
from indoorlab.traces.inertial.resampling import GAP_THRESHOLD_S
from indoorlab.traces.trace import Walk

_COMPASS_WINDOW_S = 0.5
_MIN_SEGMENT_M, _FULL_WEIGHT_SEGMENT_M = 2.0, 8.0  # a short segment's direction is uncertain
_DRIFT_WINDOW_S = 60.0  # the gyroscope's drift is linear over about this time
_DRIFT_REGULARISATION_S2 = 10.0


def wrap_angle(angles: Any) -> Any:
    """Return `angles` in the range from -pi to pi."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True)
class Headings:
    """A phone's heading by each sensor, at each sample of a `Motion`."""

    time: np.ndarray
    gyroscope: np.ndarray  # integrated from zero, and constant across gaps
    compass_offset: np.ndarray  # unit phasors of the compass's heading minus `gyroscope`
    tilt_rate: np.ndarray  # in rad/s

    @classmethod
    def from_motion(cls, motion: Motion) -> Headings:
        """Compute the headings of `motion`, which must have samples."""
        matrices = to_rotation_matrices(motion.rotation)
        rates = np.einsum("tij,tj->it", matrices, motion.gyroscope)
        east, north, _ = np.einsum("tij,tj->it", matrices, motion.magnetic)
        intervals_s = np.diff(motion.time, prepend=motion.time[0])
        gyroscope = -np.cumsum(rates[2] * intervals_s * (intervals_s <= GAP_THRESHOLD_S))
        offset = compute_azimuth(matrices) - np.arctan2(east, north) - gyroscope
        return cls(motion.time, gyroscope, np.exp(1j * offset), np.hypot(rates[0], rates[1]))

    def interpolate_gyroscope(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self.time, self.gyroscope)

    def average_compass_offset(self, times: np.ndarray) -> np.ndarray:
        """Return the mean angle of `compass_offset` in a window around each of `times`."""
        window_edges = times + np.array([[-0.5], [0.5]]) * _COMPASS_WINDOW_S
        start_sums, stop_sums = np.interp(window_edges, self.time, self.compass_offset.cumsum())
        return np.angle(stop_sums - start_sums)

    def integrate_track(self, track: Track, times: np.ndarray) -> np.ndarray:
        """Return the positions at `times` when the distances of `track` follow the gyroscope.

        A position is a complex number, north + 1j * east in the gyroscope's frame.
        """
        steps = np.diff(track.xy, axis=0)
        headings = self.interpolate_gyroscope((track.time[1:] + track.time[:-1]) / 2)
        path = np.cumsum(np.hypot(steps[:, 0], steps[:, 1]) * np.exp(1j * headings))
        return np.interp(times, track.time, np.concatenate([[0], path]))


def estimate_compass_errors(walk: Walk, track: Track, times: np.ndarray) -> np.ndarray:
    """Return the compass's heading minus the true heading at `times`, or NaN where it is unknown.

    The true heading is the gyroscope's, plus a locally linear offset that aligns `track` with the
    directions between the waypoints of `walk`.
    """
    motion, unknown_errors = walk.trace.motion, np.full(len(times), np.nan)
    if not len(track.time) or not motion.field_is_measured.all():
        return unknown_errors
    headings = Headings.from_motion(motion)
    tracked_moves = np.diff(headings.integrate_track(track, walk.times))
    true_moves = np.diff(walk.waypoints @ [1j, 1])
    lengths_m = np.minimum(np.abs(tracked_moves), np.abs(true_moves))
    mask = lengths_m > _MIN_SEGMENT_M
    if not mask.any() or motion.after_gap_mask.any():
        return unknown_errors
    offsets = np.unwrap(np.angle(true_moves[mask] / tracked_moves[mask]))
    lags_s = ((walk.times[1:] + walk.times[:-1]) / 2)[mask] - times[:, None]  # (times, segments)
    weights = np.minimum(lengths_m[mask] / _FULL_WEIGHT_SEGMENT_M, 1) ** 2 * (
        np.exp(-0.5 * (lags_s / _DRIFT_WINDOW_S) ** 2) + 1e-9
    )
    weights /= weights.sum(axis=1, keepdims=True)
    mean_lags_s = (weights * lags_s).sum(axis=1)
    centred_lags_s = lags_s - mean_lags_s[:, None]
    lag_variances = (weights * centred_lags_s**2).sum(axis=1) + _DRIFT_REGULARISATION_S2
    drift_rates = (weights * centred_lags_s) @ offsets / lag_variances
    true_offsets = weights @ offsets - drift_rates * mean_lags_s
    errors = wrap_angle(headings.average_compass_offset(times) - true_offsets)
    return np.where((times >= walk.times[0]) & (times <= walk.times[-1]), errors, np.nan)
