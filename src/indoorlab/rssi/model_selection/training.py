"""Training of an RSSI locator: grouped cross-validation, tuning, calibration and a final fit."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from indoorlab.core import tuning
from indoorlab.fingerprinting.model_selection.fitting import refit_locator
from indoorlab.fingerprinting.models.base import Settings, TrainingRun
from indoorlab.rssi.locator import Locator, ModelConfig
from indoorlab.rssi.model_selection.cross_validation import Validation, cross_validate
from indoorlab.rssi.model_selection.folds import Fold, build_split
from indoorlab.rssi.scans import Survey

DEFAULT_TRIAL_COUNT = 6
_COMPARED_MODELS = ("wknn", "1nn")  # the baselines that take seconds


def train_locator(
    survey: Survey,
    model: str,
    *,
    trials: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    compare: bool = True,
) -> Locator:
    """Tune and calibrate `model` by cross-validation, then fit it to all of `survey`.

    Args:
        survey: The training data. Scans that detect no access point are ignored.
        model: The name of a built-in model, or a plugin.
        trials: The maximum number of hyperparameter trials, for a model that has a search space.
        epochs: The training budget of a model that has a network.
        seed: Determines the folds and the network's training.
        device: Passed to the model. The built-in models use the CPU.
        compare: Whether to validate the nearest-neighbour baselines on the same folds.

    Returns:
        The locator. Its `report` has `split`, a description of the folds; `scans`, the number of
        validation scans; and `errors`, the validation metrics by model name.

    Raises:
        InputError: If `survey` has too few reference points, or `model` is unknown.
    """
    detection_mask = ~np.isnan(survey.scans.rssi).all(axis=1)
    if not detection_mask.all():
        survey = survey[detection_mask]
    split, run = build_split(survey, seed), TrainingRun(seed, device)
    config = ModelConfig(model, {} if epochs is None else {"epochs": epochs}, {})
    trial_count = DEFAULT_TRIAL_COUNT if trials is None else trials
    with threadpool_limits(1):  # so that the result does not depend on the core count
        config, validation = _tune_model(config, survey, split.folds, trial_count, run)
        locator = refit_locator(config, validation.locator, survey, run)
    errors = {str(model): validation.metrics}
    for name in _COMPARED_MODELS if compare else ():
        if name != model:
            baseline_config = ModelConfig(name, {}, {})
            errors[name] = cross_validate(baseline_config, survey, split.folds, run).metrics
    scan_count = sum(len(fold.validation_rows) for fold in split.folds)
    report = {"split": split.description, "scans": scan_count, "errors": errors}
    return replace(locator, report=report)


def _tune_model(
    config: ModelConfig, survey: Survey, folds: list[Fold], trial_count: int, run: TrainingRun
) -> tuple[ModelConfig, Validation]:
    """Return `config` with the settings of least validation error, and their validation."""
    best_trials: list[tuple[ModelConfig, Validation]] = []

    def evaluate_settings(settings: Settings) -> float:
        trial_config = replace(config, tuned_settings=settings)
        trial = trial_config, cross_validate(trial_config, survey, folds, run)
        best_trials[:] = [min([*best_trials, trial], key=lambda pair: pair[1].metrics["mean_m"])]
        return trial[1].metrics["mean_m"]

    space, defaults = config.get_search_space(survey), config.model_type.defaults
    tuning.tune_hyperparameters(evaluate_settings, space, defaults, max(1, trial_count))
    return best_trials[0]
