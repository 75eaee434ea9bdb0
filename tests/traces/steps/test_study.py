"""The cross-validation step and the general model of several sites."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.core import serialization
from indoorlab.core.files import read_json, write_json
from indoorlab.papers.competition import solutions
from indoorlab.traces.io.site import Floor, parse_site
from indoorlab.traces.steps import general_model, study
from tests.helpers.site_fitting import limit_calibration

FAST_SETTINGS = {"knn_trials": 0, "tracker_epochs": 6, "network_epochs": 2, "trees": 3}
FAST_SETTINGS |= {"learner_trials": 2, "network_copies": 2, "joined_walks": 0}


@pytest.fixture(scope="module")
def index_path(mall_directory, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("parsed") / "floors.json")
    parse_site(str(mall_directory), {}, None, path)
    return path


@limit_calibration(5)
def test_predictions_do_not_depend_on_test_waypoints_or_floor_labels(index_path, tmp_path):
    floors = [Floor.load(path) for path in read_json(index_path)["floors"]][:2]
    corrupted_walks = [
        [
            replace(walk, waypoints=walk.waypoints[::-1] + 9)
            for walk in floor.select_folds([0]).walks
        ]
        for floor in floors
    ]
    corrupted_floors = [
        replace(floor, walks=floor.select_folds(range(1, 5)).walks + walks)
        for floor, walks in zip(floors, corrupted_walks[::-1], strict=True)
    ]
    predictions = []
    for variant in (floors, corrupted_floors):
        for floor in variant:
            floor.save(tmp_path / floor.name)
        floor_paths = [str(tmp_path / floor.name) for floor in variant]
        write_json(tmp_path / "index", {"floors": floor_paths})
        study.run_fold(
            tmp_path / "index",
            "0",
            FAST_SETTINGS,
            [solution.to_dict() for solution in solutions.SOLUTIONS],
            {},
            tmp_path / "out",
        )
        predictions.append(serialization.read_arrays(tmp_path / "out", "prediction file")[1])
    assert {solution.name for solution in solutions.SOLUTIONS} <= set(predictions[0])
    np.testing.assert_equal(*predictions)


def test_general_model_predicts_every_trace(index_path, tmp_path):
    paths = read_json(index_path)["floors"][:2]
    for site_index, site_paths in enumerate((paths[:1], paths[1:])):
        write_json(tmp_path / str(site_index), {"floors": site_paths})
    general_model.compare_site_models([tmp_path / "0", tmp_path / "1"], 10, tmp_path / "out")
    predictions = serialization.read_arrays(tmp_path / "out", "prediction file")[1]
    walks = [walk for path in paths for walk in Floor.load(path).walks]
    seed_errors = []
    for method in ("mlp-general", "mlp-per-site", "mlp-per-site-other-seeds"):
        residuals = np.hstack(
            [predictions[f"{method}/{walk.name}"][..., 1:] - walk.waypoints for walk in walks]
        )
        seed_errors += np.linalg.norm(residuals, axis=2).mean(axis=1).tolist()
    assert len(set(seed_errors)) == 6
    assert max(seed_errors) < 10  # the centroid baseline's error is 17 m
