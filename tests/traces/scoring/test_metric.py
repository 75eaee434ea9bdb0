"""The competition's metric (Equation 1)."""

import numpy as np

from indoorlab.traces.scoring.metric import compute_waypoint_scores


def test_score_matches_manual_calculation():
    assert compute_waypoint_scores(np.array([[2, 3, 4]]), np.array([[0, 0, 0]])) == [35]
