"""`survey --plan`: reads plan files, assigns them to floors, and checks them against the walks."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from indoorlab.core.errors import InputError
from indoorlab.traces.io.plans.calibration import calibrate_image
from indoorlab.traces.io.plans.discovery import is_image
from indoorlab.traces.io.plans.floor_names import parse_plan_levels
from indoorlab.traces.io.plans.geojson import read_shapes
from indoorlab.traces.io.plans.image import read_image
from indoorlab.traces.io.plans.surveyed_area import SurveyedArea
from indoorlab.traces.io.site import Floor
from indoorlab.traces.maps.corridors import build_corridor_plan
from indoorlab.traces.maps.drawing import Drawing, PlanImage

logger = logging.getLogger(__name__)

_FOOTPRINT_MARGIN_M = 2.0
_MIN_INSIDE_FRACTION = 0.5


def read_drawings(
    paths: list[Path],
    floors: list[Floor],
    level_overrides: Mapping[str, int] | None = None,
    is_mirrored: bool = False,
) -> dict[int, Drawing]:
    """Read the plan files `paths` of one site, and return the drawing of each floor by level.

    A floor may have one image and any number of GeoJSON files. Plans of floors that are not among
    `floors` are ignored.

    Args:
        paths: A result of `find_plan_files`.
        floors: The site's floors, with waypoints in the user's coordinates.
        level_overrides: Levels by floor name.
        is_mirrored: Whether the waypoints' y is clockwise from their x when seen from above.

    Raises:
        InputError: If a plan is invalid, its floor is ambiguous, or it misses the floor's walks.
    """
    waypoints = {floor.level: np.vstack([w.waypoints for w in floor.walks]) for floor in floors}
    area = SurveyedArea(np.vstack(list(waypoints.values())), floors[0].projection, is_mirrored)
    levels_by_name = {floor.name: floor.level for floor in floors} | dict(level_overrides or {})
    images: dict[int, PlanImage | None] = {}
    shapes: dict[int, list[shapely.Geometry]] = defaultdict(list)
    sources: dict[int, list[Path]] = defaultdict(list)
    image_levels = _assign_levels(list(filter(is_image, paths)), floors, levels_by_name)
    for path, levels in image_levels.items():
        image = calibrate_image(read_image(path), area) if levels else None
        for level in levels:
            if level in images:
                raise InputError(
                    f"{sources[level][0]} and {path} are both images of floor {level}; put each "
                    "floor's number in its file name, or name only one of them"
                )
            images[level] = image
            sources[level].append(path)
    shape_files = {path: read_shapes(path, area) for path in paths if not is_image(path)}
    unlabelled_paths = [path for path, parts in shape_files.items() if set(parts) == {""}]
    file_levels = _assign_levels(unlabelled_paths, floors, levels_by_name)
    for path, shapes_by_floor in shape_files.items():
        is_only_shape_set = len(floors) == len(shape_files) == len(shapes_by_floor) == 1
        for floor_name, parts in shapes_by_floor.items():
            levels = file_levels.get(path, set(waypoints))
            if floor_name and not is_only_shape_set:
                levels = levels & parse_plan_levels(floor_name, levels_by_name)
            for level in levels:
                shapes[level] += parts
                sources[level].append(path)
    if not sources:
        raise InputError(
            f"{paths[0]}: no plan is of a surveyed floor; name each after its floor, which is one "
            f"of {', '.join(floor.name for floor in floors)}"
        )
    drawings = {}
    for level, source_paths in sources.items():
        drawings[level] = Drawing(images.get(level), shapely.GeometryCollection(shapes[level]))
        _validate_overlap(drawings[level], waypoints[level], source_paths[0])
    return drawings


def add_corridors(floor: Floor, drawings: Mapping[int, Drawing]) -> Floor:
    """Return `floor` with the corridors of its drawing as its plan, if it needs and has them."""
    if floor.plan or floor.level not in drawings:
        return floor
    plan = build_corridor_plan(drawings[floor.level], [walk.waypoints for walk in floor.walks])
    effect = "its corridors constrain the positions" if plan else "it is for the plots only"
    logger.info("floor %s: read its plan; %s", floor.name, effect)
    return replace(floor, plan=plan)


def _assign_levels(
    paths: list[Path], floors: list[Floor], levels_by_name: Mapping[str, int]
) -> dict[Path, set[int]]:
    """Return the surveyed levels that each of `paths` shows, by its name or its directory's.

    A file that names no floor shows every floor that no other file names.
    """
    surveyed_levels = {floor.level for floor in floors}
    if len(paths) == len(floors) == 1:
        return {paths[0]: surveyed_levels}
    known_names = {name.casefold() for name in levels_by_name}
    has_several_directories = len({path.parent for path in paths}) > 1
    named_levels = {}
    for path in paths:
        levels = parse_plan_levels(path.stem, levels_by_name)
        if not levels and (has_several_directories or path.parent.name.casefold() in known_names):
            levels = parse_plan_levels(path.parent.name, levels_by_name)
        if levels:
            named_levels[path] = levels & surveyed_levels
    certain_levels = {min(levels) for levels in named_levels.values() if len(levels) == 1}
    for path, levels in named_levels.items():
        if len(levels) > 1:
            if len(levels - certain_levels) != 1:
                raise InputError(
                    f"{path}: its name can mean floor {min(levels)} or {max(levels)}; write the "
                    f"number after an underscore, as in floor_{min(levels)}{path.suffix}"
                )
            named_levels[path] = levels - certain_levels
    other_levels = surveyed_levels.difference(*named_levels.values())
    for path in paths:
        if path not in named_levels and len(other_levels) > 1:
            warnings.warn(
                f"{path}: names no floor, so it is drawn on {len(other_levels)} floors; to choose "
                f"one, rename it, as in floor_{max(other_levels)}{path.suffix}",
                stacklevel=3,
            )
    return {path: named_levels.get(path, other_levels) for path in paths}


def _validate_overlap(drawing: Drawing, waypoints: np.ndarray, path: Path) -> None:
    """Raise `InputError` if no waypoint is on `drawing`, and warn if most are not."""
    footprint = drawing.footprint
    inside_mask = shapely.dwithin(footprint, shapely.points(waypoints), _FOOTPRINT_MARGIN_M)
    if inside_mask.mean() >= _MIN_INSIDE_FRACTION:
        return
    plan_bounds, walk_bounds = (
        "x {0:.1f} to {2:.1f} m and y {1:.1f} to {3:.1f} m".format(*geometry.bounds)
        for geometry in (footprint, shapely.multipoints(waypoints))
    )
    message = (
        f"{path}: {inside_mask.sum()} of its floor's {len(waypoints)} waypoints are on the plan, "
        f"which covers {plan_bounds}. They cover {walk_bounds}; check the plan's coordinates"
    )
    if not inside_mask.any():
        raise InputError(message)
    warnings.warn(message, stacklevel=3)
