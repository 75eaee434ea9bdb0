"""Edits the text of trace files to simulate other phones and surveying errors."""

import re

import numpy as np

MOTION_SENSORS = ("ACCELEROMETER", "GYROSCOPE", "MAGNETIC_FIELD", "ROTATION_VECTOR")


def parse_sensor_rows(text, sensor):
    """Return the timestamp in ms and the three values of each record of `sensor`."""
    matches = re.findall(rf"(?m)^(\d+)\tTYPE_{sensor}\t(\S+)\t(\S+)\t(\S+)", text)
    return np.array(matches, dtype=float)


def remove_records(text, sensors, interval=(0, 1)):
    """Remove the records of `sensors` in `interval`, given as fractions of the duration."""
    times_ms = parse_sensor_rows(text, "ACCELEROMETER")[:, 0]
    start_ms, stop_ms = times_ms[0] + np.multiply(interval, times_ms[-1] - times_ms[0])
    pattern = rf"(?m)^(\d+)\tTYPE_({'|'.join(sensors)})\t.*\n"
    return re.sub(
        pattern, lambda match: "" if start_ms <= int(match[1]) <= stop_ms else match[0], text
    )


def resample_motion(text, rates_hz, jitter=0.0, batch_ms=1):
    """Resample the motion sensors to `rates_hz`.

    Each component is interpolated linearly, including those of the rotation vector.
    """
    rng, lines = np.random.default_rng(0), []
    for sensor, rate_hz in zip(MOTION_SENSORS, np.broadcast_to(rates_hz, 4), strict=True):
        source_times_ms, *axes = parse_sensor_rows(text, sensor).T
        step_count = int(np.ptp(source_times_ms) * rate_hz / 500)
        steps_ms = 1000 / rate_hz * rng.uniform(1 - jitter, 1 + jitter, step_count)
        times_ms = source_times_ms[0] + steps_ms.cumsum()
        times_ms = times_ms[times_ms <= source_times_ms[-1]]
        timestamps_ms = np.ceil(times_ms / batch_ms) * batch_ms
        rows = np.column_stack(
            [timestamps_ms, *(np.interp(times_ms, source_times_ms, axis) for axis in axes)]
        ).tolist()
        lines += [f"{t:.0f}\tTYPE_{sensor}\t{x:.4f}\t{y:.4f}\t{z:.4f}\t3\n" for t, x, y, z in rows]
    return remove_records(text, MOTION_SENSORS) + "".join(lines)


def transform_waypoints(text, transform):
    """Replace the position of each waypoint with `transform(index, position)`."""
    indices = iter(range(len(text)))

    def replace_waypoint(match):
        x, y = transform(next(indices), np.array(match.groups(), dtype=float))
        return f"TYPE_WAYPOINT\t{x}\t{y}"

    return re.sub(r"TYPE_WAYPOINT\t(\S+)\t(\S+)", replace_waypoint, text)
