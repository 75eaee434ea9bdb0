"""Reader for traces in every format.

The competition's files have `#` header lines and tab-separated records of the form
`time_ms TYPE values...`. The logs of other apps are first converted to those records.
"""

import hashlib
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.geodesy import LocalProjection
from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.io.apps import READERS
from indoorlab.traces.io.clock_steps import ClockSteps
from indoorlab.traces.io.formats import (
    TraceFormat,
    get_trace_name,
    normalise_encoding,
    validate_trace,
)
from indoorlab.traces.io.log_waypoints import choose_projection, read_marks, read_waypoints
from indoorlab.traces.io.records import RecordIndex, pad_text, split_joined_lines
from indoorlab.traces.io.wifi_ages import MAX_LAST_SEEN, compute_ages_ms, convert_last_seen
from indoorlab.traces.trace import Trace, TraceFile, Walk

MAX_DURATION_HOURS = 6
MAX_EXTRAPOLATION_S = 120.0  # of a waypoint or a query, beyond a trace's first or last record
MAX_COORDINATE_M = 5000  # limit on each waypoint coordinate, relative to the floor's origin
_SENSOR_TYPES = ("ACCELEROMETER", "GYROSCOPE", "MAGNETIC_FIELD", "ROTATION_VECTOR")
# A timestamp this far from the median has lost or gained digits, so its record is dropped. Outliers
# that are closer fail the `MAX_DURATION_HOURS` check instead.
MAX_TIME_DEVIATION_MS = 7 * 24 * 3.6e6
MAX_MAGNITUDE = 1e15
_NO_LINES = np.empty(0, int)
_MODEL_PATTERN = re.compile(rb"^#.*\tModel:([^\t\r\n]*)", re.MULTILINE)
_HEADER_BYTES = 4096


def read_trace(path: StrPath, projection: LocalProjection | None = None) -> TraceFile:
    """Parse the trace at `path`, whose format is detected from its content.

    Missing newlines are restored, unreadable records are dropped, and backward steps of the clock
    are undone with a warning. The result's `repair_counts` counts all three.

    Args:
        projection: Converts waypoints that are in degrees. By default its origin is near them.

    Raises:
        InputError: If the file has no readable records, or exceeds `MAX_FILE_MB`,
            `MAX_DURATION_HOURS` or `MAX_COORDINATE_M`.
    """
    path = Path(path)
    if (trace_format := validate_trace(path)) is TraceFormat.COMPETITION:
        return _parse_trace(path, normalise_encoding(path.read_bytes()), {})
    log = READERS[trace_format].convert_log(path)
    trace_file, waypoints = (
        _parse_trace(path, log.text, log.samples),
        read_waypoints(path, read_marks(path)),
    )
    xy, walk = waypoints.coordinates, trace_file.walk
    if waypoints.is_geographic:
        projection = projection or choose_projection(waypoints.centre[None])
        xy = projection.to_metres(waypoints.coordinates)
    times = (waypoints.times_ms - walk.start_ms) / 1000
    _validate_coordinates(path, xy, "degrees" if waypoints.is_geographic else "metres")
    _validate_waypoint_times(path, times, walk.trace.duration)
    repair_counts = Counter(trace_file.repair_counts)
    repair_counts += {"unreadable record": log.unreadable_count}
    return TraceFile(
        replace(walk, times=times, waypoints=xy, levels=waypoints.levels),
        trace_file.record_counts,
        dict(repair_counts),
        projection if waypoints.is_geographic else None,
    )


def find_device_model(data: bytes) -> str:
    """Return the phone's model from the header at the start of `data`, or "" if there is none."""
    match = _MODEL_PATTERN.search(data, 0, _HEADER_BYTES)
    return match[1].decode(errors="replace").strip() if match else ""


