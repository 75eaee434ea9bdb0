"""The lattice search, its radius and its floor sequence, compared with brute-force solutions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.search import forward_backward
from indoorlab.traces.search.features import FeatureWeights
from indoorlab.traces.search.floor_segments import decode_floors
from indoorlab.traces.search.radius_calibration import calibrate_search
from indoorlab.traces.search.settings import SearchSettings
from indoorlab.traces.trace import Walk

UNIT_WEIGHTS = FeatureWeights(**dict.fromkeys(FeatureWeights.__dataclass_fields__, 1.0))
CANDIDATE_COUNT, HEADING_COUNT = 3, len(forward_backward.HEADING_ERRORS)


def make_random_lattice(rng, node_count=3):
    start_indices, end_indices = np.indices((CANDIDATE_COUNT, CANDIDATE_COUNT)).reshape(2, -1)
    positions = [rng.uniform(0, 30, (CANDIDATE_COUNT, 2)) for _ in range(node_count)]
    track_scores = -rng.random((node_count - 1, HEADING_COUNT, CANDIDATE_COUNT**2))
    return forward_backward.Lattice(
        np.arange(node_count, dtype=float),
        Track.create_empty(),
        [
            forward_backward.Node(
                candidates,
                np.zeros(CANDIDATE_COUNT, bool),
                {"radio": rng.normal(size=CANDIDATE_COUNT)},
            )
            for candidates in positions
        ],
        [
            forward_backward.Transitions(
                start_indices,
                end_indices,
                scores,
                {"magnetic": rng.normal(size=CANDIDATE_COUNT**2)},
            )
            for scores in track_scores
        ],
    )


def enumerate_paths(lattice, weights):
    """Return all paths (paths x nodes) and the probability of each path."""
    paths = np.array(list(product(range(CANDIDATE_COUNT), repeat=len(lattice.nodes))))
    score = np.log(forward_backward._HEADING_PRIOR)[:, None]
    for node, candidate_indices in zip(lattice.nodes, paths.T, strict=True):
        score = score + weights.radio * node.features["radio"][candidate_indices]
    for transitions, pair_indices in zip(
        lattice.transitions, (CANDIDATE_COUNT * paths[:, :-1] + paths[:, 1:]).T, strict=True
    ):
        score += weights.motion * transitions.motion_log_likelihood[:, pair_indices]
        score += weights.magnetic * transitions.features["magnetic"][pair_indices]
    probabilities = np.exp(score).sum(axis=0)
    return paths, probabilities / probabilities.sum()


def test_beliefs_equal_marginals_over_all_paths():
    lattice = make_random_lattice(np.random.default_rng(0), node_count=4)
    weights = replace(UNIT_WEIGHTS, radio=0.7, motion=2.0, magnetic=-1.3)
    paths, probabilities = enumerate_paths(lattice, weights)
    beliefs = lattice.compute_marginals(*lattice.compute_potentials(weights))
    np.testing.assert_allclose(
        beliefs,
        [np.bincount(candidate_indices, probabilities) for candidate_indices in paths.T],
        rtol=1e-6,
    )


def test_beliefs_with_heading_changes_equal_marginals_over_paths_and_headings():
    lattice = replace(make_random_lattice(np.random.default_rng(1)), heading_change_probability=0.3)
    nodes, edges = lattice.compute_potentials(replace(UNIT_WEIGHTS, motion=4.0))
    prior = forward_backward._HEADING_PRIOR / forward_backward._HEADING_PRIOR.sum()
    heading_joint = prior[:, None] * (0.7 * np.eye(HEADING_COUNT) + 0.3 * prior)
    edges_by_pair = [values.reshape(-1, CANDIDATE_COUNT, CANDIDATE_COUNT) for values in edges]
    joint = np.einsum("a,b,c,gab,hbc,gh->abc", *nodes, *edges_by_pair, heading_joint)
    expected = [joint.sum(axis=axes) / joint.sum() for axes in ((1, 2), (0, 2), (0, 1))]
    np.testing.assert_allclose(lattice.compute_marginals(nodes, edges), expected, rtol=1e-6)


def test_calibrated_radius_matches_manual_calculation():
    """Ten one-candidate walks have errors of 0 to 9 m and the minimum dispersion of 0.5 m.

    The level of the quantile is 0.9 * (10 + 1) / 10.
    """
    node = forward_backward.Node(np.zeros((1, 2)), None, {"radio": np.zeros(1)})
    lattice = forward_backward.Lattice(np.zeros(1), Track.create_empty(), [node], [])
    walks = [Walk("", None, np.zeros(1), np.array([[error_m, 0.0]])) for error_m in range(10)]
    settings, mean_error_m = calibrate_search(
        [SearchSettings(UNIT_WEIGHTS, 1.0)], [(lattice, walk) for walk in walks]
    )
    assert (settings.radius_scale, mean_error_m) == pytest.approx((0.99 * 9 / 0.5, 4.5))


@pytest.mark.parametrize(("true_x", "expected_weight"), [(0, 0.1), (8, 3.0)])
def test_calibration_selects_the_magnetic_weight_with_the_lower_error(true_x, expected_weight):
    """The radio favours x = 0, and the magnetic field favours x = 8."""
    features = {"radio": np.array([1.0, 0]), "magnetic": np.array([0, 1.0])}
    node = forward_backward.Node(np.array([[0.0, 0], [8, 0]]), None, features)
    lattice = forward_backward.Lattice(np.zeros(1), Track.create_empty(), [node], [])
    walk = Walk("", None, np.zeros(1), np.array([[true_x, 0.0]]))
    candidates = [SearchSettings(replace(UNIT_WEIGHTS, magnetic=value), 1) for value in (0.1, 3.0)]
    settings, mean_error_m = calibrate_search(candidates, [(lattice, walk)])
    assert (settings.weights.magnetic, mean_error_m) == (expected_weight, 0)


def test_geometric_median_minimises_expected_error():
    rng = np.random.default_rng(3)
    positions, belief = rng.uniform(0, 20, (30, 2)), rng.dirichlet(np.ones(30))

    def compute_expected_error(point):
        return belief @ np.linalg.norm(positions - point, axis=1)

    min_error = minimize(compute_expected_error, [10, 10], method="Nelder-Mead").fun
    median = forward_backward.compute_geometric_median(positions, belief)
    assert compute_expected_error(median) == pytest.approx(min_error, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_viterbi_floor_sequence_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 5)

    def score_sequence(floors):
        return scores[range(6), floors].sum() - costs @ (np.diff(floors) != 0)

    expected = max(product(range(3), repeat=6), key=score_sequence)
    assert tuple(decode_floors(scores, costs)) == expected
