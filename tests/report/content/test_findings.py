"""The findings that are generated for the report and the README."""

from dataclasses import replace
from pathlib import Path

import pytest

from indoorlab.papers.ours import paper as ours
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.rows import Result
from indoorlab.report.content.context import ReportContext
from indoorlab.report.content.findings import (
    build_findings,
    describe_replication,
    update_readme_headlines,
)
from indoorlab.report.content.verdicts import summarise_claims
from indoorlab.runner.regression import reference
from indoorlab.runner.regression.documents import TABLES_DIRECTORY
from indoorlab.runner.steps import report
from tests.helpers import toy_paper
from tests.helpers.paths import REPOSITORY_ROOT

LAB_OUTCOMES, SIMULATED_OUTCOMES = (
    toy_paper.make_outcomes("lab"),
    toy_paper.make_outcomes("sim", "simulated", mhsa_error_m=3.0),
)


@pytest.mark.parametrize(
    ("low", "high", "expected_text"),
    [
        (-2, -1, "on 1 of 1 dataset, and clearly beaten on none"),
        (-2, 1, "on 0 of 1 dataset, and clearly beaten on none"),
        (1, 2, "on 0 of 1 dataset, and clearly beaten on 1"),
    ],
)
def test_finding_about_robust_model_follows_paired_interval(low, high, expected_text):
    key_prefix = ("lab", "measured", "later-sessions")
    rows = [Result(*key_prefix, "robust", "mean_m", 1), Result(*key_prefix, "knn", "mean_m", 2)]
    rows.append(Result(*key_prefix, "robust", "minus_knn_m", -1, low, high))
    context = ReportContext(True, [ours.PAPER], ResultLookup(rows), [LAB_OUTCOMES.subject])
    (finding,) = build_findings(context)
    assert expected_text in finding.conclusion


@pytest.mark.parametrize(
    ("verdicts", "expected_conclusion", "expected_details"),
    [
        ([], "None of the paper's main claims has a verdict yet.", "Their tests need"),
        (
            [("claim", "supported")] * 2,
            "The paper replicates: we confirm that tuned kNN wins and that MHSA-EC is best.",
            "No published effect size",
        ),
        (
            [("claim", "supported"), ("claim", "contradicted"), ("size", "contradicted")],
            "The paper replicates in part: we confirm that tuned kNN wins.",
            "We reject the claim that MHSA-EC is best; a gain as large as published is ruled out",
        ),
        (
            [("claim", "inconclusive"), ("claim", "no verdict")],
            "On public data, we could confirm none of the paper's main claims.",
            "The data cannot decide whether tuned kNN wins; we have no valid test of one of its",
        ),
    ],
)
def test_two_sentences_on_a_paper_follow_its_primary_tests(
    verdicts, expected_conclusion, expected_details
):
    claims = [
        replace(toy_paper.PAPER.claims[1], key=str(index), words=words)
        for index, words in enumerate(("Tuned kNN wins.", "MHSA-EC is best."))
    ]
    rows = [
        Result("pooled", "measured", "primary", f"toy/{index % 2}", metric, 1, verdict=verdict)
        for index, (metric, verdict) in enumerate(verdicts)
    ]
    finding = describe_replication(
        summarise_claims(replace(toy_paper.PAPER, claims=claims), rows, [])
    )
    assert finding.conclusion == expected_conclusion
    assert finding.details.startswith(expected_details)


def test_readme_findings_match_reference_run(monkeypatch):
    monkeypatch.chdir(REPOSITORY_ROOT)
    readme = Path("README.md").read_text(encoding="utf-8")
    context = report.load_reference_context(reference.REFERENCE_RESULTS)
    tables = {path.stem: path.read_text("utf-8") for path in TABLES_DIRECTORY.glob("*.md")}
    assert "| polyu " in readme
    assert update_readme_headlines(readme, context, tables) == readme
