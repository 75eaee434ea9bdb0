"""Conversion of a user's polygons to corridors that constrain the search, if the walks agree."""

import numpy as np
import shapely

from indoorlab.traces.maps.drawing import Drawing
from indoorlab.traces.maps.floor_plan import FloorPlan

_MIN_CORRIDOR_FRACTION = 0.9  # of the walks' length, within the corridors
_TOLERANCE_M = 1.0  # waypoints are marked to about this


def build_corridor_plan(drawing: Drawing, paths: list[np.ndarray]) -> FloorPlan | None:
    """Return a plan whose corridors lie between the outline and the rooms of `drawing`.

    A polygon within a larger one is a room, and the others form the outline. Wherever one of the
    surveyed `paths` (waypoints, 2) leaves the corridors, it adds its own.

    Returns:
        None if there are no rooms, or `paths` do not mostly keep to the corridors.
    """
    shapes = shapely.get_parts(drawing.shapes)
    polygons = shapely.make_valid(shapes[shapely.area(shapes) > 0], method="structure")
    inner, outer = shapely.STRtree(polygons).query(shapely.point_on_surface(polygons), "within")
    room_indices = np.unique(inner[shapely.area(polygons[inner]) < shapely.area(polygons[outer])])
    if not len(room_indices):
        return None
    outline = shapely.union_all(np.delete(polygons, room_indices))
    room_area = shapely.union_all(polygons[room_indices])
    lines = np.array(list(map(shapely.LineString, paths)))
    outside_lines = shapely.difference(lines, outline.difference(room_area).buffer(_TOLERANCE_M))
    outside_length_m, length_m = shapely.length(outside_lines).sum(), shapely.length(lines).sum()
    if outside_length_m >= (1 - _MIN_CORRIDOR_FRACTION) * length_m:
        return None
    passages = shapely.union_all(shapely.buffer(outside_lines, 1.5 * _TOLERANCE_M, quad_segs=1))
    return FloorPlan(outline.union(passages), room_area.difference(passages), shapely.LineString())
