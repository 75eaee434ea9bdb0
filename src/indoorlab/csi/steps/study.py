"""The workflow steps that tune and train. Their input, the dataset file, has no test positions."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from indoorlab.core import serialization
from indoorlab.core.files import read_json, write_json
from indoorlab.core.provenance import build_run_record, hash_files, merge_run_records
from indoorlab.core.tuning import Trial, get_best_settings
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.method import JOINT_TUNING_METHODS, is_tuned_jointly
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.models.base import History, Settings, TrainingRun
from indoorlab.csi.steps.run_predictions import RunPredictions, combine_runs
from indoorlab.csi.steps.subsampling import subsample_packets
from indoorlab.csi.steps.trainer import Shard, Trainer

_RUN_FILE_TYPE = "training run"


@dataclass(frozen=True)
class TuningResult:
    """The contents of a tuning file."""

    best_settings: Settings = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    is_at_surveyed_points: bool = False  # whether the validation packets were at training points

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the tuning file."""
        return {
            "best": self.best_settings,
            "trials": self.trials,
            "at_surveyed_points": self.is_at_surveyed_points,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> TuningResult:
        """Invert `to_dict`. A missing key gives the field's default."""
        return cls(
            best_settings=data.get("best", {}),
            trials=data.get("trials", []),
            is_at_surveyed_points=data.get("at_surveyed_points", False),
        )


@dataclass(frozen=True)
class RunRecord:
    """A prediction file's record of one saved model that contributed to it."""

    seed: int
    file: str
    decoder: str
    history: History


def tune_model(
    dataset_path: str,
    primary_tuning_paths: str | list[str],
    model_name: str,
    settings: Settings,
    trial_count: int,
    device: str,
    code: str,
    tuning_path: str,
    max_packets: int | None = None,
) -> None:
    """Search a model's hyperparameters, and write the `TuningResult` to `tuning_path` as JSON.

    Args:
        dataset_path: The dataset file from `prepare_dataset`.
        primary_tuning_paths: The held-out split's tuning file, if any; of a list, the first. A
            dataset that tests on folds copies that result instead of searching.
        model_name: The name of a built-in model, or a plugin as `FILE.py:CLASS`.
        settings: The fixed settings, which are excluded from the search.
        trial_count: The maximum number of trials.
        device: The torch device.
        code: The hash of the step's code, which is part of the cache key for resuming.
        tuning_path: The output file. Checkpoints go to the `.progress` directory next to it.
        max_packets: The maximum number of training packets per capture in a trial.
    """
    dataset = Dataset.load(dataset_path)
    progress_directory = Path(tuning_path).with_suffix(".progress")
    if dataset.is_empty:
        result = TuningResult()
    elif primary_tuning_paths and dataset.tests_on_folds:
        primary_path = (
            primary_tuning_paths
            if isinstance(primary_tuning_paths, str)
            else primary_tuning_paths[0]
        )
        result = TuningResult.from_dict(read_json(primary_path))
    else:
        cache_key = hash_files([dataset_path], [settings, max_packets, code])
        run = TrainingRun(0, device, progress_directory / f"{cache_key}.checkpoint")
        config = ModelConfig(model_name, settings, {})
        journal_path = progress_directory / "trials.json"
        train, validation = dataset.get_tuning_split()
        train = subsample_packets(train, lambda count: max_packets or count)
        joint_configs = [
            ModelConfig(method.model, settings | dict(method.settings), {})
            for method in (JOINT_TUNING_METHODS if is_tuned_jointly(model_name) else ())
        ]
        trials = fitting.search_hyperparameters(
            config, train, validation, trial_count, run, journal_path, cache_key, joint_configs
        )
        result = TuningResult(get_best_settings(trials), trials, not dataset.validates_by_points)
    write_json(tuning_path, result.to_dict())


def train_model(
    dataset_path: str,
    tuning_paths: list[str],
    model_name: str,
    settings: Settings,
    survey_percent: int,
    seed_count: int,
    device: str,
    code: str,
    predictions_path: str,
    packet_percent: int = 100,
    first_seed: int = 0,
) -> None:
    """Fit a model for each seed and each fold or origin, and write their test predictions.

    The result equals that of `train_run` for each seed and fold, followed by `merge_runs`.

    Args:
        dataset_path: The dataset file from `prepare_dataset`.
        tuning_paths: Tuning files. The first that was tuned at surveyed points is used, or the
            first of all if there is none. Without any, the model keeps its defaults.
        model_name: The name of a built-in model, or a plugin as `FILE.py:CLASS`.
        settings: The fixed settings, which override the tuned ones.
        survey_percent: The percentage of each point's training data to use.
        seed_count: The number of models for each fold or origin, or for the only split.
        device: The torch device.
        code: The hash of the step's code, which is part of the saved models' cache key.
        predictions_path: The output file. Without its suffix, it is the models' directory.
        packet_percent: The percentage of each training capture's packets to use.
        first_seed: The seed of the first model. Every further model has the next seed.
    """
    start_time = time.monotonic()
    trainer = _build_trainer(
        dataset_path, tuning_paths, model_name, settings, survey_percent, packet_percent,
        first_seed, device, code, predictions_path,
    )  # fmt: skip
    runs_by_seed = [trainer.train_runs(seed_index, Shard()) for seed_index in range(seed_count)]
    record = _build_record(trainer, start_time)
    _write_predictions(predictions_path, record, runs_by_seed)


def train_run(
    dataset_path: str,
    tuning_paths: list[str],
    calibration_paths: list[str],
    model_name: str,
    settings: Settings,
    survey_percent: int,
    packet_percent: int,
    first_seed: int,
    seed: str,
    fold: str,
    shard_count: int,
    device: str,
    code: str,
    run_path: str,
) -> None:
    """Fit one seed of one fold or origin, and write its test predictions to `run_path`.

    `seed` counts from 0. If the split has more than `shard_count` folds, the job also fits every
    `shard_count`-th fold after `fold`, so the results do not depend on `shard_count`.
    `calibration_paths` are the outputs of `fit_calibration_fold`; if the split needs those folds
    and the list is empty, the job fits them itself. `train_model` describes the other parameters.
    """
    start_time = time.monotonic()
    trainer = _build_trainer(
        dataset_path, tuning_paths, model_name, settings, survey_percent, packet_percent,
        first_seed, device, code, run_path,
    )  # fmt: skip
    directories = [Path(path).with_suffix("") for path in calibration_paths]
    trainer = replace(trainer, calibration_directories=directories)
    runs = trainer.train_runs(int(seed), Shard(int(fold), shard_count))
    arrays: serialization.Arrays = {}
    for index, run in enumerate(runs):
        arrays |= serialization.add_prefix(str(index), run.to_arrays())
    header = {
        "seed_index": int(seed),
        "runs": [run.header for run in runs],
        "record": _build_record(trainer, start_time),
    }
    serialization.write_arrays(run_path, _RUN_FILE_TYPE, header, arrays)


def fit_calibration_fold(
    dataset_path: str,
    tuning_paths: list[str],
    model_name: str,
    settings: Settings,
    survey_percent: int,
    packet_percent: int,
    first_seed: int,
    fold: str,
    shard_count: int,
    device: str,
    code: str,
    calibration_path: str,
) -> None:
    """Fit one of the folds that select the epoch, decoder and radius for all seeds.

    `calibration_path` gets the model's path and its validation error, as JSON. `train_run`
    describes the other parameters.
    """
    trainer = _build_trainer(
        dataset_path, tuning_paths, model_name, settings, survey_percent, packet_percent,
        first_seed, device, code, calibration_path,
    )  # fmt: skip
    locators = trainer.fit_calibration_folds(Shard(int(fold), shard_count))
    records = [locator.report | {"validation_m": locator.validation_m} for locator in locators]
    write_json(calibration_path, records)


def merge_runs(run_paths: list[str], predictions_path: str) -> None:
    """Combine the outputs of `train_run`, for every seed and fold, into one prediction file."""
    runs_by_seed, records = defaultdict[int, list[RunPredictions]](list), []
    for path in run_paths:
        header, arrays = serialization.read_arrays(path, _RUN_FILE_TYPE)
        records.append(header["record"])
        runs_by_seed[header["seed_index"]] += [
            RunPredictions.from_arrays(run, serialization.extract_prefixed(str(index), arrays))
            for index, run in enumerate(header["runs"])
        ]
    sorted_runs = [
        sorted(runs_by_seed[seed_index], key=lambda run: run.header["fold"])
        for seed_index in sorted(runs_by_seed)
    ]
    _write_predictions(predictions_path, merge_run_records(records), sorted_runs)


def _build_trainer(
    dataset_path: str,
    tuning_paths: list[str],
    model_name: str,
    settings: Settings,
    survey_percent: int,
    packet_percent: int,
    first_seed: int,
    device: str,
    code: str,
    output_path: str,
) -> Trainer:
    """Return a trainer that saves its models in the directory `output_path` without its suffix."""
    tuning_result = max(
        (TuningResult.from_dict(read_json(path)) for path in tuning_paths),
        key=lambda result: result.is_at_surveyed_points,
        default=TuningResult(),
    )
    config = ModelConfig(model_name, settings, tuning_result.best_settings)
    budget = survey_percent, packet_percent, first_seed
    data_hash = hash_files([dataset_path])
    cache_key = hash_files([], [data_hash, asdict(config), *budget, code])
    dataset, directory = Dataset.load(dataset_path), Path(output_path).with_suffix("")
    return Trainer(dataset, data_hash, config, *budget, device, cache_key, directory)


def _build_record(trainer: Trainer, start_time: float) -> dict[str, Any]:
    return build_run_record({}, [], trainer.device, start_time) | {"data_hash": trainer.data_hash}


def _write_predictions(
    path: str, record: dict[str, Any], runs_by_seed: Sequence[Sequence[RunPredictions]]
) -> None:
    """Write a prediction file, whose header adds a description of the models to `record`."""
    runs_by_seed = list(filter(None, runs_by_seed))  # a split without test packets has no runs
    run_headers = [run.header for runs in runs_by_seed for run in runs]
    header: dict[str, Any] = record | {
        "settings": run_headers[-1]["settings"] if run_headers else {},
        "runs": [run["record"] for run in run_headers],
        "parameters": run_headers[-1]["parameters"] if run_headers else 0,
        "validation_m": [run["validation_m"] for run in run_headers],
    }
    serialization.write_arrays(path, "prediction file", header, combine_runs(runs_by_seed))
