"""Conversion of Sensor Logger's tables to Android's axes and units.

Android logs them unchanged. By default iOS negates acceleration, and its yaw is anticlockwise from
the phone's x axis pointing north. With the app's "standardisation", iOS has Android's signs.
"""

from collections.abc import Iterator

import numpy as np

from indoorlab.traces.io.apps.log import (
    MAX_RSSI_DBM,
    ConvertedLog,
    LogMarks,
    Mark,
    format_beacon_record,
    format_model_header,
    format_wifi_record,
)
from indoorlab.traces.io.apps.sensor_logger.tables import Tables, parse_columns

SENSOR_TABLES = (
    "totalacceleration",
    "accelerometer",
    "accelerometeruncalibrated",
    "gravity",
    "gyroscope",
    "gyroscopeuncalibrated",
    "magnetometer",
    "orientation",
    "barometer",
    "wifi",
    "bluetooth",
)
_STANDARD_GRAVITY = 9.80665
_IOS_TO_ANDROID_WORLD = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])  # from (north, west, up)
_MAX_SCAN_GAP_MS = 500  # between the readings of one Wi-Fi scan
_UUID_LENGTH = 36  # of a Bluetooth ID on iOS; Android gives the MAC address


class TableConverter:
    """Converts a whole log, or the consecutive messages of a stream."""

    def __init__(self) -> None:
        self._seen_names: set[str] = set()
        self._is_ios = False
        self._is_negated: bool | None = None  # iOS without standardisation; None until known
        self._last_gravity = np.empty((4, 0))
        self._unreadable_count = 0

    def convert_tables(self, tables: Tables) -> ConvertedLog:
        self._seen_names |= tables.keys()
        self._unreadable_count = 0
        self._detect_conventions(tables)
        gyroscope_name = "gyroscope" if "gyroscope" in self._seen_names else "gyroscopeuncalibrated"
        samples = {
            "ACCELEROMETER": self._convert_acceleration(tables),
            "GYROSCOPE": self._read_samples(tables, gyroscope_name, *"xyz"),
            "MAGNETIC_FIELD": self._read_samples(tables, "magnetometer", *"xyz"),
            "ROTATION_VECTOR": self._convert_orientation(tables),
            "PRESSURE": self._read_samples(tables, "barometer", "pressure"),
        }
        lines = [format_model_header(_get_metadata(tables, "device name").encode())]
        lines += _convert_wifi(list(_iter_readings(tables, "wifi", "bssid", "level")))
        lines += [
            format_beacon_record(*reading)
            for reading in sorted(set(_iter_readings(tables, "bluetooth", "id", "rssi")))
        ]
        samples = {record_type: values for record_type, values in samples.items() if values.size}
        return ConvertedLog(samples, b"".join(lines), self._unreadable_count)

    def _detect_conventions(self, tables: Tables) -> None:
        """Take the platform from the metadata or, as pushed messages have none, from the data."""
        if platform := _get_metadata(tables, "platform").lower():
            self._is_ios = platform == "ios"
            is_standardised = _get_metadata(tables, "standardisation").lower() == "true"
            self._is_negated = self._is_ios and not is_standardised
            return
        if self._is_negated is None and "gravity" in tables:
            # A phone in the hand has its screen or its top edge upwards.
            upward_gravity = parse_columns(tables["gravity"][0], "y", "z")
            self._is_negated = "totalacceleration" not in tables and np.nansum(upward_gravity) < 0
        beacon_ids = (table.get("id", ()) for table in tables.get("bluetooth", ()))
        has_uuids = any(len(str(ids[0])) == _UUID_LENGTH for ids in beacon_ids if len(ids))
        self._is_ios = self._is_ios or has_uuids or bool(self._is_negated)

    def _read_samples(self, tables: Tables, name: str, *columns: str) -> np.ndarray:
        """Return the timestamps in ms and the `columns` of the valid rows, (1 + columns, rows)."""
        parts = [parse_columns(table, "time", *columns) for table in tables.get(name, ())]
        values = np.hstack([np.empty((1 + len(columns), 0)), *parts])
        is_valid = np.isfinite(values).all(axis=0)
        self._unreadable_count += int(np.count_nonzero(~is_valid))
        values = values[:, is_valid]
        values[0] = np.round(values[0] / 1e6)
        return values[:, values[0].argsort(kind="stable")]

    def _convert_acceleration(self, tables: Tables) -> np.ndarray:
        """Return the acceleration with gravity, which the table `accelerometer` excludes."""
        if "totalacceleration" in self._seen_names:
            return self._read_samples(tables, "totalacceleration", *"xyz")
        if {"accelerometer", "gravity"} <= self._seen_names:
            samples = self._read_samples(tables, "accelerometer", *"xyz")
            gravity = np.hstack([self._last_gravity, self._read_samples(tables, "gravity", *"xyz")])
            if not gravity.size:
                return gravity
            self._last_gravity = gravity[:, -1:]
            latest_indices = (gravity[0].searchsorted(samples[0], "right") - 1).clip(0)
            samples[1:] += gravity[1:, latest_indices]
        else:
            samples = self._read_samples(tables, "accelerometeruncalibrated", *"xyz")
            samples[1:] *= _STANDARD_GRAVITY if self._is_negated else 1
        samples[1:] *= -1 if self._is_negated else 1
        return samples

    def _convert_orientation(self, tables: Tables) -> np.ndarray:
        """Return Android's rotation vectors, from the phone's frame to (east, north, up)."""
        from scipy.spatial.transform import Rotation  # imported lazily: it takes 0.3 s

        # Whether standardisation also changes the quaternion depends on the app's version.
        is_standardised = self._is_ios and not self._is_negated
        if not is_standardised and all("qw" in table for table in tables.get("orientation", ())):
            samples = self._read_samples(tables, "orientation", "qx", "qy", "qz", "qw")
            samples = samples[:, np.linalg.norm(samples[1:], axis=0) > 0.5]
            attitudes = Rotation.from_quat(samples[1:].T)
        else:
            samples = self._read_samples(tables, "orientation", "yaw", "pitch", "roll")
            signs = [1, 1, 1] if self._is_negated else [-1, -1, 1]
            attitudes = Rotation.from_euler("ZXY", samples[1:].T * signs)
        if self._is_ios:
            attitudes = Rotation.from_matrix(_IOS_TO_ANDROID_WORLD @ attitudes.as_matrix())
        return np.vstack([samples[0], attitudes.as_quat(canonical=True).T[:3]])


