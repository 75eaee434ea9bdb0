"""Forward-backward inference over the candidate positions of a walk on one floor.

The walk is a chain of nodes, each at one of its candidate positions. Features score the candidates
and the edges between them. A hidden heading error persists along the walk, which preserves the
angles of its turns.
"""

from dataclasses import dataclass

import numpy as np

from indoorlab.traces.estimate import COVERAGE
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.search.features import Features, FeatureWeights

HEADING_ERRORS = np.array([-0.24, -0.11, 0.0, 0.11, 0.24])  # radians
_HEADING_PRIOR = np.exp(-0.5 * (HEADING_ERRORS / 0.1) ** 2)
_MIN_BELIEF = 1e-12  # added to every state, so that one impossible edge cannot zero the belief
_WEISZFELD_ITERATIONS, _WEISZFELD_EPSILON_M = 12, 0.2
_MIN_RADIUS_M = 0.5  # candidates lie on a grid, and surveyors stand only near a waypoint


@dataclass(frozen=True)
class Node:
    """The candidate positions of the walker at one time."""

    positions: np.ndarray  # (candidates, 2)
    is_landmark: np.ndarray  # (candidates,): True for a surveyed waypoint
    features: Features


@dataclass(frozen=True)
class Transitions:
    """The plausible edges from one node's candidates to the next node's."""

    source_indices: np.ndarray  # (edges,): candidates of the first node
    target_indices: np.ndarray  # (edges,): candidates of the second node
    motion_log_likelihood: np.ndarray  # (heading errors, edges): of the tracker's displacement
    features: Features


@dataclass(frozen=True)
class Lattice:
    """A chain of nodes and edges. It is independent of the weights, so ablations share it."""

    times: np.ndarray
    track: Track
    nodes: list[Node]
    transitions: list[Transitions]
    heading_change_probability: float = 0.0  # per edge, of a new draw from the prior

    def decode_positions(
        self, beliefs: list[np.ndarray], times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions (times, 2) and uncalibrated radii (times,) at `times`, in metres.

        `beliefs` is the result of `compute_marginals`. Between nodes, the track is warped to pass
        through the geometric median of each belief.
        """
        positions = [node.positions for node in self.nodes]
        path = np.array(list(map(compute_geometric_median, positions, beliefs, strict=True)))
        raw_radii = list(map(_compute_raw_radius, positions, beliefs, path, strict=True))
        warped_track = self.track.warp_to_positions(self.times, path)
        return warped_track.interpolate(times), np.interp(times, self.times, raw_radii)

    def compute_potentials(
        self, weights: FeatureWeights
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the node potentials and the edge potentials under `weights`.

        A node's potential is (candidates,), and a transition's is (heading errors, edges).
        """
        return (
            [_compute_potential(node.features, weights) for node in self.nodes],
            [
                np.exp(weights.motion * edges.motion_log_likelihood)
                * _compute_potential(edges.features, weights)
                for edges in self.transitions
            ],
        )

    def compute_marginals(
        self, node_potentials: list[np.ndarray], edge_potentials: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Return each node's posterior over its candidates, by the forward-backward algorithm.

        The arguments are the results of `compute_potentials`. Each posterior sums to one.
        """
        # Each alpha and beta is (heading errors, candidates); messages are (heading errors, edges).
        heading_matrix = (1 - self.heading_change_probability) * np.eye(len(HEADING_ERRORS))
        heading_matrix += self.heading_change_probability * _HEADING_PRIOR / _HEADING_PRIOR.sum()
        alphas = [_normalise_probabilities(_HEADING_PRIOR[:, None] * node_potentials[0])]
        for edges, edge_potential, node_potential in zip(
            self.transitions, edge_potentials, node_potentials[1:], strict=True
        ):
            messages = alphas[-1].take(edges.source_indices, axis=1) * edge_potential
            prior = _scatter_add(messages, edges.target_indices, len(node_potential))
            alphas.append(_normalise_probabilities(heading_matrix.T @ prior * node_potential))

        beta = np.ones_like(alphas[-1])
        marginals = [alphas[-1].sum(axis=0)]
        for index, edges in reversed(list(enumerate(self.transitions))):
            evidence = _normalise_probabilities(heading_matrix @ beta * node_potentials[index + 1])
            messages = evidence.take(edges.target_indices, axis=1) * edge_potentials[index]
            beta = _scatter_add(messages, edges.source_indices, len(node_potentials[index]))
            marginals.append(_normalise_probabilities((alphas[index] * beta).sum(axis=0)))
        return marginals[::-1]


def compute_geometric_median(positions: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """Return the point that minimises the expected error, by Weiszfeld's algorithm.

    `belief` is the probability of each of `positions` (candidates, 2).
    """
    if belief.max() > 0.5:
        return positions[belief.argmax()]
    points = positions @ [1, 1j]
    median = belief @ points
    for _ in range(_WEISZFELD_ITERATIONS):
        weights = belief / (np.abs(points - median) + _WEISZFELD_EPSILON_M)
        median = weights @ points / weights.sum()
    return np.array([median.real, median.imag])


def _compute_raw_radius(positions: np.ndarray, belief: np.ndarray, centre: np.ndarray) -> float:
    """Return the radius around `centre` that holds `COVERAGE` of `belief`, plus a margin."""
    distances = np.linalg.norm(positions - centre, axis=1)
    return np.quantile(distances, COVERAGE, weights=belief, method="inverted_cdf") + _MIN_RADIUS_M


def _compute_potential(features: Features, weights: FeatureWeights) -> np.ndarray:
    score = np.sum([getattr(weights, name) * values for name, values in features.items()], axis=0)
    return np.exp(score - score.max(initial=-np.inf), dtype=float)


def _scatter_add(
    edge_values: np.ndarray, position_indices: np.ndarray, position_count: int
) -> np.ndarray:
    """Sum `edge_values` (heading errors, edges) by candidate, and add `_MIN_BELIEF`."""
    sums = np.array([np.bincount(position_indices, row, position_count) for row in edge_values])
    return sums + _MIN_BELIEF


def _normalise_probabilities(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() + 1e-300)
