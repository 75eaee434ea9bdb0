"""Synchronisation of a phone's motion sensors at 50 Hz, with imputation of missing sensors."""

from dataclasses import dataclass

import numpy as np

from indoorlab.traces.inertial import attitude
from indoorlab.traces.inertial.resampling import GAP_THRESHOLD_S, Sensor

# (east, north, up), in microtesla. The tracker's magnetic inputs are zero at this field.
DEFAULT_MAGNETIC_FIELD = np.array([0.0, 30.0, -30.0])
# Walking is about constant for this long, so a sample is extrapolated this far in each direction.
MAX_EXTRAPOLATION_S = 1.5


@dataclass(frozen=True)
class Motion:
    """Synchronised sensor samples, at the times that have both acceleration and heading."""

    time: np.ndarray  # (samples,), in seconds
    acceleration: np.ndarray  # (samples, 3), in m/s^2
    gyroscope: np.ndarray  # (samples, 3), in rad/s
    magnetic: np.ndarray  # (samples, 3), in microtesla
    rotation: np.ndarray  # (samples, 3): x, y and z of Android's rotation vector
    field_is_measured: np.ndarray  # (samples,): False where `magnetic` is imputed

    @classmethod
    def from_sensors(
        cls, accelerometer: Sensor, gyroscope: Sensor, magnetometer: Sensor, rotation_vector: Sensor
    ) -> Motion:
        """Resample the sensors onto the accelerometer's 50 Hz time grid, and impute missing values.

        A missing rotation is estimated from the other sensors, a missing angular velocity from the
        rotation, and a missing magnetic field from `DEFAULT_MAGNETIC_FIELD`. Samples that still
        lack acceleration or rotation are dropped.
        """
        sensors = (accelerometer, gyroscope, magnetometer, rotation_vector)
        time, has_nominal_rate = accelerometer.time, accelerometer.has_nominal_rate
        is_synchronised = has_nominal_rate and all(
            np.array_equal(sensor.time, time) for sensor in sensors[1:]
        )
        if is_synchronised and np.diff(time).max() <= GAP_THRESHOLD_S:
            # The common case needs no resampling or imputation.
            return cls(
                time,
                accelerometer.values,
                gyroscope.values,
                magnetometer.values,
                rotation_vector.values,
                np.ones(len(time), bool),
            )
        time = accelerometer.build_time_grid()

        def resample_sensor(sensor: Sensor) -> np.ndarray:
            """Return the sensor's values at `time`, with NaN where it was inactive."""
            active_mask = sensor.is_active_at(time)
            if not active_mask.any():
                return np.full((len(time), 3), np.nan, np.float32)
            if has_nominal_rate and sensor.has_nominal_rate:
                values = sensor.get_latest_values(time)
            elif sensor is rotation_vector:
                values = attitude.resample_rotation(sensor, time)
            else:
                values = sensor.resample(time)
            values = values if active_mask.all() else np.where(active_mask[:, None], values, np.nan)
            return values.astype(np.float32, copy=False)

        acceleration, angular_velocity, magnetic_field, rotation = map(resample_sensor, sensors)
        if np.isnan(rotation).any():
            estimated_rotation = attitude.estimate_rotation(
                time, np.nan_to_num(acceleration), angular_velocity, magnetic_field, rotation
            )
            rotation = _fill_nan(rotation, estimated_rotation)
        valid_mask = ~np.isnan(rotation[:, 0] + acceleration[:, 0])
        if not valid_mask.all():
            time, acceleration, angular_velocity, magnetic_field, rotation = (
                column[valid_mask]
                for column in (time, acceleration, angular_velocity, magnetic_field, rotation)
            )
        if np.isnan(angular_velocity).any():
            angular_velocity = _fill_nan(
                angular_velocity, attitude.compute_angular_velocity(time, rotation)
            )
        field_is_measured = ~np.isnan(magnetic_field[:, 0])
        if not field_is_measured.all():
            magnetic_field = _fill_nan(
                magnetic_field, DEFAULT_MAGNETIC_FIELD @ attitude.to_rotation_matrices(rotation)
            )
        return cls(
            time, acceleration, angular_velocity, magnetic_field, rotation, field_is_measured
        )

    def __getitem__(self, rows: slice) -> Motion:
        return Motion(*(column[rows] for column in vars(self).values()))

    @property
    def after_gap_mask(self) -> np.ndarray:
        """Whether each sample is the first after a gap of over `GAP_THRESHOLD_S`."""
        return np.diff(self.time, prepend=self.time[:1]) > GAP_THRESHOLD_S

    @property
    def sensor_gaps(self) -> np.ndarray:
        """The (start, stop) intervals that are over `MAX_EXTRAPOLATION_S` from every sample.

        The shape is (gaps, 2). The first interval starts at -inf, and the last stops at inf.
        """
        time = np.concatenate([[-np.inf], self.time, [np.inf]])
        gap_indices = np.flatnonzero(np.diff(time) > 2 * MAX_EXTRAPOLATION_S)
        return np.column_stack(
            [time[gap_indices] + MAX_EXTRAPOLATION_S, time[gap_indices + 1] - MAX_EXTRAPOLATION_S]
        )


def _fill_nan(values: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), fallback, values).astype(np.float32)
