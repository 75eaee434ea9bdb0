"""Device identification by the accelerometer's sampling interval, as in the paper's Figure 5."""

from dataclasses import dataclass

import numpy as np

from indoorlab.traces.inertial.dead_reckoning import Track, fit_step_scale
from indoorlab.traces.trace import Trace, Walk

_MIN_CLUSTER_GAP_MS = 0.04  # a larger gap between sorted intervals separates two devices
_MAX_JITTER_MS = 5  # maximum deviation from the median interval
_PRIOR_WALK_COUNT = 5  # shrinks the step scale of a device with few walks towards 1


def estimate_sampling_interval_ms(trace: Trace) -> float:
    """Return the accelerometer's mean sampling interval without outliers, or 0 if it is unknown.

    Timestamps are whole milliseconds, so only the mean is precise enough to distinguish devices.
    """
    intervals_ms = np.diff(trace.accelerometer.time) * 1000
    if len(intervals_ms) <= 2:
        return 0.0
    median_ms = np.quantile(intervals_ms, 0.5, method="nearest")
    return float(intervals_ms[np.abs(intervals_ms - median_ms) < _MAX_JITTER_MS].mean())


@dataclass(frozen=True)
class DeviceClusters:
    """Clusters of sampling intervals, one per device, with a step length factor for each."""

    boundaries_ms: np.ndarray  # (devices - 1,), ascending
    step_scale: np.ndarray  # (devices,)

    @classmethod
    def fit(cls, walks: list[Walk], tracks: list[Track]) -> DeviceClusters:
        """Cluster `walks` by sampling interval, and fit each cluster's scale to its `tracks`."""
        intervals = np.array([estimate_sampling_interval_ms(walk.trace) for walk in walks])
        sorted_intervals = np.sort(intervals)
        midpoints_ms = (sorted_intervals[1:] + sorted_intervals[:-1]) / 2
        boundaries_ms = midpoints_ms[np.diff(sorted_intervals) > _MIN_CLUSTER_GAP_MS]
        device_indices, scales = np.searchsorted(boundaries_ms, intervals), []
        for device_index in range(len(boundaries_ms) + 1):
            walk_indices = np.flatnonzero(device_indices == device_index)
            data_weight = len(walk_indices) / (len(walk_indices) + _PRIOR_WALK_COUNT)
            scale = fit_step_scale(
                [walks[i] for i in walk_indices], [tracks[i] for i in walk_indices]
            )
            scales.append(1 + data_weight * (scale - 1))
        return cls(boundaries_ms, np.array(scales))

    def identify_device(self, trace: Trace) -> int:
        """Return the index of the cluster that contains the sampling interval of `trace`."""
        return int(np.searchsorted(self.boundaries_ms, estimate_sampling_interval_ms(trace)))
