"""Tests `robust` on walking surveys, one packet at a time and through the causal estimator."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.csi.data.packets import Layout
from indoorlab.csi.inference.causal import CausalEstimator
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.inference.outlier_detection import OutlierDetector
from indoorlab.csi.inference.outlier_monitor import OutlierMonitor
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.models.robust.walking import averaging, features
from tests.helpers.model_fitting import fit_model
from tests.helpers.walks import simulate_positions, simulate_walks

TRACK = simulate_positions(500)
TRAIN = simulate_walks(TRACK, TRACK[::-1], simulate_positions(500, start_m=3), seed=0)
VALIDATION = simulate_walks(simulate_positions(500, start_m=5), seed=1)
TEST = simulate_walks(simulate_positions(500, start_m=8), seed=2)


@pytest.fixture(scope="module")
def locator():
    return fit_model("robust", TRAIN, VALIDATION, epochs=8, batch_size=128)


def compute_mean_error(estimate, survey):
    return estimate.compute_errors(survey.positions).mean()


def replace_csi(survey, csi, **layout_fields):
    layout = replace(survey.packets.layout, link_count=csi.shape[1], **layout_fields)
    return replace(survey, packets=replace(survey.packets, csi=csi, layout=layout))


def test_angle_of_arrival_locates_another_walk_with_a_calibrated_radius(locator):
    estimate = locator.estimate_positions(TEST.packets)
    errors = estimate.compute_errors(TEST.positions)
    assert errors.mean() < 0.35  # The centroid baseline has 2 m.
    assert 0.85 <= np.mean(errors <= estimate.radius) <= 0.95


def test_causal_estimate_reduces_the_error_with_a_calibrated_radius(locator):
    packet_estimate = locator.estimate_positions(TEST.packets)
    estimate = CausalEstimator(locator).estimate_positions(TEST.packets)
    errors = estimate.compute_errors(TEST.positions)
    assert errors.mean() < 0.7 * compute_mean_error(packet_estimate, TEST)
    assert np.mean(errors <= estimate.radius) >= 0.85
    assert estimate.radius.mean() < 0.8 * packet_estimate.radius.mean()


@pytest.mark.parametrize(
    "track",
    [
        simulate_positions(200, step_m=0.5),
        simulate_positions(600, step_m=0.005),
        simulate_positions(900)[np.arange(900) % 180 < 100],
    ],
    ids=["tenth-rate", "tenfold-rate", "gaps"],
)
def test_causal_estimate_does_no_harm_at_other_rates_or_across_gaps(locator, track):
    walk = simulate_walks(track, seed=3)
    packet_error_m = compute_mean_error(locator.estimate_positions(walk.packets), walk)
    estimate = CausalEstimator(locator).estimate_positions(walk.packets)
    assert compute_mean_error(estimate, walk) < 1.1 * packet_error_m


def test_causal_estimate_depends_on_neither_later_packets_nor_chunks(locator):
    expected = CausalEstimator(locator).estimate_positions(TEST.packets[:100])
    estimator = CausalEstimator(locator)
    chunks = [estimator.estimate_positions(TEST.packets[i : i + 3]) for i in range(0, 60, 3)]
    actual = np.vstack([chunk.position for chunk in chunks])
    np.testing.assert_allclose(actual, expected.position[:60], atol=1e-4)


def test_saved_model_gives_the_same_causal_estimate(locator, tmp_path):
    locator.save(tmp_path / "walk.model")
    expected, actual = (
        CausalEstimator(model).estimate_positions(TEST.packets[:20])
        for model in (locator, Locator.load(tmp_path / "walk.model"))
    )
    np.testing.assert_array_equal(actual.position, expected.position)
    np.testing.assert_array_equal(actual.radius, expected.radius)


def test_phase_order_removes_random_half_turns_and_survives_a_refit(locator):
    rng = np.random.default_rng(0)
    train, validation = (
        replace_csi(survey, survey.packets.csi * rng.choice([-1, 1], (len(survey.positions), 6, 1)))
        for survey in (TRAIN[::3], VALIDATION[::3])
    )
    flipped_locator = fit_model("robust", train, validation, epochs=1)
    config = fitting.ModelConfig("robust", {"epochs": 1}, {})
    refitted_locator = fitting.refit_locator(config, flipped_locator, train, TrainingRun())
    assert locator.model.arrays["phase_order"] == [1]
    assert refitted_locator.model.arrays["phase_order"] == [2]


def test_one_amplitude_link_at_map_coordinates_is_located_by_its_level():
    def simulate_corridor(seed):
        x = np.linspace(1, 9, 400)
        survey = simulate_walks(np.column_stack([x, np.zeros(400)]), seed=seed)
        amplitude = np.abs(survey.packets.csi[:, :1]) / x[:, None, None].astype(np.float32) ** 3
        survey = replace_csi(survey, amplitude, transmitter_count=1, has_phase=False)
        return replace(survey, positions=survey.positions + np.array([5e5, 5e6]))

    model = fit_model("robust", simulate_corridor(0), simulate_corridor(1), epochs=6, batch_size=64)
    assert model.validation_m < 1  # The centroid baseline has 2 m.


@pytest.mark.parametrize(("phase_order", "offsets"), [(1, 1), (2, -1), (4, 1j), (0, np.exp(0.7j))])
def test_wideband_features_are_invariant_to_the_offsets_of_their_order(phase_order, offsets):
    csi, layout = TEST.packets.csi[:5], Layout(6, 16, (1.0,) * 16, 2)
    rotation = (offsets ** np.arange(6))[:, None] * np.exp(1j * (0.8 + 0.1 * np.arange(16)))
    expected, actual = (
        features.compute_feature_parts(values, layout, phase_order)[0]
        for values in (csi, csi * rotation)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("stride", [1, 4])
def test_averages_lag_by_the_same_distance_in_a_subsampled_walk(stride):
    survey = simulate_walks(np.column_stack([0.05 * np.arange(400), np.zeros(400)]))[::stride]
    x = survey.positions[:, None, [0, 0]].astype(np.float32)
    ((_, row_steps),) = averaging.iter_capture_steps(survey.packets)
    steps_m = averaging.estimate_speed(survey) * row_steps
    averages = averaging.FeatureAverager(1, 1).update_averages(x, steps_m)
    np.testing.assert_allclose(x[-1, 0, 0] - averages[-1, 0], [0.17, 0.6, 0.28], atol=1e-3)


def test_outlier_monitor_flags_only_the_foreign_packets_of_a_walk():
    csi = TEST.packets.csi.copy()
    csi[200:300] /= 100
    monitor = OutlierMonitor(OutlierDetector.from_survey(TRAIN), "walk", np.ones(2, bool))
    with pytest.warns(UserWarning, match="walk: is out of distribution from packet 255") as records:
        outlier_mask = monitor.flag_packets(replace(TEST.packets, csi=csi))
    assert len(records) == 1
    assert outlier_mask[255:300].all()
    assert not outlier_mask[:200].any() and not outlier_mask[460:].any()


def test_outlier_monitor_flags_a_moderate_deviation_only_if_it_is_sustained():
    detector, present_mask = OutlierDetector.from_survey(TRAIN), np.ones(2, bool)
    low, high = detector.limits[0]
    gain = np.float32(np.exp((low + high) / 2 + 1.3 * (high - low) / 2))  # 30% beyond the limit

    def amplify_until(stop):
        csi = TEST.packets.csi.copy()
        csi[128:stop] *= gain
        return replace(TEST.packets, csi=csi)

    brief_packets = amplify_until(192)
    assert detector.find_outlier_statistics(brief_packets[128:192], present_mask)
    assert not OutlierMonitor(detector, "walk", present_mask).flag_packets(brief_packets).any()
    with pytest.warns(UserWarning, match="signal level"):
        assert OutlierMonitor(detector, "walk", present_mask).flag_packets(amplify_until(500))[-1]