def _get_metadata(tables: Tables, column: str) -> str:
    cells = (cell for table in tables.get("metadata", ()) for cell in table.get(column, ()))
    return str(next(cells, "")).strip()


def _iter_readings(
    tables: Tables, name: str, id_column: str, rssi_column: str
) -> Iterator[tuple[int, bytes, float]]:
    """Yield the timestamp in ms, the transmitter and the RSSI of each valid row of table `name`."""
    for table in tables.get(name, ()):
        times_ns, rssi = parse_columns(table, "time", rssi_column)
        if id_column in table:
            for index in np.flatnonzero(np.isfinite(times_ns) & (rssi <= MAX_RSSI_DBM)):
                transmitter = "".join(str(table[id_column][index]).split())
                yield round(times_ns[index] / 1e6), transmitter.encode(), float(rssi[index])


def _convert_wifi(readings: list[tuple[int, bytes, float]]) -> list[bytes]:
    """Return a record for each of `readings`, at the time of the last reading of its scan."""
    lines, scan_ms = [], 0
    next_ms = np.inf
    for time_ms, bssid, rssi in sorted(readings, reverse=True):
        if next_ms - time_ms > _MAX_SCAN_GAP_MS:
            scan_ms = time_ms
        lines.append(format_wifi_record(scan_ms, bssid, rssi, time_ms))
        next_ms = time_ms
    return lines[::-1]


def extract_marks(tables: Tables) -> LogMarks:
    """Return the annotations in `tables`, and the time at which the recording started."""
    marks = [
        Mark(round(time_ns / 1e6), "" if text is None else str(text))
        for table in tables.get("annotation", ())
        for time_ns, text in zip(
            parse_columns(table, "time")[0],
            table.get("text", [""] * len(table.get("time", ()))),
            strict=False,
        )
        if np.isfinite(time_ns)
    ]
    parts = [
        parse_columns(table, "time", "seconds_elapsed")
        for group in tables.values()
        for table in group
    ]
    times_ns, elapsed_s = np.hstack([np.empty((2, 0)), *parts])
    starts_ms = times_ns / 1e6 - 1000 * np.nan_to_num(elapsed_s)  # pushed rows have no elapsed time
    starts_ms = starts_ms[np.isfinite(starts_ms)]
    if not len(starts_ms):
        return LogMarks(None, marks)
    start_ms = np.median(starts_ms) if np.isfinite(elapsed_s).any() else starts_ms.min()
    return LogMarks(round(start_ms), marks)
