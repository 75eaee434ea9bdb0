"""Builds the motion sensors of a level phone from its heading."""

from dataclasses import replace

import numpy as np

from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.trace import Trace


def build_trace(time, heading, is_walking=True, compass_error=0.0, gyroscope_bias=0.0):
    """Return a trace without radio. Angles are clockwise, and the phone follows its compass."""
    compass, zeros = (heading + compass_error + np.pi) % (2 * np.pi) - np.pi, 0 * time
    vertical_acceleration = 9.81 + 2 * np.sin(4 * np.pi * time) * is_walking
    no_values, no_ids = np.empty(0), np.empty(0, np.int64)
    return Trace(
        Sensor(time, np.c_[zeros, zeros, vertical_acceleration]),
        Sensor(time, np.c_[zeros, zeros, -np.gradient(heading, time) - gyroscope_bias]),
        Sensor(time, np.c_[-20 * np.sin(compass), 20 * np.cos(compass), zeros - 40]),
        Sensor(time, np.c_[zeros, zeros, -np.sin(compass / 2)]),
        np.zeros(3),
        *(no_values, no_values, no_ids, no_values),
        *(no_values, no_ids, no_values),
    )


def add_barometer(trace, time, height_m):
    """Return `trace` with the pressure at `height_m`, plus a phone's noise."""
    pressure_hpa = 980 - 0.115 * height_m + np.random.default_rng(0).normal(0, 0.03, len(time))
    return replace(trace, barometer=Sensor(time, pressure_hpa[:, None].astype(np.float32)))
