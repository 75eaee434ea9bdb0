"""Parses a stream of trace lines, in the order that a phone writes them, into a sliding window."""

import codecs
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.traces.io.reader import (
    MAX_MAGNITUDE,
    build_sensor,
    build_wifi_columns,
    hash_transmitter_name,
)
from indoorlab.traces.io.records import parse_float, split_joined_lines
from indoorlab.traces.io.wifi_ages import MAX_LAST_SEEN, convert_last_seen
from indoorlab.traces.live.measurements import RADIO_WINDOW_S, SENSOR_WINDOW_S
from indoorlab.traces.trace import Trace

SENSOR_TYPES = (
    b"TYPE_ACCELEROMETER",
    b"TYPE_GYROSCOPE",
    b"TYPE_MAGNETIC_FIELD",
    b"TYPE_ROTATION_VECTOR",
)
WIFI_TYPE, _BEACON_TYPE, _PRESSURE_TYPE = b"TYPE_WIFI", b"TYPE_BEACON", b"TYPE_PRESSURE"
_START_TYPES = frozenset([SENSOR_TYPES[0], WIFI_TYPE, _BEACON_TYPE])
# For each record type: the getter of its numeric fields, and of those that name its transmitter.
_FIELD_GETTERS: dict[bytes, tuple[Any, Any]] = {
    **dict.fromkeys(SENSOR_TYPES, (itemgetter(0, 2, 3, 4), None)),
    WIFI_TYPE: (itemgetter(0, 4, 6), itemgetter(slice(3, 4))),
    _BEACON_TYPE: (itemgetter(0, 6), itemgetter(2, 3, 4, 8)),
    _PRESSURE_TYPE: (itemgetter(0, 2), None),
}
_MISSING_FIELDS = [b""] * 9
_GRACE_PERIOD_MS, _SENSOR_TIMEOUT_MS = 100, 2000  # the minimum and maximum wait for late records
_READ_BYTES, _MAX_LINE_BYTES = 8_000_000, 1_000_000


class Record(NamedTuple):
    """One parsed line of a trace."""

    record_type: bytes
    time_ms: float
    values: list[float]  # the first is `time_ms`
    transmitter_id: int


def parse_records(data: bytes) -> Iterator[Record]:
    """Yield the sensor and radio records in `data`, which holds complete lines.

    Malformed records are dropped, as they are by `read_trace`.
    """
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    if data.count(b"\tTYPE_") != len(lines) or b"\n#" in b"\n" + data:
        lines = split_joined_lines(b"\n".join(lines))[0].splitlines()
    for line in lines:
        fields = line.split(b"\t")
        if len(fields) < 3 or (record_type := fields[1]) not in _FIELD_GETTERS:
            continue
        get_values, get_names = _FIELD_GETTERS[record_type]
        try:
            values = [*map(float, get_values(fields))]
        except ValueError, IndexError:
            values = [*map(parse_float, get_values(fields + _MISSING_FIELDS))]
        magnitude = math.hypot(*values)
        if magnitude >= MAX_MAGNITUDE and record_type == WIFI_TYPE:
            time_ms, rssi, last_seen = values
            if abs(last_seen) < MAX_LAST_SEEN:
                values[-1] = convert_last_seen(time_ms, last_seen)
                magnitude = math.hypot(time_ms, rssi)
        if magnitude < MAX_MAGNITUDE:  # False for NaN
            transmitter_id = 0
            if get_names:
                name = b" ".join(get_names(fields + _MISSING_FIELDS))
                transmitter_id = hash_transmitter_name(name)
            yield Record(record_type, values[0], values, transmitter_id)


def iter_complete_lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield chunks of complete lines from `stream` as they arrive, then any unterminated line.

    UTF-16 input is converted to UTF-8.

    Raises:
        InputError: If a line is longer than `_MAX_LINE_BYTES`.
    """
    data, partial_line = stream.read1(_READ_BYTES), b""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16")("replace")
    while data:
        data = partial_line + (decoder.decode(data).encode() if is_utf16 else data)
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        yield data[:end]
        if len(partial_line := data[end:]) > _MAX_LINE_BYTES:
            raise InputError(
                f"the input is not a trace: a line is longer than {_MAX_LINE_BYTES:,} bytes"
            )
        data = stream.read1(_READ_BYTES)
    yield partial_line


@dataclass
class _RecordTable:
    """The records of one type, sorted by time."""

    values: np.ndarray  # (records, numeric fields)
    transmitter_ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    pending_records: list[Record] = field(default_factory=list)  # not yet merged into `values`
    latest_ms: float = -np.inf

    def flush(self) -> None:
        if self.pending_records:
            values = np.vstack([self.values, [record.values for record in self.pending_records]])
            ids = np.concatenate(
                [self.transmitter_ids, [record.transmitter_id for record in self.pending_records]]
            )
            order = np.argsort(values[:, 0], kind="stable")
            self.values, self.transmitter_ids, self.pending_records = values[order], ids[order], []

    def take_window(self, start_ms: float, stop_ms: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and ids in (`start_ms`, `stop_ms`], and discard earlier records."""
        self.flush()
        start, stop = np.searchsorted(self.values[:, 0], [start_ms, stop_ms], side="right")
        self.values, self.transmitter_ids = self.values[start:], self.transmitter_ids[start:]
        return self.values[: stop - start], self.transmitter_ids[: stop - start]


