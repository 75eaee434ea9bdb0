"""The rule that decides whether a user's polygons constrain the search."""

import numpy as np
import shapely

from indoorlab.traces.maps.corridors import build_corridor_plan
from indoorlab.traces.maps.drawing import Drawing

OUTLINE, ROOMS = (
    shapely.box(0, 0, 100, 14),
    [shapely.box(0, 4, 50, 14), shapely.box(50, 4, 100, 14)],
)
CORRIDOR_PATH, ROOM_PATH = np.array([[1, 2], [99, 2]]), np.array([[20, 2], [20, 12]])


def build_plan(shapes, paths):
    return build_corridor_plan(Drawing(shapes=shapely.GeometryCollection(shapes)), paths)


def test_rooms_are_closed_except_where_a_survey_walk_enters():
    plan = build_plan([*ROOMS, OUTLINE, OUTLINE.boundary], [CORRIDOR_PATH, ROOM_PATH])
    assert plan.corridors.contains(shapely.MultiLineString([CORRIDOR_PATH, ROOM_PATH]))
    assert not shapely.contains_xy(plan.corridors, [25, 70], [10, 10]).any()


def test_shapes_that_the_walks_contradict_or_that_lack_an_outline_give_no_plan():
    assert build_plan([OUTLINE, *ROOMS], [CORRIDOR_PATH, CORRIDOR_PATH + [0, 7]]) is None
    assert build_plan([OUTLINE, OUTLINE], [CORRIDOR_PATH]) is None
    assert build_plan(ROOMS, [CORRIDOR_PATH]) is None
    assert build_plan([OUTLINE.boundary], [CORRIDOR_PATH]) is None
