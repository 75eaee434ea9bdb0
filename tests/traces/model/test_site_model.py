"""Whole-walk positioning with a fitted site model, including floor transitions."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from indoorlab.core.parallel import CORES_ENV_VAR
from indoorlab.traces import simulate
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.model.site_model import SiteModel, TrainingBudget
from indoorlab.traces.search import forward_backward
from indoorlab.traces.search.walk_search import WalkSearch
from tests.helpers.site_fitting import limit_calibration


@pytest.fixture(scope="module")
def fitted_site(simulated_mall):
    """The simulated building, a model fitted on three folds, and the held-out walks."""
    building, directory = simulated_mall
    floors = list(map(read_floor, find_floors(directory)))
    training_floors = [floor.select_folds([2, 3, 4]) for floor in floors]
    walks = [(floor.level, walk) for floor in floors for walk in floor.select_folds([0, 1]).walks]
    return building, SiteModel.fit(training_floors, TrainingBudget(0, 20)), walks


@pytest.mark.parametrize(("at_waypoints", "max_error_m"), [(True, 0.8), (False, 1.3)])
def test_held_out_walks_have_correct_floor_and_calibrated_radius(
    fitted_site, at_waypoints, max_error_m
):
    _, model, walks = fitted_site
    errors, radii = [], []
    for level, walk in walks:
        estimate = model.locate_trace(walk.trace, walk.times, at_waypoints)
        assert (estimate.levels == level).all()
        errors += list(np.linalg.norm(estimate.xy - walk.waypoints, axis=1))
        radii += list(estimate.radius_m)
    assert np.mean(errors) < max_error_m
    assert 0.8 < np.less_equal(errors, radii).mean() < 0.99


def test_walk_is_located_across_floor_transitions(fitted_site, tmp_path):
    building, model, _ = fitted_site
    errors = []
    for path, levels in simulate.write_escalator_walks(building, tmp_path, 6).items():
        walk = read_trace(path).walk
        estimate = model.locate_trace(walk.trace, walk.times, at_waypoints=True)
        assert estimate.levels.tolist() == levels.tolist()
        errors += list(np.linalg.norm(estimate.xy - walk.waypoints, axis=1))
    assert np.mean(errors) < 1


def make_segment_lattice(*positions):
    features = {"radio": np.zeros(len(positions))}
    node = forward_backward.Node(np.array(positions, float), None, features)
    return forward_backward.Lattice(np.zeros(1), Track.create_empty(), [node], [])


@pytest.mark.parametrize("known_index", [0, 3])
def test_position_propagates_through_a_chain_of_ambiguous_segments(fitted_site, known_index):
    _, model, _ = fitted_site
    segments = {index: make_segment_lattice((5, 5), (55, 5), (5, 40)) for index in range(4)}
    segments[known_index] = make_segment_lattice((55, 5))
    search = WalkSearch(np.zeros(4), np.arange(4), model.floors[:2] * 2, segments)
    assert search.solve(model.search_settings.grid).xy.tolist() == [[55, 5]] * 4


def test_repetitions_of_a_route_are_held_out_together(fitted_site):
    """Walk i follows route i % 5, and each route starts where the previous one ends."""
    route_starts = np.arange(15) % 5 * 3
    x = (route_starts[:, None] + np.arange(4)).ravel()
    arrays = {
        "waypoint_xy": np.c_[x, x],
        "waypoint_walk": np.arange(15).repeat(4),
        "scan_walk": np.arange(15),
    }
    floor = replace(fitted_site[1].floors[0], arrays=arrays)
    folds = sorted(floor.select_held_out_walks(fold, 5) for fold in range(5))
    assert folds == [[route, route + 5, route + 10] for route in range(5)]


def test_ambiguous_floor_segment_starts_near_end_of_previous_segment(fitted_site):
    _, model, _ = fitted_site
    segments = {0: make_segment_lattice((50, 5)), 1: make_segment_lattice((5, 5), (55, 5), (5, 40))}
    two_floor_search = WalkSearch(np.zeros(2), np.arange(2), model.floors[:2], segments)
    estimate = two_floor_search.solve(model.search_settings.grid)
    assert estimate.rows.tolist() == [[-1, 50, 5], [0, 55, 5]]


def test_excluding_walks_removes_their_rows_from_floor_model(fitted_site):
    floor = fitted_site[1].floors[0]
    reduced_floor = floor.exclude_walks([0, 2])
    for prefix in ("scan", "waypoint", "field"):
        keep_mask = ~np.isin(floor.arrays[f"{prefix}_walk"], [0, 2])
        np.testing.assert_array_equal(
            reduced_floor.arrays[f"{prefix}_xy"], floor.arrays[f"{prefix}_xy"][keep_mask]
        )
    assert reduced_floor.get_scan_vectors("map").shape[0] == len(reduced_floor.arrays["scan_xy"])


def test_fitted_model_is_identical_on_one_and_two_cores(tmp_path, monkeypatch):
    simulate.write_site("small", tmp_path, walk_count=4, transmitter_count=8)
    floors, states = list(map(read_floor, find_floors(tmp_path))), []
    for core_count in "12":
        monkeypatch.setenv(CORES_ENV_VAR, core_count)
        with limit_calibration(5):
            model = SiteModel.fit(floors, TrainingBudget(1, 2))
        states.append(
            [asdict(model.search_settings), model.tracker.to_arrays(), model.floors[0].arrays]
        )
    np.testing.assert_equal(*states)


def test_maps_are_built_only_for_floors_that_a_walk_may_be_on(fitted_site):
    """The floors are renumbered so that none is adjacent, and only one shares any transmitter."""
    _, model, walks = fitted_site
    level, walk = walks[0]
    floors = [
        replace(
            floor,
            level=10 * floor.level,
            arrays=floor.arrays | {"map_data": floor.arrays["map_data"] * (floor.level == level)},
        )
        for floor in model.floors
    ]
    sparse_model = replace(model, floors=floors, radio_maps={}, _map_features={})
    floor = sparse_model.predict_floor(model.extract_readings(walk.trace))
    assert (floor.level, list(sparse_model.radio_maps)) == (10 * level, [floor.name])
