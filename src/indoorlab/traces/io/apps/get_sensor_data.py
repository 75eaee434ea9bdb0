"""Reader for the logs of the GetSensorData app, in which the IPIN competitions publish their data.

A log has `%` header lines and records of the form `TYPE;app_time_s;values...`. Axes and units are
Android's. The app's clock starts with the recording, and times the output.
"""

import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from indoorlab.traces.io.apps.log import (
    MAX_RSSI_DBM,
    ConvertedLog,
    LogMarks,
    Mark,
    format_beacon_record,
    format_model_header,
    format_sample_record,
    format_wifi_record,
)
from indoorlab.traces.io.formats import normalise_encoding
from indoorlab.traces.io.records import FieldIndex, pad_text, parse_float

# For each sensor: its record type in the competition's format, and the index of the last field,
# which is the accuracy. A record without that field is truncated.
_SENSORS = {
    b"ACCE": ("ACCELEROMETER", 6),
    b"GYRO": ("GYROSCOPE", 6),
    b"MAGN": ("MAGNETIC_FIELD", 6),
    b"AHRS": ("ROTATION_VECTOR", 9),
    b"PRES": ("PRESSURE", 4),
}
_MAX_LATENCY_S = 2.0  # from a sample to its delivery; a longer one is a step of a clock
_QUATERNION_TOLERANCE = 0.02
_TEXT_PATTERN = re.compile(rb"\n((?:WIFI;|BLE4;|%\s*Model:)[^\r\n]*)")
_MARK_PATTERN = re.compile(rb"\nPOSI;([^\r\n]*)")


def convert_log(path: Path) -> ConvertedLog:
    """Read the log at `path`."""
    data = pad_text(normalise_encoding(path.read_bytes()))
    field_index, samples, unreadable_count = FieldIndex(data.replace(b";", b"\t")), {}, 0
    for name, (record_type, accuracy_index) in _SENSORS.items():
        lines, truncated_count = field_index.find_lines(name, accuracy_index + 1)
        values = field_index.parse_numbers(lines, list(range(1, accuracy_index)))
        is_valid = np.isfinite(values).all(axis=0)
        unreadable_count += truncated_count + int(np.count_nonzero(~is_valid))
        app_s, sensor_s, *axes = values[:, is_valid]
        times_s = list(
            map(_SensorClock().correct_time, app_s.tolist(), sensor_s.tolist(), strict=True)
        )
        if name == b"AHRS":
            axes = _to_rotation_vector(*axes)
        samples[record_type] = np.array([np.round(np.multiply(1000, times_s)), *axes])
    text_lines = list(map(_convert_text_line, _TEXT_PATTERN.findall(data)))
    return ConvertedLog(samples, b"".join(text_lines), unreadable_count + text_lines.count(b""))


class StreamConverter:
    """Converts a log's lines as they arrive, with the same result as `convert_log`."""

    def __init__(self) -> None:
        self._clocks = {name: _SensorClock() for name in _SENSORS}

    def convert_lines(self, data: bytes) -> bytes:
        """Return the competition's records for the complete lines in `data`."""
        return b"".join(map(self._convert_line, data.splitlines()))

    def _convert_line(self, line: bytes) -> bytes:
        name, *fields = line.split(b";")
        if name not in _SENSORS:
            return _convert_text_line(line) if _TEXT_PATTERN.match(b"\n" + line) else b""
        record_type, accuracy_index = _SENSORS[name]
        values = list(map(parse_float, fields[: accuracy_index - 1]))
        if len(fields) < accuracy_index or not math.isfinite(1000 * sum(values)):
            return b""
        app_s, sensor_s, *axes = values
        time_ms = round(1000 * self._clocks[name].correct_time(app_s, sensor_s))
        if name == b"AHRS":
            axes = _to_rotation_vector(*axes)
        return format_sample_record(record_type, time_ms, *axes)


class _SensorClock:
    """Times one sensor's samples on the app's clock, causally.

    The app's timestamp includes a variable latency, and the sensor's has an origin of its own. So a
    sample follows the previous one by the sensor's interval, but is never later than its delivery.
    """

    def __init__(self) -> None:
        self._offset_s, self._previous_sensor_s = math.inf, -math.inf

    def correct_time(self, app_s: float, sensor_s: float) -> float:
        latency_s = app_s - sensor_s - self._offset_s
        if sensor_s <= self._previous_sensor_s or not 0 < latency_s < _MAX_LATENCY_S:
            self._offset_s = app_s - sensor_s
        self._previous_sensor_s = sensor_s
        return sensor_s + self._offset_s


