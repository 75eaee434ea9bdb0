"""The live mode's result rows for a site, compared with manual calculations."""

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.papers.evidence import SiteEvidence
from indoorlab.papers.ours.site_scores import compute_site_scores
from indoorlab.papers.results import site_outcomes
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.traces.io.site import Floor
from indoorlab.traces.trace import Walk


def test_live_mode_is_scored_from_first_scan_on_joined_and_separate_walks():
    """Walks a and b each have three waypoints at the origin; the first precedes the first scan."""
    walk_a, walk_b = (Walk(name, None, np.array([0.0, 10, 40]), np.zeros((3, 2))) for name in "ab")
    test_walks = site_outcomes.WalkTestSet(
        [(Floor("F1", 0, None, [walk_a]), walk_a), (Floor("F2", 1, None, [walk_b]), walk_b)]
    )
    separate_predictions = np.array(
        [[0, 50, 0], [0, 3, 4], [0, 1, 0], [0, 50, 0], [1, 2, 0], [1, 4, 0]]
    )
    arrays = test_walks.compute_errors("live", separate_predictions) | {
        "radius": quantise_lengths(np.full(6, 3.0), "live")
    }
    # The joined walk is b then a. The second waypoint of a is predicted on the floor of b.
    joined_predictions = {
        "live": np.array([[0, 50, 0], [1, 2, 0], [1, 4, 0], [1, 9, 0], [1, 1, 0], [0, 2, 0]]),
        "truth": test_walks.ground_truth[[3, 4, 5, 0, 1, 2]],
        "step": np.arange(6),
        "heard": np.arange(6) > 0,
    }
    joined_errors = site_outcomes.MultiFloorWalks(joined_predictions, ["b", "a"]).compute_errors(
        "live", test_walks
    )
    arrays |= {f"joined/{name}": values for name, values in joined_errors.items()}
    times = np.tile([0, 10, 40], 2)
    groups = {"trace": test_walks.trace_indices, "time_s": times, "heard": times > 0}
    groups["fold"] = np.zeros(6, int)
    protocol = ProtocolOutcomes(groups, {"live": Outcome(MethodRecord(), arrays)})
    outcomes = Outcomes(DatasetInfo("mall", "site", "measured"), {Protocol.FIVE_FOLDS: protocol})

    rows = compute_site_scores(SiteEvidence(outcomes, Protocol.FIVE_FOLDS))
    assert {(row.protocol, row.metric): row.value for row in rows} == {
        ("from-first-scan", "score_m"): (5 + 1 + 2 + 4) / 4,
        ("from-first-scan", "floor_accuracy"): 1,
        ("from-first-scan", "coverage"): 2 / 4,
        ("from-first-scan", "radius_m"): 3,
        ("after-30-s", "score_m"): (1 + 4) / 2,
        ("after-30-s", "floor_accuracy"): 1,
        ("after-30-s", "coverage"): 1 / 2,
        ("after-30-s", "radius_m"): 3,
        ("joined", "score_m"): (2 + 4 + 16 + 2) / 4,
        ("joined", "floor_accuracy"): 3 / 4,
        ("joined", "apart_m"): 3,
        ("joined", "minus_apart_m"): 3,
    }
