"""Causal out-of-distribution detection: a CUSUM test on each scan's similarity to the survey."""

from collections import deque
from enum import Enum
from typing import NamedTuple

import numpy as np

from indoorlab.traces.estimate import COVERAGE
from indoorlab.traces.live.measurements import (
    BEACON_DELAY_S,
    RADIO_WINDOW_S,
    build_scan_vector,
    get_scan_window,
)
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.radio.site_matching import SiteSimilarity
from indoorlab.traces.trace import Trace

# A scan's evidence is its similarity's deficit below the survey's threshold, in units of
# `_DEFICIT_UNIT` * (1 - threshold). Their sum is clipped to [-1, 1] before each scan is added.
_DEFICIT_UNIT = 0.5
_MAX_SCAN_EVIDENCE = 0.9  # so that one dissimilar scan does not raise the alarm
_MIN_UNKNOWN_FRACTION = 0.3  # of a scan's squared norm, for `Cause.UNKNOWN_TRANSMITTERS`
# A scan with a larger unknown fraction raises the alarm by itself.
_MAX_UNKNOWN_FRACTION, _UNKNOWN_SCAN_EVIDENCE = 0.8, 1.1

# The scan timeout is a multiple of the recent median interval, because Android throttles scans.
_MIN_SCAN_TIMEOUT_S, _MAX_SCAN_TIMEOUT_S = 12.0, 45.0
_TIMEOUT_INTERVALS, _INTERVAL_HISTORY_LENGTH = 2.0, 5
_MIN_READING_ADVANCE_S = 0.1  # a scan whose newest reading advanced less is a cached repeat
_MAX_WALKING_SPEED_M_S = 1.5


class Cause(Enum):
    """Why a position is out of distribution. The values are phrases for warnings."""

    UNKNOWN_TRANSMITTERS = (
        "the scans have strong transmitters that are not in the survey, as outside the site or on "
        "a floor that was not surveyed"
    )
    LOW_SIMILARITY = (
        "the scans do not match the surveyed scans, as on a floor or in an area that was not "
        "surveyed"
    )
    NO_SCANS = "no new Wi-Fi scan was recorded"


class Alarm(NamedTuple):
    """The state of a position that is out of distribution."""

    cause: Cause
    elapsed_s: float  # the time to the nearest scan that was in distribution

    def widen_radius(self, floors: list[FloorModel], xy: np.ndarray, radius_m: float) -> float:
        """Return the error radius in metres that replaces `radius_m` for the estimate `xy`.

        It holds `COVERAGE` of the scans of `floors`. If the walker may have left the site, the
        distance that can be walked in `elapsed_s` is added.
        """
        survey_xy = np.vstack([floor.arrays["scan_xy"] for floor in floors])
        site_radius_m = float(np.quantile(np.linalg.norm(survey_xy - xy, axis=1), COVERAGE))
        speed_m_s = 0.0 if self.cause is Cause.LOW_SIMILARITY else _MAX_WALKING_SPEED_M_S
        return max(radius_m, site_radius_m) + speed_m_s * self.elapsed_s


class ScanCheck(NamedTuple):
    """The monitor's state after one scan. The defaults are its state before the first."""

    time_s: float = 0.0
    evidence: float = 0.0  # of this scan alone; positive if it is out of distribution
    statistic: float = -1.0  # the cumulative evidence; the alarm is raised while it is positive
    cause: Cause = Cause.LOW_SIMILARITY  # of the last scan with positive evidence
    in_distribution_s: float = 0.0  # the time of the last scan without an alarm
    timeout_s: float = _MIN_SCAN_TIMEOUT_S
    is_recovery: bool = False  # whether this scan ended an alarm

    def get_alarm(self, time_s: float) -> Alarm | None:
        """Return the alarm at `time_s`, if any, given that no scan has followed this one."""
        if time_s - self.time_s > self.timeout_s:
            return Alarm(Cause.NO_SCANS, time_s - self.in_distribution_s)
        return Alarm(self.cause, time_s - self.in_distribution_s) if self.statistic > 0 else None


def accumulate_evidence(statistic: float, evidence: float) -> float:
    """Return the CUSUM `statistic` after one more scan's `evidence`."""
    return min(max(statistic, -1.0), 1.0) + evidence


