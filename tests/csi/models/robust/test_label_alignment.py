"""Tests the correction of a walk's labels for a clock offset."""

from dataclasses import replace

import numpy as np

from indoorlab.csi.models.robust.walking import label_alignment
from tests.helpers.walks import simulate_positions, simulate_walks

TRACKS = [simulate_positions(400, start_m=start_m) for start_m in (0, 3, 6)]
TRUE_POSITIONS = np.vstack(TRACKS)
FEATURES = TRUE_POSITIONS + np.random.default_rng(0).normal(0, 0.1, TRUE_POSITIONS.shape)
SURVEY = simulate_walks(*TRACKS)


def delay_labels(*lags_m):
    """Return `SURVEY` with each walk labelled from further along the path."""
    tracks = [
        simulate_positions(400, start_m=start_m + lag_m)
        for start_m, lag_m in zip((0, 3, 6), lags_m, strict=True)
    ]
    return replace(SURVEY, positions=np.vstack(tracks))


def compute_median_error(positions, expected=TRUE_POSITIONS):
    return np.median(np.linalg.norm(positions - expected, axis=1))


def test_relative_lags_are_removed_and_the_mean_lag_is_kept():
    survey, expected = delay_labels(0.8, -0.3, 0.1), delay_labels(0.2, 0.2, 0.2).positions
    assert compute_median_error(survey.positions, expected) > 0.3
    assert compute_median_error(label_alignment.align_labels(survey, FEATURES), expected) < 0.03


def test_uninformative_features_barely_move_the_labels():
    features = np.random.default_rng(1).normal(size=FEATURES.shape)
    assert compute_median_error(label_alignment.align_labels(SURVEY, features)) < 0.1


def test_single_walk_is_unchanged():
    aligned_positions = label_alignment.align_labels(SURVEY[:400], FEATURES[:400])
    np.testing.assert_array_equal(aligned_positions, TRACKS[0])


def test_no_label_is_interpolated_across_a_held_out_stretch():
    rows = np.flatnonzero(np.arange(1200) % 400 // 100 != 1)
    survey = delay_labels(0.5, -0.5, 0)[rows]
    positions = label_alignment.align_labels(survey, FEATURES[rows])
    assert np.linalg.norm(positions - TRUE_POSITIONS[rows], axis=1).max() < 0.6
    distances_m = np.linalg.norm(positions[:, None] - survey.positions, axis=2)
    assert distances_m.min(axis=1).max() < 0.05


def test_each_validation_walk_is_aligned_to_its_predictions():
    positions = label_alignment.align_to_predictions(delay_labels(0.8, -0.3, 0.1), FEATURES)
    assert compute_median_error(positions) < 0.03
