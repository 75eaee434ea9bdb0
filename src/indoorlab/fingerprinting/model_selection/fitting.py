"""Fitting, radius calibration and hyperparameter search for one model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from indoorlab.core import tuning
from indoorlab.fingerprinting.inference.calibration import CalibrationSet
from indoorlab.fingerprinting.inference.estimate import concatenate_estimates
from indoorlab.fingerprinting.inference.locator import Locator
from indoorlab.fingerprinting.models.base import Model, Settings, TrainingRun
from indoorlab.fingerprinting.survey import Survey, compute_shared_point_mask


@dataclass(frozen=True)
class ModelConfig[ModelT: Model[Any, Any, Any], LocatorT: Locator[Any, Any]](ABC):
    """A model's name or `FILE.py:CLASS`, with its fixed and its tuned settings."""

    name: str
    fixed_settings: Settings
    tuned_settings: Settings

    @property
    @abstractmethod
    def locator_type(self) -> type[LocatorT]:
        """The locator class of the signal, whose registry resolves `name`."""

    @property
    def model_type(self) -> type[ModelT]:
        return self.locator_type.registry.load_model_class(self.name)

    @property
    def settings(self) -> Settings:
        """The tuned settings, updated with `override_settings`."""
        return self.tuned_settings | self.override_settings

    @property
    def override_settings(self) -> Settings:
        """The fixed settings, or none if the model does not accept a training budget."""
        return self.fixed_settings if self.model_type.accepts_budget else {}

    def get_search_space(self, survey: Survey) -> dict[str, list[Any]]:
        """Return the model's search space for `survey`, without the `override_settings`."""
        space = self.model_type.select_class(survey).space
        return {key: space[key] for key in space if key not in self.override_settings}

    def build_model(self, survey: Survey) -> ModelT:
        """Return an unfitted model for the layout and the reference points of `survey`."""
        model_type = self.model_type.select_class(survey)
        return model_type(model_type.get_samples(survey).layout, survey.points, self.settings)


def fit_locator[LocatorT: Locator[Any, Any]](
    config: ModelConfig[Any, LocatorT], train: Survey, validation: Survey, run: TrainingRun
) -> LocatorT:
    """Fit the model of `config` on `train`, with the seed and device of `run`.

    Returns:
        A locator with the decoder of least mean error on `validation`, and with its radius
        calibrated on `validation`.
    """
    model = config.build_model(train)
    history = model.fit(train, validation, run)
    candidates = [
        config.locator_type(config.name, model, decoder, 0.0, 0.0, history)
        for decoder in model.decoders
    ]
    chunk_estimates = [
        [
            replace(model.decode_predictions(raw_predictions, decoder), belief=None)
            for decoder in model.decoders
        ]
        for raw_predictions in candidates[0].iter_raw_predictions(model.get_samples(validation))
    ]
    calibrated_locators = []
    for candidate, chunks in zip(candidates, zip(*chunk_estimates, strict=True), strict=True):
        calibration_set = CalibrationSet.from_estimate(
            concatenate_estimates(chunks), validation.positions, candidate.min_radius_m
        )
        candidate.validation_m = float(calibration_set.errors.mean())
        calibrated_locators.append(candidate.calibrate_radius(calibration_set))
    return min(calibrated_locators, key=lambda candidate: candidate.validation_m)


def refit_locator[LocatorT: Locator[Any, Any]](
    config: ModelConfig[Any, LocatorT],
    validated_locator: LocatorT,
    survey: Survey,
    run: TrainingRun,
) -> LocatorT:
    """Return `validated_locator` with a new model of `config`, fitted on all of `survey`.

    The decoder and the calibration are kept. There is no validation data, so early stopping can
    only come from `run.last_epoch`.
    """
    model = config.build_model(survey)
    model.copy_calibration(validated_locator.model)
    model.fit(survey, survey[:0], run)
    return replace(validated_locator, model=model)


def search_hyperparameters(
    config: ModelConfig[Any, Any],
    train: Survey,
    validation: Survey,
    trial_count: int,
    run: TrainingRun,
    journal_path: Path | None = None,
    cache_key: str = "",
    joint_configs: Sequence[ModelConfig[Any, Any]] = (),
) -> list[tuning.Trial]:
    """Search the model's space for the least validation error, starting from its defaults.

    Args:
        config: The model. Its `override_settings` are excluded from the search.
        train: The training data of every trial.
        validation: The data that scores each trial.
        trial_count: The maximum number of trials.
        run: The seed, device and checkpoint of every trial.
        journal_path: A file of completed trials, from which an interrupted search resumes.
        cache_key: Identifies the search's inputs, so that a stale journal is ignored.
        joint_configs: Models that share the result. If there are any, a trial fits each of them
            instead of `config`, and its loss is their mean error.

    Returns:
        The completed trials. There are none if the space is empty, or if the model can only be
        tuned at reference points and `validation` shares none with `train`.
    """
    model_type = config.model_type.select_class(train)
    space = config.get_search_space(train)
    if (
        model_type.tunes_at_reference_points
        and not compute_shared_point_mask(train, validation).any()
    ):
        return []  # `validation` cannot distinguish the settings

    def evaluate_trial(settings: Settings, pruner: tuning.MedianPruner) -> float:
        # A checkpoint and a pruner each belong to one network.
        trial_run = replace(run, checkpoint=None) if joint_configs else replace(run, pruner=pruner)
        trial_configs = (
            replace(trial_config, tuned_settings=settings)
            for trial_config in joint_configs or [config]
        )
        return fmean(
            fit_locator(trial_config, train, validation, trial_run).validation_m
            for trial_config in trial_configs
        )

    max_trials = trial_count if space else 0
    return tuning.tune_with_pruning(
        evaluate_trial, space, model_type.defaults, max_trials, journal_path, cache_key
    )
