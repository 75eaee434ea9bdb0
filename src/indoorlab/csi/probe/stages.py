"""The probes of the CSI readers, the splits, the trainer, the tuner and the workflow steps."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from indoorlab.core import serialization, training, tuning
from indoorlab.core.files import read_json
from indoorlab.core.protocols import SplitName
from indoorlab.csi.data import correlation
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.method import JOINT_TUNING_METHODS, Method
from indoorlab.csi.models.base import Settings
from indoorlab.csi.probe.limits import get_split_limits
from indoorlab.csi.probe.methods import probe_method, use_portable_dropout
from indoorlab.csi.probe.rooms import POINTS, build_layout, simulate_csi, write_sheets
from indoorlab.csi.readers import read_capture
from indoorlab.csi.steps import study
from indoorlab.csi.steps.prepare import SPLIT_FUNCTIONS, WINDOW_LENGTH, prepare_dataset

ProbeParts = dict[str, Any]  # arrays or JSON values, by part name

_STUB_MODELS_PATH = Path(__file__).parent / "plugins/stub_models.py"
_PACKET_LIMITS = {"train": 5, "validation": 3, "test": 4}
_ROLLING_SPLIT = "rolling"  # the held-out split with rolling origins
# A sheet, a split and a survey percentage for each code path through the steps.
_STUDY_CASES = (
    ("two sessions", SplitName.HELD_OUT, 100),
    ("two sessions", SplitName.BESIDE, 100),
    ("one capture a point", SplitName.HELD_OUT, 100),
    ("marked", SplitName.HELD_OUT, 60),
    ("sessions", _ROLLING_SPLIT, 100),
    ("walks", SplitName.HELD_OUT, 100),
)


def run_probes(methods: Iterable[Method], captures_directory: Path) -> dict[str, ProbeParts]:
    """Run every CSI probe, and return the parts of each by probe name.

    Args:
        methods: The built-in methods to probe.
        captures_directory: Holds sample captures in every format, for the readers' probes.
    """
    probes = _probe_readers(captures_directory)
    with TemporaryDirectory() as temporary_directory, use_portable_dropout():
        directory = Path(temporary_directory)
        probes["splits"] = _probe_splits(directory)
        probes["steps"] = _probe_steps(directory, "Ridge", trial_count=2)
        probes["network steps"] = _probe_steps(directory, "Linear", trial_count=0)
        probes["joint tuning"] = _probe_joint_tuning(directory)
    probes |= {"tuning": _probe_tuning(), "training": _probe_training()}
    return probes | {method.name: probe_method(method) for method in methods}


def _probe_readers(captures_directory: Path) -> dict[str, ProbeParts]:
    probes: dict[str, ProbeParts] = defaultdict(dict)
    for path in sorted(captures_directory.glob("[!.]*")):
        if path.is_file() and path.suffix not in (".py", ".md"):
            capture = read_capture(path)
            probes[f"{capture.format} reader"] |= {
                f"the values of {path.name}": capture.csi,
                f"the frequencies of {path.name}": capture.frequency_ratio - 1,
                f"the account of {path.name}": [capture.stream_count, capture.dropped],
            }
    probes["array reader"]["the values of flat Intel rows"] = _read_flat_intel_rows()
    return dict(probes)


def _read_flat_intel_rows() -> np.ndarray:
    """Write and read a capture in H-WILD's layout, whose level comes from the RSSI and the AGC."""
    csi = simulate_csi(POINTS[0], 5, build_layout(3, 30), seed=0).reshape(5, -1)
    with TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "rows.npz")
        np.savez(path, csi=csi, rssi=30 + np.arange(15).reshape(5, 3), agc=20 + np.arange(5))
        return read_capture(path).csi


def _probe_splits(directory: Path) -> ProbeParts:
    """Write the sheets and their datasets to `directory`, and return each split's packets."""
    parts: ProbeParts = {}
    for name, sheet_path in write_sheets(directory).items():
        for split in [*SPLIT_FUNCTIONS, _ROLLING_SPLIT] if name == "sessions" else SPLIT_FUNCTIONS:
            dataset_path, truth_path = directory / f"{name} {split}", directory / "truth.json"
            split_name = SplitName.HELD_OUT if split == _ROLLING_SPLIT else SplitName(split)
            origin_count = 2 if split == _ROLLING_SPLIT else 0
            prepare_dataset(
                str(sheet_path),
                split_name,
                _PACKET_LIMITS,
                str(dataset_path),
                str(truth_path),
                unsurveyed_packets=4,
                origin_count=origin_count,
            )
            dataset, captures = Dataset.load(dataset_path), read_json(truth_path)["captures"]
            surveys = [dataset.train, dataset.validation, *dataset.get_tuning_split()]
            test_sets = [dataset.test]
            for fold in map(dataset.build_fold, range(dataset.fold_count)):
                surveys += [fold.train, fold.validation, fold.held_out]
                test_sets.append(fold.test)
            for origin_dataset in map(dataset.slice_at_origin, range(origin_count)):
                surveys += [origin_dataset.train, origin_dataset.validation]
                test_sets.append(origin_dataset.test)
            packets = [*test_sets, *(survey.packets for survey in surveys)]
            parts[f"the {split} split of {name}"] = [
                [(capture["rule"], capture["protocol"]) for capture in captures],
                [(part.capture_indices.tolist(), part.packet_indices.tolist()) for part in packets],
                [survey.positions.round(4).tolist() for survey in surveys],
            ]
    train = Dataset.load(directory / f"sessions {SplitName.HELD_OUT}").train
    capture_indices = np.arange(train.packets.capture_indices.max() + 1)
    correlations = correlation.compute_packet_correlations(train, capture_indices)
    weights = np.random.RandomState(0).randint(1, 3, (3, len(np.unique(train.positions, axis=0))))
    long_range_correlations = correlation.bootstrap_long_range_correlation(
        train, lambda _: weights / weights.mean(1, keepdims=True)
    )
    return parts | {
        "the packets": train.packets.csi,
        "their windows": train.packets.get_window_amplitudes(WINDOW_LENGTH),
        "their correlations": np.r_[*correlations.values(), *long_range_correlations],  # ty: ignore[invalid-argument-type]
        "its limits": get_split_limits(),
    }


