"""A positioner that uses gradient-boosted trees, fitted per floor and tuned per site."""

from dataclasses import asdict

import numpy as np

from indoorlab.core.tuning import Hyperparameters
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.positioning import boosted_trees
from indoorlab.traces.positioning.scan_table import ScanTable
from indoorlab.traces.stages.base import Fix, FoldContext, Query
from indoorlab.traces.stages.validation_split import (
    EnsembleMember,
    ValidationSplit,
    compute_total_error,
    is_tuning_enabled,
    tune_learner,
)


class BoostedTreesPositioner(EnsembleMember):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        self.split, self.settings = ValidationSplit.from_context(context), boosted_trees.Settings()
        if is_tuning_enabled(context):
            initial_settings, trial_count = asdict(self.settings), context.settings.learner_trials
            best_params, self._validation_predictions = tune_learner(
                self._run_trial, boosted_trees.SEARCH_SPACE, initial_settings, trial_count
            )
            self.settings = boosted_trees.Settings(**best_params)

    def _fit_trees(
        self, scans: ScanTable, floor_index: int, settings: boosted_trees.Settings
    ) -> boosted_trees.BoostedTreesRegressor:
        budget = self.context.settings
        return boosted_trees.BoostedTreesRegressor(
            scans[scans.floor_indices == floor_index], settings, budget.trees, budget.seed
        )

    def _run_trial(self, params: Hyperparameters) -> tuple[float, np.ndarray]:
        training, validation = self.split.training, self.split.validation
        positions = np.empty_like(validation.positions)
        for floor_index in np.unique(validation.floor_indices):
            floor_mask = validation.floor_indices == floor_index
            trees = self._fit_trees(training, floor_index, boosted_trees.Settings(**params))
            positions[floor_mask] = trees.predict(validation.vectors[floor_mask])
        return compute_total_error(positions, validation.positions), positions

    def get_validation_predictions(self) -> np.ndarray:
        return self._validation_predictions

    def get_fitted_parameters(self) -> dict[str, float]:
        return {f"lightgbm_{key}": value for key, value in asdict(self.settings).items()}

    def fit_floor(self, floor: FloorModel) -> None:
        floor_names = [floor_model.name for floor_model in self.context.model.floors]
        floor_index = floor_names.index(floor.name)
        self.trees = self._fit_trees(self.split.scans, floor_index, self.settings)

    def locate_query(self, query: Query) -> Fix:
        positions = self.trees.predict(query.readings.to_vectors()[:, self.context.wifi_columns])
        return Fix(query.floor, Track(query.readings.scan_times, positions))
