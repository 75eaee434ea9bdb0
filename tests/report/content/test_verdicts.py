"""The sentences that summarise verdicts across datasets."""

from indoorlab.papers.registry import compute_results
from indoorlab.report.content.verdicts import summarise_claims
from tests.helpers import toy_paper


def summarise_toy_claims(**mhsa_errors_m):
    datasets = [
        toy_paper.make_outcomes(name, mhsa_error_m=error_m)
        for name, error_m in mhsa_errors_m.items()
    ]
    rows = compute_results(datasets, toy_paper.PAPERS)
    return summarise_claims(toy_paper.PAPER, rows, [dataset.subject for dataset in datasets])


def test_primary_test_decides_conclusion_and_conflicting_datasets_are_named():
    better_claim, *_ = summarise_toy_claims(lab=1.0, hall=3.0, level=2.0)
    assert better_claim.conclusion == "Undecided"
    assert better_claim.verdict_details.startswith(
        "Primary test: inconclusive. On hall, lab, level"
    )
    assert better_claim.verdict_details.endswith(
        "Supporting evidence: supported on lab; contradicted on hall; inconclusive on level."
    )


def test_effect_text_gives_pooled_estimate_and_published_effect_size():
    claims = summarise_toy_claims(lab=1.0, hall=1.4)
    assert claims[1].effect_text.startswith("Measured 40.0% [39.")
    assert claims[1].effect_text.endswith("against a published 80%.")
    assert [claim.conclusion for claim in claims] == [
        "Holds",
        "Holds, but not at the published effect size",
        "Does not hold",
        "Not tested",
        "Cannot be tested",
    ]
