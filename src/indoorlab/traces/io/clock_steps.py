"""Finds the backward steps of the clock in a trace file, from the order of its records.

Sorting such a file by time would interleave two parts of the walk.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from indoorlab.traces.io.wifi_ages import SAME_CLOCK_MS

ORDER_TOLERANCE_MS = 3000  # records may be this far out of order
CONFIRMATION_MS = 1000  # the times after a jump must continue for this long, or they are outliers
MAX_LAST_SEEN_LEAD_MS = 1500  # of a Wi-Fi reading's last-seen time over its scan's timestamp


@dataclass(frozen=True)
class ClockSteps:
    """The offsets that map a file's timestamps to a clock that never steps back."""

    offsets_ms: np.ndarray  # (steps + 1,): cumulative, starting with zero
    start_times_ms: np.ndarray  # (steps + 1,): the corrected time from which each offset applies
    reference_lines: np.ndarray  # the line indices of the records in which the steps were found
    reference_ms: np.ndarray  # their corrected timestamps

    @classmethod
    def find(cls, lines: np.ndarray, values: np.ndarray) -> ClockSteps | None:
        """Return the steps in the records of one type, or None if there are none.

        Outliers, blocks that were written twice and blocks that are only out of order are not
        steps.

        Args:
            lines: The ascending line indices of the records.
            values: Their numeric fields, (fields, records), of which the first is the timestamp.
        """
        times_ms = values[0]
        intervals_ms = np.diff(times_ms)
        if not (intervals_ms < -ORDER_TOLERANCE_MS).any():
            return None
        jump_indices = np.flatnonzero(np.abs(intervals_ms) > ORDER_TOLERANCE_MS) + 1
        runs = [
            run
            for run in np.split(np.arange(len(lines)), jump_indices)
            if times_ms[run[-1]] - times_ms[run[0]] >= CONFIRMATION_MS
        ]
        if _is_contiguous_when_sorted([times_ms[run] for run in runs]):
            return None
        offsets_ms, start_times_ms, corrected_ms = [0.0], [-np.inf], times_ms.copy()
        for previous_run, run in pairwise(runs):
            jump_ms = times_ms[run[0]] - times_ms[previous_run[-1]]
            if jump_ms < -ORDER_TOLERANCE_MS and not _is_repeated(values, run):
                previous_intervals_ms = np.diff(np.unique(times_ms[previous_run]))
                offsets_ms.append(
                    offsets_ms[-1] - jump_ms + round(np.median(previous_intervals_ms))
                )
                start_times_ms.append(times_ms[run[0]] + offsets_ms[-1])
            corrected_ms[run] += offsets_ms[-1]
        if len(offsets_ms) == 1:
            return None
        indices = np.concatenate(runs)
        return cls(
            np.array(offsets_ms), np.array(start_times_ms), lines[indices], corrected_ms[indices]
        )

    def correct_times(self, lines: np.ndarray, times_ms: np.ndarray) -> np.ndarray:
        """Return the corrected `times_ms` of one type's records, which are at ascending `lines`."""
        if ((lines >= self.reference_lines[0]) & (lines <= self.reference_lines[-1])).any():
            # A record may be written late, so its line gives only an approximate time.
            expected_ms = np.interp(lines, self.reference_lines, self.reference_ms)
            step_counts = np.abs(times_ms + self.offsets_ms[:, None] - expected_ms).argmin(axis=0)
        else:  # the file lists one type after another
            step_counts = np.cumsum(np.diff(times_ms, prepend=-np.inf) < -CONFIRMATION_MS)
        return times_ms + self.offsets_ms.take(step_counts, mode="clip")

    def correct_last_seen(self, scan_ms: np.ndarray, last_seen: np.ndarray) -> np.ndarray:
        """Return the Wi-Fi readings' `last_seen` times, corrected if they are on the same clock.

        `scan_ms` holds the corrected timestamps of the readings.
        """
        # A cached reading keeps the last-seen time that it had before a step.
        candidates_ms = last_seen + self.offsets_ms[:, None]
        is_valid = candidates_ms <= scan_ms + MAX_LAST_SEEN_LEAD_MS
        is_valid &= scan_ms >= self.start_times_ms[:, None]
        is_valid &= np.abs(candidates_ms - scan_ms) < SAME_CLOCK_MS
        return np.where(is_valid, candidates_ms, last_seen).max(axis=0)


def _is_contiguous_when_sorted(run_times_ms: list[np.ndarray]) -> bool:
    """Return True if the runs can be ordered so that each starts where the previous one ends."""
    bounds_ms = sorted((times_ms[0], times_ms[-1]) for times_ms in run_times_ms)
    return all(
        abs(start_ms - stop_ms) <= CONFIRMATION_MS
        for (_, stop_ms), (start_ms, _) in pairwise(bounds_ms)
    )


def _is_repeated(values: np.ndarray, run: np.ndarray) -> bool:
    """Return True if the first record of `run` equals an earlier record of `values`."""
    return bool((values[:, : run[0]] == values[:, run[:1]]).all(axis=0).any())
