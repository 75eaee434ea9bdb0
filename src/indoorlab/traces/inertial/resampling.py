"""The time series of one motion sensor, with gap detection and resampling."""

from dataclasses import dataclass

import numpy as np

RATE_HZ = 50  # the trackers' sample rate
GAP_THRESHOLD_S = 0.5  # a longer interval between samples is a gap, which is not interpolated
_PERIOD_S = 1 / RATE_HZ
_RATE_TOLERANCE = 0.03
_MAX_JITTER_S = 0.005
_MAX_IRREGULAR_FRACTION = 0.05  # of the intervals of a regular sensor, by count and by duration


@dataclass(frozen=True)
class Sensor:
    """One sensor's samples, in time order."""

    time: np.ndarray  # (samples,), in seconds
    values: np.ndarray  # (samples, axes)

    def __getitem__(self, rows: slice | np.ndarray) -> Sensor:
        return Sensor(self.time[rows], self.values[rows])

    @property
    def spans(self) -> np.ndarray:
        """The (start, stop) times of each run of samples without a gap, as shape (spans, 2)."""
        if not len(self.time):
            return np.empty((0, 2))
        end_indices = np.flatnonzero(np.diff(self.time) > GAP_THRESHOLD_S)
        spans = np.c_[self.time[np.r_[0, end_indices + 1]], self.time[np.r_[end_indices, -1]]]
        return spans[spans[:, 1] > spans[:, 0]]

    def is_active_at(self, times: np.ndarray) -> np.ndarray:
        """Return whether each of `times` is within half of `GAP_THRESHOLD_S` of a span."""
        return is_within_spans(self.spans + [-GAP_THRESHOLD_S / 2, GAP_THRESHOLD_S / 2], times)

    @property
    def has_nominal_rate(self) -> bool:
        """Whether the sample rate is `RATE_HZ`, ignoring gaps and rare irregular intervals."""
        intervals = np.diff(self.time)
        intervals = intervals[intervals <= GAP_THRESHOLD_S]
        regular_mask = np.abs(intervals - _PERIOD_S) < _MAX_JITTER_S
        return bool(
            regular_mask.any()
            and regular_mask.mean() > 1 - _MAX_IRREGULAR_FRACTION
            and intervals[~regular_mask].sum()
            < max(GAP_THRESHOLD_S, _MAX_IRREGULAR_FRACTION * intervals.sum())
            and abs(intervals[regular_mask].mean() * RATE_HZ - 1) < _RATE_TOLERANCE
        )

    def build_time_grid(self) -> np.ndarray:
        """Return times at `RATE_HZ` that cover the spans, or `time` if it already has that rate."""
        if self.has_nominal_rate:
            return self.time
        return np.concatenate(
            [[], *(np.arange(start, stop, _PERIOD_S) for start, stop in self.spans)]
        )

    def get_latest_values(self, times: np.ndarray) -> np.ndarray:
        """Return the last sample at or before each of `times` (a zero-order hold).

        Times before the first sample get the first sample.
        """
        if np.array_equal(times, self.time):
            return self.values
        return self.values[(np.searchsorted(self.time, times, side="right") - 1).clip(0)]

    def resample(self, times: np.ndarray) -> np.ndarray:
        """Return the values at `times`, as shape (times, axes), by cubic Hermite interpolation.

        A sensor at over twice `RATE_HZ` is first averaged in bins of one period.
        """
        time, values = _interpolate_batch_times(self.time), self.values.astype(float)
        if len(time) < 2:
            return self.get_latest_values(times)
        if np.median(np.diff(time)) < _PERIOD_S / 2:
            # Averaging keeps high-frequency noise from aliasing into the band of the steps.
            bin_indices = np.floor(time / _PERIOD_S)
            bin_starts = np.flatnonzero(np.diff(bin_indices, prepend=-np.inf))
            counts = np.diff(bin_starts, append=len(time))
            time = np.add.reduceat(time, bin_starts) / counts
            values = np.add.reduceat(values, bin_starts) / counts[:, None]
        if len(time) < 2:
            return self.get_latest_values(times)
        # Central differences avoid overshoot where two samples nearly coincide.
        indices = np.arange(len(time))
        previous_indices = (indices - 1).clip(0)
        next_indices = (indices + 1).clip(max=len(time) - 1)
        intervals_s = time[next_indices] - time[previous_indices]
        derivatives = values.take(next_indices, axis=0) - values.take(previous_indices, axis=0)
        derivatives /= intervals_s[:, None]
        # SciPy's spline would take longer to build than a live update takes in all.
        offsets = np.interp(times, time, indices)
        starts = np.minimum(offsets.astype(int), len(time) - 2)
        fractions = (offsets - starts)[:, None]
        widths_s = (time[starts + 1] - time[starts])[:, None]
        start_values = values.take(starts, axis=0)
        changes = values.take(starts + 1, axis=0) - start_values
        start_excess = derivatives.take(starts, axis=0) * widths_s - changes
        stop_excess = derivatives.take(starts + 1, axis=0) * widths_s - changes
        curvatures = start_excess - fractions * (start_excess + stop_excess)
        return start_values + fractions * (changes + (1 - fractions) * curvatures)


def is_within_spans(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return whether each of `times` lies in one of `spans`, given as sorted (start, stop) rows."""
    if not len(spans):
        return np.zeros(len(times), bool)
    span_indices = np.searchsorted(spans[:, 0], times, side="right") - 1
    return (span_indices >= 0) & (times <= spans[span_indices, 1])


def compute_overlap_s(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the seconds covered by `spans` between each pair of consecutive `times`.

    `spans` holds sorted (start, stop) rows. The result has one element fewer than `times`.
    """
    if not len(spans) or not len(times):
        return np.zeros(len(times[1:]))
    spans = spans.clip(times.min(), times.max())
    lengths = spans[:, 1] - spans[:, 0]
    cumulative_s = np.c_[lengths.cumsum() - lengths, lengths.cumsum()]
    overlap_s = np.diff(np.interp(times, spans.ravel(), cumulative_s.ravel()))
    return np.where(overlap_s > 1e-9, overlap_s, 0)


def _interpolate_batch_times(time: np.ndarray) -> np.ndarray:
    """Space samples that share a batch's timestamp evenly over the interval before that batch."""
    if (time[1:] > time[:-1]).all():
        return time
    timestamps, first_indices, counts = np.unique(time, return_index=True, return_counts=True)
    intervals = np.diff(timestamps, prepend=-np.inf)
    intervals = np.where(intervals > GAP_THRESHOLD_S, _PERIOD_S, intervals)
    remaining_counts = (first_indices + counts - 1).repeat(counts) - np.arange(len(time))
    return time - remaining_counts * (intervals / counts).repeat(counts)
