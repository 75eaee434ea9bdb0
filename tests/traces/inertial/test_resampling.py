import numpy as np
from scipy.interpolate import CubicHermiteSpline

from indoorlab.traces.inertial.resampling import Sensor


def test_resampling_equals_scipys_hermite_spline():
    rng = np.random.default_rng(0)
    time, values = rng.uniform(0.015, 0.05, 40).cumsum(), rng.normal(size=(40, 3))
    padded_time, padded_values = (np.r_[array[:1], array, array[-1:]] for array in (time, values))
    intervals_s = padded_time[2:] - padded_time[:-2]
    derivatives = (padded_values[2:] - padded_values[:-2]) / intervals_s[:, None]
    times = np.linspace(0, time[-1] + 0.1, 100)
    expected = CubicHermiteSpline(time, values, derivatives)(times.clip(time[0], time[-1]))
    np.testing.assert_allclose(Sensor(time, values).resample(times), expected, atol=1e-9)
