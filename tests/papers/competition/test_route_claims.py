"""IPIN's metric, the claim on phone models, and the competition's null controls."""

import numpy as np
import pytest

from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)

WAYPOINT_COUNT = 200
GROUPS = {"trace": np.arange(WAYPOINT_COUNT) // 10, "fold": np.arange(WAYPOINT_COUNT) // 40}


def build_outcome(errors_m, floors_off=0, run_count=10):
    arrays = {
        "error": quantise_lengths(errors_m, "method"),
        "floors_off": np.zeros(errors_m.shape, np.int16) + floors_off,
    }
    return Outcome(MethodRecord(run_count=run_count), arrays)


def compute_rows(dataset, protocols):
    rows = compute_results([Outcomes(dataset, protocols)], find_papers())
    return {(row.protocol, row.method, row.metric): row for row in rows}


def test_third_quartile_includes_the_floor_penalty():
    floors_off = np.arange(WAYPOINT_COUNT) % 10 < 3
    methods = {"live": build_outcome(np.full(WAYPOINT_COUNT, 2.0), 2 * floors_off)}
    protocols = {"official-split": ProtocolOutcomes(GROUPS, methods)}
    rows = compute_rows(DatasetInfo("ipin2023", "routes", "measured"), protocols)
    metrics = ("third_quartile_m", "score_m", "floor_accuracy")
    values = [rows["official-split", "live", metric].value for metric in metrics]
    assert values == pytest.approx([32, 11, 0.7])


@pytest.mark.parametrize(
    ("control_shift_m", "expected_control", "expected_verdict"),
    [(0, "passed", "supported"), (1, "failed", "no verdict")],
)
def test_phone_claim_is_decided_unless_its_null_control_fails(
    control_shift_m, expected_control, expected_verdict
):
    errors_m = np.random.RandomState(0).uniform(2, 4, (3, WAYPOINT_COUNT))
    methods = {
        "same-phone": build_outcome(errors_m[0]),
        "other-phone": build_outcome(errors_m[1] + 1.5),
        "same-phone-other-seeds": build_outcome(errors_m[2] + control_shift_m),
    }
    protocols = {
        "official-split": ProtocolOutcomes(GROUPS, {"live": build_outcome(errors_m[0])}),
        "one-phone-model": ProtocolOutcomes(GROUPS, methods),
    }
    rows = compute_rows(DatasetInfo("ipin2023", "routes", "measured"), protocols)
    claim_row = rows["primary", "competition/6-same-phone", "claim"]
    control_row = rows["one-phone-model", "competition/null-control-phones", "null_control"]
    assert claim_row.value == pytest.approx(1.5 + errors_m[1].mean() - errors_m[0].mean(), abs=1e-3)
    assert (control_row.verdict, claim_row.verdict) == (expected_control, expected_verdict)


def test_two_seeds_of_five_folds_give_the_general_model_a_verdict_and_a_null_control():
    errors_m = np.random.RandomState(0).uniform(2, 4, (3, 2, WAYPOINT_COUNT))
    methods = {
        "mlp-per-site": build_outcome(errors_m[0]),
        "mlp-general": build_outcome(errors_m[1] + 1),
        "mlp-per-site-other-seeds": build_outcome(errors_m[2]),
    }
    protocols = {"five-folds": ProtocolOutcomes(GROUPS, methods)}
    rows = compute_rows(DatasetInfo("a+b", "pooled", "measured"), protocols)
    assert rows["primary", "competition/2-per-site", "claim"].verdict == "supported"
    assert rows["five-folds", "competition/null-control", "null_control"].verdict == "passed"
