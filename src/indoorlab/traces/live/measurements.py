"""Extracts the measurement for one filter update from the last seconds of a trace."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from indoorlab.traces.inertial.altitude import AltitudeReading, read_altitude
from indoorlab.traces.inertial.attitude import to_rotation_matrices
from indoorlab.traces.inertial.compass import Headings
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.motion import Motion
from indoorlab.traces.inertial.resampling import RATE_HZ
from indoorlab.traces.radio.scans import Readings
from indoorlab.traces.trace import Trace

SENSOR_WINDOW_S = 20.0  # no update reads older records
# Phones write beacon records up to 1 s late. Waiting for them would delay every estimate, so a scan
# uses only those that are at least this old.
BEACON_DELAY_S = 1.2
RADIO_WINDOW_S = 8.0
_SCAN_WINDOW_S = 5.0  # older readings in a scan are repeats
_SCAN_AGE_S = 1.0  # the age of a scan's readings on delivery
_BEACON_SCAN_INTERVAL_S, _WIFI_TIMEOUT_S = 2.0, 4.0
_FIELD_WINDOW_S, _FIELD_AGE_S = 1.0, 0.25  # the field is averaged over twice its age
_VELOCITY_WINDOW_S = 2.5


@dataclass(frozen=True)
class StreamCursor:
    """The times, in seconds, up to which the track and the scans have been consumed."""

    time_s: float = 0.0
    track_time_s: float = 0.0
    scan_time_s: float = -np.inf
    has_wifi: bool = False


@dataclass(frozen=True)
class Scan:
    """A radio scan, with the walker's motion around it."""

    vector: np.ndarray  # (transmitters,), in the order of the site's vocabulary
    displacement_since_scan: np.ndarray  # east and north, in metres
    velocity: np.ndarray  # just before the scan, in m/s
    is_first_wifi: bool


class HeadingReading(NamedTuple):
    """The heading sensors since the previous update. Angles are in radians, clockwise."""

    turn: float  # by the gyroscope
    compass: float  # the heading at the end, from north
    displacement: complex  # in metres: forward + 1j * right, relative to the heading at the end
    tilt_rate: float  # in rad/s
    has_gap: bool  # whether the gyroscope missed a part of the turn


@dataclass(frozen=True)
class Measurement:
    """The input of one filter update."""

    cursor: StreamCursor  # the cursor after this measurement
    duration_s: float
    displacement: np.ndarray  # east and north, in metres
    sensor_gap_s: float  # the part of `duration_s` without motion data
    field: np.ndarray  # (1, 2): the horizontal and vertical magnetic field, or NaN
    scan: Scan | None
    heading: HeadingReading | None = None  # only for a site with a compass map
    altitude: AltitudeReading | None = None


def extract_measurement(
    trace: Trace,
    cursor: StreamCursor,
    time_s: float,
    tracker: Callable[[Trace], Track],
    vocabulary: np.ndarray,
    needs_heading: bool = False,
    whole_motion: Motion | None = None,
) -> Measurement:
    """Return the motion, the magnetic field and any new scan between `cursor` and `time_s`.

    No record after `time_s` is read, even for interpolation. `vocabulary` holds the site's
    transmitter ids. Until the first Wi-Fi scan, scans are formed from beacons at a fixed interval.
    `whole_motion` is `trace.motion`. It saves resampling each window, but reads slightly ahead.
    """
    recent_trace = trace.slice_time(time_s - SENSOR_WINDOW_S, time_s)
    track = tracker(recent_trace)
    previous_xy, current_xy = track.interpolate(np.array([cursor.track_time_s, time_s]))
    sensor_gap_s = float(track.compute_gap_s(np.array([cursor.time_s, time_s]))[0])
    motion = whole_motion or recent_trace.motion
    motion = motion[: motion.time.searchsorted(time_s, side="right")]
    field = _average_field(motion, time_s)

    has_wifi = cursor.has_wifi or len(recent_trace.wifi_scan) > 0
    scan_time_s = float(recent_trace.wifi_scan.max(initial=cursor.scan_time_s))
    next_beacon_scan_s = max(_WIFI_TIMEOUT_S, cursor.scan_time_s + _BEACON_SCAN_INTERVAL_S)
    if not has_wifi and time_s >= next_beacon_scan_s:
        scan_time_s = time_s
    scan = None
    if (
        scan_time_s > cursor.scan_time_s
        and (
            vector := build_scan_vector(
                get_scan_window(recent_trace, scan_time_s), scan_time_s, vocabulary
            )
        ).any()
    ):
        pre_scan_xy, scan_xy = track.interpolate(
            np.array([scan_time_s - _VELOCITY_WINDOW_S, scan_time_s])
        )
        scan = Scan(
            vector,
            current_xy - scan_xy,
            (scan_xy - pre_scan_xy) / _VELOCITY_WINDOW_S,
            has_wifi and not cursor.has_wifi,
        )
    next_cursor = StreamCursor(
        time_s,
        min(time_s, float(track.time.max(initial=cursor.track_time_s))),
        scan_time_s,
        has_wifi,
    )
    heading = None
    if needs_heading and next_cursor.track_time_s > cursor.track_time_s:
        track_times = np.array([cursor.track_time_s, next_cursor.track_time_s])
        heading = _read_heading(motion, track, track_times)
    return Measurement(
        next_cursor,
        time_s - cursor.time_s,
        current_xy - previous_xy,
        sensor_gap_s,
        field,
        scan,
        heading,
        read_altitude(recent_trace.barometer, time_s),
    )


