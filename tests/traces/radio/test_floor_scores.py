"""The choice of a floor from the radio maps and the nearest scans, and its ambiguity warning."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist

import indoorlab
from indoorlab.traces.inertial.dead_reckoning import run_dead_reckoning
from indoorlab.traces.inertial.learned_tracker import LearnedTracker
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.live.model import LiveParameters
from indoorlab.traces.maps.floor_plan import FloorPlan
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.radio.floor_scores import combine_floor_scores, find_alternative_floor
from indoorlab.traces.radio.radio_map import compute_similarity_scores
from indoorlab.traces.radio.scans import RadioSurvey, build_vocabulary
from indoorlab.traces.search.floor_segments import decode_floors


@pytest.fixture(scope="module")
def survey(mall_directory):
    """The vocabulary and floor models of two simulated floors, and a trace of the first."""
    directories = find_floors(mall_directory)[:2]
    floors = [
        read_floor(replace(floor, trace_paths=floor.trace_paths[:8])) for floor in directories
    ]
    vocabulary = build_vocabulary([walk.trace for floor in floors for walk in floor.walks])
    floor_models = []
    for floor in floors:
        tracks = [run_dead_reckoning(walk.trace) for walk in floor.walks]
        scans = RadioSurvey.from_walks(floor.walks, tracks, vocabulary)
        floor_models.append(FloorModel.fit(floor, tracks, scans, 0))
    return vocabulary, floor_models, directories[0].trace_paths[0]


def locate_trace(vocabulary, floors, path):
    """Return the estimated floor levels of the trace at `path`, and the warnings."""
    model = SiteModel(vocabulary, LearnedTracker.fit([], 0), floors, LiveParameters(), 0.0)
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always", UserWarning)
        rows = indoorlab.locate(MultiSiteModel({"site": model}), path)
    return set(rows.floor), [str(record.message) for record in records]


@pytest.mark.parametrize(
    ("map_cosines", "scan_cosines"),
    [
        ([0.39, 0.46], [0.91, 0.49]),  # the map misses a spot that the survey visited
        ([0.30, 0.80], [0.85, 0.60]),
        ([0.74, 0.68], [0.26, 0.71]),  # only the wrong floor's survey passed here
    ],
)
def test_first_floor_is_chosen_where_one_source_prefers_the_other(map_cosines, scan_cosines):
    map_scores = compute_similarity_scores(np.array([map_cosines]))
    assert combine_floor_scores(map_scores, np.array([scan_cosines])).argmax() == 0


def test_small_map_bias_does_not_accumulate_over_a_long_walk():
    """For nine minutes the map prefers floor 1, and only every tenth scan was surveyed on 0."""
    map_scores = compute_similarity_scores(np.tile([0.5, 0.55], (270, 1)))
    scan_cosines = np.tile([0.6, 0.5], (270, 1))
    scan_cosines[::10, 0] = 0.9
    costs = np.full(269, 5.0)
    assert set(decode_floors(map_scores, costs)) == {1}
    assert set(decode_floors(combine_floor_scores(map_scores, scan_cosines), costs)) == {0}


@pytest.mark.parametrize("scan_count", [1, 300])
def test_ambiguity_does_not_depend_on_walk_length(scan_count):
    assert find_alternative_floor(np.tile([0.2, 1.0, 0.9], (scan_count, 1)), 1) == 2
    assert find_alternative_floor(np.tile([0.2, 1.0, 0.7], (scan_count, 1)), 1) is None


def test_floor_cosines_match_exhaustive_search(survey):
    vocabulary, floors, _ = survey
    model = SiteModel(vocabulary, None, floors, LiveParameters(), 0.0)
    vectors = np.random.default_rng(0).uniform(-1, 1, (300, len(vocabulary))).clip(0)
    expected = [
        np.nanmax(1 - cdist(vectors**2, floor.fingerprints.vectors.toarray() ** 2, "cosine"), 1)
        for floor in floors
    ]
    actual = model.site_similarity.compute_floor_cosines(vectors)
    np.testing.assert_allclose(actual.T, expected, atol=1e-5)


def test_floor_is_found_where_its_radio_map_has_no_positions(survey):
    """The first floor's only corridor is 60 m from its scans, where its map is uninformative."""
    vocabulary, (floor, other_floor), path = survey
    plan = FloorPlan(shapely.box(-70, -70, -60, -60), shapely.Polygon(), shapely.LineString())
    arrays = {"plan": plan.to_array(), "waypoint_xy": 0 * floor.arrays["waypoint_xy"] - 65}
    floors = [replace(floor, arrays=floor.arrays | arrays), other_floor]
    assert locate_trace(vocabulary, floors, path)[0] == {floor.level}


def test_only_an_ambiguous_floor_warns(survey):
    vocabulary, floors, path = survey
    assert locate_trace(vocabulary, floors, path) == ({floors[0].level}, [])
    identical_floors = [floors[0], replace(floors[0], name="F9", level=8)]
    (message,) = locate_trace(vocabulary, identical_floors, path)[1]
    assert f"ambiguous floor ({floors[0].name} could be F9)" in message
