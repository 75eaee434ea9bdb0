"""The gate of `robust`, which estimates the probability that a packet is from a new position.

A gate is the (slope, intercept) of a logistic regression on the log dissimilarity to the nearest
exemplar, which is a stored training packet. A `similarity` array has shape (packets, exemplars).
"""

import numpy as np

# The prior odds of a new position. Without validation at the reference points, every new placement
# of the receiver may count as one.
VALIDATED_PRIOR_ODDS, UNVALIDATED_PRIOR_ODDS = 0.05, 1.0
_EARLY_END_FRACTION, _LATE_START_FRACTION = 0.6, 0.75  # fractions of a point's packets
_NEWTON_STEPS = 20


def compute_novelty(gate: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """Return the probability that each row of `similarity` is a packet from a new position."""
    slope, intercept = gate
    return (1 + np.tanh((slope * _compute_log_dissimilarity(similarity) + intercept) / 2)) / 2


def fit_gate(similarity: np.ndarray, same_point_mask: np.ndarray, prior_odds: float) -> np.ndarray:
    """Fit a gate to packets from the reference points, and return its (slope, intercept).

    Each packet is a negative example. It is also a positive one, with the exemplars of its own
    point excluded.

    Args:
        similarity: Cosine similarities, of shape (packets, exemplars).
        same_point_mask: True where the exemplar is from the packet's point.
        prior_odds: The prior odds of a new position.
    """
    coefficients = _fit_logistic_regression(
        _compute_log_dissimilarity(similarity),
        _compute_log_dissimilarity(np.where(same_point_mask, -1, similarity)),
    )
    return coefficients + np.array([0, np.log(prior_odds)])


def split_early_late(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the early and the late packets of each point, given their point `labels`."""
    order, counts = labels.argsort(kind="stable"), np.bincount(labels)
    ranks = np.empty(len(labels))
    ranks[order] = np.arange(1, len(labels) + 1) - np.repeat(counts.cumsum() - counts, counts)
    rank_fractions = ranks / counts[labels]
    return rank_fractions < _EARLY_END_FRACTION, rank_fractions >= _LATE_START_FRACTION


def _compute_log_dissimilarity(similarity: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(1 - similarity.max(axis=1), 0) + 0.01)


def _fit_logistic_regression(negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Return (slope, intercept), fitted by Newton's method with a weak L2 penalty."""
    design_matrix = np.stack(
        [np.r_[negatives, positives], np.ones(len(negatives) + len(positives))], 1
    )
    target = np.r_[np.zeros(len(negatives)), np.ones(len(positives))]
    weights, l2_penalty = np.zeros(2), 1e-3 * len(target)
    for _ in range(_NEWTON_STEPS):
        probability = (1 + np.tanh(design_matrix @ weights / 2)) / 2
        weighted_design = design_matrix.T * probability * (1 - probability)
        hessian = weighted_design @ design_matrix + l2_penalty * np.eye(2)
        gradient = design_matrix.T @ (target - probability) - l2_penalty * weights
        weights += np.linalg.solve(hessian, gradient)
    return weights
