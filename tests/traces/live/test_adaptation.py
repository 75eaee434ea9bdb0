"""The filters that adapt to a walk's gyroscope, step length and receiver."""

import numpy as np
import pytest

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.live.heading_filter import HeadingFilter
from indoorlab.traces.live.measurements import StreamCursor, extract_measurement
from indoorlab.traces.live.scan_index import ReceiverGain, ScanMatch
from indoorlab.traces.live.track_gain import TrackGain
from tests.helpers.synthetic_motion import build_trace


def test_heading_filter_removes_the_gyroscope_bias_and_the_mapped_compass_error():
    time = np.arange(0, 120, 0.02)
    heading = 2 + np.interp(time, [50, 53, 90, 92], [0, 2.5, 2.5, 1])
    mapped_error = 0.4 + 0.2 * np.sin(time / 7)
    compass_error = mapped_error + 0.15 * np.sin(time / 1.5)
    trace = build_trace(time, heading, compass_error=compass_error, gyroscope_bias=0.02)
    cursor, state, steps = StreamCursor(), None, []

    def track_at_unit_speed(recent_trace):
        knots = recent_trace.motion.time
        return Track(knots, np.c_[knots, 0 * knots])

    for time_s in range(1, 120):
        measurement = extract_measurement(
            trace, cursor, time_s, track_at_unit_speed, np.empty(0), needs_heading=True
        )
        cursor, reading = measurement.cursor, measurement.heading
        state = (state or HeadingFilter.from_compass(reading.compass)).apply_gyroscope(reading, 1)
        steps.append(state.rotate_displacement(reading))
        state = state.apply_compass(reading, 1, np.interp(time_s, time, mapped_error), 0.02)
    expected = 0.02 * np.c_[np.sin(heading), np.cos(heading)][2000:5950].sum(axis=0)
    assert np.linalg.norm(np.sum(steps[40:], axis=0) - expected) < 2  # the compass alone: 20 m
    assert state.mean[1] == pytest.approx(-0.02, abs=0.002)


def test_track_gain_converges_to_the_walkers_step_length_and_angle():
    gain, true_factor, error_m = TrackGain(), 1.25 * np.exp(0.2j), 0j
    for index in range(400):
        tracked_step = np.exp(1j * (index // 30))
        step = gain.correct_displacement(np.array([tracked_step.real, tracked_step.imag]))
        error_m += true_factor * tracked_step - complex(*step)
        correction_m = 0.1 * error_m
        gain = gain.add_displacement(step).add_correction(correction_m, variance_m2=2)
        error_m -= correction_m
    assert np.exp(gain.log_gain) == pytest.approx(true_factor, abs=0.08)


@pytest.mark.parametrize(("offset", "max_residual"), [(0.3, 0.1), (-0.3, 0.1), (0.05, 0.051)])
def test_receiver_gain_is_removed_from_later_scans(offset, max_residual):
    strengths, gain = np.array([0.6, 1.0, 1.5]), ReceiverGain()
    match, vector = ScanMatch(np.ones(1), np.arange(3), strengths), np.r_[strengths + offset, 0]
    for _ in range(150):
        gain = gain.add_match(gain.correct_vector(vector), match)
    corrected_vector = gain.correct_vector(vector)
    np.testing.assert_allclose(corrected_vector[:3], strengths, atol=max_residual)
    assert corrected_vector[3] == 0
