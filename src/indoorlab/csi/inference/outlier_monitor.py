"""Out-of-distribution tests along a capture that use only each packet and those before it.

A long walk has a few windows beyond the limits by chance. So each statistic's excess is accumulated
over the windows, by a cumulative sum (CUSUM) test.
"""

import warnings

import numpy as np

from indoorlab.csi.data.packets import Packets
from indoorlab.csi.inference.outlier_detection import (
    STATISTICS,
    WINDOW_PACKETS,
    OutlierDetector,
    list_statistic_names,
)

_TEST_INTERVAL_PACKETS = 32
# In units of a limit: the accumulated excess that raises the flag, and the deviation of one window
# that raises it at once.
_CUSUM_THRESHOLD, _GROSS_DEVIATION = 1.5, 2.5


class OutlierMonitor:
    """Tests the latest packets at fixed packet counts, and warns when they become outliers."""

    def __init__(self, detector: OutlierDetector, name: str, present_mask: np.ndarray) -> None:
        """Monitor the capture `name`, whose transmitters `present_mask` marks."""
        self._detector, self._name, self._present_mask = detector, name, present_mask
        self._recent_csi: list[np.ndarray] = []
        self._packet_count, self._next_test_count = 0, 1
        self._is_outlier = False
        self._excess_sums = np.zeros(len(STATISTICS))

    def flag_packets(self, packets: Packets) -> np.ndarray:
        """Return whether the flag was raised at each of the capture's next `packets`."""
        outlier_mask = np.full(len(packets), self._is_outlier)
        self._recent_csi.append(packets.csi)
        self._packet_count += len(packets)
        if self._next_test_count > self._packet_count:
            return outlier_mask
        csi = np.concatenate(self._recent_csi)
        recent_packets = Packets(packets.layout, csi, np.zeros(len(csi), int), np.arange(len(csi)))
        while (later_count := self._packet_count - self._next_test_count) >= 0:
            stop = len(recent_packets) - later_count
            self._test_window(recent_packets[max(0, stop - WINDOW_PACKETS) : stop])
            outlier_mask[-later_count - 1 :] = self._is_outlier
            self._next_test_count += min(self._next_test_count, _TEST_INTERVAL_PACKETS)
        self._recent_csi = [csi[-WINDOW_PACKETS:]]
        return outlier_mask

    def _test_window(self, window: Packets) -> None:
        deviations, sustained_deviations = self._detector.compute_deviations(
            window, self._present_mask
        )
        self._excess_sums += (sustained_deviations - 1) * min(
            len(window) / _TEST_INTERVAL_PACKETS, 1
        )
        self._excess_sums[deviations > _GROSS_DEVIATION] = _CUSUM_THRESHOLD
        self._excess_sums = self._excess_sums.clip(0, _CUSUM_THRESHOLD)
        statistic_names = list_statistic_names(self._excess_sums == _CUSUM_THRESHOLD)
        if statistic_names and not self._is_outlier:
            warnings.warn(
                f"{self._name}: is out of distribution from packet {self._next_test_count - 1:,} "
                f"({', '.join(statistic_names)}). It may be from another building or other "
                "equipment, so its radius spans the whole survey while that lasts",
                stacklevel=2,
            )
        # The flag stays raised until every sum has returned to 0.
        self._is_outlier = bool(statistic_names or (self._is_outlier and self._excess_sums.any()))
