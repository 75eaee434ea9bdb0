"""Pooled primary tests, Holm's correction and the null controls."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from indoorlab.papers.claims import Claim
from indoorlab.papers.mhsa_ec.paper import PAPER
from indoorlab.papers.paper import Paper
from indoorlab.papers.registry import PaperEntry, compute_results
from tests.helpers.claim_outcomes import make_csi_outcomes

EC_PAPER = replace(
    PAPER,
    claims=[claim for claim in PAPER.claims if claim.key == "ec-mean"],
    scores=lambda evidence: [],
)
PRIMARY_KEY = "pooled", "primary", "mhsa-ec/ec-mean", "claim"
# 40 values with a mean of 0 and a standard error of 1.
UNIT_NOISE = np.tile([-1, 1], 20) * 39**0.5


def make_room(name, gain_m=1.0, control_offset_m=None, **options):
    errors = {"mhsa-ec": np.full(40, 5.0), "mhsa": np.full(40, 5.0 + gain_m)}
    if control_offset_m is not None:
        errors["mhsa-ec-null-control"] = 5 + control_offset_m + 0.05 * UNIT_NOISE
    return make_csi_outcomes(errors, name=name, **({"has_cells": True} | options))


def compute_rows(datasets, paper=EC_PAPER):
    return {row.key: row for row in compute_results(datasets, [PaperEntry(paper, Path(__file__))])}


def get_control_verdicts(rows):
    return {row.dataset: row.verdict for row in rows.values() if row.metric == "null_control"}


def test_primary_test_pools_runs_and_effects_of_eligible_datasets_only():
    rows = compute_rows(
        [
            make_room("b", 1.0, run_count=5),
            make_room("a", 2.0, run_count=5),
            make_room("one-link", -3.0, link_count=1),
            make_room("points", -3.0, has_cells=False),
            make_room("user", -3.0, own=True),
            make_room("large", -3.0, paper_size_of="a"),
            make_room("simulated", -3.0, origin="simulated"),
        ]
    )
    row = rows[PRIMARY_KEY]
    assert (row.value, row.verdict) == (1.5, "supported")
    assert row.note == "On a, b. Holm-adjusted p < 0.001."
    assert rows["a", "later-sessions", *PRIMARY_KEY[2:]].verdict == "no verdict"


def test_pooled_runs_below_ten_give_no_verdict():
    row = compute_rows([make_room("a", run_count=5), make_room("b", run_count=4)])[PRIMARY_KEY]
    assert row[-2:] == ("no verdict", "On a, b. Too few runs: 9 a method, of 10 needed.")


def test_pooled_test_is_independent_of_dataset_order():
    rooms = [make_room(name, control_offset_m=0.01 * index) for index, name in enumerate("abc")]
    key = "pooled", "primary", "mhsa-ec/null-control", "null_control"
    assert compute_rows(rooms)[key] == compute_rows(rooms[::-1])[key]


@pytest.mark.parametrize(
    ("claim_count", "expected_verdict"), [(2, "supported"), (3, "inconclusive")]
)
def test_holm_family_includes_claims_that_did_not_run(claim_count, expected_verdict):
    draws = stats.norm.isf(0.01) + np.r_[0, stats.norm.ppf((np.arange(1000) + 0.5) / 1000)]
    claim = Claim(key="k", section="1", words="", statistic="it", measure=lambda _: draws, above=0)
    unrun_claims = [replace(claim, key=f"k{i}", methods=["absent"]) for i in range(1, claim_count)]
    rows = compute_rows([make_room("a")], Paper(key="p", title="P", claims=[claim, *unrun_claims]))
    row = rows["pooled", "primary", "p/k", "claim"]
    assert row.verdict == expected_verdict
    assert f"Holm-adjusted p = {0.02 * claim_count:.3f}." in row.note
    assert rows["a", "later-sessions", "p/k", "claim"].verdict == "supported"


def test_runs_are_counted_for_methods_that_claim_does_not_declare():
    claim = replace(EC_PAPER.claims[0], methods=())
    rows = compute_rows([make_room("a", run_count=2)], replace(EC_PAPER, claims=[claim]))
    assert rows[PRIMARY_KEY].verdict == "no verdict"


def test_failed_null_control_withdraws_every_verdict_of_its_protocol():
    rows = compute_rows(
        [
            make_room("a", control_offset_m=0.5),
            make_room("b"),
            make_room("c", protocol="later-packets", has_cells=False),
        ]
    )
    assert get_control_verdicts(rows) == {"a": "failed"}
    verdicts = {row.dataset: row.verdict for row in rows.values() if row.metric == "claim"}
    assert [verdicts[name] for name in ("a", "b", "pooled")] == ["no verdict"] * 3
    assert verdicts["c"] == "supported"
    assert rows[PRIMARY_KEY].note == "On a, b. A null control failed under this protocol."


def test_null_controls_are_corrected_for_their_number():
    borderline_room = make_room("a", control_offset_m=0.12)  # 2.4 standard errors, so p is 0.02
    assert get_control_verdicts(compute_rows([borderline_room])) == {"a": "failed"}
    rows = compute_rows([borderline_room, *(make_room(name, control_offset_m=0) for name in "bcd")])
    assert get_control_verdicts(rows) == dict.fromkeys([*"abcd", "pooled"], "passed")
    assert rows[PRIMARY_KEY].verdict == "supported"


def test_failed_pooled_control_fails_each_of_its_datasets():
    rows = compute_rows([make_room(name, control_offset_m=0.09) for name in "abcd"])
    assert get_control_verdicts(rows) == dict.fromkeys([*"abcd", "pooled"], "failed")
    assert rows[PRIMARY_KEY].verdict == "no verdict"


def test_failed_control_on_user_data_leaves_public_verdicts():
    rows = compute_rows([make_room("a"), make_room("user", control_offset_m=0.5, own=True)])
    assert rows[PRIMARY_KEY].verdict == "supported"
    assert rows["user", "later-sessions", *PRIMARY_KEY[2:]].verdict == "no verdict"
