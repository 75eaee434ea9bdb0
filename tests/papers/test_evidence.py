"""Resampling, weighting and mismatch rates of CSI evidence."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab import InputError
from indoorlab.papers.evidence import CsiEvidence
from indoorlab.papers.results.outcomes import ProtocolOutcomes, quantise_lengths
from tests.helpers.claim_outcomes import make_csi_outcomes


def test_clusters_are_whole_days_and_points_have_equal_weight():
    methods = make_csi_outcomes({"knn": [1, 1, 1, 5]}).protocols["later-sessions"].methods
    groups = {"capture": np.arange(4), "cluster": np.array([0, 0, 0, 1])}
    protocols = dict.fromkeys(("later-sessions", "unsurveyed"), ProtocolOutcomes(groups, methods))
    day_errors, point_errors = (
        CsiEvidence(replace(make_csi_outcomes(), protocols=protocols), name).errors("knn")
        for name in protocols
    )
    assert np.isnan(day_errors.mean()[1:]).all()  # four captures, but only two days
    assert (day_errors.mean()[0], point_errors.mean()[0]) == (2, 3)
    assert day_errors.rms()[0] == pytest.approx(7**0.5)
    assert (day_errors.quantile(0.6), point_errors.quantile(0.6)) == (1, 5)


def test_one_walk_is_clustered_by_stretch_and_blocked_by_fold():
    outcomes = make_csi_outcomes({"knn": [1, 1, 2, 2, 6, 6]})
    stretch_indices = np.arange(6) // 2
    outcomes.protocols["later-sessions"].groups.update(
        capture=np.zeros(6, int), cluster=stretch_indices, fold=stretch_indices
    )
    errors = CsiEvidence(outcomes, "later-sessions").errors("knn")
    assert errors.cluster.tolist() == errors.fold.tolist() == [0, 0, 1, 1, 2, 2]


def test_non_finite_errors_are_rejected():
    with pytest.raises(InputError, match="robust: some predictions are not finite"):
        quantise_lengths(np.array([1.0, np.nan]), "robust")


def test_error_equal_to_mismatch_threshold_is_not_a_mismatch():
    extent_m = 4.00009  # 0.75 * extent_m rounds up when quantised.
    outcomes = make_csi_outcomes({"knn": [0, 0, 0.75 * extent_m, 3.001]})
    outcomes.facts["extent_m"] = extent_m
    assert CsiEvidence(outcomes, "later-sessions").mismatches("knn").mean()[0] == 1 / 4
