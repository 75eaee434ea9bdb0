"""Reading GeoJSON floor plans."""

import json
import shutil

import numpy as np
import pytest
import shapely

from indoorlab.traces.maps.floor_plan import FloorPlan, read_plan


def test_plan_is_scaled_to_metres_and_wrong_aspect_ratio_warns(mall_directory, tmp_path):
    plan = read_plan(mall_directory / "F1")
    assert plan.corridors.area == pytest.approx(44 * 28 - 22 * 20 + 16 * 4, rel=1e-4)
    np.testing.assert_allclose(
        plan.project_to_corridors(np.array([[30.0, 5], [30, 20]])), [[30, 8], [30, 20]], atol=1e-3
    )
    (tmp_path / "F7").mkdir()
    shutil.copy(mall_directory / "F1/geojson_map.json", tmp_path / "F7")
    (tmp_path / "F7/floor_info.json").write_text(
        json.dumps({"map_info": {"width": 44, "height": 70}})
    )
    with pytest.warns(UserWarning, match="floor F7"):
        read_plan(tmp_path / "F7")


def test_transform_maps_the_geometry_and_the_offset_between_floors():
    shop = shapely.box(2, 1, 4, 3)
    first = FloorPlan(shapely.box(0, 0, 9, 5), shop, shapely.LineString([(10, 20), (12, 23)]))
    second = FloorPlan(shapely.box(0, 0, 9, 5), shop, shapely.LineString([(16, 32), (18, 35)]))
    np.testing.assert_allclose(first.compute_offset(second), [3, 4])
    matrix = np.array([[0.6, 0.8], [0.8, -0.6]])  # a reflection
    first, second = (FloorPlan.from_array(p.transform(matrix).to_array()) for p in (first, second))
    np.testing.assert_allclose(first.shops.centroid.coords[0], [3.4, 1.2])
    np.testing.assert_allclose(first.compute_offset(second), [5, 0], atol=1e-9)
    first, second = first.transform(matrix), second.transform(matrix)
    np.testing.assert_allclose(first.compute_offset(second), [3, 4])
