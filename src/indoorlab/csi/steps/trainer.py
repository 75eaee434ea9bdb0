"""Trains a method's models, and saves each as it finishes so that an interrupted job resumes."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.csi.data.dataset import Dataset, Fold
from indoorlab.csi.data.packets import Survey
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.model_selection.cross_validation import CrossValidator, FittedFold
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.steps.run_predictions import RunPredictions
from indoorlab.csi.steps.subsampling import subsample_packets, subsample_survey

logger = logging.getLogger(__name__)

PAPER_LEARNING_RATE = 0.0005
CALIBRATION_FOLD_COUNT = 3  # used when folds only select the epoch, decoder and radius
# The final loss, as a fraction of chance level, above which training has stalled. The cells of a
# walking survey adjoin, so there a healthy network still ends near half of chance level.
STALLED_LOSS_FRACTION, STALLED_WALK_LOSS_FRACTION = 0.25, 0.75


@dataclass(frozen=True)
class Shard:
    """Selects every `count`-th fold or origin from `index`. A split without folds has fold 0."""

    index: int = 0
    count: int = 1

    def select_folds(self, fold_indices: range) -> list[int]:
        """Return those of `fold_indices` that belong to this shard."""
        return [index for index in fold_indices if index % self.count == self.index]


@dataclass(frozen=True)
class Trainer:
    """Fits one method on one split. A saved model with the same `cache_key` is reused."""

    dataset: Dataset
    data_hash: str  # of the dataset's file
    config: ModelConfig
    survey_percent: int
    packet_percent: int
    first_seed: int
    device: str
    cache_key: str
    directory: Path  # of the saved models
    # Where other jobs have saved the calibration folds, one directory for each shard.
    calibration_directories: Sequence[Path] = ()

    def train_runs(self, seed_index: int, shard: Shard) -> list[RunPredictions]:
        """Fit repeat `seed_index` of the folds or origins in `shard`, and predict their tests."""
        dataset, runs = self.dataset, list[RunPredictions]()
        predict = partial(RunPredictions.from_locator, with_windows=bool(dataset.train.cell_size_m))
        if dataset.is_empty:
            return runs
        if origins := dataset.origins:
            for index in shard.select_folds(range(origins.origin_count)):
                origin = self._subsample_dataset(dataset.slice_at_origin(index))
                locator = self._fit_with_retry(
                    self.directory / _get_run_name("origin", index, seed_index),
                    seed_index * origins.origin_count + index,
                    self.config,
                    origin,
                )
                runs.append(predict(locator, origin.test, index))
        elif dataset.tests_on_folds:
            folds = self._cross_validate(dataset.fold_count, shard, seed_index).folds
            indices = shard.select_folds(range(dataset.fold_count))
            for index, fold in zip(indices, folds, strict=True):
                sets = [fold.unsurveyed_set, *fold.surveyed_sets]
                runs.append(predict(fold.locator, fold.test, index, calibration_sets=sets))
        elif shard.select_folds(range(1)):
            runs.append(predict(self._fit_seed(seed_index), dataset.test, 0))
        return runs

    def fit_calibration_folds(self, shard: Shard) -> list[Locator]:
        """Fit the folds in `shard` that select the epoch, decoder and radius, if there are any."""
        dataset = self.dataset
        if dataset.is_empty or dataset.tests_on_folds or not dataset.validates_by_points:
            return []
        return [fold.locator for fold in self._cross_validate(CALIBRATION_FOLD_COUNT, shard).folds]

    def _subsample_dataset(self, dataset: Dataset) -> Dataset:
        survey = subsample_survey(dataset.train, self.survey_percent)
        train = subsample_packets(survey, lambda count: count * self.packet_percent // 100)
        return replace(dataset, train=train)

    def _cross_validate(self, max_folds: int, shard: Shard, seed_index: int = 0) -> CrossValidator:
        directories = self.calibration_directories or [self.directory]

        def fit_fold(config: ModelConfig, fold: Fold) -> Locator:
            directory = directories[fold.index % len(directories)]
            run_index = seed_index * self.dataset.fold_count + fold.index
            stem_path = directory / _get_run_name("fold", fold.index, seed_index)
            return self._fit_with_retry(stem_path, run_index, config, fold)

        def map_folds(run_fold: Callable[[int], FittedFold], indices: range) -> list[FittedFold]:
            return list(map(run_fold, shard.select_folds(indices)))

        dataset = self._subsample_dataset(self.dataset)
        return CrossValidator(dataset, self.config, fit_fold, max_folds, map_folds)

    def _fit_seed(self, seed_index: int) -> Locator:
        """Fit the model of a split that has one test set.

        If the split validates by points, cross-validation selects the epoch, decoder and radius,
        and the model is then fitted on all training points.
        """
        stem_path = self.directory / f"seed{seed_index}"
        if not self.dataset.validates_by_points:
            dataset = self._subsample_dataset(self.dataset)
            return self._fit_with_retry(stem_path, seed_index, self.config, dataset)
        cross_validator = self._cross_validate(CALIBRATION_FOLD_COUNT, Shard())
        consensus_locator = cross_validator.select_consensus_locator()
        config = replace(self.config, fixed_settings=consensus_locator.model.settings)

        def refit_consensus(run: TrainingRun) -> Locator:
            run = replace(run, last_epoch=cross_validator.select_last_epoch())
            train = cross_validator.dataset.train
            return fitting.refit_locator(config, consensus_locator, train, run)

        return self._load_or_fit_locator(stem_path, seed_index, refit_consensus)

    def _fit_with_retry(
        self, stem_path: Path, run_index: int, config: ModelConfig, split: Dataset | Fold
    ) -> Locator:
        """Fit a locator. If training stalls, retry at the paper's rate and keep the better one."""
        surveys = split.train, split.validation
        fit_locator = partial(fitting.fit_locator, config, *surveys)
        locator = self._load_or_fit_locator(stem_path, run_index, fit_locator)
        if not is_training_stalled(locator, split.train):
            return locator
        retry_config = replace(
            config, fixed_settings=config.fixed_settings | {"learning_rate": PAPER_LEARNING_RATE}
        )
        retry_locator = self._load_or_fit_locator(
            stem_path.with_name(f"{stem_path.name}-slower"),
            run_index,
            partial(fitting.fit_locator, retry_config, *surveys),
        )
        return min(locator, retry_locator, key=lambda locator: locator.validation_m)

    def _load_or_fit_locator(
        self, stem_path: Path, run_index: int, fit_locator: Callable[[TrainingRun], Locator]
    ) -> Locator:
        """Return the model at `stem_path` with the suffix .model, fitting it first if necessary."""
        model_path, seed = stem_path.with_suffix(".model"), self.first_seed + run_index
        try:
            locator = Locator.load(model_path, plugin=self.config.name)
            if locator.report.get("identity") == self.cache_key:
                return locator
        except InputError, RuntimeError, KeyError, TypeError:
            pass  # the file is missing, corrupt, or was written by different code
        locator = fit_locator(
            TrainingRun(seed, self.device, model_path.with_suffix(f".{self.cache_key}.checkpoint"))
        )
        locator.report = {"identity": self.cache_key, "seed": seed, "file": str(model_path)}
        locator.save(model_path, force=True)
        logger.info(f"{stem_path.name}: {locator.validation_m:.3f} m on validation")
        return locator


def _get_run_name(prefix: str, index: int, seed_index: int) -> str:
    return f"{prefix}{index}-seed{seed_index}"


def is_training_stalled(locator: Locator, train: Survey) -> bool:
    """Return True if a high learning rate left the final loss on `train` too near chance level.

    A rate tuned at one depth can be too high for another, and comparing such a `locator` would
    attribute the optimiser's failure to the architecture. Only rates above the paper's count.
    """
    if not locator.history or locator.model.settings["learning_rate"] <= PAPER_LEARNING_RATE:
        return False
    fraction = STALLED_WALK_LOSS_FRACTION if train.cell_size_m else STALLED_LOSS_FRACTION
    return bool(locator.history[-1]["loss"] > fraction * np.log(len(locator.model.points)))
