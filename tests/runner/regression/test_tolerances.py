"""The rule that gives each reference row its tolerance, and the comparison of two rows."""

import math

import numpy as np
import pytest

from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
)
from indoorlab.papers.rows import Result
from indoorlab.runner.regression import tolerances
from indoorlab.runner.regression.retraining import compare_rows


def make_row(method="a", metric="mean_m", value=2.0, low=math.nan, high=math.nan, **fields):
    return Result("lab", "measured", "random", method, metric, value, low, high, **fields)


def derive_tolerances(*rows_and_sds):
    rows = {row.key: row for row, _ in rows_and_sds}
    seed_sds = {row.key: sd for row, sd in rows_and_sds}
    return [item.tolerance for item in tolerances.derive_tolerances(rows, seed_sds).values()]


@pytest.mark.parametrize(
    ("row", "seed_sd", "expected"),
    [
        (make_row(low=1.9, high=2.1, n=1000), 0.1, 0.8),
        (make_row(low=1.9, high=2.1, n=1000), 0.01, 0.1),
        (make_row(metric="accuracy", value=1.0, low=1.0, high=1.0, n=100), 0.0, 0.08),
        (make_row(metric="parameters", value=5000.0), 0.0, 0.0),
    ],
    ids=["seeds", "interval", "one sample", "a count is exact"],
)
def test_tolerance_is_the_largest_measured_spread(row, seed_sd, expected):
    assert derive_tolerances((row, seed_sd)) == pytest.approx([expected])


def test_seeds_that_agree_by_chance_get_the_pooled_spread_of_the_same_metric():
    sds = {"a": 0.0, "b": 0.01, "c": 0.07}
    rows = [(make_row(method, "max_m"), sd) for method, sd in sds.items()]
    actual = derive_tolerances(*rows, (make_row(metric="runs"), 0.0))
    assert actual == pytest.approx([0.4, 0.4, 0.56, 0.0])


def test_length_without_interval_gets_at_least_the_tolerance_of_the_mean():
    rows = make_row(low=1.8, high=2.3, n=1000), make_row(metric="validation_m")
    assert derive_tolerances(*((row, 0.0) for row in rows)) == pytest.approx([0.25, 0.25])


def test_seed_sd_estimates_the_standard_error_of_the_mean_over_seeds(monkeypatch):
    seed_errors = np.random.RandomState(0).normal(2, 0.3, 5)
    methods = {
        "seeded": Outcome(MethodRecord(), {"error": seed_errors[:, None].repeat(7, axis=1)}),
        "unseeded": Outcome(MethodRecord(), {"error": np.ones((1, 7))}),
    }
    outcomes = Outcomes(
        DatasetInfo("lab", "csi", "measured"), {"random": ProtocolOutcomes({}, methods)}
    )

    def compute_means(dataset_outcomes, papers):
        return [
            make_row(method, value=outcome.arrays["error"].mean())
            for method, outcome in dataset_outcomes[0].protocols["random"].methods.items()
        ]

    monkeypatch.setattr(tolerances, "compute_results", compute_means)
    monkeypatch.setattr(tolerances, "_RESAMPLE_COUNT", 1000)
    expected = [seed_errors.std(ddof=1) / math.sqrt(5), 0.0]
    actual = list(tolerances.measure_seed_sds(outcomes, []).values())
    assert actual == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("actual", "expected", "tolerance", "message"),
    [
        (make_row(value=2.1), make_row(), 0.1, ""),
        (make_row(value=1.89), make_row(), 0.1, "value is 1.89, not 2 +- 0.1"),
        (make_row(value=math.inf), make_row(), 0.1, "value is inf"),
        (make_row(value=math.nan, n=0), make_row(n=2), 0.1, ""),
        (make_row(), make_row(), None, "no measured tolerance"),
        (make_row(verdict="supported"), make_row(verdict="inconclusive"), 0.1, ""),
        (make_row(verdict="supported"), make_row(verdict="contradicted"), 9, "the verdict is"),
    ],
)
def test_row_comparison(actual, expected, tolerance, message):
    difference = compare_rows(actual, expected, tolerance)
    assert message in difference
    assert bool(difference) == bool(message)
