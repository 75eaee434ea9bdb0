"""Tests decoding a belief into a position and a radius."""

import numpy as np
import pytest

from indoorlab.fingerprinting.inference import decoding


def test_decoding_rules_and_credible_radius_match_hand_calculation():
    positions, belief = np.array([[0.0, 0], [4, 0], [10, 0]]), np.array([[0.4, 0.25, 0.35]])
    candidates = decoding.CandidatePositions(positions)
    expected = {"best": 0, "centroid": 4.5, "median": 4}
    actual = {rule: candidates.decode_belief(belief, rule)[0, 0] for rule in expected}
    assert actual == pytest.approx(expected)
    assert candidates.compute_credible_radius(belief, positions[[1]]) == [6]
