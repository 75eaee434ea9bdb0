"""Nearest-neighbour positioning on Wi-Fi scans."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from indoorlab.traces.positioning import knn


@pytest.mark.parametrize("metric", ["cosine", "pearson", "euclidean"])
@pytest.mark.parametrize("max_dense_size", [0, 10**6])
def test_nearest_scan_matches_scipy(metric, max_dense_size, monkeypatch):
    monkeypatch.setattr(knn, "_MAX_DENSE_SIZE", max_dense_size)
    rng = np.random.default_rng(0)
    training_scans, query_scans = (
        rng.random((scan_count, 12), np.float32) for scan_count in (50, 9)
    )
    positions, settings = rng.random((50, 2)), knn.Settings(metric, neighbours=1, power=1)
    distances = cdist(query_scans, training_scans, metric.replace("pearson", "correlation"))
    nearest_indices = distances.argmin(axis=1)
    model = knn.KnnRegressor(sparse.csr_array(training_scans), positions, settings)
    np.testing.assert_allclose(model.predict(query_scans), positions[nearest_indices])
