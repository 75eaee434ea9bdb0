"""The calibrated radius covers new walks, however few walks calibrate it."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.stats import norm

from indoorlab.core.parallel import CORES_ENV_VAR
from indoorlab.traces.estimate import compute_coverage_bound
from indoorlab.traces.inertial.learned_tracker import LearnedTracker
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.model import site_model


@pytest.mark.parametrize("correlation", [0, 0.5, 0.95])
@pytest.mark.parametrize("walk_count", [8, 15, 40])
def test_expected_coverage_of_new_walks_is_near_nominal(walk_count, correlation):
    """Scores are standard normal and correlated within a walk, so the coverage is their CDF."""
    rng = np.random.default_rng(0)
    walk_effects = rng.normal(size=(200, walk_count, 1))
    noise = rng.normal(size=(200, walk_count, 8))
    surveys = correlation**0.5 * walk_effects + (1 - correlation) ** 0.5 * noise
    coverages = norm.cdf([compute_coverage_bound(list(scores)) for scores in surveys])
    assert 0.87 < coverages.mean() < 0.93


def test_one_walk_with_one_score_gives_that_score():
    assert compute_coverage_bound([np.array([2.5])]) == 2.5


def test_calibration_walk_is_excluded_from_tracker_and_fallback_plan(mall_directory, monkeypatch):
    """The floor has no plan, and its three walks are moved 100 m apart."""
    directory = find_floors(mall_directory)[0]
    floor = read_floor(replace(directory, trace_paths=directory.trace_paths[:3]))
    walks = [
        replace(walk, waypoints=walk.waypoints + np.array([100 * index, 0]))
        for index, walk in enumerate(floor.walks)
    ]
    training_names, calls = {}, []
    untrained_weights = LearnedTracker.fit([], 0).weights

    def fit_tracker(training_walks, _):
        tracker = LearnedTracker({**untrained_weights})
        training_names[id(tracker.weights)] = {walk.name for walk in training_walks}
        return tracker

    monkeypatch.setenv(CORES_ENV_VAR, "1")
    monkeypatch.setattr(LearnedTracker, "fit", fit_tracker)
    monkeypatch.setattr(site_model, "calibrate_filter", lambda parameters, _: parameters)
    monkeypatch.setattr(
        site_model.SiteModel, "_calibrate_search_radii", lambda _, cases: calls.append(cases)
    )
    site_model.SiteModel.fit(
        [replace(floor, plan=None, walks=walks)], site_model.TrainingBudget(0, 0)
    )
    assert len(calls[0]) == len(walks)
    for model, floor_model, held_out_walk in calls[0]:
        other_names = {walk.name for walk in walks} - {held_out_walk.name}
        assert set() < training_names[id(model.tracker.weights)] <= other_names
        names_in_plan = {
            walk.name
            for walk in walks
            if shapely.contains_xy(floor_model.plan.outline, *walk.waypoints.T).any()
        }
        assert names_in_plan == other_names
