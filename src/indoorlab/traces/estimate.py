"""The result of locating a walk: a floor, a position and an error radius at each query time."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9  # the nominal fraction of true positions that lie within the error radius


@dataclass(frozen=True)
class LocationEstimate:
    levels: np.ndarray  # (times,): floor levels
    xy: np.ndarray  # (times, 2), in metres
    radius_m: np.ndarray  # (times,)

    @property
    def rows(self) -> np.ndarray:
        """The floor level, x and y at each time, (times, 3)."""
        return np.column_stack([self.levels, self.xy])


def compute_coverage_bound(walk_scores: list[np.ndarray]) -> float:
    """Return the bound that `COVERAGE` of a new walk's scores are expected to be within.

    The `COVERAGE` quantile of n scores covers less than that of new ones, so conformal prediction
    raises its level by the factor (n + 1) / n. The errors of one walk are correlated, so n is the
    effective sample size, which lies between the number of walks and the number of scores.

    Args:
        walk_scores: The scores of each held-out walk, such as its errors over its raw radii.
    """
    scores = np.concatenate(walk_scores)
    quantile = np.quantile(scores, COVERAGE)
    residuals = [np.sum((values <= quantile) - COVERAGE) for values in walk_scores]
    coverage_variance = np.sum(np.square(residuals)) / len(scores) ** 2  # cluster-robust
    effective_count = np.clip(
        COVERAGE * (1 - COVERAGE) / (coverage_variance + 1e-12), len(walk_scores), len(scores)
    )
    return float(np.quantile(scores, min(1, COVERAGE * (effective_count + 1) / effective_count)))
