"""The split of repeated routes, the comparison of phone models, and their outcomes."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.core import serialization
from indoorlab.core.files import write_json
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.papers.results.route_outcomes import build_route_outcomes
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import Floor, read_floor, split_by_floor
from indoorlab.traces.steps.phone_models import compare_phone_models
from indoorlab.traces.steps.routes import assign_route_folds, split_repetitions, split_routes


@pytest.fixture(scope="module")
def walks(mall_directory):
    """Eight walks on one floor of the simulated mall."""
    floor_directory = find_floors(mall_directory)[1]
    return read_floor(replace(floor_directory, trace_paths=floor_directory.trace_paths[:8])).walks


def test_repetitions_share_a_fold_and_other_logs_are_the_official_test():
    names = [f"trial{route}_repetition0{index}" for route in range(7) for index in (1, 2)]
    folds = assign_route_folds([*names[::-1], "testing01"])
    assert [folds[name] for name in names] == list("00112233440011")
    assert folds["testing01"] == "official"


@pytest.mark.parametrize(
    ("fold", "expected_training", "expected_test"),
    [
        ("0", ["b_repetition1#1", "b_repetition1#2"], ["a_repetition1"]),
        ("1", ["a_repetition1"], ["b_repetition1#1", "b_repetition1#2"]),
        ("official", ["a_repetition1", "b_repetition1#1", "b_repetition1#2"], ["test"]),
    ],
)
def test_no_part_of_a_test_log_trains(walks, fold, expected_training, expected_test):
    walk = max(walks, key=lambda walk: len(walk.times))
    levels = (np.arange(len(walk.times)) >= 2).astype(int)
    first_part, second_part = split_by_floor(replace(walk, name="b_repetition1", levels=levels))
    other_walks = [replace(walk, name=name) for name in ("a_repetition1", "test")]
    floors = [Floor("0", 0, None, [*other_walks, first_part]), Floor("1", 1, None, [second_part])]
    training_names, test_names = (
        [walk.name for floor in selected_floors for walk in floor.walks]
        for selected_floors in split_routes(floors, fold)
    )
    assert (training_names, test_names) == (expected_training, expected_test)


def test_each_phone_is_tested_on_its_last_repetition_of_a_surveyed_route(walks):
    devices = {"a_repetition1": "A", "a_repetition2": "A", "a_repetition3": "B", "test": "A"}
    devices |= {"b_repetition1": "A", "b_repetition2": "A"}
    logs = [
        replace(walks[0], name=name, trace=replace(walks[0].trace, device=device))
        for name, device in devices.items()
    ]
    (training_floor,), (test_floor,) = split_repetitions([Floor("0", 0, None, logs)], "0")
    assert [walk.name for walk in test_floor.walks] == ["a_repetition2"]
    assert devices.keys() - {walk.name for walk in training_floor.walks} == {
        "a_repetition2",
        "test",
    }


def test_other_phone_is_trained_on_the_walks_of_the_other_model(walks):
    # Phone B's labels are 100 m east of phone A's, so a prediction shows which phone trained it.
    def build_floors(source_walks):
        device_walks = [
            replace(
                walk, trace=replace(walk.trace, device=device), waypoints=walk.waypoints + shift
            )
            for walk in source_walks
            for device, shift in (("A", [0, 0]), ("B", [100, 0]))
        ]
        return [Floor("0", 0, None, device_walks)]

    test_floors = build_floors(walks[:1])
    names, predictions = compare_phone_models(build_floors(walks[1:4]), test_floors, epochs=1)
    assert names == [walks[0].name] * 2
    is_phone_b = np.repeat([False, True], len(walks[0].times))
    np.testing.assert_equal(predictions["same-phone"][:, 1] > 80, is_phone_b)
    np.testing.assert_equal(predictions["same-phone-other-seeds"][:, 1] > 80, is_phone_b)
    np.testing.assert_equal(predictions["other-phone"][:, 1] > 80, ~is_phone_b)
    assert not np.array_equal(predictions["same-phone"], predictions["same-phone-other-seeds"])


def test_outcomes_compare_each_fold_with_its_own_waypoints(walks, tmp_path):
    walks = [replace(walk, levels=np.full(len(walk.times), 2)) for walk in walks[:3]]
    Floor("2", 2, None, walks).save(tmp_path / "floor")
    write_json(tmp_path / "index", {"floors": [str(tmp_path / "floor")]})
    paths = [str(tmp_path / name) for name in ("official", "0", "1")]
    for index, (path, walk) in enumerate(zip(paths, walks, strict=True)):
        rows = np.c_[walk.levels, walk.waypoints] + [index == 2, 3 * index, 4 * index]
        header = {"walks": [walk.name], "phone_walks": [walk.name] if index else []}
        arrays = {"live": rows, "radius/live": np.ones(len(rows)), "phones/same-phone": rows}
        serialization.write_arrays(path, "prediction file", header, arrays)
    records = dict.fromkeys(("live", "same-phone"), MethodRecord())
    dataset = DatasetInfo("site", "routes", "measured")
    outcomes = build_route_outcomes(dataset, tmp_path / "index", paths[0], paths[1:], records)
    assert list(outcomes.protocols) == ["official-split", "held-out-routes", "one-phone-model"]
    official, routes, phones = (protocol.methods for protocol in outcomes.protocols.values())
    assert not official["live"].arrays["error"].any()
    counts = [len(walk.times) for walk in walks[1:]]
    np.testing.assert_allclose(routes["live"].get_metres("error"), np.repeat([5, 10], counts))
    np.testing.assert_equal(routes["live"].arrays["floors_off"], np.repeat([0, 1], counts))
    assert (list(phones), phones["same-phone"].record.run_count) == (["same-phone"], 4)
