"""Converts the last-seen timestamps of Wi-Fi readings to ages.

The last-seen clock can differ from the scans' in its origin and its unit: Kaggle's test traces
shift only the scan timestamps, and Android reports microseconds since boot.
"""

from itertools import pairwise

import numpy as np

_TICKS_PER_MS = np.array([1e-3, 1.0, 1e3, 1e6])  # seconds, milliseconds, microseconds, nanoseconds
_MAX_RATE_RATIO = 3.0  # between the measured rate of the last-seen clock and that of its unit
_MIN_EPOCH_MS, _MAX_MEDIAN_AGE_MS = 1e12, 60_000
_CLOCK_TOLERANCE_MS = 10_000
_MAX_OUTLIER_FRACTION = 0.1  # of a scan's readings
MAX_LAST_SEEN = 1e19  # allows nanoseconds since the epoch
# A last-seen time is on the records' clock if it is this close to its scan's timestamp.
SAME_CLOCK_MS = 86_400_000


def convert_last_seen(scan_ms: float, last_seen: float) -> float:
    """Return `last_seen` in milliseconds if it is in micro- or nanoseconds since the epoch.

    Any other value is returned unchanged, since its unit cannot be inferred from one reading.
    """
    if scan_ms >= _MIN_EPOCH_MS:
        for ticks_per_ms in (1e3, 1e6):
            if abs(last_seen / ticks_per_ms - scan_ms) < SAME_CLOCK_MS:
                return last_seen / ticks_per_ms
    return last_seen


def compute_ages_ms(scan_ms: np.ndarray, last_seen: np.ndarray) -> np.ndarray:
    """Return the age of each reading when its scan was delivered, in milliseconds.

    A reading's lag is its scan's timestamp minus its last-seen time. Its age is that lag minus the
    clock offset, which is estimated causally as the running minimum lag. A reading whose last-seen
    time is in the future has age 0.

    Args:
        scan_ms: The timestamp of each reading's scan, sorted.
        last_seen: The last-seen timestamp of each reading, with any origin and in any unit of
            `_TICKS_PER_MS`. All zeros mean that the logger does not record it.
    """
    ages_ms = np.zeros(len(scan_ms))
    if not last_seen.any():
        return ages_ms
    boundaries = np.flatnonzero(np.diff(scan_ms, prepend=-np.inf, append=np.inf))
    last_seen_ms = last_seen / _infer_ticks_per_ms(scan_ms, last_seen, boundaries[:-1])
    offset_ms, previous_rows = np.inf, slice(0)
    for rows in (slice(*bounds) for bounds in pairwise(boundaries)):
        lags_ms = scan_ms[rows] - last_seen_ms[rows]
        newest_index = _find_newest_reading(lags_ms, offset_ms)
        interval_ms = scan_ms[rows.start] - scan_ms[previous_rows.stop - 1]
        # A reading that is not repeated from the previous scan was measured since then. If it
        # appears older, the offset came from a wrong timestamp or the clock has stepped back.
        is_offset_invalid = (
            lags_ms[newest_index] - offset_ms > interval_ms + _CLOCK_TOLERANCE_MS
            and last_seen_ms[rows][newest_index] not in last_seen_ms[previous_rows]
        )
        if is_offset_invalid or lags_ms[newest_index] < offset_ms:
            offset_ms = lags_ms[newest_index]
        ages_ms[rows], previous_rows = np.maximum(lags_ms - offset_ms, 0), rows
    return ages_ms


def _infer_ticks_per_ms(
    scan_ms: np.ndarray, last_seen: np.ndarray, scan_starts: np.ndarray
) -> float:
    """Return the unit of `last_seen`, from the rate at which it advances between scans.

    `scan_starts` holds the index of each scan's first reading. The default is milliseconds.
    """
    newest_ticks = np.maximum.reduceat(last_seen, scan_starts)
    is_updated = np.diff(newest_ticks, prepend=-np.inf) != 0  # False for a repeated, cached scan
    rates = np.diff(newest_ticks[is_updated]) / np.diff(scan_ms[scan_starts[is_updated]])
    if not len(rates):
        is_in_microseconds = (
            newest_ticks[0] < _MIN_EPOCH_MS
            and newest_ticks[0] - np.median(last_seen) > _MAX_MEDIAN_AGE_MS
        )
        return 1e3 if is_in_microseconds else 1.0
    ratios = np.median(rates) / _TICKS_PER_MS
    is_match = (ratios > 1 / _MAX_RATE_RATIO) & (ratios < _MAX_RATE_RATIO)
    return float(_TICKS_PER_MS[is_match][0]) if is_match.any() else 1.0


def _find_newest_reading(lags_ms: np.ndarray, offset_ms: float) -> int:
    """Return the index of the smallest of one scan's `lags_ms` that is not an outlier.

    Outliers are a few lags that are far below both the other lags and `offset_ms`.
    """
    newest_index = int(lags_ms.argmin())
    if lags_ms[newest_index] >= offset_ms - _CLOCK_TOLERANCE_MS or len(lags_ms) < 3:
        return newest_index
    max_outlier_count = max(1, int(_MAX_OUTLIER_FRACTION * len(lags_ms)))
    order = lags_ms.argsort()[: max_outlier_count + 1]
    gap_indices = np.flatnonzero(np.diff(lags_ms[order]) > _CLOCK_TOLERANCE_MS)
    return int(order[gap_indices[-1] + 1]) if len(gap_indices) else newest_index
