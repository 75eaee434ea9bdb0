"""Conversion of radio readings to one vector per scan, over a vocabulary of transmitters."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.trace import Trace, Walk

_SCAN_LAG_S = 1.0  # typical age of a scan's readings when it is delivered
_SCAN_PERIOD_S = 2.0
_NOISE_FLOOR_DBM = -95.0
_BEACON_OFFSET_DB = 5.0
_SCAN_BATCH_SIZE = 64
MAX_AGE_S = 30.0
_DB_PER_UNIT = 30
_DUPLICATE_WINDOW_S = 0.5
_MAX_DECAY_EXPONENT = 50  # avoids subnormal weights, which make the arithmetic slow
_PRIOR_WEIGHT = 0.05  # weight of a prior of zero strength, so that a stale reading decays
_MIN_STRENGTH = 0.01


def build_vocabulary(traces: list[Trace]) -> np.ndarray:
    """Return the sorted IDs of the transmitters that occur in at least two of `traces`.

    A transmitter in only one trace may be a mobile hotspot. If none occurs in two, all IDs are
    returned.
    """
    ids_by_trace = [np.unique(np.r_[trace.wifi_id, trace.beacon_id]) for trace in traces]
    ids, counts = np.unique(np.concatenate(ids_by_trace), return_counts=True)
    return ids[counts >= 2] if (counts >= 2).any() else ids


def compute_scan_times(trace: Trace) -> np.ndarray:
    """Return the estimated measurement time of each Wi-Fi scan, in seconds.

    Without Wi-Fi, return the centres of the `_SCAN_PERIOD_S` bins that contain beacon readings.
    """
    if len(trace.wifi_scan):
        return np.unique(trace.wifi_scan) - _SCAN_LAG_S
    return np.unique(trace.beacon_time // _SCAN_PERIOD_S + 0.5) * _SCAN_PERIOD_S


@dataclass(frozen=True)
class Readings:
    """A trace's deduplicated readings of the transmitters in a vocabulary."""

    scan_times: np.ndarray  # (scans,), in seconds
    time: np.ndarray  # (readings,): observation time, in seconds
    strength: np.ndarray  # (readings,): RSSI above the noise floor, in units of `_DB_PER_UNIT`
    transmitter_indices: np.ndarray  # (readings,), into the vocabulary
    transmitter_count: int

    @classmethod
    def from_trace(cls, trace: Trace, transmitter_ids: np.ndarray) -> Readings:
        """Extract the Wi-Fi and beacon readings of the sorted `transmitter_ids` from `trace`."""
        ids = np.r_[trace.wifi_id, trace.beacon_id]
        time = np.r_[trace.wifi_seen, trace.beacon_time]
        rssi = np.r_[trace.wifi_rssi, trace.beacon_rssi + _BEACON_OFFSET_DB]
        columns = np.asarray(np.searchsorted(transmitter_ids, ids))
        rows = (
            np.flatnonzero(transmitter_ids.take(columns, mode="clip") == ids)
            if len(transmitter_ids)
            else ids[:0]
        )
        columns = columns[rows]
        # Scans repeat cached readings, so keep one reading per transmitter and time bin.
        time_bins = np.round(time[rows].clip(-1e4, 1e6) / _DUPLICATE_WINDOW_S).astype(np.int64)
        _, unique_indices = np.unique(time_bins * len(transmitter_ids) + columns, return_index=True)
        rows, columns = rows[unique_indices], columns[unique_indices]
        strength = (np.maximum(rssi[rows] - _NOISE_FLOOR_DBM, 0) / _DB_PER_UNIT).astype(np.float32)
        return cls(compute_scan_times(trace), time[rows], strength, columns, len(transmitter_ids))

    def ensure_scan(self) -> Readings:
        """Return readings with at least one scan, adding one at time 0 if there is none.

        A study needs a prediction for every trace.
        """
        return self if len(self.scan_times) else replace(self, scan_times=np.zeros(1))

    def subsample(self, max_scans: int) -> Readings:
        """Return a copy with at most `max_scans` scan times, taken at a constant stride."""
        return replace(self, scan_times=self.scan_times[:: 1 + len(self.scan_times) // max_scans])

    def to_vectors(self, memory_s: float = 2.5) -> np.ndarray:
        """Return each scan's weighted mean strengths, as shape (scans, transmitters).

        A reading's weight decays exponentially with its time difference from the scan, with the
        time constant `memory_s`.
        """
        blocks = [np.empty((0, self.transmitter_count), np.float32)]
        for start in range(0, len(self.scan_times), _SCAN_BATCH_SIZE):
            scan_times = self.scan_times[start : start + _SCAN_BATCH_SIZE]
            reading_indices = np.flatnonzero(
                (self.time > scan_times[0] - MAX_AGE_S) & (self.time < scan_times[-1] + MAX_AGE_S)
            )
            age = np.abs(self.time[reading_indices, None] - scan_times).astype(np.float32)
            weights = np.exp(-np.minimum(age / memory_s, _MAX_DECAY_EXPONENT))  # (readings, scans)
            weighted_sums, weight_sums = (
                self._sum_by_transmitter(reading_indices, values)
                for values in (weights * self.strength[reading_indices, None], weights)
            )
            strengths = weighted_sums / (weight_sums + _PRIOR_WEIGHT)
            blocks.append(np.where(strengths > _MIN_STRENGTH, strengths, 0).T)
        return np.vstack(blocks)

    def _sum_by_transmitter(self, reading_indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sum `values` (readings, scans) of `reading_indices`, giving (transmitters, scans)."""
        rows = self.transmitter_indices[reading_indices]
        if values.shape[1] == 1:  # a live update, for which a sparse matrix is too slow to build
            return np.bincount(rows, values[:, 0], self.transmitter_count).astype(np.float32)[
                :, None
            ]
        parts = (np.ones(len(rows), np.float32), rows, np.arange(len(rows) + 1))
        return sparse.csc_array(parts, shape=(self.transmitter_count, len(rows))) @ values


def interpolate_ground_truth(walk: Walk, track: Track, times: np.ndarray) -> np.ndarray:
    """Return the positions (times, 2) on `track` after warping it through the walk's waypoints."""
    return track.warp_to_positions(walk.times, walk.waypoints).interpolate(times)


@dataclass(frozen=True)
class RadioSurvey:
    """A floor's training scans with their positions."""

    transmitter_ids: np.ndarray
    readings: list[Readings]  # one per walk
    positions: np.ndarray  # (scans, 2), in metres
    walk_indices: np.ndarray  # (scans,)

    @classmethod
    def from_walks(
        cls, walks: list[Walk], tracks: list[Track], transmitter_ids: np.ndarray
    ) -> RadioSurvey:
        """Collect the scans of `walks`, and label each with a position from its walk's track."""
        readings = [Readings.from_trace(walk.trace, transmitter_ids) for walk in walks]
        scan_times = [walk_readings.scan_times for walk_readings in readings]
        paths = map(interpolate_ground_truth, walks, tracks, scan_times, strict=True)
        walk_indices = np.repeat(np.arange(len(walks)), [len(times) for times in scan_times])
        return cls(transmitter_ids, readings, np.vstack(list(paths)), walk_indices)

    def to_vectors(self, memory_s: float = 2.5) -> sparse.csr_array:
        """Stack `Readings.to_vectors(memory_s)` of every walk, as shape (scans, transmitters)."""
        return sparse.vstack(
            [sparse.csr_array(readings.to_vectors(memory_s)) for readings in self.readings]
        )
