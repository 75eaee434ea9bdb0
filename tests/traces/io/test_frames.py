"""The rotation and mirroring of a survey's frame, found from simulated walks."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.frames import SiteFrame
from indoorlab.traces.io.site import read_floor


def build_matrix(angle_deg, y_sign=1):
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    return np.array([[cos, -sin], [sin, cos]]) @ np.diag([1, y_sign])


def transform_floor(floor, matrix):
    walks = [replace(walk, waypoints=walk.waypoints @ matrix.T) for walk in floor.walks]
    return replace(floor, walks=walks, plan=floor.plan.transform(matrix))


@pytest.fixture(scope="module")
def floors(mall_directory):
    return [
        read_floor(replace(floor, trace_paths=floor.trace_paths[:12]))
        for floor in find_floors(mall_directory)[:2]
    ]


@pytest.mark.parametrize(("angle_deg", "y_sign"), [(0, 1), (90, 1), (180, 1), (0, -1), (-90, -1)])
def test_right_angles_are_undone_exactly(floors, angle_deg, y_sign):
    user_floors = [transform_floor(floor, build_matrix(angle_deg, y_sign)) for floor in floors]
    frame = SiteFrame.from_dict(SiteFrame.fit(user_floors).to_dict())
    assert bool(frame.orientations) == ((angle_deg, y_sign) != (0, 1))
    floor = frame.convert_floor(user_floors[0])
    xy = floor.walks[0].waypoints
    np.testing.assert_allclose(xy, floors[0].walks[0].waypoints, atol=1e-9)
    assert floor.plan.corridors.symmetric_difference(floors[0].plan.corridors).area < 1e-6
    restored_xy = frame.restore_positions(np.full(len(xy), floor.level), xy)
    np.testing.assert_allclose(restored_xy, user_floors[0].walks[0].waypoints, atol=1e-9)


@pytest.mark.parametrize("cases", [[(37, 1), (37, 1)], [(-150, -1), (0, 1)], [(20, 1), (70, 1)]])
def test_floors_may_have_their_own_angles(floors, cases):
    matrices = [build_matrix(*case) for case in cases]
    frame = SiteFrame.fit(list(map(transform_floor, floors, matrices, strict=True)))
    for floor, matrix in zip(floors, matrices, strict=True):
        np.testing.assert_allclose(frame.get_matrix(floor.level) @ matrix, np.eye(2), atol=0.1)
    assert len({str(frame.get_matrix(floor.level)) for floor in floors}) == len(set(cases))


def test_survey_without_motion_sensors_keeps_its_frame(floors):
    floor = transform_floor(floors[0], build_matrix(90))
    walks = [replace(walk, trace=walk.trace.slice_time(0, 0)) for walk in floor.walks]
    assert SiteFrame.fit([replace(floor, walks=walks)]) == SiteFrame()
