"""Tests the motion filter on simulated estimates, whose true positions and errors are known."""

import numpy as np
import pytest

from indoorlab.csi.models.motion_filter import MotionFilter
from indoorlab.fingerprinting.inference.estimate import Estimate
from tests.helpers.walks import simulate_positions

STD_M = 0.4
RADIUS_M = STD_M * np.sqrt(-2 * np.log(0.1))


def draw_noise(packet_count):
    return np.random.default_rng(0).normal(0, STD_M, (packet_count, 2)) @ [1, 1j]


def filter_measurements(measurements, true_positions):
    """Return the errors and the radii of the filtered `measurements`."""
    estimate = Estimate(
        measurements.view(float).reshape(-1, 2), np.full(len(measurements), RADIUS_M)
    )
    filtered, _ = MotionFilter(np.array([(0, 0), (16, 12)])).filter_estimate(estimate)
    return np.abs(filtered.position @ [1, 1j] - true_positions), filtered.radius


@pytest.mark.parametrize(
    ("step_m", "max_error_ratio"), [(0, 0.25), (0.005, 0.35), (0.05, 0.6), (0.5, 1.0)]
)
def test_filter_adapts_to_the_distance_per_packet(step_m, max_error_ratio):
    path, noise = simulate_positions(600, step_m) @ [1, 1j], draw_noise(600)
    errors, radii = filter_measurements(path + noise, path)
    assert errors.mean() < max_error_ratio * np.abs(noise).mean()
    assert np.mean(errors <= radii) >= 0.85
    assert radii.mean() < RADIUS_M


def test_isolated_outliers_are_rejected():
    measurements = draw_noise(300)
    measurements[20::10] += 8
    assert filter_measurements(measurements, 0)[0][20:].max() < STD_M


def test_filter_recovers_within_five_packets_of_a_gap():
    path = np.repeat([0, 8j], 100)
    assert filter_measurements(path + draw_noise(200), path)[0][105:].max() < RADIUS_M


def test_radius_does_not_shrink_around_a_constant_error():
    _, radii = filter_measurements(np.full(200, 0.5 + 0j), 0)
    np.testing.assert_allclose(radii, RADIUS_M)
