import numpy as np

from indoorlab.traces.inertial.compass import estimate_compass_errors
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.trace import Walk
from tests.helpers.synthetic_motion import build_trace


def test_survey_separates_the_compass_error_from_the_gyroscope_drift():
    time = np.arange(0, 80, 0.02)
    heading = np.interp(time, [39, 41], [1, 1 + np.pi / 2])
    path = np.cumsum(0.02 * np.c_[np.sin(heading), np.cos(heading)], axis=0)
    compass_error = 0.3 + 0.4 * np.sin(time / 5)
    trace = build_trace(time, heading, compass_error=compass_error, gyroscope_bias=0.02)
    walk = Walk("walk", trace, time[::500], path[::500])
    track = Track(time[::10], np.c_[time[::10], 0 * time[::10]])  # only its distances are used
    errors = estimate_compass_errors(walk, track, time[100::200])
    np.testing.assert_allclose(errors[:-3], compass_error[100::200][:-3], atol=0.03)
    assert np.isnan(errors[-1])  # after the last waypoint
