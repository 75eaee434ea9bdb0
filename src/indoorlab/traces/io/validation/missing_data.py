"""Descriptions of a trace's missing sensor data and of its effect on positioning."""

import numpy as np

from indoorlab.traces.inertial.resampling import GAP_THRESHOLD_S, Sensor
from indoorlab.traces.trace import Trace

_SENSOR_LABELS = {"rotation_vector": "rotation vector"}
_MAX_TOTAL_GAP_S = 1.5  # summed over a trace; allows for the sensors' start-up and shutdown
_MIN_RATE_HZ = 15  # a slower accelerometer undersamples steps


def describe_missing_data(trace: Trace, end_s: float = 0.0) -> list[str]:
    """Return a warning phrase for each type of data that `trace` lacks.

    `end_s` is the last query time. If it is after the last record, the interval between them counts
    as a sensor gap.
    """
    duration = max(trace.duration, end_s)
    messages = [] if len(trace.wifi_id) else ["no Wi-Fi, so its positions are coarse"]
    gap_s = {name: _sum_gaps_s(sensor, duration) for name, sensor in trace.sensors.items()}
    labels_by_suffix: dict[str, list[str]] = {}
    for name, sensor in trace.sensors.items():
        if not len(sensor.spans):
            labels_by_suffix.setdefault("", []).append(_SENSOR_LABELS.get(name, name))
        elif gap_s[name] > _MAX_TOTAL_GAP_S:
            suffix = f" for {gap_s[name]:.0f} of its {duration:.0f} s"
            labels_by_suffix.setdefault(suffix, []).append(_SENSOR_LABELS.get(name, name))
    sensor_summary = ", ".join(
        f"no {' or '.join(labels)}{suffix}" for suffix, labels in labels_by_suffix.items()
    )

    untracked_s = _sum_gaps_s(Sensor(trace.motion.time, trace.motion.acceleration), duration)
    if not len(trace.motion.time):
        messages.append(
            f"no motion sensors for tracking ({sensor_summary}), so its positions are coarse"
        )
    elif untracked_s > _MAX_TOTAL_GAP_S:
        messages.append(
            f"{sensor_summary or 'gaps in its sensors'}, so its positions there are coarse"
        )
    elif sensor_summary:
        messages.append(f"{sensor_summary}, so it is tracked by the other sensors")
    active_s = np.diff(trace.accelerometer.spans).sum()
    if active_s and (rate_hz := len(trace.accelerometer.time) / active_s) < _MIN_RATE_HZ:
        messages.append(
            f"an accelerometer of only {rate_hz:.0f} Hz, so its steps are measured poorly"
        )
    return messages


def _sum_gaps_s(sensor: Sensor, duration: float) -> float:
    """Return the total length of the sensor's gaps between 0 and `duration`, in seconds."""
    gaps_s = np.diff(np.r_[0, sensor.spans.clip(0, duration).ravel(), duration])[::2]
    return float(gaps_s[gaps_s > GAP_THRESHOLD_S].sum())
