"""Training divided into jobs gives the predictions of training in one job."""

from types import SimpleNamespace

import numpy as np
import pytest

from indoorlab.core import serialization
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.model_selection.cross_validation import CrossValidator
from indoorlab.csi.model_selection.fitting import ModelConfig, fit_locator
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.probe.rooms import write_sheets
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.csi.steps import study
from indoorlab.csi.steps.prepare import prepare_dataset
from indoorlab.csi.steps.trainer import is_training_stalled
from indoorlab.runner.jobs.split_shapes import compute_shapes

PACKET_LIMITS = {"train": 5, "validation": 3, "test": 4}
ARGUMENTS = {
    "tuning_paths": [],
    "model_name": "cnn1d",
    "settings": {"epochs": 1, "batch_size": 64, "channels": 4},
    "survey_percent": 100,
    "packet_percent": 100,
    "first_seed": 3,
    "device": "cpu",
    "code": "",
}


@pytest.fixture(scope="module")
def sheet_paths(tmp_path_factory):
    return write_sheets(tmp_path_factory.mktemp("sheets"))


def write_dataset(sheet_path, split, directory, origin_count=0):
    paths = str(directory / "dataset"), str(directory / "truth")
    prepare_dataset(str(sheet_path), split, PACKET_LIMITS, *paths, origin_count=origin_count)
    return paths[0]


def train_in_jobs(dataset_path, directory, fold_count, calibration_count):
    """Run the jobs of two seeds in reverse order, and return the merged prediction file."""
    arguments = ARGUMENTS | {"dataset_path": dataset_path}
    calibration_paths = [f"{directory}/c{fold}.json" for fold in range(calibration_count)]
    for fold, path in enumerate(calibration_paths):
        study.fit_calibration_fold(
            **arguments, fold=str(fold), shard_count=calibration_count, calibration_path=path
        )
    arguments |= {"calibration_paths": calibration_paths, "shard_count": fold_count}
    run_paths = []
    for seed in "10":
        for fold in map(str, reversed(range(fold_count))):
            run_paths.append(f"{directory}/{seed}-{fold}.run")
            study.train_run(**arguments, seed=seed, fold=fold, run_path=run_paths[-1])
    study.merge_runs(run_paths, f"{directory}/merged")
    return serialization.read_arrays(f"{directory}/merged", "prediction file")


@pytest.mark.parametrize(
    ("sheet", "split", "origin_count", "expected_counts", "job_count"),
    [
        ("one capture a point", "held-out", 0, (5, 0), 5),
        ("two sessions", "beside", 0, (5, 0), 2),  # fewer jobs than folds
        ("two sessions", "random", 0, (1, 0), 2),  # more jobs than folds
        ("marked", "held-out", 0, (1, 3), 1),
        ("sessions", "held-out", 2, (2, 0), 2),
        ("walks", "held-out", 0, (3, 0), 3),
    ],
)
def test_merged_jobs_equal_one_job_and_train_no_model_twice(
    sheet_paths, tmp_path, sheet, split, origin_count, expected_counts, job_count
):
    shape = compute_shapes(read_sheet(sheet_paths[sheet]), origin_count)[split]
    assert (shape.fold_count, shape.calibration_fold_count) == expected_counts
    dataset_path = write_dataset(sheet_paths[sheet], split, tmp_path, origin_count)
    study.train_model(
        dataset_path, **ARGUMENTS, seed_count=2, predictions_path=str(tmp_path / "whole.p")
    )
    expected_header, expected = serialization.read_arrays(tmp_path / "whole.p", "prediction file")
    header, actual = train_in_jobs(
        dataset_path, tmp_path / "jobs", job_count, shape.calibration_fold_count
    )
    np.testing.assert_equal(actual, expected)
    assert header["validation_m"] == expected_header["validation_m"]
    assert [run["seed"] for run in header["runs"]] == list(range(3, 3 + 2 * shape.fold_count))
    model_count = len(list((tmp_path / "jobs").rglob("*.model")))
    assert model_count == 2 * shape.fold_count + shape.calibration_fold_count


def test_radii_of_folds_equal_those_of_the_cross_validator(sheet_paths, tmp_path):
    dataset_path = write_dataset(sheet_paths["two sessions"], "beside", tmp_path)
    arguments = ARGUMENTS | {"model_name": "knn", "settings": {}, "seed_count": 1}
    study.train_model(dataset_path, **arguments, predictions_path=str(tmp_path / "knn.p"))
    _, arrays = serialization.read_arrays(tmp_path / "knn.p", "prediction file")
    cross_validator = CrossValidator(
        Dataset.load(dataset_path),
        ModelConfig("knn", {}, {}),
        lambda config, fold: fit_locator(config, fold.train, fold.validation, TrainingRun(0)),
        max_folds=5,
    )
    for fold_index, (locator, packets) in enumerate(cross_validator.iter_test_sets()):
        np.testing.assert_array_equal(
            arrays["radius"][0, arrays["fold"] == fold_index],
            locator.estimate_positions(packets).radius,
        )


@pytest.mark.parametrize(
    ("cell_size_m", "loss_fraction", "expected"),
    [(0, 0.2, False), (0, 0.45, True), (1.2, 0.45, False), (1.2, 0.9, True)],
)
def test_loss_that_is_usual_on_a_walk_is_a_stall_only_at_points(
    cell_size_m, loss_fraction, expected
):
    model = SimpleNamespace(settings={"learning_rate": 0.0025}, points=np.zeros((32, 2)))
    locator = SimpleNamespace(model=model, history=[{"loss": loss_fraction * np.log(32)}])
    assert is_training_stalled(locator, SimpleNamespace(cell_size_m=cell_size_m)) == expected
