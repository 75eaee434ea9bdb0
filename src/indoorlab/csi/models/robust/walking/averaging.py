"""Causal moving averages of packet features, which suppress fading along a walk."""

from collections.abc import Iterator

import numpy as np

from indoorlab.csi.data.packets import Packets, Survey

# The mean distance by which each average lags the walker. The wideband features have a short and a
# long one, whose difference gives the direction of travel.
_SHORT_LAG_M, _LONG_LAG_M, _PER_DELAY_LAG_M = 0.17, 0.6, 0.28
_SPEED_LAG_ROWS = 10
_MIN_SPEED_M_PER_ROW = 1e-3


class FeatureAverager:
    """Exponential moving averages over the distance walked, with a state between calls."""

    def __init__(self, wideband_count: int, per_delay_count: int) -> None:
        """Average the features of one capture, given their counts for each transmitter."""
        self._columns = np.r_[:wideband_count, : wideband_count + per_delay_count]
        column_counts = (wideband_count, wideband_count, per_delay_count)
        self._lags_m = np.repeat((_SHORT_LAG_M, _LONG_LAG_M, _PER_DELAY_LAG_M), column_counts)
        self._average: np.ndarray | None = None
        self._packet_count = 0

    def update_averages(self, features: np.ndarray, steps_m: np.ndarray) -> np.ndarray:
        """Return the averages up to each packet, of shape (packets, transmitters, averages).

        Args:
            features: Consecutive packets' features, of shape (packets, transmitters, features).
            steps_m: The nominal distance walked since the previous packet, of shape (packets,).
        """
        averages = features.take(self._columns, axis=2)
        # The first packets are weighted equally, so that the very first does not dominate.
        counts = self._packet_count + np.arange(1, len(features) + 1)[:, None]
        weights = np.maximum(steps_m[:, None] / (steps_m[:, None] + self._lags_m), 1 / counts)
        average = averages[0] if self._average is None else self._average
        for row, weight in zip(averages, weights.astype(np.float32), strict=True):
            row[:] = average = average + weight * (row - average)
        self._average, self._packet_count = average, self._packet_count + len(features)
        return averages


def iter_capture_steps(packets: Packets) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the indices of each capture's `packets`, and the rows from each one's predecessor.

    The steps exceed 1 where a capture is subsampled.
    """
    capture_starts = np.flatnonzero(np.diff(packets.capture_indices)) + 1
    for rows in np.split(np.arange(len(packets)), capture_starts):
        row_indices = packets.packet_indices[rows]
        yield rows, np.maximum(np.diff(row_indices, prepend=row_indices[0]), 1)


def estimate_speed(survey: Survey) -> float:
    """Return the median speed of the walks of `survey` while in motion, in metres per row."""
    capture_indices, row_indices = survey.packets.capture_indices, survey.packets.packet_indices
    stride = max(1, np.median(np.diff(row_indices, prepend=0)))
    lag = max(1, round(_SPEED_LAG_ROWS / stride))
    distances_m = np.linalg.norm(survey.positions[lag:] - survey.positions[:-lag], axis=1)
    motion_mask = (capture_indices[lag:] == capture_indices[:-lag]) & (distances_m > 0)
    if not motion_mask.any():
        return _MIN_SPEED_M_PER_ROW
    row_counts = np.maximum(row_indices[lag:] - row_indices[:-lag], 1)
    return max(float(np.median((distances_m / row_counts)[motion_mask])), _MIN_SPEED_M_PER_ROW)
