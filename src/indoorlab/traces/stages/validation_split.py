"""Validation data, held out from the training walks, on which the paper's stages are tuned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from indoorlab.core.tuning import Hyperparameters, get_best_settings, tune_hyperparameters
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.positioning.scan_table import ScanTable
from indoorlab.traces.stages.base import FoldContext, Positioner
from indoorlab.traces.trace import Walk

_HELD_OUT_STRIDE = 4
MAX_CASES = 150


def compute_held_out_mask(walk_indices: np.ndarray) -> np.ndarray:
    """Return True for the scans of every fourth walk, given `walk_indices` (scans,) of a floor."""
    walk_ranks = np.unique(walk_indices, return_inverse=True)[1]
    return walk_ranks % _HELD_OUT_STRIDE == _HELD_OUT_STRIDE - 1


@dataclass(frozen=True)
class ValidationSplit:
    """The Wi-Fi scans of a fold's training walks, ordered by floor and split by walk."""

    scans: ScanTable
    held_out_mask: np.ndarray  # (scans,)

    @classmethod
    def from_context(cls, context: FoldContext) -> ValidationSplit:
        floors = context.model.floors
        walk_indices = [floor.arrays["scan_walk"] for floor in floors]
        floor_indices = np.arange(len(floors)).repeat(list(map(len, walk_indices)))
        vectors = [floor.get_scan_vectors("map")[:, context.wifi_columns] for floor in floors]
        scans = ScanTable(
            sparse.vstack(vectors, format="csr"),
            np.vstack([floor.arrays["scan_xy"] for floor in floors]),
            floor_indices,
            np.concatenate(walk_indices) + len(context.walks) * floor_indices,
        )
        return cls(scans, np.concatenate(list(map(compute_held_out_mask, walk_indices))))

    @property
    def training(self) -> ScanTable:
        return self.scans[~self.held_out_mask]

    @property
    def validation(self) -> ScanTable:
        return self.scans[self.held_out_mask]


def is_tuning_enabled(context: FoldContext) -> bool:
    """Return True if `learner_trials` is positive and some floor has a held-out walk."""
    has_held_out = (
        compute_held_out_mask(floor.arrays["scan_walk"]).any() for floor in context.model.floors
    )
    return context.settings.learner_trials > 0 and any(has_held_out)


class EnsembleMember(Positioner):
    """A positioner that provides the validation predictions on which the ensemble is weighted."""

    def get_validation_predictions(self) -> np.ndarray:
        """Return positions (scans, 2) for `ValidationSplit.validation`, fitted on `training`."""
        raise NotImplementedError


def tune_learner(
    run_trial: Callable[[Hyperparameters], tuple[float, np.ndarray]],
    space: Mapping[str, Sequence[Any]],
    initial_settings: Hyperparameters,
    trial_count: int,
) -> tuple[Hyperparameters, np.ndarray]:
    """Search `space` for `trial_count` trials, starting from `initial_settings`.

    `run_trial` maps hyperparameters to a validation error and validation predictions.

    Returns:
        The best hyperparameters, and their validation predictions.
    """
    predictions = {}

    def compute_error(params: Hyperparameters) -> float:
        error, predictions[str(params)] = run_trial(params)
        return error

    best_params = get_best_settings(
        tune_hyperparameters(compute_error, space, initial_settings, trial_count)
    )
    return best_params, predictions[str(best_params)]


@dataclass(frozen=True)
class ValidationCase:
    """A training walk with a refiner's inputs, whose fixes and landmarks exclude that walk."""

    floor: FloorModel
    walk: Walk
    fixes: Track  # from kNN
    track: Track  # from the learned tracker
    landmarks: np.ndarray


def build_validation_cases(context: FoldContext) -> list[ValidationCase]:
    """Return cases for at most every second training walk, and at most `MAX_CASES` in all.

    A walk qualifies if it has some, but not all, of its floor's scans.
    """
    model = context.model
    candidates = [
        (floor, walk_index, walk)
        for floor in model.floors
        for walk_index, walk in enumerate(context.walks_by_floor[floor.name])
        if 0 < (floor.arrays["scan_walk"] == walk_index).mean() < 1
    ]
    return [
        ValidationCase(
            floor,
            walk,
            model.predict_fixes(model.extract_readings(walk.trace), floor, walk_index),
            model.tracker(walk.trace),
            floor.get_landmarks(walk_index),
        )
        for floor, walk_index, walk in candidates[:: max(2, 1 + len(candidates) // MAX_CASES)]
    ]


def compute_total_error(predictions: np.ndarray, ground_truth: np.ndarray) -> float:
    """Return the sum of the distances between `predictions` and `ground_truth`, both (n, 2)."""
    return float(np.linalg.norm(predictions - ground_truth, axis=1).sum())