def _probe_steps(directory: Path, class_name: str, trial_count: int) -> ProbeParts:
    """Tune and train the stub model `class_name` on the datasets that `_probe_splits` wrote."""
    model_name, parts = f"{_STUB_MODELS_PATH}:{class_name}", ProbeParts()
    settings = {
        "epochs": 2,
        "batch_size": 32,
        "learning_rate": 0.01,
    }  # training stalls at this rate
    for sheet, split, survey_percent in _STUDY_CASES:
        dataset_path = str(directory / f"{sheet} {split}")
        tuning_path = f"{dataset_path} {class_name}.json"
        predictions_path = f"{dataset_path} {class_name}.predictions"
        study.tune_model(
            dataset_path,
            [],
            model_name,
            settings,
            trial_count,
            "cpu",
            "",
            tuning_path,
            max_packets=4,
        )
        study.train_model(
            dataset_path,
            [tuning_path],
            model_name,
            settings,
            survey_percent,
            2,
            "cpu",
            "",
            predictions_path,
            packet_percent=80,
            first_seed=3,
        )
        predictions = serialization.read_arrays(predictions_path, "prediction file")[1]
        parts |= {
            f"each {name} under {split} of {sheet}": predictions[name]
            for name in sorted(predictions)
        }
    return parts


def _probe_joint_tuning(directory: Path) -> ProbeParts:
    """Run the tuning that MHSA and MHSA-EC share, on a dataset that `_probe_splits` wrote."""
    dataset_path, tuning_path = (
        directory / f"two sessions {SplitName.HELD_OUT}",
        directory / "joint",
    )
    settings: Settings = {"epochs": 1, "batch_size": 64}
    study.tune_model(str(dataset_path), [], "mhsa-ec", settings, 2, "cpu", "", str(tuning_path), 2)
    trials = read_json(tuning_path)["trials"]
    return {
        "its methods": list(map(asdict, JOINT_TUNING_METHODS)),
        "its trials": [trial["settings"] for trial in trials],
        "its errors": np.array([trial["loss"] for trial in trials]),
    }


def _probe_tuning() -> ProbeParts:
    def compute_loss(settings: dict[str, Any]) -> float:
        return abs(settings["size"] - 11.3) + (settings["kind"] == "a")

    space: dict[str, list[Any]] = {"size": [1, 2, 4, 8, 16, 32], "kind": ["a", "b", "c"]}
    trials = tuning.tune_hyperparameters(
        compute_loss, space, {"size": 2, "kind": "a"}, max_trials=7
    )

    def simulate_trial(settings: dict[str, Any], pruner: tuning.MedianPruner) -> float:
        errors = [compute_loss(settings) + 8 / epoch + epoch % 3 for epoch in range(1, 13)]
        epoch_count = next(
            (count for count in range(1, 13) if pruner.should_prune(errors[:count], 12)), 12
        )
        return min(errors[:epoch_count])

    pruned_trials = tuning.tune_with_pruning(
        simulate_trial, space, {"size": 2, "kind": "a"}, max_trials=7
    )
    settings = tuning.get_best_settings(trials)
    return {
        "its trials": trials,
        "its choice": settings,
        "its trials with early stops": pruned_trials,
    }


def _probe_training() -> ProbeParts:
    """Train with scripted validation errors, which trigger early stopping and a weight restore."""
    torch.manual_seed(0)
    network = training.init_glorot(torch.nn.Linear(4, 2))
    inputs = torch.from_numpy(np.random.RandomState(0).standard_normal((40, 4))).float()
    validation_errors = iter([3.0, 1.0, 2.0, 1.0, 4.0, 5.0, 6.0, *[0.0] * 5])
    history = training.train_network(
        network,
        lambda: [inputs],
        lambda batch: (network(batch) - batch[:, :2]).square().mean() / 1000,
        training.Schedule(12, 8, 0.05, patience=3, weight_decay=0.1, seed=1),
        lambda: next(validation_errors),
    )
    return {"its loss": np.array([epoch["loss"] for epoch in history])} | {
        f"its final {name}": values for name, values in training.get_weights(network).items()
    }
