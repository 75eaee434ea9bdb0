"""Tests of the parts of the default RSSI model."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from indoorlab.rssi.models.fusion.candidates import select_candidate_pairs
from indoorlab.rssi.models.fusion.decoder import DEFAULT_WEIGHTS, Decoder
from indoorlab.rssi.models.fusion.interpolation import Interpolator
from indoorlab.rssi.models.fusion.map_fitting import fit_maps
from indoorlab.rssi.models.fusion.radius import RadiusRegression
from indoorlab.rssi.models.fusion.shortlists import COLUMN_COUNT, SCORES
from indoorlab.rssi.models.locations import label_limited_cells


def build_line(x_m, floor=0):
    return np.array([[x, 0, floor, 0] for x in x_m], float)


def test_candidates_fill_a_gap_but_never_join_floors_or_distant_points():
    references = np.vstack([build_line([0, 1, 2, 3, 7, 8, 9, 100]), build_line([50, 51], floor=1)])
    candidates = references[select_candidate_pairs(references)].mean(axis=1)
    np.testing.assert_array_equal(candidates[: len(references)], references)
    midpoints = candidates[len(references) :]
    assert len(midpoints) >= 2
    assert ((midpoints[:, 0] > 3) & (midpoints[:, 0] < 7) & (midpoints[:, 2] == 0)).all()


def test_cell_limit_merges_points_but_not_floors():
    locations = np.vstack([build_line(range(50), floor) for floor in range(3)])
    for max_count, expected_max_count in ((30, 30), (1, 3)):
        cells = label_limited_cells(locations, max_count)
        assert len(np.unique(cells)) == len(np.unique(np.c_[cells, locations[:, 2]], axis=0))
        assert len(np.unique(cells)) <= expected_max_count


def test_radio_map_counts_a_radios_duplicate_bssids_once_and_ignores_gain():
    rng = np.random.default_rng(0)
    cells = build_line(np.arange(60.0))
    mean_levels = 60 - 0.8 * np.abs(cells[:, :1] - np.arange(0, 61, 12))
    columns = [0, 0, 0, 0, 1, 2, 3, 4, 5]
    levels = (mean_levels + rng.normal(0, 2, mean_levels.shape))[:, columns].astype(np.float32)
    radio_map, residual_map = fit_maps(levels, np.arange(60), cells, cells)
    assert radio_map.weights[:4].sum() == pytest.approx(radio_map.weights[4:].mean(), rel=0.4)
    for gain_db in (-8, 0, 8):
        scores = radio_map.score_candidates(mean_levels[20, columns] + gain_db, np.arange(60))
        assert abs(scores.argmax() - 20) <= 2
        scores = residual_map.score_candidates(mean_levels[20, columns] + gain_db, np.arange(60))
        assert abs(scores[:, 0].argmax() - 20) <= 2


def test_whitening_counts_an_error_that_duplicate_bssids_share_once():
    rng = np.random.default_rng(0)
    cells = build_line(np.arange(200.0))
    levels = rng.normal(50, 4, (200, 17))[:, [0, 0, 0, *range(17)]].astype(np.float32)
    residual_map = fit_maps(levels, np.arange(200), cells, cells)[1]

    def compute_loss(columns):
        scan = residual_map.levels[:, 100] * np.float32(0.5)
        scan[columns] += 8
        return -residual_map.score_candidates(scan, np.array([100]))[0, 0]

    assert compute_loss([0, 1, 2, 3]) < 0.6 * compute_loss([4, 5, 6, 7])


def test_interpolated_levels_match_scikit_learn_on_the_cells_that_detect():
    rng = np.random.default_rng(0)
    cells = build_line(np.arange(12.0))
    levels = rng.uniform(30, 60, (12, 1)).astype(np.float32)
    levels[[3, 8]] = 0
    interpolator = Interpolator.fit(levels, np.arange(12), cells)
    prior_level = interpolator.prior_levels[0]
    for row in range(12):
        mask = (levels[:, 0] > 0) & (np.arange(12) != row)
        regressor = GaussianProcessRegressor(Matern(20, nu=0.5), alpha=0.15, optimizer=None)
        regressor.fit(cells[mask], levels[mask, 0] - prior_level)
        expected = regressor.predict(cells[[row]]) + prior_level
        assert interpolator.held_out.levels[row] == pytest.approx(expected, abs=1e-2)
        if not levels[row]:
            actual = interpolator.predict_field(cells[[row]]).levels[0]
            assert actual == pytest.approx(expected, abs=1e-2)


def test_radius_follows_the_quantile_of_each_feature_value():
    rng = np.random.default_rng(0)
    features = rng.uniform(0, 2, (20_000, 1))
    errors_m = rng.rayleigh(np.exp(features[:, 0]))
    regression = RadiusRegression.fit(features, errors_m, prior_slopes=np.array([0.5]))
    expected = np.exp([0.0, 2.0]) * np.sqrt(-2 * np.log(0.1))
    assert regression.predict_radii(np.array([[0.0], [2.0]])) == pytest.approx(expected, rel=0.08)


def test_decoder_finds_the_smoothed_geometric_median_at_map_coordinates():
    offsets = np.array([[0, 0], [2, 0], [0, 2], [2, 2], [1, 1], [40, 0]], float)
    shortlists = np.zeros((1, len(offsets), COLUMN_COUNT))
    shortlists[0, :, :2] = offsets + 5e6
    smoothing_m = 1.5 * np.linalg.norm(offsets - offsets.mean(axis=0), axis=1).mean()
    expected = minimize(
        lambda point: np.hypot(np.linalg.norm(offsets - point, axis=1), smoothing_m).sum(), [3, 3]
    ).x
    actual = Decoder().decode_shortlists(shortlists).position[0] - 5e6
    assert np.linalg.norm(actual - expected) < 0.05  # the centroid is over 2 m away


def test_fitted_decoder_trusts_the_informative_expert_and_covers_90_percent():
    def simulate_shortlists(seed):
        rng = np.random.default_rng(seed)
        true_positions = rng.uniform(0, 20, (800, 2))
        shortlists = np.zeros((800, 30, COLUMN_COUNT))
        shortlists[..., :2] = rng.uniform(0, 20, (800, 30, 2))
        shortlists[..., SCORES] = -rng.uniform(0, 5, (800, 30, 6)) / DEFAULT_WEIGHTS
        shortlists[..., 6] = -np.linalg.norm(shortlists[..., :2] - true_positions[:, None], axis=2)
        return shortlists, true_positions

    decoder, (shortlists, true_positions) = (
        Decoder.fit(*simulate_shortlists(0)),
        simulate_shortlists(1),
    )
    estimate = decoder.decode_shortlists(shortlists)
    errors_m = estimate.compute_errors(true_positions)
    default_errors_m = Decoder().decode_shortlists(shortlists).compute_errors(true_positions)
    assert errors_m.mean() < 0.6 * default_errors_m.mean()
    assert decoder.weight_parameters[0].argmax() == 2
    assert 0.86 < np.mean(errors_m <= estimate.radius) < 0.94
