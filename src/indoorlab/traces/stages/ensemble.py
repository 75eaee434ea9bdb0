"""A positioner that averages four others, with weights fitted on held-out walks."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.solution import STAGES
from indoorlab.traces.stages.base import Fix, FoldContext, Positioner, Query
from indoorlab.traces.stages.validation_split import (
    EnsembleMember,
    ValidationSplit,
    compute_total_error,
    is_tuning_enabled,
)

MEMBER_NAMES = STAGES["ensemble"].dependencies
_L2_PENALTY = 1e-3  # on the logits, so that similar members get similar weights


class EnsemblePositioner(Positioner):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        self.weights = np.full(len(MEMBER_NAMES), 1 / len(MEMBER_NAMES))
        if is_tuning_enabled(context):
            members = (context.get_stage(name, EnsembleMember) for name in MEMBER_NAMES)
            predictions = np.array([member.get_validation_predictions() for member in members])
            ground_truth = ValidationSplit.from_context(context).validation.positions
            self.weights = fit_weights(predictions, ground_truth)

    def get_fitted_parameters(self) -> dict[str, float]:
        return {
            f"weight_{name}": float(weight)
            for name, weight in zip(MEMBER_NAMES, self.weights, strict=True)
        }

    def locate_query(self, query: Query) -> Fix:
        """Average the members on one floor: the networks' if they agree, else the query's."""
        fixes = {name: self.context.get_fix(name, query) for name in MEMBER_NAMES}
        floor = fixes["mlp"].floor if fixes["mlp"].floor is fixes["lstm"].floor else query.floor
        weights = self.weights * [fix.floor is floor for fix in fixes.values()]
        positions = np.average(
            [fix.positions.xy for fix in fixes.values()], axis=0, weights=weights
        )
        return Fix(floor, Track(query.readings.scan_times, positions))


def fit_weights(predictions: np.ndarray, ground_truth: np.ndarray) -> np.ndarray:
    """Return the positive member weights, summing to one, that minimise the mean error.

    `predictions` is (members, scans, 2) and `ground_truth` is (scans, 2), both in metres.
    """

    def compute_loss(logits: np.ndarray) -> float:
        positions = np.tensordot(softmax(logits), predictions, 1)
        error = compute_total_error(positions, ground_truth) / len(ground_truth)
        return float(np.log(error + 1e-6) + _L2_PENALTY * logits @ logits)

    # The tolerance is tight, so that the result does not depend on the processor.
    return softmax(minimize(compute_loss, np.zeros(len(predictions)), jac="3-point", tol=1e-8).x)