class DistributionMonitor:
    """Checks each scan of one walk against a site's survey, using no later records."""

    def __init__(self, similarity: SiteSimilarity) -> None:
        self._similarity = similarity
        self.last_check = ScanCheck()
        self._scan_time_s = self._reading_time_s = -np.inf  # of the newest Wi-Fi scan and reading
        self._intervals_s: deque[float] = deque(maxlen=_INTERVAL_HISTORY_LENGTH)
        # A survey may lack Wi-Fi or beacons, so each counts only after one of its ids has matched.
        self._has_known_wifi = self._has_known_beacon = False

    def check_scans(self, trace: Trace, time_s: float) -> list[ScanCheck]:
        """Check the new scans of `trace` up to `time_s`, which must advance by 1 s in each call."""
        start_s = max(self._scan_time_s, time_s - RADIO_WINDOW_S)
        scan_rows = slice(*np.searchsorted(trace.wifi_scan, [start_s, time_s], side="right"))
        checks = []
        for scan_time_s in np.unique(trace.wifi_scan[scan_rows]).tolist():
            self._scan_time_s, window = scan_time_s, get_scan_window(trace, scan_time_s)
            if window.wifi_seen.max() > self._reading_time_s + _MIN_READING_ADVANCE_S:
                checks.append(self._check_wifi_scan(window, scan_time_s))
        if self._scan_time_s == -np.inf:
            # Beacons alone never resemble full scans, so they only reset the timeout.
            stop_s = time_s - BEACON_DELAY_S
            if self._has_known_id(trace.slice_time(stop_s - 1, stop_s).beacon_id):
                checks.append(self._add_evidence(time_s, 0.0, self.last_check.cause))
        return checks

    def _has_known_id(self, ids: np.ndarray) -> bool:
        return bool(np.isin(ids, self._similarity.transmitter_ids).any())

    def _check_wifi_scan(self, window: Trace, time_s: float) -> ScanCheck:
        if self._reading_time_s > -np.inf:
            self._intervals_s.append(time_s - self.last_check.time_s)
        self._reading_time_s = float(window.wifi_seen.max())
        self._has_known_wifi = self._has_known_wifi or self._has_known_id(window.wifi_id)
        self._has_known_beacon = self._has_known_beacon or self._has_known_id(window.beacon_id)
        id_arrays = [window.beacon_id] if self._has_known_beacon else []
        if self._has_known_wifi or not self._has_known_beacon:
            id_arrays.append(window.wifi_id)
        observed_ids = np.unique(np.concatenate(id_arrays))
        similarity, unknown_fraction = self._similarity.score_scan(
            observed_ids, build_scan_vector(window, time_s, observed_ids)
        )
        threshold = self._similarity.threshold
        evidence = (threshold - similarity) / (_DEFICIT_UNIT * (1 - threshold))
        evidence = float(np.clip(evidence, -_MAX_SCAN_EVIDENCE, _MAX_SCAN_EVIDENCE))
        if unknown_fraction > _MAX_UNKNOWN_FRACTION:
            evidence = _UNKNOWN_SCAN_EVIDENCE
        # The scans at the end of an alarm mix old and new readings, and do not change its cause.
        is_unknown = unknown_fraction > _MIN_UNKNOWN_FRACTION or (
            self.last_check.statistic > 0 and self.last_check.cause is Cause.UNKNOWN_TRANSMITTERS
        )
        cause = Cause.UNKNOWN_TRANSMITTERS if is_unknown else Cause.LOW_SIMILARITY
        return self._add_evidence(time_s, evidence, cause)

    def _add_evidence(self, time_s: float, evidence: float, cause: Cause) -> ScanCheck:
        previous_check = self.last_check
        statistic = accumulate_evidence(previous_check.statistic, evidence)
        timeout_s = _TIMEOUT_INTERVALS * np.median(self._intervals_s or [0.0])
        self.last_check = ScanCheck(
            time_s,
            evidence,
            statistic,
            cause if evidence > 0 else previous_check.cause,
            previous_check.in_distribution_s if statistic > 0 else time_s,
            float(np.clip(timeout_s, _MIN_SCAN_TIMEOUT_S, _MAX_SCAN_TIMEOUT_S)),
            statistic <= 0 and previous_check.get_alarm(time_s) is not None,
        )
        return self.last_check


def describe_alarm(site_name: str, cause: Cause, period: str) -> str:
    """Return the warning for the rows in `period`, which is a phrase such as "from 12 s"."""
    return (
        f"out of distribution for the survey of {site_name} {period}: {cause.value}; the floor "
        "and positions there may be wrong"
    )
