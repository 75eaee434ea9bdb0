"""The statistics of the competition paper's claims, compared with manual calculations."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.core.protocols import Protocol
from indoorlab.papers.claim_verdicts.primary_tests import run_primary_tests
from indoorlab.papers.competition import solutions
from indoorlab.papers.competition.claims import CLAIMS
from indoorlab.papers.competition.paper import PAPER
from indoorlab.papers.competition.scores import compute_scores
from indoorlab.papers.evidence import PASSAGE_TYPES, SiteEvidence
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.traces.scoring.degradation import ERROR_SCALES

TRACE_COUNT, WAYPOINT_COUNT = 10, 30  # Each trace has a front, a middle and a rear waypoint.
TRACE_INDICES = np.arange(TRACE_COUNT).repeat(3)
LENGTHS_M = np.array([39, 40, 60, 80, 100, 149, 150, 10, 20, 30])  # Traces 1 to 5 are long traces.
SOLUTION_NAMES = [solution.name for solution in solutions.RANKED_SOLUTIONS]
PIPELINE = "ensemble+learned+plan+snap"
SEGMENT_ERRORS_M = {"pdr": 2.5, "pdr-scaled": 1.5, "learned": 1.0}


def make_site_evidence(
    errors=(), relative_errors=(), floor_errors=(), passages=(), atrium_traces=(), **options
):
    """Build the evidence for one site. Errors that are not specified default to 5 m."""

    def broadcast_values(values, name, default):
        return np.broadcast_to(dict(values).get(name, default), WAYPOINT_COUNT)

    methods = {
        name: Outcome(
            MethodRecord(name),
            {
                "error": quantise_lengths(broadcast_values(errors, name, 5.0), name),
                "relative": quantise_lengths(broadcast_values(relative_errors, name, 5.0), name),
                "floors_off": broadcast_values(floor_errors, name, 0),
            },
        )
        for name in (solution.name for solution in solutions.SOLUTIONS)
    }
    for variant in ERROR_SCALES:
        methods[PIPELINE].arrays[variant] = quantise_lengths(
            broadcast_values(errors, variant, 5.0), variant
        )
    for tracker, error in SEGMENT_ERRORS_M.items():
        segments = quantise_lengths(np.tile([0, error, error], TRACE_COUNT), tracker)
        methods[tracker] = Outcome(MethodRecord(tracker), {"segment": segments})
    passage_codes = np.array(
        [PASSAGE_TYPES.index(dict(passages).get(i, "other")) for i in range(TRACE_COUNT)]
    )
    groups = {
        "trace": TRACE_INDICES,
        "fold": TRACE_INDICES % 5,
        "name_rank": TRACE_INDICES,
        "passage": passage_codes[TRACE_INDICES],
    }
    groups["atrium"] = np.isin(TRACE_INDICES, atrium_traces)
    groups["length_m"] = options.pop("lengths_m", LENGTHS_M)[TRACE_INDICES]
    dataset_info = DatasetInfo("mall1", "site", "measured", **options)
    return SiteEvidence(
        Outcomes(dataset_info, {"five-folds": ProtocolOutcomes(groups, methods)}), "five-folds"
    )


def evaluate_claim(key, evidence):
    """Return the claim's direction and effect size rows, pooled over two copies of `evidence`."""
    paper = replace(PAPER, claims=[claim for claim in CLAIMS if claim.key == key])
    return run_primary_tests(paper, [evidence, evidence], ())


def make_trace_indicator(*trace_indices):
    return np.isin(TRACE_INDICES, trace_indices).astype(int)


SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
# Each case is (evidence arguments, expected (statistic, verdict) of direction and effect size).
CLAIM_CASES = {
    # A one-floor error in one of ten traces adds 1.5 m.
    "1-sufficient": (
        {
            "errors": {PIPELINE: 2, "search+waypoints": 1},
            "floor_errors": {PIPELINE: make_trace_indicator(0)},
        },
        [(2 + 1.5, INCONCLUSIVE)],
    ),
    # Trace 0 is excluded, because the LSTM predicts the wrong floor for it.
    "2-knn-wins": (
        {
            "errors": {"knn": 6, "mlp": 9, "lstm": 5 + 40 * make_trace_indicator(0)},
            "floor_errors": {"lstm": make_trace_indicator(0)},
        },
        [((9 + 5) / 2 - 6, SUPPORTED)],
    ),
    "3-ensemble": (
        {"errors": {"mlp+learned": 4, "ensemble+learned": 3.84}},
        [(0.16, CONTRADICTED)],
    ),
    "4-learned-tracker": ({}, [(1 - 1.0 / 2.5, SUPPORTED)] * 2),
    "5-linear-helps": (
        {"errors": {"knn": 6, "knn+learned": 5.7}},
        [(0.3, SUPPORTED), (0.3, CONTRADICTED)],
    ),
    "5-linear-suffices": (
        {"errors": {"knn+learned": 4, "knn+learned+kalman": 2.9}},
        [(1.1, CONTRADICTED)],
    ),
    "6-device": ({"errors": {"knn+learned": 4, "knn+learned+device": 3.8}}, [(0.2, SUPPORTED)] * 2),
    "7-tuning": ({"errors": {"knn-untuned": 7, "knn": 6.5}}, [(0.5, SUPPORTED)]),
    "7-tracker": ({"errors": {"knn+pdr": 6, "knn+learned": 4.1}}, [(1.9, SUPPORTED)]),
    "7-floor-plan": (
        {"errors": {"knn+learned": 4, "knn+learned+plan": 4.3}},
        [(-0.3, CONTRADICTED)],
    ),
    "snapping": (
        {"errors": {"ensemble+learned+plan": 4, PIPELINE: 3.8}},
        [(0.2, SUPPORTED), (0.2, CONTRADICTED)],
    ),
    # Five traces have 10 m errors. Three of those, and four of all ten, are dead ends or corners.
    "8-dead-ends": (
        {
            "errors": dict.fromkeys(SOLUTION_NAMES, 2 + 8 * make_trace_indicator(0, 1, 2, 3, 4)),
            "passages": {0: "dead end", 1: "corner", 2: "corner", 9: "dead end"},
        },
        [(3 / 5 - 4 / 10, INCONCLUSIVE), (3 / 5, INCONCLUSIVE)],
    ),
    "drift-removed": (
        {
            "errors": dict.fromkeys(SOLUTION_NAMES, np.tile([3, 9, 3.5], TRACE_COUNT)),
            "relative_errors": dict.fromkeys(SOLUTION_NAMES, np.tile([0, 9, 1.5], TRACE_COUNT)),
        },
        [((1.5 - 0) - (3.5 - 3), SUPPORTED), (1.0, CONTRADICTED)],
    ),
    # The estimators make seven floor errors on six traces; three of the seven are in atria.
    "9-atria": (
        {
            "floor_errors": {
                "knn-floor": make_trace_indicator(0, 1),
                "mlp": make_trace_indicator(0, 2, 3),
                "lstm": make_trace_indicator(4, 5),
            },
            "atrium_traces": [0, 2, 9],
        },
        [(3 / 7, INCONCLUSIVE)] * 2,
    ),
    "9-deep-floors": (
        {
            "floor_errors": {
                "knn-floor": 2 * make_trace_indicator(*range(8)),
                "lstm": make_trace_indicator(5),
            }
        },
        [(0.9 - 0.2, SUPPORTED)],
    ),
}


@pytest.mark.parametrize("key", CLAIM_CASES)
def test_claim_statistic_matches_manual_calculation(key):
    arguments, expected = CLAIM_CASES[key]
    actual = [
        (row.value, row.verdict) for row in evaluate_claim(key, make_site_evidence(**arguments))
    ]
    assert actual == [(pytest.approx(value), verdict) for value, verdict in expected]


def test_one_mall_has_too_few_runs_for_verdict():
    (claim,) = (claim for claim in CLAIMS if claim.key == "7-tuning")
    (row,) = claim.evaluate(claim.key, make_site_evidence({"knn-untuned": 7}))
    assert (row.value, row.verdict) == (2, "no verdict")
    assert row.note == "Too few runs: 5 a method, of 10 needed."


def test_per_site_claim_matches_manual_calculation():
    methods = {
        name: Outcome(
            MethodRecord(),
            {"error": quantise_lengths(np.full(2, error), name), "floors_off": floor_errors},
        )
        for name, error, floor_errors in (
            ("mlp-general", 6.0, np.array([0, 1])),
            ("mlp-per-site", 5.0, np.array([0, 0])),
        )
    }
    protocols = {"five-folds": ProtocolOutcomes({"trace": np.arange(2)}, methods)}
    evidence = SiteEvidence(
        Outcomes(DatasetInfo("a+b", "pooled", "measured"), protocols), "five-folds"
    )
    (claim,) = (claim for claim in CLAIMS if claim.on == "pooled")
    (row,) = claim.evaluate(claim.key, evidence)
    assert row.value == pytest.approx(6 + 15 / 2 - 5)


def test_every_testable_claim_has_expected_value():
    testable_keys = {claim.key for claim in CLAIMS if not claim.untestable}
    assert testable_keys == {*CLAIM_CASES, "2-per-site", "6-same-phone"}  # see test_route_claims.py


def test_skipped_claim_states_its_reason():
    evidence = make_site_evidence(one_phone_model=True, lengths_m=np.full(TRACE_COUNT, 20))
    assert {row.note for row in evaluate_claim("6-device", evidence)} == {
        "Needs several phone models."
    }
    for key in ("8-dead-ends", "9-atria"):
        assert {"too few cases" in row.note for row in evaluate_claim(key, evidence)} == {True}
    assert not any(row.protocol == Protocol.LONG_TRACES for row in compute_scores(evidence))


def test_long_traces_are_scored_separately():
    errors = {
        "knn": TRACE_INDICES.astype(float),
        "intact": 3.0,
        "tracking-doubled": 3.0 + TRACE_INDICES,
    }
    rows = {
        (row.method, row.metric): row.value
        for row in compute_scores(make_site_evidence(errors))
        if row.protocol == Protocol.LONG_TRACES
    }
    assert rows["knn", "score_m"] == rows["tracking-doubled", "loss_m"] == (1 + 2 + 3 + 4 + 5) / 5
    assert (rows["data", "traces"], rows["data", "waypoints"]) == (5, 15)
