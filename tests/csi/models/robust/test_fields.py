"""Tests the likelihood and the fitting of Gaussian fields."""

import numpy as np
from scipy.stats import multivariate_normal

from indoorlab.csi.models.robust import field_fitting, fields
from tests.helpers.csi_surveys import CELL_CENTRES, GRID_POSITIONS, TRANSMITTER_POSITIONS


def test_field_log_likelihood_matches_gaussian_factor_model():
    rng = np.random.default_rng(0)
    mean, std = rng.normal(size=(5, 3)), rng.uniform(0.5, 2, (5, 3))
    values, gain = rng.normal(size=(4, 3)), np.ones(3) / np.sqrt(3)
    # The variance in the direction of `gain` is multiplied by six.
    factor_loadings = gain[None] * np.sqrt(1 - 1 / 6)
    field = fields.Field(mean, std, factor_loadings, np.array([[-9], [9]]), np.ones(1))
    unit_covariance = np.eye(3) + 5 * np.outer(gain, gain)
    expected = np.transpose(
        [
            multivariate_normal.logpdf(
                values, cell_mean, unit_covariance * np.outer(cell_std, cell_std)
            )
            for cell_mean, cell_std in zip(mean, std, strict=True)
        ]
    )
    difference = field.compute_log_likelihood(values) - expected
    np.testing.assert_allclose(difference, difference[0, 0])


def test_field_locates_despite_common_mode_gain():
    rng, points = np.random.default_rng(0), np.array(GRID_POSITIONS)

    def simulate_levels(positions):
        common_gain_db = rng.normal(0, 8, (len(positions), 1))
        path_gain_db = -20 * np.log10(
            np.linalg.norm(positions[:, None] - TRANSMITTER_POSITIONS, axis=2)
        )
        return path_gain_db + common_gain_db + rng.normal(0, 0.3, path_gain_db.shape)

    labels, grid_cells = np.repeat(np.arange(20), 30), fields.build_grid(points, 2)
    fitted_fields = field_fitting.fit_fields(
        {"levels": simulate_levels(points[labels])}, points, labels, grid_cells
    )
    belief = fields.compute_softmax(
        fitted_fields["levels"].compute_log_likelihood(simulate_levels(np.array(CELL_CENTRES)))
    )
    # The centroid baseline has a mean error of 1.3 m.
    assert np.linalg.norm(belief @ grid_cells - CELL_CENTRES, axis=1).mean() < 0.7


def test_field_fitting_usually_rejects_noise_feature():
    points, noise_selected_mask = np.array(GRID_POSITIONS), []
    grid_cells, labels = fields.build_grid(points, 2), np.arange(20)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        feature_values = {
            "levels": points + rng.normal(0, 0.3, (20, 2)),
            "noise": rng.normal(size=(20, 100)),
        }
        noise_selected_mask.append(
            "noise" in field_fitting.fit_fields(feature_values, points, labels, grid_cells)
        )
    assert sum(noise_selected_mask) <= 3


def test_field_fitting_pools_points_of_large_survey(monkeypatch):
    points = np.random.default_rng(0).uniform(0, 30, (900, 2))
    grid_cells = fields.build_grid(points, 2)
    matrix_sizes, invert_matrix = [], np.linalg.inv
    monkeypatch.setattr(
        np.linalg, "inv", lambda matrix: matrix_sizes.append(len(matrix)) or invert_matrix(matrix)
    )
    fitted_fields = field_fitting.fit_fields(
        {"levels": np.sin(points / 4)}, points, np.arange(900), grid_cells
    )
    # The values span a range of 2.
    assert np.abs(fitted_fields["levels"].mean - np.sin(grid_cells / 4)).mean() < 0.03
    assert max(matrix_sizes) <= 300
