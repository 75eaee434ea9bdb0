"""The Gaussian process radio map and the body shadow, on a simulated corridor."""

import numpy as np
import pytest
from scipy import sparse

from indoorlab.traces.maps.raster import Raster
from indoorlab.traces.radio import gaussian_process, radio_map
from indoorlab.traces.radio.body_shadow import fit_forward_offset
from indoorlab.traces.radio.gaussian_process import Fingerprints, GaussianProcess


def make_corridor_scans(rng, walk_count, length_m, forward_offset_m=0):
    """Simulate walks in alternating directions past transmitters at 5 m intervals.

    Return the scans, and the function from x positions to noise-free signal strengths.
    """
    transmitter_positions = np.arange(0, length_m, 5.0)

    def compute_strengths(x):
        return np.exp(-np.abs(x[:, None] - transmitter_positions) / 12).astype(np.float32)

    offsets_m, walk_indices = np.linspace(0, length_m, 40), np.arange(walk_count).repeat(40)
    x = np.concatenate([offsets_m[:: (-1) ** index] + rng.random() for index in range(walk_count)])
    noise = rng.uniform(0.9, 1.1, (len(x), len(transmitter_positions))).astype(np.float32)
    vectors = compute_strengths(x + forward_offset_m * (-1) ** walk_indices) * noise
    scans = Fingerprints(sparse.csr_array(vectors), np.c_[x, 0 * x], walk_indices, 0 * walk_indices)
    return scans, compute_strengths


def test_error_covariance_matches_leave_one_walk_out_refits(monkeypatch):
    # The mean is not cross-validated.
    monkeypatch.setattr(gaussian_process, "_PRIOR_MEAN_SCALE", 0)
    scans, _ = make_corridor_scans(np.random.default_rng(0), 3, 40)
    predictions = [
        GaussianProcess.fit(scans[np.flatnonzero(scans.walk_indices != walk_index)]).predict(
            scans.positions[rows]
        )
        for walk_index, rows in enumerate(scans.walk_slices)
    ]
    expected = gaussian_process._estimate_error_covariance(
        scans.vectors.toarray(), np.vstack(predictions)
    )
    np.testing.assert_allclose(GaussianProcess.fit(scans).error_covariance, expected, atol=1e-5)


@pytest.mark.parametrize(("scans_per_tile", "tile_count"), [(1000, 1), (50, 4)])
def test_radio_map_locates_scan_with_and_without_tiling(monkeypatch, scans_per_tile, tile_count):
    monkeypatch.setattr(radio_map, "MAX_TILE_SCANS", scans_per_tile)
    monkeypatch.setattr(radio_map, "TILE_HALO_SCANS", 25)
    scans, compute_strengths = make_corridor_scans(np.random.default_rng(0), 5, 120)
    fitted_map = radio_map.RadioMap.from_survey(
        scans, Raster(np.zeros(2), 0.5, np.ones((242, 2))), forward_offset_m=0
    )
    x = np.arange(6.0, 115, 9)
    assert len(fitted_map.tiles) == tile_count
    for scores in (
        fitted_map.compute_log_likelihood(compute_strengths(x)),
        fitted_map.compute_similarity(compute_strengths(x)),
    ):
        np.testing.assert_allclose(fitted_map.positions[scores.argmax(axis=1), 0], x, atol=2)


@pytest.mark.parametrize(
    ("true_offset_m", "min_offset_m", "max_offset_m"), [(0, 0, 0.3), (1, 0.8, 2)]
)
def test_body_shadow_offset_is_recovered(true_offset_m, min_offset_m, max_offset_m):
    scans, _ = make_corridor_scans(np.random.default_rng(0), 6, 80, true_offset_m)
    assert min_offset_m <= fit_forward_offset([scans]) < max_offset_m
