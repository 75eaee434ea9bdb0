"""Scan features, and the neural networks and boosted trees that are trained on scans."""

import numpy as np
import pytest
from scipy import sparse

from indoorlab.traces.positioning import boosted_trees, networks
from indoorlab.traces.positioning.scan_table import ScanEncoder, ScanTable


def make_corridor_scans(seed, scan_count):
    """Simulate scans on two floors of a 100 m corridor, with ten transmitters per floor."""
    rng = np.random.RandomState(seed)
    walk_indices = np.arange(scan_count) // 10
    x = rng.uniform(0, 80, scan_count // 10)[walk_indices] + 2.0 * (np.arange(scan_count) % 10)
    floor_indices = walk_indices % 2
    strengths = np.exp(-np.abs(x[:, None] - np.tile(np.linspace(0, 100, 10), 2)) / 15)
    strengths *= np.where(np.arange(20) // 10 == floor_indices[:, None], 1, 0.3)
    strengths *= rng.uniform(0.9, 1.1, strengths.shape)
    return ScanTable(
        sparse.csr_array(strengths.astype(np.float32)), np.c_[x, 0 * x], floor_indices, walk_indices
    )


def test_scan_features_are_principal_components_and_zero_for_empty_scan():
    scans = make_corridor_scans(0, 300)
    extract_features, rows = ScanEncoder(scans, 4), scans.vectors.toarray().astype(float) ** 2
    left_vectors, singular_values, _ = np.linalg.svd(
        rows / np.linalg.norm(rows, axis=1, keepdims=True)
    )
    actual = np.abs(extract_features(scans.vectors)[:, 2:])
    np.testing.assert_allclose(actual, np.abs(left_vectors[:, :4] * singular_values[:4]), atol=1e-5)
    assert not extract_features(np.zeros((1, 20))).any()


@pytest.mark.parametrize("recurrent", [False, True])
def test_networks_learn_positions_and_floors_and_are_deterministic_per_seed(recurrent):
    training_data = networks.TrainingData(make_corridor_scans(0, 500))
    walks = list(make_corridor_scans(1, 60).iter_walks())

    def fit_and_predict(seed, epochs):
        ensemble = networks.NetworkEnsemble(
            training_data, recurrent, networks.Settings(), epochs, [seed]
        )
        floors, positions = zip(*(ensemble.predict(walk.vectors) for walk in walks), strict=True)
        return list(floors), np.vstack(positions)

    floors, positions = fit_and_predict(0, 40)
    assert floors == [0, 1] * 3
    # The centroid baseline's error is 10 m.
    assert np.abs(positions - make_corridor_scans(1, 60).positions).mean() < 1.5
    np.testing.assert_equal(fit_and_predict(0, 1), fit_and_predict(0, 1))
    assert not np.allclose(fit_and_predict(0, 1)[1], fit_and_predict(1, 1)[1])


def test_boosted_trees_halve_error_of_initial_estimate():
    training_scans, query_scans = (
        scans[scans.floor_indices == 0]
        for scans in (make_corridor_scans(0, 500), make_corridor_scans(1, 100))
    )
    trees = boosted_trees.BoostedTreesRegressor(training_scans, boosted_trees.Settings(), 60, 0)
    initial_estimate = trees.encoder.mean_position + trees.encoder(query_scans.vectors)[:, :2]
    errors = [
        np.abs(xy - query_scans.positions).mean()
        for xy in (trees.predict(query_scans.vectors), initial_estimate)
    ]
    assert errors[0] < errors[1] / 2
