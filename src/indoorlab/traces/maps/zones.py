"""Classification of positions as dead ends, corners and atria, from the floor plan alone.

The paper does not define these zones, so the definitions are this project's.
"""

import numpy as np
import shapely

from indoorlab.traces.maps.floor_plan import FloorPlan

ZONE_RADIUS_M = 12.0
MAX_CORNER_DEGREES = 135
ATRIUM_RADIUS_M = 6.0
_SLIVER_M = 0.4  # half the width below which a gap does not count as a corridor
_SIMPLIFY_TOLERANCE_M = 0.1
_MIN_EXIT_WIDTH_M = 0.5
_MAX_DEAD_END_FRACTION = 1 / 3  # of the circle's circumference
_ATRIUM_MARGIN_M, _VOID_BUFFER_M = 1, 0.3
VOID_AREA_RANGE_M2 = (10, 1000)
_VOID_TOLERANCE_M = 0.08
# An outline is rounded if its turns of under the first angle sum to more than the second.
_MAX_CURVE_TURN_DEGREES, _MIN_TOTAL_CURVE_DEGREES = 50, 140


def classify_passages(plan: FloorPlan, points: np.ndarray) -> np.ndarray:
    """Label each of `points` (points, 2) as "dead end", "corner" or "other".

    An exit is an arc where the point's corridor crosses a circle of radius `ZONE_RADIUS_M`. A dead
    end has at most one exit, which is narrow. A corner has two, at an angle of under
    `MAX_CORNER_DEGREES`.
    """
    corridors = plan.corridors.buffer(-_SLIVER_M).buffer(_SLIVER_M).simplify(_SIMPLIFY_TOLERANCE_M)
    unique_points, inverse_indices = np.unique(points, axis=0, return_inverse=True)
    min_corner_dot_product = ZONE_RADIUS_M**2 * np.cos(np.radians(MAX_CORNER_DEGREES))
    labels = []
    for xy in unique_points:
        point = shapely.Point(xy)
        corridor_parts = shapely.get_parts(
            corridors.intersection(point.buffer(ZONE_RADIUS_M + _SIMPLIFY_TOLERANCE_M))
        )
        ring = point.buffer(ZONE_RADIUS_M).exterior
        arcs = ring.intersection(min(corridor_parts, key=point.distance, default=shapely.Polygon()))
        openings = shapely.get_parts(shapely.line_merge(arcs))
        exits = [arc for arc in openings if arc.length > _MIN_EXIT_WIDTH_M]
        exit_vectors = [
            shapely.get_coordinates(arc.interpolate(0.5, normalized=True))[0] - xy for arc in exits
        ]
        total_exit_width_m = sum(arc.length for arc in exits)
        if len(exits) <= 1 and total_exit_width_m < ring.length * _MAX_DEAD_END_FRACTION:
            labels.append("dead end")
        elif len(exits) == 2 and exit_vectors[0] @ exit_vectors[1] > min_corner_dot_product:
            labels.append("corner")
        else:
            labels.append("other")
    return np.array(labels)[inverse_indices]


def is_in_atrium(plan: FloorPlan, points: np.ndarray) -> np.ndarray:
    """Return whether each of `points` (points, 2) is in or next to an atrium.

    An atrium is open space, including voids, that contains a circle of radius `ATRIUM_RADIUS_M`.
    """
    voids = [part for part in shapely.get_parts(plan.shops) if _is_void(part)]
    open_area = shapely.union_all(
        [plan.corridors, *(void.buffer(_VOID_BUFFER_M) for void in voids)]
    )
    atrium_area = open_area.buffer(-ATRIUM_RADIUS_M).buffer(ATRIUM_RADIUS_M + _ATRIUM_MARGIN_M)
    return shapely.contains_xy(atrium_area, *points.T)


def _is_void(polygon: shapely.Polygon) -> bool:
    """Return True if `polygon` has the area and the rounded corners of a void in the floor.

    Plans draw voids as islands with rounded corners, and blocks of shops with sharp corners.
    """
    if not VOID_AREA_RANGE_M2[0] <= polygon.area < VOID_AREA_RANGE_M2[1]:
        return False
    corners = shapely.get_coordinates(polygon.exterior.simplify(_VOID_TOLERANCE_M))
    edges = np.diff(corners, axis=0) @ [1, 1j]
    turn_angles = np.abs(np.angle(edges / np.roll(edges, 1), deg=True))
    return bool(turn_angles[turn_angles < _MAX_CURVE_TURN_DEGREES].sum() > _MIN_TOTAL_CURVE_DEGREES)
