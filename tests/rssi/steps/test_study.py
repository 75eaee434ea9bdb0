"""Tests of the RSSI study's readers, steps and outcomes."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from indoorlab.core.serialization import read_arrays
from indoorlab.datasets.registry import load_built_in_datasets
from indoorlab.datasets.rssi_splits import read_split
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.papers.results.rssi_outcomes import build_rssi_outcomes
from indoorlab.rssi.probe import simulate_survey
from indoorlab.rssi.steps import study
from indoorlab.rssi.steps.split_files import GroundTruth, separate_truth
from indoorlab.rssi.steps.study import (
    merge_seeds,
    predict_test_scans,
    remove_phone_gains,
    run_method,
)
from indoorlab.runner.regression.rssi_probe import write_published_files

TRAIN, TEST = simulate_survey(20, seed=0), simulate_survey(4, seed=1)


def test_each_published_layout_gives_back_its_split(tmp_path):
    for name, files in write_published_files(TRAIN, TEST, tmp_path).items():
        split = read_split(load_built_in_datasets()[name], tmp_path, files)
        for actual, expected in zip(split, (TRAIN, TEST), strict=True):
            np.testing.assert_array_equal(actual.scans.rssi, expected.scans.rssi.round())
            np.testing.assert_array_equal(actual.floors, expected.floors)
            np.testing.assert_allclose(
                np.diff(actual.positions, axis=0), np.diff(expected.positions, axis=0), atol=1e-4
            )


def test_model_inputs_do_not_depend_on_test_locations(tmp_path):
    moved_test = replace(TEST, positions=TEST.positions + 1, floors=TEST.floors + 1)
    for name, test in (("original", TEST), ("moved", moved_test)):
        separate_truth(TRAIN, test)[0].save(tmp_path / name)
    assert (tmp_path / "original").read_bytes() == (tmp_path / "moved").read_bytes()
    run_method(str(tmp_path / "moved"), "wknn+device", "0", 0, str(tmp_path / "predictions"))
    assert read_arrays(tmp_path / "predictions", "prediction file")[1]["location"].shape == (
        1,
        8,
        4,
    )


def test_merged_seeds_equal_the_seeds_of_one_call(tmp_path, monkeypatch):
    inputs, _ = separate_truth(TRAIN, TEST)
    inputs.save(inputs_path := str(tmp_path / "inputs"))
    expected = predict_test_scans(inputs, "mlp", 2, 0, epochs=2)
    monkeypatch.setattr(study, "predict_test_scans", partial(predict_test_scans, epochs=2))
    run_paths = [str(tmp_path / seed) for seed in "01"]
    for seed, path in zip("01", run_paths, strict=True):
        run_method(inputs_path, "mlp", seed, 0, path)
    merge_seeds(run_paths, str(tmp_path / "merged"))
    np.testing.assert_equal(read_arrays(tmp_path / "merged", "prediction file")[1], expected)
    assert not np.array_equal(*expected["location"])


def test_phone_gains_are_removed():
    train = TRAIN[::2]
    scans = replace(train.scans, rssi=train.scans.rssi + np.float32([5, -7, 0])[train.phones, None])
    estimate = Estimate(train.positions, np.zeros(20), floor=train.floors, building=train.buildings)
    actual = remove_phone_gains(scans, train.phones, estimate, train)
    np.testing.assert_allclose(actual.rssi, train.scans.rssi, atol=1e-4)


def test_outcomes_score_each_seed_and_the_ensemble():
    truth = GroundTruth(np.array([[0.0, 0, 1, 0], [0, 0, 1, 0]]), None, {})
    locations = {
        "wknn": [[[3, 4, 1, 0], [0, 0, 2, 0]]],
        "forest": [[[0, 2, 2, 0], [0, 0, 1, 0]]],
        "mlp": [[[-3, 0, 3, 0], [0, 0, 1, 0]], [[-3, 3, 2, 0], [0, 0, 1, 5]]],
    }
    predictions = {
        name: {
            "location": np.array(rows, float),
            "radius": np.ones((len(rows), 2)),
            "validation_m": np.ones(len(rows)),
        }
        for name, rows in locations.items()
    }
    records = dict.fromkeys((*locations, "ensemble"), MethodRecord())
    outcomes = build_rssi_outcomes(
        DatasetInfo("a", "rssi", "measured"), truth, predictions, records
    )
    protocol = outcomes.protocols["official-split"]
    assert protocol.groups["cluster"].tolist() == [0, 0]
    assert protocol.methods["wknn"].get_metres("error").tolist() == [[5, 0]]
    ensemble = protocol.methods["ensemble"]
    assert ensemble.get_metres("error") == pytest.approx(np.array([[2, 0], [3, 0]]))
    assert ensemble.arrays["floor_hit"].tolist() == [[True, True], [False, False]]
    assert ensemble.record.run_count == 2
