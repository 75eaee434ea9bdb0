"""Reading of walls (lines) and rooms (polygons) from GeoJSON, in degrees or metres."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from indoorlab.core.errors import InputError
from indoorlab.core.files import read_json, validate_file_size
from indoorlab.traces.io.plans.surveyed_area import SurveyedArea

GEOJSON_SUFFIXES = (".geojson", ".json")
_MAX_FILE_MB = 100
_MAX_EXTENT_DEGREES = 0.1  # no plan in metres is this small
_FLOOR_PROPERTIES = ("level", "floor")


def is_geojson(path: Path) -> bool:
    """Return True if `path` has the suffix .geojson, or is a .json file with coordinates."""
    if path.suffix.lower() != ".json":
        return path.suffix.lower() == ".geojson"
    with path.open("rb") as stream:
        return b'"coordinates"' in stream.read(2**16)


def read_shapes(path: Path, area: SurveyedArea) -> dict[str, list[shapely.Geometry]]:
    """Return the lines and polygons at `path` in metres, by the floor in their properties.

    The key of the shapes that name no floor is "". Points are ignored.

    Raises:
        InputError: If the file is malformed, has no line or polygon, or its unit is not that of
            the waypoints.
    """
    validate_file_size(path, _MAX_FILE_MB)
    shapes_by_floor: dict[str, list[shapely.Geometry]] = defaultdict(list)
    try:
        document = read_json(path)
        for feature in document.get("features", [document]):
            if geometry := feature.get("geometry") if feature["type"] == "Feature" else feature:
                for floor_name in _get_floor_names(feature):
                    shapes_by_floor[floor_name] += _split_geometry(shape(geometry))
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(f"{path}: not valid GeoJSON ({error!r})") from error
    points = shapely.get_coordinates([part for parts in shapes_by_floor.values() for part in parts])
    if not len(points) or not np.isfinite(points).all():
        raise InputError(f"{path}: needs lines or polygons, with finite coordinates")
    is_in_degrees = area.projection or np.ptp(points, axis=0).max() < _MAX_EXTENT_DEGREES

    def to_metres(xy: np.ndarray) -> np.ndarray:
        return area.project_degrees(xy[:, ::-1], path) if is_in_degrees else xy

    return {
        floor_name: list(shapely.transform(parts, to_metres))
        for floor_name, parts in shapes_by_floor.items()
        if parts
    }


def _get_floor_names(feature: dict[str, Any]) -> list[str]:
    """Return the floors of `feature`, which OpenStreetMap separates by semicolons, or [""]."""
    properties = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
    for value in map(properties.get, _FLOOR_PROPERTIES):
        if isinstance(value, int | float):
            return [f"{value:g}"]
        if isinstance(value, str):
            return [name.strip() for name in value.split(";")]
    return [""]


def _split_geometry(geometry: shapely.Geometry) -> list[shapely.Geometry]:
    """Return the single lines and polygons of `geometry`, in two dimensions."""
    if hasattr(geometry, "geoms"):
        return [part for member in geometry.geoms for part in _split_geometry(member)]
    return [shapely.force_2d(geometry)] if geometry.length else []
