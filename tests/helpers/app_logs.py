"""Writes the logs of public apps from their documented layouts, independently of the readers."""

import numpy as np
from scipy.spatial.transform import Rotation

ORIGIN = np.array([49.0, 11.0])
# The published lengths of a degree of latitude and of longitude at 49 degrees north, on WGS84.
METRES_PER_DEGREE = np.array([111_209.7, 73_171.8])
GET_SENSOR_DATA_HEADER = (
    "% LogFile created by the 'GetSensorData' App for Android.\n% Model:      \tSM-TEST\n"
)


def to_degrees(xy):
    """Return the latitude and longitude of positions that are metres from `ORIGIN`."""
    return ORIGIN + np.asarray(xy)[..., ::-1] / METRES_PER_DEGREE


def to_quaternions(rotation_vectors):
    """Return rows of (x, y, z, w) for Android's rotation vectors."""
    vectors = np.asarray(rotation_vectors, float)
    return np.c_[vectors, np.sqrt(np.maximum(0, 1 - (vectors**2).sum(axis=1)))]


def format_mac(transmitter_id):
    return int(transmitter_id).to_bytes(8, signed=True)[:6].hex(":")


def format_get_sensor_data(walk, levels):
    """Return `walk` as a GetSensorData log, with the waypoints on the floors `levels`."""
    trace, lines = walk.trace, []
    attitudes = Rotation.from_quat(to_quaternions(trace.rotation_vector.values))
    angles = attitudes.as_euler("ZXY", degrees=True)[:, [1, 2, 0]]
    for name, times, values in [
        ("ACCE", trace.accelerometer.time, trace.accelerometer.values),
        ("GYRO", trace.gyroscope.time, trace.gyroscope.values),
        ("MAGN", trace.magnetometer.time, trace.magnetometer.values),
        ("AHRS", trace.rotation_vector.time, np.c_[angles, trace.rotation_vector.values]),
    ]:
        row_format = name + ";{:.4f};{:.4f}" + ";{:.6f}" * values.shape[1] + ";3"
        lines += [
            (time_s, row_format.format(time_s, 5000 + time_s, *row))
            for time_s, row in zip(times.tolist(), values.tolist(), strict=True)
        ]
    for time_s, seen_s, wifi_id, rssi in zip(
        trace.wifi_scan, trace.wifi_seen, trace.wifi_id, trace.wifi_rssi, strict=True
    ):
        fields = f"{5000 + seen_s:.4f};net;{format_mac(wifi_id)};2412;{rssi:.0f}"
        lines.append((time_s, f"WIFI;{time_s:.4f};{fields}"))
    levels = np.broadcast_to(levels, len(walk.times))
    for index, (latitude, longitude) in enumerate(to_degrees(walk.waypoints)):
        fields = f"{index + 1};{latitude:.12f};{longitude:.12f};{levels[index]};100"
        lines.append((walk.times[index], f"POSI;{walk.times[index]:.4f};{fields}"))
    return GET_SENSOR_DATA_HEADER + "\n".join(line for _, line in sorted(lines))
