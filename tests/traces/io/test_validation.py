"""Surveys with mistyped waypoints, wrong units and wrongly scaled floor plans."""

import json
import re
import shutil
import tracemalloc
import warnings

import numpy as np
import pytest

import indoorlab
from indoorlab import InputError
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.site import read_floor
from tests.helpers.trace_edits import MOTION_SENSORS, remove_records, transform_waypoints

CORRIDOR_AREA_M2 = 44 * 28 - 22 * 20 + 16 * 4


@pytest.fixture
def site_directory(mall_directory, tmp_path):
    """A site with one floor of eight walks."""
    excluded_names = [path.name for path in sorted(mall_directory.glob("F1/*/*.txt"))[8:]]
    shutil.copytree(mall_directory / "F1", tmp_path / "F1", ignore=lambda *_: excluded_names)
    return tmp_path


def list_trace_paths(site_directory):
    return sorted(site_directory.glob("F1/*/*.txt"))


def rewrite_waypoints(path, transform):
    path.write_text(transform_waypoints(path.read_text(), transform))


def write_floor_size(site_directory, width, height):
    floor_info = {"map_info": {"width": width, "height": height}}
    (site_directory / "F1/floor_info.json").write_text(json.dumps(floor_info))


def read_first_floor(site_directory):
    return read_floor(find_floors(site_directory)[0])


def test_valid_survey_raises_no_warning(site_directory):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(read_first_floor(site_directory).walks) == 8


@pytest.mark.parametrize("waypoint_index", [0, 2, -1])
@pytest.mark.parametrize("wrong_position", [(4500, 4500), (450, 22), (-45, 22)])
def test_mistyped_waypoint_is_reported_and_dropped(site_directory, waypoint_index, wrong_position):
    path = list_trace_paths(site_directory)[0]
    valid_waypoints = read_trace(path).walk.waypoints
    rewrite_waypoints(
        path,
        lambda index, xy: wrong_position if index == waypoint_index % len(valid_waypoints) else xy,
    )
    pattern = re.escape(f"{path.name}: waypoint {wrong_position} is too far")
    with pytest.warns(UserWarning, match=pattern):
        floor = read_first_floor(site_directory)
    np.testing.assert_array_equal(
        floor.walks[0].waypoints, np.delete(valid_waypoints, waypoint_index, axis=0)
    )


@pytest.mark.parametrize(
    ("transform", "pattern"),
    [(lambda xy: xy / 0.3048, "too far apart"), (lambda xy: xy + 4000, "m off the floor plan")],
)
def test_walk_with_only_invalid_waypoints_is_dropped(site_directory, transform, pattern):
    rewrite_waypoints(path := list_trace_paths(site_directory)[0], lambda _, xy: transform(xy))
    with pytest.warns(UserWarning, match=f"{path.name}: .*{pattern}"):
        assert len(read_first_floor(site_directory).walks) == 7


@pytest.mark.parametrize("has_sensors", [True, False])
@pytest.mark.parametrize(
    ("factor", "unit"), [(1 / 0.3048, "feet"), (1 / 0.0254, "inches"), (1e-5, "degrees")]
)
def test_waypoints_in_wrong_unit_raise_error_naming_unit(site_directory, factor, unit, has_sensors):
    for path in list_trace_paths(site_directory):
        rewrite_waypoints(path, lambda _, xy: xy * factor)
        if not has_sensors:
            path.write_text(remove_records(path.read_text(), MOTION_SENSORS))
    with pytest.raises(InputError, match=f"as if in {unit}; give them in metres"):
        read_first_floor(site_directory)


@pytest.mark.parametrize("in_degrees", [True, False])
@pytest.mark.parametrize(
    ("factor", "unit"), [(1 / 0.3048, "feet"), (100, "centimetres"), (1000, "millimetres")]
)
def test_plan_in_wrong_unit_is_reported_and_rescaled(site_directory, factor, unit, in_degrees):
    write_floor_size(site_directory, 70 * factor, 44 * factor)
    if not in_degrees:  # The scale can then be inferred only from the walks.
        plan_path = site_directory / "F1/geojson_map.json"
        plan = json.loads(plan_path.read_text())
        for geometry in (feature["geometry"] for feature in plan["features"]):
            rings = (np.array(geometry["coordinates"]) - [120, 30]) * [96_486, 111_320]
            geometry["coordinates"] = rings.tolist()
        plan_path.write_text(json.dumps(plan))
    with pytest.warns(UserWarning, match=f"F1: floor_info.json .* as if in {unit}.* 70 x 44 m"):
        floor = read_first_floor(site_directory)
    assert floor.plan.corridors.area == pytest.approx(CORRIDOR_AREA_M2, rel=0.01)


def test_plan_that_fits_at_no_scale_is_dropped(site_directory):
    for path in list_trace_paths(site_directory):
        rewrite_waypoints(path, lambda _, xy: xy + [60, 40])
    with pytest.warns(UserWarning, match="check its scale and origin; the plan is ignored"):
        assert read_first_floor(site_directory).plan is None


def test_floor_spanning_kilometres_warns_and_uses_bounded_memory(site_directory):
    (site_directory / "F1/floor_info.json").unlink()
    rewrite_waypoints(path := list_trace_paths(site_directory)[0], lambda _, xy: xy + 4500)
    tracemalloc.start()
    with pytest.warns(UserWarning, match=f"{path.name}: .* more than a square kilometre"):
        indoorlab.survey(site_directory, knn_trials=0, tracker_epochs=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1e9
