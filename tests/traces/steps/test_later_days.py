"""The protocol that trains on a site's first day, and its comparison with five folds."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from indoorlab.core import serialization
from indoorlab.core.files import write_json
from indoorlab.papers.results import site_outcomes
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.traces.io.discovery import assign_fold, find_floors
from indoorlab.traces.io.site import Floor, read_floor
from indoorlab.traces.solution import Solution
from indoorlab.traces.steps import later_days
from tests.helpers.site_fitting import limit_calibration

HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def floor(mall_directory):
    directory = find_floors(mall_directory)[1]
    return read_floor(replace(directory, trace_paths=directory.trace_paths[:8]))


@limit_calibration(0)
def run_step(floor, directory):
    floor.save(directory / "floor")
    write_json(directory / "index", {"floors": [str(directory / "floor")]})
    later_days.run_later_days(
        directory / "index", {"knn_trials": 0, "tracker_epochs": 1}, directory / "out"
    )
    return serialization.read_arrays(directory / "out", "prediction file")


def test_first_day_ends_at_first_night_and_unsurveyed_floors_are_omitted(floor):
    def build_floor(name, start_hours):
        walks = [
            replace(floor.walks[0], name=f"{name}{hour}", start_ms=hour * HOUR_MS)
            for hour in start_hours
        ]
        return Floor(name, 0, None, walks)

    # The first day crosses midnight in UTC, and has a pause of five hours.
    floors = [build_floor("a", [44, 20, 26]), build_floor("b", [21, 99]), build_floor("c", [45])]
    training_floors, test_walks = later_days.split_first_day(floors)
    assert [[walk.name for walk in floor.walks] for floor in training_floors] == [
        ["a20", "a26"],
        ["b21"],
    ]
    assert [walk.name for walk in test_walks] == ["a44", "b99"]


def test_site_of_one_day_has_no_test_walks(floor, tmp_path):
    header, predictions = run_step(floor, tmp_path)
    assert (header["walks"], predictions) == ([], {})


def test_later_waypoints_are_not_used_for_training(floor, tmp_path):
    """The later walk's waypoints are moved off the floor, and its estimate must not follow."""
    walk = floor.walks[0]
    later_walk = replace(
        walk, waypoints=walk.waypoints + 200, start_ms=walk.start_ms + 24 * HOUR_MS
    )
    header, predictions = run_step(replace(floor, walks=[later_walk, *floor.walks[1:]]), tmp_path)
    assert header["walks"] == [walk.name]
    assert header["training_walks"] == [walk.name for walk in floor.walks[1:]]
    for name in ("knn", "search", "search+waypoints"):
        assert np.linalg.norm(predictions[name][:, 1:] - walk.waypoints, axis=1).mean() < 15


def test_both_protocols_score_the_same_waypoints(floor, tmp_path):
    """Walk 0 is on the first day. Walks 1 and 2 are later, and walk 1 is in the fold of walk 0."""
    candidate_names = map(str, count())
    names = [
        next(name for name in candidate_names if assign_fold(name) == fold) for fold in (3, 3, 1)
    ]
    waypoint_xs = [[0, 10], [10, 20], [20, 30]]
    walks = [
        replace(floor.walks[0], name=name, times=np.array([0.0, 9]), waypoints=np.c_[xs, [0, 0]])
        for name, xs in zip(names, waypoint_xs, strict=True)
    ]
    floor = Floor("F1", 0, None, walks)
    test_set = site_outcomes.WalkTestSet([(floor, walk) for walk in walks[::-1]])
    fold_predictions = test_set.ground_truth + np.c_[np.zeros((6, 2)), [1, 2, 3, 4, 5, 6]]
    folds = site_outcomes.FoldPredictions(
        [floor], test_set, {"knn": fold_predictions}, [Solution("knn")], {}, {}
    )

    def build_protocols(test_names, predictions):
        header = {"walks": test_names, "training_walks": names[:1]}
        serialization.write_arrays(tmp_path / "out", "prediction file", header, predictions)
        return site_outcomes.build_site_outcomes(
            DatasetInfo("mall", "site", "measured"),
            folds,
            lambda _: MethodRecord(),
            str(tmp_path / "out"),
        ).protocols

    assert list(build_protocols([], {})) == ["five-folds"]
    protocols = build_protocols(names[1:], {"knn": np.zeros((4, 3))})
    actual = {
        name: (
            protocol.methods["knn"].get_metres("error").tolist(),
            *(protocol.groups[group].tolist() for group in ("trace", "fold", "visited")),
        )
        for name, protocol in list(protocols.items())[1:]
    }
    assert actual == {
        "later-days": ([10, 20, 20, 30], [0, 0, 1, 1], [0] * 4, [True, False, False, False]),
        "later-days-by-folds": (
            [3, 4, 1, 2],
            [0, 0, 1, 1],
            [3, 3, 1, 1],
            [False, True, True, False],
        ),
    }
