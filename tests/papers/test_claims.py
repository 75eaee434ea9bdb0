"""The rules that derive a verdict from a claim's bootstrap interval, and claim validation."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab import InputError
from indoorlab.papers.claims import Claim
from indoorlab.papers.evidence import CsiEvidence
from indoorlab.papers.paper import Paper, Table
from tests.helpers.claim_outcomes import make_csi_outcomes


def test_inconclusive_claim_estimates_required_sample_size():
    # The interval is 0.5 +/- 0.95, and (0.95 / 0.5) ** 2 is 3.6.
    draws = np.r_[0.5, np.linspace(-0.5, 1.5, 201)]
    (row,) = make_claim(lambda _: draws, above=0).evaluate(
        "p/k", CsiEvidence(make_csi_outcomes(), "later-sessions")
    )
    assert row.note == "About 4 times the data would decide it."


def test_interval_within_resolution_asks_for_no_more_data():
    claim = make_claim(lambda _: np.array([0.001, -0.01, 0.01]), above=0, unit="m")
    (row,) = claim.evaluate("p/k", CsiEvidence(make_csi_outcomes(), "later-sessions"))
    assert row.note == "Any effect is below the survey's resolution, 0.025 m."


def make_claim(measure=np.ones, **overrides):
    fields = {"key": "k", "section": "1", "words": "It holds.", "statistic": "it"}
    return Claim(**fields, measure=measure, **overrides)


@pytest.mark.parametrize(
    ("origin", "threshold", "draws", "expected_verdict"),
    [
        ("measured", {"above": 0}, [1, 0.5, 2], "supported"),
        ("measured", {"above": 0}, [-1, -2, -0.5], "contradicted"),
        ("measured", {"above": 0}, [1, -1, 2], "inconclusive"),
        ("measured", {"above": 0}, [1e-16] * 3, "inconclusive"),
        ("measured", {"above": 0}, [np.nan] * 3, "inconclusive"),
        ("measured", {"below": 3}, [1.5, 1, 2], "supported"),
        ("measured", {"below": 3}, [3, 2, 4], "inconclusive"),
        ("measured", {"below": 3}, [4.5, 4, 5], "contradicted"),
        ("simulated", {"above": 0}, [1, 0.5, 2], "inconclusive"),
    ],
)
def test_verdict_follows_interval_threshold_and_origin(origin, threshold, draws, expected_verdict):
    evidence = CsiEvidence(make_csi_outcomes(origin=origin), "later-sessions")
    (row,) = make_claim(lambda _: np.array(draws), **threshold).evaluate("paper/k", evidence)
    assert row.verdict == expected_verdict


def test_invalid_claim_raises_error_naming_it():
    invalid_claim = make_claim(lambda csi: csi.errors("mhsa-ex").mean(), above=0)
    with pytest.raises(LookupError, match="paper/k: reads 'mhsa-ex', which room lacks"):
        invalid_claim.evaluate("paper/k", CsiEvidence(make_csi_outcomes(), "later-sessions"))
    with pytest.raises(InputError, match="claim k: needs"):
        make_claim()
    valid_claim = make_claim(above=0)
    with pytest.raises(InputError, match="two claims are called k"):
        Paper(key="p", title="P", claims=[valid_claim, valid_claim])
    with pytest.raises(InputError, match="names the exhibit tabel"):
        table = Table("table", "T", "", list)
        Paper(
            key="p", title="P", claims=[replace(valid_claim, exhibits=["tabel"])], exhibits=[table]
        )
