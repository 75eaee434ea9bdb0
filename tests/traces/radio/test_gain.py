"""A phone's gain, on a simulated corridor."""

import numpy as np
import pytest

from indoorlab.traces.radio.gain import remove_gain
from indoorlab.traces.radio.scans import Readings
from tests.traces.radio.test_radio_map import make_corridor_scans


def make_readings(strengths):
    """Return readings with one scan per row of `strengths`, too far apart to be averaged."""
    scan_times = 100.0 * np.arange(len(strengths))
    rows, columns = np.indices(strengths.shape).reshape(2, -1)
    return Readings(scan_times, scan_times[rows], strengths.ravel(), columns, strengths.shape[1])


@pytest.mark.parametrize("gain", [0.2, 0.3])
def test_most_of_a_gain_is_removed(gain):
    survey, compute_strengths = make_corridor_scans(np.random.default_rng(0), 4, 40)
    expected = compute_strengths(np.linspace(5, 35, 20))
    corrected = remove_gain(make_readings(expected + gain), survey)
    np.testing.assert_allclose(corrected.strength, expected.ravel(), atol=0.14)  # 4 dB


def test_survey_phone_and_unmatched_scans_are_unchanged():
    survey, compute_strengths = make_corridor_scans(np.random.default_rng(0), 4, 40)
    strengths = compute_strengths(np.linspace(5, 35, 20))
    unmatched_strengths = np.tile(np.float32([2, 0, 0, 0, 0, 0, 0, 2]), (20, 1))
    for readings in map(make_readings, (strengths, unmatched_strengths)):
        np.testing.assert_array_equal(remove_gain(readings, survey).strength, readings.strength)
