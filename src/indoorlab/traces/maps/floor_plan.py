"""Floor plan geometry in metres, and its reader."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry import shape

from indoorlab.core.errors import InputError
from indoorlab.core.files import read_json

_ASPECT_RATIO_TOLERANCE = 0.05
_FALLBACK_RADIUS_M = 20.0
_METRES_PER_DEGREE = 111_195  # of latitude


@dataclass(frozen=True)
class FloorPlan:
    """A floor's outline and shops, in metres."""

    outline: shapely.Geometry
    shops: shapely.Geometry
    # The map coordinates of (0, 0), (1, 1) and, if the axes are not the map's, (1, 0).
    anchor: shapely.Geometry  # empty if unknown

    @cached_property
    def corridors(self) -> shapely.Geometry:
        """The walkable area, which is the outline minus the shops."""
        area = self.outline.difference(self.shops)
        shapely.prepare(area)
        return area

    @property
    def is_fallback(self) -> bool:
        """True for a result of `from_paths`."""
        return bool(self.anchor.is_empty and self.shops.is_empty)

    @property
    def metres_per_unit(self) -> float | None:
        """The true length of one plan unit, or None unless `anchor` is in degrees."""
        if self.anchor.is_empty:
            return None
        degrees = np.ptp(shapely.get_coordinates(self.anchor)[:, 1])
        return degrees * _METRES_PER_DEGREE if degrees * self.outline.bounds[3] < 0.5 else None

    def scale(self, factor: float) -> FloorPlan:
        """Return the plan scaled about (0, 0) by `factor`, with its map coordinates unchanged."""
        origin = shapely.get_coordinates(self.anchor)[:1]
        return FloorPlan(
            shapely.transform(self.outline, lambda xy: xy * factor),
            shapely.transform(self.shops, lambda xy: xy * factor),
            shapely.transform(self.anchor, lambda xy: origin + (xy - origin) / factor),
        )

    def transform(self, matrix: np.ndarray) -> FloorPlan:
        """Return the plan under the linear map `matrix` (2, 2), with the same map coordinates."""
        anchor = self.anchor
        if not anchor.is_empty:
            points = np.array([[0, 0], [1, 1], [1, 0]]) @ np.linalg.inv(matrix).T
            anchor = shapely.LineString(
                shapely.get_coordinates(anchor)[0] + points @ self._map_axes
            )
        return FloorPlan(
            shapely.transform(self.outline, lambda xy: xy @ matrix.T),
            shapely.transform(self.shops, lambda xy: xy @ matrix.T),
            anchor,
        )

    @property
    def _map_axes(self) -> np.ndarray:
        """The unit vectors of x and y in map coordinates, as rows."""
        origin, unit_point, *x_points = shapely.get_coordinates(self.anchor)
        if not x_points:
            return np.diag(unit_point - origin)
        return np.array([x_points[0] - origin, unit_point - x_points[0]])

    def project_to_corridors(self, points: np.ndarray) -> np.ndarray:
        """Return `points` (points, 2), with each projected onto the nearest corridor."""
        outside_mask = ~shapely.contains_xy(self.corridors, *points.T)
        projections = points.copy()
        if outside_mask.any() and not self.corridors.is_empty:
            lines = shapely.shortest_line(self.corridors, shapely.points(points[outside_mask]))
            projections[outside_mask] = shapely.get_coordinates(lines)[::2]
        return projections

    def compute_offset(self, other_plan: FloorPlan) -> np.ndarray | None:
        """Return the origin of `other_plan` in this plan's coordinates, or None without anchors."""
        if self.anchor.is_empty or other_plan.anchor.is_empty:
            return None
        origin, other_origin = (shapely.get_coordinates(p.anchor)[0] for p in (self, other_plan))
        return np.linalg.solve(self._map_axes.T, other_origin - origin)

    @classmethod
    def from_paths(cls, paths: list[np.ndarray]) -> FloorPlan:
        """Return a fallback plan without shops: the area near the surveyed `paths`."""
        lines = list(map(shapely.LineString, paths))
        outline = shapely.union_all(shapely.buffer(lines, _FALLBACK_RADIUS_M, quad_segs=4))
        return cls(outline, shapely.Polygon(), shapely.LineString())

    def to_array(self) -> np.ndarray:
        """Serialise the plan as a byte array of well-known binary (WKB)."""
        collection = shapely.GeometryCollection([self.outline, self.shops, self.anchor])
        return np.frombuffer(shapely.to_wkb(collection), np.uint8)

    @classmethod
    def from_array(cls, array: np.ndarray) -> FloorPlan:
        """Invert `to_array`."""
        return cls(*shapely.from_wkb(array.tobytes()).geoms)


def read_plan(directory: Path) -> FloorPlan | None:
    """Read the plan in a floor's metadata `directory`, or return None if a file is missing.

    The first feature of geojson_map.json is the outline, and the others are shops. They are scaled
    to the width and height in floor_info.json. If the outline is not a polygon, as in a drawing of
    wall lines, the result is None, with a warning.

    Raises:
        InputError: If a file is malformed, or the plan's size is invalid.
    """
    info_path, geojson_path = directory / "floor_info.json", directory / "geojson_map.json"
    if not (info_path.exists() and geojson_path.exists()):
        return None
    try:
        map_info = read_json(info_path)["map_info"]
        size = np.array([float(map_info[side]) for side in ("width", "height")])
        features = read_json(geojson_path)["features"]
        outline, *shops = (
            shape(feature["geometry"]) for feature in features if feature.get("geometry")
        )
        if shapely.get_dimensions(outline) < 2:
            warnings.warn(
                f"{geojson_path}: the first feature is a {outline.geom_type}, but a plan needs "
                "polygons (the floor's outline, then its shops); the plan is ignored",
                stacklevel=2,
            )
            return None
        west, south, east, north = outline.bounds
        extent = np.array([east - west, north - south])
        is_in_degrees = extent.max() < 1
        longitude_scale = math.cos(math.radians(south)) if is_in_degrees else 1
        aspect_ratio = extent[0] * longitude_scale / extent[1]
    except (KeyError, TypeError, ValueError, AttributeError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{directory}: unreadable floor plan ({error!r})") from error
    if not (outline.area > 0 and ((size > 0) & (size < 1e9) & (extent > 0)).all()):
        raise InputError(f"{directory}: the floor plan has no area, or no finite size")
    if abs(aspect_ratio * size[1] / size[0] - 1) > _ASPECT_RATIO_TOLERANCE:
        warnings.warn(
            f"floor {directory.name}: floor_info.json specifies {size[0]:.0f} x {size[1]:.0f} m, "
            f"but the outline's aspect ratio is {aspect_ratio:.2f} : 1; "
            "the plan is stretched to fit",
            stacklevel=2,
        )

    def to_metres(geometries: list[shapely.Geometry]) -> shapely.Geometry:
        polygons = [geometry for geometry in geometries if geometry.area > 0]
        scaled_polygons = shapely.transform(
            polygons, lambda xy: (xy - [west, south]) / extent * size
        )
        return shapely.union_all(shapely.make_valid(scaled_polygons, method="structure"))

    anchor = shapely.LineString([(west, south), (west, south) + extent / size])
    return FloorPlan(to_metres([outline]), to_metres(shops), anchor)