def _validate_coordinates(path: Path, xy: np.ndarray, unit: str = "metres") -> None:
    max_coordinate = np.abs(xy).max(initial=0)
    if max_coordinate > MAX_COORDINATE_M:
        raise InputError(
            f"{path}: a waypoint coordinate of magnitude {max_coordinate:g} exceeds the limit of "
            f"{MAX_COORDINATE_M:,} m from the origin; check that it is correct and in {unit}"
        )


def _validate_waypoint_times(path: Path, times: np.ndarray, duration_s: float) -> None:
    outside_times = times[
        (times < -MAX_EXTRAPOLATION_S) | (times > duration_s + MAX_EXTRAPOLATION_S)
    ]
    if len(outside_times):
        raise InputError(
            f"{path}: has a waypoint at {outside_times[0]:g} s, but lasts {duration_s:.0f} s; "
            "check that time_s is in seconds from the start of the recording"
        )


def _parse_trace(path: Path, data: bytes, samples: dict[str, np.ndarray]) -> TraceFile:
    """Parse the competition's records in `data`, and add `samples`, as in `ConvertedLog`."""
    data = pad_text(data)
    records, repair_counts = RecordIndex(data), {"missing newline": 0, "unreadable record": 0}
    if records.may_have_joined_lines:
        data, repair_counts["missing newline"] = split_joined_lines(data)
        records = RecordIndex(data)

    median_ms = _estimate_median_ms(records, samples)

    def parse_records(
        record_type: str, *fields: int, max_magnitude: float = MAX_MAGNITUDE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the line indices of the valid records of `record_type`, and their values.

        The values have shape (1 + len(fields), records), with the timestamps in row 0.
        """
        if record_type in samples:
            values = samples[record_type]
            lines = np.arange(values.shape[1])
        else:
            lines = records.lines_by_type.get(f"TYPE_{record_type}", _NO_LINES)
            values = records.parse_numbers(lines, [0, *fields])
        valid_mask = (np.abs(values) < max_magnitude).all(axis=0)
        valid_mask &= np.abs(values[0] - median_ms) < MAX_TIME_DEVIATION_MS
        if valid_mask.all():
            return lines, values
        repair_counts["unreadable record"] += int((~valid_mask).sum())
        return lines[valid_mask], values[:, valid_mask]

    sensor_records = [parse_records(record_type, 2, 3, 4) for record_type in _SENSOR_TYPES]
    # The fields are the RSSI and the last-seen timestamp.
    wifi_records = parse_records("WIFI", 4, 6, max_magnitude=MAX_LAST_SEEN)
    reference_records = max([*sensor_records, wifi_records], key=_count_timestamps)
    clock_steps = None if samples else ClockSteps.find(*reference_records)
    sensor_tables = [_sort_records(*pair, clock_steps)[0] for pair in sensor_records]
    wifi, wifi_lines = _sort_records(*wifi_records, clock_steps)
    beacons, beacon_lines = _sort_records(*parse_records("BEACON", 6), clock_steps)  # RSSI
    pressures = _sort_records(*parse_records("PRESSURE", 2), clock_steps)[0]
    waypoints = _sort_records(*parse_records("WAYPOINT", 2, 3), clock_steps)[0]
    if wifi[:, 2].max(initial=0) >= MAX_MAGNITUDE:
        wifi[:, 2] = [convert_last_seen(scan_ms, ticks) for scan_ms, _, ticks in wifi.tolist()]
    if clock_steps:
        wifi[:, 2] = clock_steps.correct_last_seen(wifi[:, 0], wifi[:, 2])
        repair_counts["clock step"] = len(clock_steps.offsets_ms) - 1
        warnings.warn(
            f"{path}: the clock stepped back by {clock_steps.offsets_ms[-1] / 1000:.0f} s; later "
            "records and waypoints continue the times from before the step",
            stacklevel=2,
        )
    waypoints = waypoints[np.unique(waypoints[:, 0], return_index=True)[1]]
    magnetic_bias, skipped_count = _parse_magnetic_bias(records, median_ms)
    repair_counts["unreadable record"] += skipped_count
    beacon_fields = np.array([2, 3, 4, 8])  # UUID, major, minor, MAC address
    beacon_names = records.read_strings(beacon_lines[:, None], beacon_fields).reshape(-1, 4)

    times_ms = np.concatenate([sensor_tables[0][:, 0], wifi[:, 0], beacons[:, 0]])
    times_ms = times_ms if len(times_ms) else waypoints[:, 0]
    if not len(times_ms):
        raise InputError(f"{path}: no readable sensor, radio or waypoint records")
    start_ms = int(times_ms.min())
    duration_ms = np.ptp(np.concatenate([times_ms, waypoints[:, 0]]))
    if duration_ms > MAX_DURATION_HOURS * 3.6e6:
        raise InputError(
            f"{path}: the timestamps span {duration_ms / 3.6e6:.2f} hours, which exceeds the limit "
            f"of {MAX_DURATION_HOURS} hours; correct them or split the file"
        )
    _validate_coordinates(path, waypoints[:, 1:])
    wifi_ids = _hash_transmitter_names(records.read_strings(wifi_lines, 3).tolist())
    trace = Trace(
        accelerometer=build_sensor(sensor_tables[0], start_ms),
        gyroscope=build_sensor(sensor_tables[1], start_ms),
        magnetometer=build_sensor(sensor_tables[2], start_ms),
        rotation_vector=build_sensor(sensor_tables[3], start_ms),
        magnetic_bias=magnetic_bias.astype(np.float32),
        **build_wifi_columns(wifi, wifi_ids, start_ms),
        beacon_time=(beacons[:, 0] - start_ms) / 1000,
        beacon_id=_hash_transmitter_names(list(map(b" ".join, beacon_names.tolist()))),
        beacon_rssi=beacons[:, 1].clip(-127, 0).astype(np.float32),
        barometer=build_sensor(pressures, start_ms),
        device=find_device_model(data),
    )
    waypoint_times = (waypoints[:, 0] - start_ms) / 1000
    walk = Walk(get_trace_name(path), trace, waypoint_times, waypoints[:, 1:].copy(), start_ms)
    counts = {record_type: len(lines) for record_type, lines in records.lines_by_type.items()}
    counts |= {f"TYPE_{record_type}": len(values.T) for record_type, values in samples.items()}
    record_counts = {record_type: count for record_type, count in sorted(counts.items()) if count}
    repair_counts = {defect: count for defect, count in repair_counts.items() if count}
    return TraceFile(walk, record_counts, repair_counts)


def _count_timestamps(records: tuple[np.ndarray, np.ndarray]) -> int:
    """Return the number of changes of timestamp in `records`, which are lines and values."""
    return int(np.count_nonzero(np.diff(records[1][0])))


def _sort_records(
    lines: np.ndarray, values: np.ndarray, clock_steps: ClockSteps | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the table (records, fields) of `values` (fields, records) by time, and its `lines`.

    The timestamps, which are the first field, are corrected for `clock_steps`.
    """
    if clock_steps:
        values = np.vstack([clock_steps.correct_times(lines, values[0]), values[1:]])
    if (values[0, 1:] >= values[0, :-1]).all():
        return values.T, lines
    order = np.argsort(values[0], kind="stable")
    return values[:, order].T, lines[order]


def _estimate_median_ms(records: RecordIndex, samples: dict[str, np.ndarray]) -> float:
    """Return the median timestamp of `samples` and of a subsample of up to 200 `records`."""
    lines = np.concatenate([_NO_LINES, *records.lines_by_type.values()])
    times = records.parse_numbers(lines[:: 1 + len(lines) // 200], [0])[0]
    times = np.concatenate([times, *(values[0] for values in samples.values())])
    times = np.sort(times[np.isfinite(times)])
    return float(times[len(times) // 2]) if len(times) else 0.0


def _parse_magnetic_bias(records: RecordIndex, median_ms: float) -> tuple[np.ndarray, int]:
    """Return the bias (3,) of the first readable uncalibrated magnetometer record, or zeros.

    The second result is the number of unreadable records that precede that record. If no record is
    readable, it counts only those with a bias, because older loggers write none.
    """
    lines = records.lines_by_type.get("TYPE_MAGNETIC_FIELD_UNCALIBRATED", _NO_LINES)
    for candidate_lines in (lines[:1], lines):  # the first record is nearly always readable
        values = records.parse_numbers(candidate_lines, [0, 2, 3, 4, 5, 6, 7])
        valid_mask = (np.abs(values) < MAX_MAGNITUDE).all(axis=0)
        valid_mask &= np.abs(values[0] - median_ms) < MAX_TIME_DEVIATION_MS
        if valid_mask.any():
            first_index = int(valid_mask.argmax())
            return values[-3:, first_index].clip(-1e4, 1e4), first_index
    return np.zeros(3), int(np.count_nonzero(records.read_strings(lines, 7)))


def build_sensor(records: np.ndarray, start_ms: int) -> Sensor:
    """Build a `Sensor` from rows of (timestamp in ms, *values), with `start_ms` as time 0."""
    if not records[:, 1:].any():  # loggers write zeros for a sensor that the phone lacks
        records = records[:0]
    values = records[:, 1:].clip(-1e4, 1e4).astype(np.float32, order="C")
    return Sensor((records[:, 0] - start_ms) / 1000, values)


def build_wifi_columns(
    readings: np.ndarray, ids: np.ndarray, start_ms: int
) -> dict[str, np.ndarray]:
    """Return the `wifi_*` fields of a `Trace`, with duplicate readings within a scan removed.

    Args:
        readings: Rows of (scan timestamp in ms, RSSI in dBm, last-seen timestamp), sorted by scan
            timestamp.
        ids: The transmitter ID of each row.
        start_ms: The timestamp that becomes time 0.
    """
    scan_ms, rssi, last_seen = readings.T
    order = _argsort_readings(scan_ms, ids, last_seen)
    scan_ms = scan_ms[order]
    return {
        "wifi_scan": (scan_ms - start_ms) / 1000,
        "wifi_seen": (scan_ms - start_ms - compute_ages_ms(scan_ms, last_seen[order])) / 1000,
        "wifi_id": ids[order],
        "wifi_rssi": rssi[order].clip(-127, 0).astype(np.float32),
    }


def _argsort_readings(scan_ms: np.ndarray, ids: np.ndarray, last_seen: np.ndarray) -> np.ndarray:
    """Return the indices that sort the readings by scan and then by ID.

    If an ID occurs more than once in a scan, only its most recent reading is included.
    """
    scan_indices = np.cumsum(scan_ms != np.roll(scan_ms, 1), dtype=np.int64)  # `scan_ms` is sorted
    # NumPy uses radix sort for small integer types.
    compact_indices = scan_indices.astype(np.min_scalar_type(scan_indices.max(initial=0)))
    order = ids.argsort()
    order = order[compact_indices[order].argsort(kind="stable")]
    duplicate_mask = (np.diff(scan_indices) == 0) & (np.diff(ids[order]) == 0)
    if not duplicate_mask.any():
        return order
    return np.lexsort((-last_seen, ids, scan_ms))[np.r_[True, ~duplicate_mask]]


def _hash_transmitter_names(names: list[bytes]) -> np.ndarray:
    return np.fromiter(map(hash_transmitter_name, names), np.int64, len(names))


@lru_cache(maxsize=65536)
def hash_transmitter_name(name: bytes) -> int:
    """Return a signed 64-bit ID for `name`, ignoring case and surrounding whitespace."""
    digest = hashlib.blake2b(name.strip().lower(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