def _to_rotation_vector(*fields: Any) -> list[Any]:
    """Return Android's rotation vector for the pitch, roll, yaw, x, y and z of `AHRS` records.

    A record omits its quaternion's scalar part, which a rotation vector takes to be positive. The
    Euler angles, which apply in the order yaw, pitch, roll, show where it was negative. `fields`
    are either numbers or arrays.
    """
    half_angles, (x, y, z) = np.multiply(fields[:3], np.pi / 360), fields[3:]
    (cos_p, cos_r, cos_y), (sin_p, sin_r, sin_y) = np.cos(half_angles), np.sin(half_angles)
    scalar_sign = 1 - 2 * (cos_y * cos_p * cos_r < sin_y * sin_p * sin_r)
    negated_distance = (
        abs(cos_y * sin_p * cos_r - sin_y * cos_p * sin_r + scalar_sign * x)
        + abs(cos_y * cos_p * sin_r + sin_y * sin_p * cos_r + scalar_sign * y)
        + abs(sin_y * cos_p * cos_r + cos_y * sin_p * sin_r + scalar_sign * z)
    )
    sign = 1 - 2 * (negated_distance < _QUATERNION_TOLERANCE)
    return [sign * x, sign * y, sign * z]


def _convert_text_line(line: bytes) -> bytes:
    """Convert a radio record or the phone's model. Return no bytes if `line` is unreadable."""
    if line.startswith(b"%"):
        return format_model_header(line.partition(b":")[2])
    convert_reading = _convert_wifi_reading if line.startswith(b"WIFI") else _convert_beacon_reading
    try:
        return convert_reading(line.split(b";"))
    except ValueError, IndexError, OverflowError:
        return b""


def _convert_wifi_reading(fields: list[bytes]) -> bytes:
    """Convert `WIFI;time;last_seen;SSID;BSSID;[frequency;]RSSI`. The SSID may hold semicolons."""
    while not fields[-1].strip():
        fields.pop()
    bssid = fields[-3] if len(fields) > 6 and fields[-2].strip().isdigit() else fields[-2]
    if (
        len(fields) < 6 or not (rssi := parse_float(fields[-1])) <= MAX_RSSI_DBM
    ):  # also a truncated line
        raise ValueError(fields)
    time_ms, last_seen_ms = (round(1000 * parse_float(field)) for field in fields[1:3])
    return format_wifi_record(time_ms, bssid, rssi, last_seen_ms)


def _convert_beacon_reading(fields: list[bytes]) -> bytes:
    """Convert `BLE4;time;protocol;MAC;RSSI;...`, or `BLE4;time;major;minor;RSSI` of old logs."""
    name = fields[3] if fields[2].strip(b'"').isalpha() else b"/".join(fields[2:4])
    if not (rssi := parse_float(fields[4])) <= MAX_RSSI_DBM:
        raise ValueError(fields)
    time_ms = round(1000 * parse_float(fields[1]))
    return format_beacon_record(time_ms, name, rssi)


def read_marks(path: Path) -> LogMarks:
    """Return the `POSI;time;counter;latitude;longitude;floor;building` records at `path`.

    The app itself writes zeros for the position, which the IPIN organisers fill in afterwards.
    """
    marks = []
    for text in _MARK_PATTERN.findall(b"\n" + normalise_encoding(path.read_bytes())):
        values = list(map(parse_float, text.split(b";")[:5]))
        if len(values) < 5 or not math.isfinite(sum(values)):
            record = "POSI;" + text[:80].decode(errors="replace")
            warnings.warn(f"{path}: skipped the unreadable record {record!r}", stacklevel=2)
            continue
        time_s, counter, latitude, longitude, level = values
        mark = Mark(round(1000 * time_s), f"{counter:g}")
        if latitude or longitude:
            mark = mark._replace(degrees=(latitude, longitude), level=round(level))
        marks.append(mark)
    return LogMarks(0, marks)
