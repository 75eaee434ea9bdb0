"""The competition's metric, which is the paper's Equation 1."""

import numpy as np

FLOOR_PENALTY_M = 15.0


def compute_waypoint_scores(predictions: np.ndarray, ground_truth: np.ndarray) -> np.ndarray:
    """Return each waypoint's horizontal error in metres, plus `FLOOR_PENALTY_M` per floor of error.

    `predictions` and `ground_truth` have one (floor, x, y) row per waypoint.
    """
    residuals = predictions - ground_truth
    return np.hypot(residuals[:, 1], residuals[:, 2]) + FLOOR_PENALTY_M * np.abs(residuals[:, 0])
