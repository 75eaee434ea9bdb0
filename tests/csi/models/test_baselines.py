"""Tests the weighted kNN and gradient-boosted tree baselines."""

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from indoorlab.csi.inference.locator import Locator
from tests.helpers.csi_surveys import CELL_CENTRES, GRID_POSITIONS
from tests.helpers.model_fitting import fit_model, simulate_survey


def test_weighted_knn_matches_scikit_learn():
    train, validation = simulate_survey(GRID_POSITIONS), simulate_survey(CELL_CENTRES)
    for survey in (train, validation):
        # The offset keeps amplitudes above the level at which the model clips deep fades.
        survey.packets.csi[:] = np.abs(survey.packets.csi) + 1
    train_levels, query_levels = (
        20 * np.log10(np.abs(survey.packets.csi)).mean(axis=2) for survey in (train, validation)
    )
    sklearn_model = KNeighborsRegressor(3, weights="distance").fit(
        train_levels.reshape(20, 12, -1).mean(1), GRID_POSITIONS
    )
    model = fit_model("wknn", train, validation, neighbours=3, power=1, fingerprint="levels").model
    actual = model.decode_predictions(model.predict_raw(validation.packets), "centroid").position
    np.testing.assert_allclose(actual, sklearn_model.predict(query_levels), atol=1e-4)


def test_boosted_trees_generalise_and_are_deterministic(tmp_path):
    train, validation = simulate_survey(GRID_POSITIONS), simulate_survey(CELL_CENTRES)
    first_model, second_model = (
        fit_model("forest", train, validation, trees=30, fading_db=2) for _ in range(2)
    )
    assert first_model.validation_m < 0.5 * fit_model("centre", train, validation).validation_m
    second_model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        Locator.load(tmp_path / "model").estimate_positions(validation.packets).position,
        first_model.estimate_positions(validation.packets).position,
    )
