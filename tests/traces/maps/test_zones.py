"""Classification of positions into dead ends, corners and atria."""

import numpy as np
import shapely

from indoorlab.traces.maps import zones
from indoorlab.traces.maps.floor_plan import FloorPlan


def test_zones_of_synthetic_plan_are_classified():
    corridors = [shapely.box(0, 0, 60, 3), shapely.box(57, 0, 60, 60), shapely.box(45, 60, 75, 90)]
    outline = shapely.box(0, 0, 90, 90)
    plan = FloorPlan(
        outline, outline.difference(shapely.union_all(corridors)), shapely.LineString()
    )
    points = np.array([[2, 1.5], [30, 1.5], [58.5, 1.5], [60, 75]])
    labels = zones.classify_passages(plan, points)
    assert labels.tolist() == ["dead end", "other", "corner", "other"]
    assert zones.is_in_atrium(plan, points).tolist() == [False, False, False, True]
