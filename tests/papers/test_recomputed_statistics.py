"""Tests statistics that are recomputed from the papers' published numbers."""

import pytest

from indoorlab.papers.registry import compute_results, find_papers


def test_recomputed_statistics_match_hand_calculation():
    actual = {
        (row.dataset, row.method, row.metric): row.value
        for row in compute_results([], find_papers())
        if row.origin == "recomputed"
    }
    assert actual["competition", "ranks 1-5", "mean_score_m"] == pytest.approx(
        (1.5 + 2.2 + 2.49 + 2.68 + 2.77) / 5
    )
    assert actual["competition", "ranks 1-5", "sd_m"] == pytest.approx(0.458, abs=5e-4)
    assert actual["competition", "ranks 1-18", "public_private_correlation"] == pytest.approx(
        0.924, abs=5e-4
    )
    assert actual["paper-office", "mhsa-ec", "mean_gain_over_confi"] == pytest.approx(
        1 - 0.71 / 1.19
    )