def _average_field(motion: Motion, time_s: float) -> np.ndarray:
    """Return the latest horizontal and vertical field, (1, 2), or NaN if none is recent."""
    motion = motion[-round(2 * _FIELD_AGE_S * RATE_HZ) :]
    mask = motion.field_is_measured & (motion.time > time_s - _FIELD_WINDOW_S)
    if not mask.any():
        return np.full((1, 2), np.nan)
    matrices = to_rotation_matrices(motion.rotation[mask])
    east, north, up = np.einsum("tij,tj->i", matrices, motion.magnetic[mask]) / len(matrices)
    return np.array([[np.hypot(east, north), up]])


def _read_heading(motion: Motion, track: Track, times: np.ndarray) -> HeadingReading | None:
    """Return the reading between the two `times`, or None without a magnetometer."""
    motion = motion[max(0, int(motion.time.searchsorted(times[0] - _FIELD_WINDOW_S)) - 1) :]
    if not len(motion.time) or not motion.field_is_measured.all():
        return None
    headings = Headings.from_motion(motion)
    start_heading, stop_heading = headings.interpolate_gyroscope(times).tolist()
    start_position, stop_position = headings.integrate_track(track, times)
    return HeadingReading(
        stop_heading - start_heading,
        stop_heading + float(headings.average_compass_offset(times[1:] - _FIELD_AGE_S)[0]),
        complex((stop_position - start_position) * np.exp(-1j * stop_heading)),
        float(headings.tilt_rate.mean()),
        bool(motion.after_gap_mask.any() or motion.time[0] > times[0]),
    )


def get_first_scan_time(trace: Trace) -> float:
    """Return the time in seconds of the first Wi-Fi scan, or else of the first beacon scan."""
    if len(trace.wifi_scan):
        return float(trace.wifi_scan[0])
    return max(_WIFI_TIMEOUT_S, trace.beacon_time.min(initial=np.inf)) + _BEACON_SCAN_INTERVAL_S


def get_scan_window(trace: Trace, scan_time_s: float) -> Trace:
    """Return the records of `trace` that make up the scan delivered at `scan_time_s`."""
    window = trace.slice_time(scan_time_s - _SCAN_WINDOW_S, scan_time_s)
    beacon_cutoff_s = scan_time_s - BEACON_DELAY_S
    beacon_slice = slice(np.searchsorted(window.beacon_time, beacon_cutoff_s, side="right"))
    return replace(
        window,
        beacon_time=window.beacon_time[beacon_slice],
        beacon_id=window.beacon_id[beacon_slice],
        beacon_rssi=window.beacon_rssi[beacon_slice],
    )


def build_scan_vector(window: Trace, scan_time_s: float, vocabulary: np.ndarray) -> np.ndarray:
    """Return the strength of each transmitter of `vocabulary` in a result of `get_scan_window`."""
    readings = Readings.from_trace(window, vocabulary)
    return replace(readings, scan_times=np.array([scan_time_s - _SCAN_AGE_S])).to_vectors()[0]
