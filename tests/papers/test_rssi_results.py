"""Tests of the rows, claims and table of RSSI outcomes whose statistics are known."""

import numpy as np
import pytest

from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.papers.results.rssi_outcomes import build_rssi_outcomes
from indoorlab.papers.run import Run
from indoorlab.rssi.steps.split_files import GroundTruth
from tests.helpers.exhibit_outcomes import load_exhibits

SCAN_COUNT, SEED_COUNT = 20, 5
# Each method's error along x in metres, and its number of wrong floors.
ERRORS_BY_METHOD = {
    "1nn": (6, 0),
    "wknn": (4, 10),
    "forest": (-8, 0),
    "mlp": (7, 2),
    "wknn+device": (3, 0),
}


def build_outcomes(name, fusion_error_m, phones):
    true_locations = np.outer(np.arange(SCAN_COUNT), [1.0, 0, 0, 0])
    predictions = {}
    for method, (error_m, floor_errors) in (
        ERRORS_BY_METHOD | {"fusion": (fusion_error_m, 1)}
    ).items():
        locations = np.tile(true_locations + [error_m, 0, 0, 0], (SEED_COUNT, 1, 1))
        locations[:, :floor_errors, 2] = 1
        radii = np.tile(np.arange(SCAN_COUNT) + 0.5, (SEED_COUNT, 1))
        predictions[method] = {"location": locations, "radius": radii, "validation_m": np.ones(1)}
    truth = GroundTruth(true_locations, phones, {"spacing_m": 1.0, "floors": 2.0})
    records = dict.fromkeys((*predictions, "ensemble"), MethodRecord())
    return build_rssi_outcomes(DatasetInfo(name, "rssi", "measured"), truth, predictions, records)


@pytest.fixture(scope="module")
def run():
    outcomes = [build_outcomes("a", 1, np.arange(SCAN_COUNT) % 2), build_outcomes("b", 4, None)]
    return Run(outcomes, ResultLookup(compute_results(outcomes, find_papers())))


@pytest.mark.parametrize(
    ("claim", "expected_value", "expected_verdict"),
    [
        ("2-knn-wins-scans", 3, "supported"),
        ("3-ensemble-scans", 3, "contradicted"),
        ("6-device-scans", 1, "no verdict"),  # only one dataset names phones, so runs are too few
        ("9-deep-floors-scans", 0.4, "supported"),
    ],
)
def test_single_scan_claims_are_pooled(run, claim, expected_value, expected_verdict):
    row = run.numbers.get_row("pooled", "primary", f"competition/{claim}", "claim")
    assert (row.value, row.verdict) == (pytest.approx(expected_value), expected_verdict)


def test_table_shows_the_default_model_against_weighted_knn(run):
    table = load_exhibits(run)["robust-table-rssi"].build_content(run)
    columns = ("Weighted kNN", "Fusion (ours)", "floor accuracy", "coverage")
    assert [table.content[1][column].value for column in columns] == pytest.approx(
        [4, 4, 0.95, 0.8]
    )
    assert table.notes == ["The ratios' geometric mean is 0.50."]


def test_leaderboard_compares_the_default_model_with_the_best_baseline(run):
    rows = load_exhibits(run)["leaderboard-table"].build_content(run).content
    assert [(row["data"], row["ours / best"].value) for row in rows] == [("a", 0.25), ("b", 1)]