class RecordBuffer:
    """A buffer that sorts incoming records by time and returns the most recent as a `Trace`."""

    def __init__(self) -> None:
        self._tables = {
            record_type: _RecordTable(np.empty((0, len(get_values(_MISSING_FIELDS)))))
            for record_type, (get_values, _) in _FIELD_GETTERS.items()
        }
        # The Wi-Fi reading against which the ages of the others are measured.
        self._reference_reading = np.empty((0, 3))
        self.start_ms = np.inf  # the first accelerometer or radio record, as in `read_trace`
        self._has_started = False

    def add_record(self, record: Record) -> None:
        table, time_ms = self._tables[record.record_type], record.time_ms
        table.pending_records.append(record)
        if time_ms > table.latest_ms:
            table.latest_ms = time_ms
        if not self._has_started and record.record_type in _START_TYPES:
            self.start_ms = min(self.start_ms, time_ms)

    @property
    def latest_ms(self) -> float:
        """The time of the newest record."""
        return max(table.latest_ms for table in self._tables.values())

    @property
    def watermark_ms(self) -> float:
        """The time up to which records should have arrived, set by the slowest active sensor."""
        timeout_cutoff_ms = self.latest_ms - _SENSOR_TIMEOUT_MS
        sensor_watermarks_ms = (
            self._tables[record_type].latest_ms - _GRACE_PERIOD_MS for record_type in SENSOR_TYPES
        )
        return min(
            (time_ms for time_ms in sensor_watermarks_ms if time_ms > timeout_cutoff_ms),
            default=timeout_cutoff_ms,
        )

    def get_recent_trace(self, time_s: float) -> Trace:
        """Return the window that ends `time_s` after the start, as `read_trace` would parse it.

        Earlier records are discarded, so `time_s` must not decrease between calls.
        """
        self._has_started, start_ms = True, int(self.start_ms)
        stop_ms = start_ms + 1000 * time_s
        sensor_start_ms = start_ms + 1000 * (time_s - SENSOR_WINDOW_S)
        sensor_tables = [self._tables[record_type] for record_type in SENSOR_TYPES]
        sensors = [
            build_sensor(table.take_window(sensor_start_ms, stop_ms)[0], start_ms)
            for table in sensor_tables
        ]
        pressures, _ = self._tables[_PRESSURE_TYPE].take_window(sensor_start_ms, stop_ms)
        radio_start_ms = start_ms + 1000 * (time_s - RADIO_WINDOW_S)
        beacons, beacon_ids = self._tables[_BEACON_TYPE].take_window(radio_start_ms, stop_ms)
        wifi, wifi_ids = self._tables[WIFI_TYPE].take_window(radio_start_ms, stop_ms)
        if len(self._reference_reading) and self._reference_reading[0, 0] <= radio_start_ms:
            # The reference reading has left the window. It is too old to be used in a scan.
            wifi, wifi_ids = np.vstack([self._reference_reading, wifi]), np.append(0, wifi_ids)
        if len(wifi):
            self._reference_reading = wifi[[np.argmin(wifi[:, 0] - wifi[:, 2])]]
        return Trace(
            accelerometer=sensors[0],
            gyroscope=sensors[1],
            magnetometer=sensors[2],
            rotation_vector=sensors[3],
            magnetic_bias=np.zeros(3, np.float32),
            **build_wifi_columns(wifi, wifi_ids, start_ms),
            beacon_time=(beacons[:, 0] - start_ms) / 1000,
            beacon_id=beacon_ids,
            beacon_rssi=beacons[:, 1].clip(-127, 0).astype(np.float32),
            barometer=build_sensor(pressures, start_ms),
            device="",
        )
