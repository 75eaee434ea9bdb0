"""A positioner that uses site-wide MLPs or LSTMs, which predict the floor too."""

from dataclasses import asdict

import numpy as np

from indoorlab.core.tuning import Hyperparameters
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.positioning import networks
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M
from indoorlab.traces.stages.base import Fix, FoldContext, Query
from indoorlab.traces.stages.validation_split import (
    EnsembleMember,
    ValidationSplit,
    compute_total_error,
    is_tuning_enabled,
    tune_learner,
)

_TRIAL_EPOCH_FRACTION = 0.5  # of `network_epochs`, for each tuning trial


class NeuralPositioner(EnsembleMember):
    def __init__(self, context: FoldContext, is_recurrent: bool) -> None:
        super().__init__(context)
        self.is_recurrent, self.settings = is_recurrent, networks.Settings()
        split, budget = ValidationSplit.from_context(context), context.settings
        ensemble_size = budget.network_copies
        seeds = range(budget.seed * ensemble_size, (budget.seed + 1) * ensemble_size)
        if is_tuning_enabled(context):
            self._tune_hyperparameters(split, seeds[0])
        training_data = networks.TrainingData(split.scans)
        self.ensemble = networks.NetworkEnsemble(
            training_data, is_recurrent, self.settings, budget.network_epochs, seeds
        )

    def _tune_hyperparameters(self, split: ValidationSplit, seed: int) -> None:
        training_data = networks.TrainingData(split.training)
        walks = list(split.validation.iter_walks())
        epochs = max(1, round(_TRIAL_EPOCH_FRACTION * self.context.settings.network_epochs))
        levels = np.array([floor.level for floor in self.context.model.floors])

        def run_trial(params: Hyperparameters) -> tuple[float, np.ndarray]:
            settings = networks.Settings(**params)
            ensemble = networks.NetworkEnsemble(
                training_data, self.is_recurrent, settings, epochs, [seed]
            )
            score, predictions = 0.0, []
            for walk in walks:
                floor_index, positions = ensemble.predict(walk.vectors)
                floor_error = np.abs(levels[floor_index] - levels[walk.floor_indices]).sum()
                position_error = compute_total_error(positions, walk.positions)
                score += position_error + FLOOR_PENALTY_M * floor_error
                predictions.append(positions)
            return float(score), np.vstack(predictions)

        trial_count = self.context.settings.learner_trials
        best_params, self._validation_predictions = tune_learner(
            run_trial, networks.SEARCH_SPACE, asdict(self.settings), trial_count
        )
        self.settings = networks.Settings(**best_params)

    def get_validation_predictions(self) -> np.ndarray:
        return self._validation_predictions

    def get_fitted_parameters(self) -> dict[str, float]:
        name = "lstm" if self.is_recurrent else "mlp"
        return {f"{name}_{key}": value for key, value in asdict(self.settings).items()}

    def locate_query(self, query: Query) -> Fix:
        vectors = query.readings.to_vectors()[:, self.context.wifi_columns]
        floor_index, positions = self.ensemble.predict(vectors)
        floor = self.context.model.floors[floor_index]
        return Fix(floor, Track(query.readings.scan_times, positions))
