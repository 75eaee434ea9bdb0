"""The statistics of MHSA-EC's claims, compared with manual calculations."""

import numpy as np
import pytest

from indoorlab.papers.mhsa_ec.paper import PAPER
from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.outcomes import quantise_lengths
from tests.helpers.claim_outcomes import METHOD_ERRORS, compute_verdict_rows, make_csi_outcomes

EXPECTED_STATISTICS = {
    "far-subcarriers": 0.3 - 0.1,
    "depth-helps": 2.5 - 1,
    "depth-3-best": 1.25 - 1,
    "sum-beats-concat": 1.6 - 1,
    "ec-mean": 2 - 1,
    "ec-max": 4 - 2,
    "ec-mismatch": 1 / 4 - 0,
    "ec-standardised": 2 - 0.7,
    "ec-after-min-max": 2 - 2.2,
    "attention-beats-cnn": 2.5 - 2,
    "gain-37": 2.5 - 1,
    "stability-28": 2.5 - 0.5**0.5,
}
# Each pair is (computed, published); published values are from Tables 2 to 4 and the text.
EXPECTED_EFFECT_SIZES = {
    "depth-helps": (1 - 1 / 2.5, 0.52),
    "depth-3-best": (1 - 1 / 1.75, 0.38),
    "sum-beats-concat": (1 - 1 / 1.6, 0.13),
    "ec-mean": (1 - 1 / 2, 0.22),
    "ec-max": (1 - 2 / 4, 0.03),
    "ec-standardised": (1 - 0.7 / 2, 0.22),
    "ec-after-min-max": (1 - 2.2 / 2, 0.22),
    "attention-beats-cnn": (1 - 2 / 2.5, 0.15),
    "gain-37": (1 - 1 / 2.5, 0.37),
    "stability-28": (1 - 0.5**0.5 / 2.5, 0.28),
}
CLAIMS = {claim.key: claim for claim in PAPER.claims}


@pytest.mark.parametrize("claim_key", EXPECTED_STATISTICS)
def test_claim_statistic_matches_manual_calculation(claim_key):
    assert compute_verdict_rows(make_csi_outcomes())[claim_key].value == pytest.approx(
        EXPECTED_STATISTICS[claim_key]
    )


@pytest.mark.parametrize("claim_key", EXPECTED_EFFECT_SIZES)
def test_effect_size_matches_manual_calculation(claim_key):
    expected_size, published_size = EXPECTED_EFFECT_SIZES[claim_key]
    row = compute_verdict_rows(make_csi_outcomes(), "size")[claim_key]
    assert row.value == pytest.approx(expected_size)
    assert CLAIMS[claim_key].size.threshold == pytest.approx(published_size, abs=0.005)


def test_every_testable_claim_has_expected_value():
    assert {key for key, claim in CLAIMS.items() if not claim.untestable} == set(
        EXPECTED_STATISTICS
    )
    assert {key for key, claim in CLAIMS.items() if claim.size} == set(EXPECTED_EFFECT_SIZES)


def test_skipped_claim_states_its_reason():
    errors = {name: METHOD_ERRORS[name] for name in ("mhsa", "mhsa-ec")}
    rows = compute_verdict_rows(make_csi_outcomes(errors, link_count=1))
    assert set(rows) == set(EXPECTED_STATISTICS)
    assert rows["depth-helps"][-2:] == ("not run", "Needs mhsa-ec-1-sum.")
    assert rows["ec-mean"][-2:] == ("untestable", "Needs several links.")


def test_supported_direction_can_have_contradicted_effect_size():
    outcomes = make_csi_outcomes({"mhsa": [1.0] * 4, "mhsa-ec": [0.81] * 4})
    assert compute_verdict_rows(outcomes)["ec-mean"].verdict == "supported"
    assert compute_verdict_rows(outcomes, "size")["ec-mean"].verdict == "contradicted"


def test_margin_below_survey_resolution_is_inconclusive():
    outcomes = make_csi_outcomes({"mhsa": [0.1] * 4, "mhsa-ec": [0.08] * 4})
    direction, effect_size = (
        compute_verdict_rows(outcomes, metric)["ec-mean"] for metric in ("claim", "size")
    )
    assert direction[-2:] == (
        "inconclusive",
        "The margin is under the survey's resolution, 0.025 m.",
    )
    assert effect_size.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("claim_key", "errors", "options", "expected_note"),
    [
        ("ec-mean", {"mhsa": 2, "mhsa-ec": 1}, {"run_count": 9}, "Too few runs: 9 a method"),
        ("ec-mean", {"mhsa": 3, "mhsa-ec": 2, "centre": 2}, {}, "beats the centroid"),
        ("ec-mean", {"mhsa": 0.03, "mhsa-ec": 0}, {}, "floor, 0.025 m"),
        ("ec-mean", {"mhsa": 0.6, "mhsa-ec": 0.5}, {"protocol": "unsurveyed"}, "floor, 0.5 m"),
        ("ec-max", {"mhsa": 4, "mhsa-ec": 3.7}, {}, "limit that the room sets"),
        ("ec-mismatch", {"mhsa": 2, "mhsa-ec": 1}, {}, "Neither model makes"),
        ("gain-37", {"confi": 2, "mhsa-ec": 1}, {}, "ConFi sees four packets"),
        ("gain-37", {"confi": 2, "mhsa-ec": 1}, {"protocol": "random"}, "training packets"),
    ],
)
def test_protocol_that_cannot_show_effect_gives_estimate_without_verdict(
    claim_key, errors, options, expected_note
):
    errors = {method: [error_m] * 4 for method, error_m in errors.items()}
    row = compute_verdict_rows(make_csi_outcomes(errors, **options))[claim_key]
    assert row.verdict == "no verdict"
    assert expected_note in row.note
    assert row.low <= row.value <= row.high


def test_one_model_that_beats_centroid_suffices_for_verdict():
    outcomes = make_csi_outcomes({"mhsa": [2] * 4, "mhsa-ec": [1] * 4, "centre": [2] * 4})
    assert compute_verdict_rows(outcomes)["ec-mean"].verdict == "supported"


def test_claims_use_cell_errors_and_equal_windows_and_benchmark_uses_true_position():
    cell_errors_m = {"mhsa": 1.5, "mhsa-ec": 1.2, "confi": 1.0, "cnn1d": 2.5}
    outcomes = make_csi_outcomes(dict.fromkeys(cell_errors_m, [3] * 4), has_cells=True)
    for method, outcome in outcomes.protocols["later-sessions"].methods.items():
        cell_errors = quantise_lengths(np.full((1, 4), cell_errors_m[method]), method)
        outcome.arrays["cell_error"] = cell_errors
        if method.startswith("mhsa"):
            outcome.arrays["window_cell_error"] = cell_errors // 2
    rows = {row.key: row for row in compute_results([outcomes], find_papers())}
    expected_gains_m = {"ec-mean": 1.5 - 1.2, "gain-37": 1 - 0.6, "attention-beats-cnn": 1 - 0.75}
    for claim_key, gain_m in expected_gains_m.items():
        row = rows["pooled", "primary", f"mhsa-ec/{claim_key}", "claim"]
        assert (row.value, row.verdict) == (pytest.approx(gain_m), "supported")
    assert rows["room", "later-sessions", "mhsa", "mean_m"].value == 3
    assert rows["room", "later-sessions", "mhsa", "cell_mean_m"].value == 1.5
