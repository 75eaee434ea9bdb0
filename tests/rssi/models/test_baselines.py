"""Tests of the RSSI baselines against scikit-learn, scipy and numerical gradients."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

from indoorlab.fingerprinting.models.base import TrainingRun
from indoorlab.rssi.locator import ModelConfig
from indoorlab.rssi.models.fingerprint_index import FingerprintIndex
from indoorlab.rssi.models.locations import vote_floors
from indoorlab.rssi.models.perceptron import Perceptron
from indoorlab.rssi.probe import simulate_survey

TRAIN, TEST = simulate_survey(80, seed=0), simulate_survey(20, seed=1)


def predict_positions(name, decoder, **settings):
    model = ModelConfig(name, settings, {}).build_model(TRAIN)
    model.fit(TRAIN, TRAIN[:0], TrainingRun())
    return model.decode_predictions(model.predict_raw(TEST.scans), decoder).position


def compute_levels(survey):
    return np.nan_to_num((survey.scans.rssi - np.nanmin(TRAIN.scans.rssi) + 1).clip(min=1))


def test_saved_index_gives_scipys_distances():
    references, queries = compute_levels(TRAIN), compute_levels(TEST)
    index = FingerprintIndex.from_arrays(FingerprintIndex.from_fingerprints(references).to_arrays())
    manhattan = [index.compute_manhattan_distances(query) for query in queries]
    sorensen = [index.compute_sorensen_distances(query) for query in queries]
    np.testing.assert_allclose(manhattan, cdist(queries, references, "cityblock"), rtol=1e-4)
    np.testing.assert_allclose(sorensen, cdist(queries, references, "braycurtis"), rtol=1e-4)


def test_nearest_neighbour_matches_scikit_learn():
    regressor = KNeighborsRegressor(1, metric="manhattan")
    expected = regressor.fit(compute_levels(TRAIN), TRAIN.positions).predict(compute_levels(TEST))
    np.testing.assert_allclose(predict_positions("1nn", "1"), expected)


def test_weighted_neighbours_match_scikit_learn():
    regressor = KNeighborsRegressor(5, weights=lambda distances: distances**-2, metric="braycurtis")
    regressor.fit(compute_levels(TRAIN) ** 2.7, TRAIN.positions)
    expected = regressor.predict(compute_levels(TEST) ** 2.7)
    np.testing.assert_allclose(predict_positions("wknn", "5"), expected, atol=1e-3)


def test_averaged_scans_match_scikit_learn_on_each_points_mean():
    regressor = KNeighborsRegressor(3, weights=lambda distances: distances**-2, metric="braycurtis")
    regressor.fit(compute_levels(TRAIN).reshape(80, 2, -1).mean(axis=1), TRAIN.positions[::2])
    actual = predict_positions("wknn", "3", exponent=1.0, average_scans=True)
    np.testing.assert_allclose(actual, regressor.predict(compute_levels(TEST)), atol=1e-3)


@pytest.mark.parametrize("head", ["cells", "regression"])
def test_each_head_of_the_mlp_is_as_accurate_as_the_nearest_neighbour(head):
    mlp_error_m, neighbour_error_m = (
        np.linalg.norm(positions - TEST.positions, axis=1).mean()
        for positions in (
            predict_positions("mlp", "regression", head=head, epochs=30),
            predict_positions("1nn", "1"),
        )
    )
    assert mlp_error_m < 1.2 * neighbour_error_m


def test_floor_vote_keeps_buildings_apart():
    voters = np.array([[[0, 0, 1, 7], [0, 0, 1, 8], [0, 0, -1, 8], [0, 0, -1, 8]]], float)
    floor, building = vote_floors(voters, np.array([[0.3, 0.3, 0.2, 0.2]]))
    assert (floor.tolist(), building.tolist()) == ([-1], [8])


def test_backpropagation_matches_finite_differences():
    rng = np.random.default_rng(0)
    network = Perceptron([rng.normal(size=shape) for shape in ((4, 5), (6, 4), (5, 2))])
    inputs = rng.normal(size=(7, 3))

    def compute_loss():
        return (network.compute_outputs(inputs) ** 2).sum() / 2

    gradients, initial_loss = network.compute_gradients(inputs, np.copy), compute_loss()
    for layer, gradient in zip(network.layers, gradients, strict=True):
        for index in np.ndindex(layer.shape):
            layer[index] += 1e-7
            expected = (compute_loss() - initial_loss) / 1e-7
            layer[index] -= 1e-7
            assert gradient[index] == pytest.approx(expected, rel=1e-3, abs=1e-3)
