"""The notebooks' estimates from tidy frames agree with results.csv, which uses other code."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from indoorlab.papers.results.outcomes import Outcome, quantise_lengths
from indoorlab.papers.rows import write_results
from indoorlab.report.notebooks.estimates import estimate_mean, estimate_std
from indoorlab.report.notebooks.frames import METHOD, load_csi_errors, load_site_errors
from tests.helpers.exhibit_outcomes import (
    make_csi_outcomes,
    make_run,
    make_site_outcomes,
    make_unit_scales,
)
from tests.helpers.paths import REPOSITORY_ROOT


@pytest.fixture(scope="module")
def run():
    """Three seeds of random errors, at held-out points that have unequal packet counts."""
    outcomes = make_csi_outcomes("lab", make_unit_scales("knn", "robust"), ["unsurveyed"])
    protocol, rng = outcomes.protocols["unsurveyed"], np.random.RandomState(0)
    protocol.groups["cluster"] = np.array([0, 0, 0, 0, 1, 1, 2, 3, 4, 4])
    for name, outcome in protocol.methods.items():
        errors = quantise_lengths(rng.exponential(size=(3, 10)), name)
        protocol.methods[name] = Outcome(outcome.record, {"error": errors})
    return make_run(outcomes, make_site_outcomes("mall"), make_site_outcomes("shop"))


def assert_equals_row(estimate, run, *key):
    row = run.numbers.get_row(*key)
    actual = estimate.value, estimate.low, estimate.high
    assert actual == pytest.approx((row.value, row.low, row.high), abs=1e-9)


def test_csi_estimates_and_their_paired_difference_equal_results(run):
    groups, test = load_csi_errors(run).groupby(METHOD), ("lab", "unsurveyed")
    means = estimate_mean(groups, "error_m")[test]
    assert_equals_row(means["knn"], run, *test, "knn", "mean_m")
    assert_equals_row(means["robust"] - means["knn"], run, *test, "robust", "minus_knn_m")
    assert_equals_row(estimate_std(groups, "error_m")[*test, "knn"], run, *test, "knn", "std_m")
    rates = estimate_mean(groups, "is_mismatch")
    assert_equals_row(rates[*test, "knn"], run, *test, "knn", "mismatch_rate")


def test_estimate_on_subset_of_waypoints_equals_results(run):
    errors = load_site_errors(run).assign(is_long=lambda rows: rows.length_m >= 40)
    means = estimate_mean(errors.groupby(["dataset", "method"]), "error_m", where="is_long")
    assert_equals_row(means["mall", "knn"], run, "mall", "40-150-m", "knn", "score_m")


def test_group_of_several_methods_is_rejected(run):
    with pytest.raises(ValueError, match="group by dataset, protocol and method"):
        estimate_mean(load_site_errors(run).groupby("dataset"), "error_m")


def test_worked_claim_reaches_estimate_and_verdict_of_results(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for site in run.sites:
        site.outcomes.save(f"reports/reference/outcomes/{site.subject.name}.npz")
    write_results("reports/reference/results.csv", list(run.numbers.rows.values()))
    script = (REPOSITORY_ROOT / "workflow/notebooks/summary.py").read_text("utf-8")
    Path("example.py").write_text(script.partition("# ## The leaderboard")[0], "utf-8")
    variables = runpy.run_path("example.py")
    key = "pooled", "primary", "competition/4-learned-tracker", "claim"
    assert_equals_row(variables["pooled"], run, *key)
    assert list(variables["tests"].verdict) == list(variables["verdicts"].verdict)
