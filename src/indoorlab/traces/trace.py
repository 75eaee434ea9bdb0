"""Data classes for one recorded walk.

Times are in seconds from the trace's first record, so the wall clock cannot leak into a model.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from indoorlab.core.geodesy import LocalProjection
from indoorlab.traces.inertial.resampling import Sensor

if TYPE_CHECKING:
    from indoorlab.traces.inertial.motion import Motion

SENSOR_NAMES = ("accelerometer", "gyroscope", "magnetometer", "rotation_vector")
_SERIES_NAMES = (*SENSOR_NAMES, "barometer")
_WIFI_FIELDS = ("wifi_scan", "wifi_seen", "wifi_id", "wifi_rssi")
_BEACON_FIELDS = ("beacon_time", "beacon_id", "beacon_rssi")
_ARRAY_FIELDS = ("magnetic_bias", *_WIFI_FIELDS, *_BEACON_FIELDS)
_TIME_KEYS = ("wifi_scan", "wifi_seen", "beacon_time", *(f"{name}_time" for name in _SERIES_NAMES))
_NO_PRESSURE = Sensor(np.empty(0), np.empty((0, 1), np.float32))


@dataclass(frozen=True)
class Trace:
    """The sensor and radio data that a phone recorded. The ground truth is in `Walk`."""

    accelerometer: Sensor
    gyroscope: Sensor
    magnetometer: Sensor
    rotation_vector: Sensor
    magnetic_bias: np.ndarray  # (3,): hard-iron offset at the start, or zeros
    wifi_scan: np.ndarray  # (readings,): delivery time of the reading's scan
    wifi_seen: np.ndarray  # (readings,): time at which the access point was last observed
    wifi_id: np.ndarray  # (readings,): hash of the BSSID
    wifi_rssi: np.ndarray  # (readings,), in dBm
    beacon_time: np.ndarray
    beacon_id: np.ndarray
    beacon_rssi: np.ndarray
    barometer: Sensor = _NO_PRESSURE  # one axis, in hPa
    device: str = ""  # the phone's model, if the log names it

    @property
    def sensors(self) -> dict[str, Sensor]:
        """The motion sensors, by name."""
        return {name: getattr(self, name) for name in SENSOR_NAMES}

    @cached_property
    def motion(self) -> Motion:
        """The motion sensors, synchronised at 50 Hz.

        It is computed from this trace alone, so a result of `slice_time` does not depend on samples
        outside the slice.
        """
        # Imported lazily, so that parsing a trace does not import SciPy.
        from indoorlab.traces.inertial.motion import Motion

        return Motion.from_sensors(**self.sensors)

    @property
    def duration(self) -> float:
        """The time of the last accelerometer, Wi-Fi or beacon record, in seconds."""
        time_arrays = (self.accelerometer.time, self.wifi_scan, self.beacon_time)
        return max(float(times.max(initial=0)) for times in time_arrays)

    def slice_time(self, start: float, stop: float) -> Trace:
        """Return the records with `start` < time <= `stop`, in seconds. Times are not shifted."""

        def find_rows(times: np.ndarray) -> slice:
            return slice(*np.searchsorted(times, [start, stop], side="right"))

        wifi_rows, beacon_rows = find_rows(self.wifi_scan), find_rows(self.beacon_time)
        sliced_fields = {name: getattr(self, name)[wifi_rows] for name in _WIFI_FIELDS}
        sliced_fields |= {name: getattr(self, name)[beacon_rows] for name in _BEACON_FIELDS}
        for name in _SERIES_NAMES:
            sensor = getattr(self, name)
            sliced_fields[name] = sensor[find_rows(sensor.time)]
        return replace(self, **sliced_fields)

    def shift_time(self, offset_s: float) -> Trace:
        """Return a copy with `offset_s` added to every time."""
        arrays = self.to_arrays()
        arrays |= {key: arrays[key] + offset_s for key in _TIME_KEYS}
        return Trace.from_arrays(arrays, self.device)

    def concatenate(self, next_trace: Trace, offset_s: float) -> Trace:
        """Return this trace followed by `next_trace`, whose times are shifted by `offset_s`."""
        arrays, next_arrays = self.to_arrays(), next_trace.shift_time(offset_s).to_arrays()
        joined_arrays = {name: np.concatenate([arrays[name], next_arrays[name]]) for name in arrays}
        return Trace.from_arrays(joined_arrays | {"magnetic_bias": self.magnetic_bias}, self.device)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fields as named arrays, with `NAME` and `NAME_time` for each sensor."""
        arrays = {name: getattr(self, name) for name in _ARRAY_FIELDS}
        for name in _SERIES_NAMES:
            sensor = getattr(self, name)
            arrays |= {f"{name}_time": sensor.time, name: sensor.values}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], device: str = "") -> Trace:
        """Invert `to_arrays`. Other keys of `arrays` are ignored."""
        field_values: dict[str, Any] = {name: arrays[name] for name in _ARRAY_FIELDS}
        field_values |= {
            name: Sensor(arrays[f"{name}_time"], arrays[name]) for name in _SERIES_NAMES
        }
        return cls(**field_values, device=device)


@dataclass(frozen=True)
class Walk:
    """A trace with its surveyed waypoints."""

    name: str
    trace: Trace
    times: np.ndarray  # (waypoints,), in seconds on the trace's clock
    waypoints: np.ndarray  # (waypoints, 2), in metres
    start_ms: int = 0  # the timestamp that corresponds to time 0
    levels: np.ndarray | None = None  # (waypoints,): floor levels, if the log names them
    parent: Walk | None = None  # the walk that changes floor, of which this is one floor's part

    @property
    def whole(self) -> Walk:
        """The walk of the whole log. Its parts must be held out together."""
        return self.parent or self


@dataclass(frozen=True)
class TraceFile:
    """A parsed trace file: the walk, and metadata for `inspect` and for writing timestamps."""

    walk: Walk
    record_counts: dict[str, int]  # by record type
    repair_counts: dict[str, int] = field(default_factory=dict)  # by defect
    projection: LocalProjection | None = None  # of the waypoints, if they were given in degrees

    @property
    def start_ms(self) -> int:
        """The timestamp that corresponds to time 0."""
        return self.walk.start_ms
