"""Validation of a floor plan's scale and extent against the walks, which are in metres."""

import warnings
from pathlib import Path

import numpy as np
import shapely

from indoorlab.core.errors import InputError
from indoorlab.traces.io.validation.waypoints import METRES_PER_UNIT, format_unit_hint
from indoorlab.traces.maps.floor_plan import FloorPlan
from indoorlab.traces.maps.raster import CLEARANCE_CELL_SIZE_M, choose_cell_size
from indoorlab.traces.trace import Walk

MAX_PLAN_SIZE_M = 10_000
_CORRIDOR_TOLERANCE_M = 0.5
# Thresholds on the fraction of waypoints in corridors, which is at least 0.99 on the real malls.
_ALIGNED_FRACTION, _MISALIGNED_FRACTION = 0.8, 0.5
_SCALE_TOLERANCE = 0.1
# The minimum extent of the waypoints relative to the plan. Waypoints that are scaled down into one
# corner of the plan could fit it by chance.
_MIN_EXTENT_FRACTION = 0.1
_MAX_PLAN_DISTANCE_M = 100.0


def align_plan(directory: Path, plan: FloorPlan, walks: list[Walk]) -> FloorPlan | None:
    """Return `plan`, rescaled if that is needed to put the waypoints of `walks` in its corridors.

    The candidate scale comes from the plan's geographic coordinates or, without those, from
    `METRES_PER_UNIT`. Rescaling or a poor fit causes a warning that names `directory`.

    Returns:
        The plan, or None if no scale fits and under half of the waypoints are in corridors.

    Raises:
        InputError: If no scale fits and the plan is larger than `MAX_PLAN_SIZE_M`.
    """
    waypoints = np.unique(np.vstack([walk.waypoints for walk in walks]), axis=0)
    size = np.array(plan.outline.bounds[2:])

    def compute_inside_fraction(scale: float) -> float:
        points = shapely.points(waypoints / scale)
        return float(shapely.dwithin(plan.corridors, points, _CORRIDOR_TOLERANCE_M / scale).mean())

    inside_fraction, scales = compute_inside_fraction(1), []
    if plan.metres_per_unit and abs(plan.metres_per_unit - 1) > _SCALE_TOLERANCE:
        scales.append(plan.metres_per_unit)
    if not plan.metres_per_unit and (
        inside_fraction < _ALIGNED_FRACTION or size.max() > MAX_PLAN_SIZE_M
    ):
        unit_scales = list(METRES_PER_UNIT.values())
        unit_scales += [1 / metres_per_unit for metres_per_unit in METRES_PER_UNIT.values()]
        extent_fraction = np.ptp(waypoints, axis=0).max() / size.max()
        scales += [scale for scale in unit_scales if extent_fraction / scale > _MIN_EXTENT_FRACTION]
    min_fraction = max(_ALIGNED_FRACTION, inside_fraction)
    scale = next(
        (scale for scale in scales if compute_inside_fraction(scale) >= min_fraction), None
    )
    message_prefix = f"{directory}: floor_info.json specifies {size[0]:.6g} x {size[1]:.6g} m"
    if scale:
        warnings.warn(
            f"{message_prefix}, a scale {1 / scale:.3g} times that of the walks"
            f"{format_unit_hint(1 / scale)}; "
            f"the plan is rescaled to {size[0] * scale:.0f} x {size[1] * scale:.0f} m",
            stacklevel=2,
        )
        return plan.scale(scale)
    if size.max() > MAX_PLAN_SIZE_M:
        raise InputError(
            f"{message_prefix}, which exceeds the limit of {MAX_PLAN_SIZE_M:,} m; "
            "check that its scale is in metres"
        )
    is_misaligned = inside_fraction < _MISALIGNED_FRACTION
    if inside_fraction < _ALIGNED_FRACTION:
        warnings.warn(
            f"{message_prefix}, but only {inside_fraction:.0%} of the waypoints lie in that plan's "
            "corridors; check its scale and origin"
            + ("; the plan is ignored" if is_misaligned else ""),
            stacklevel=2,
        )
    return None if is_misaligned else plan


def drop_off_plan_walks(plan: FloorPlan | None, walks: dict[Path, Walk]) -> dict[Path, Walk]:
    """Return the `walks` that stay within `_MAX_PLAN_DISTANCE_M` of the plan's bounding box.

    Each dropped walk causes a warning. So does a floor that is too large for a full-resolution
    raster, naming its most distant waypoint.
    """
    valid_walks = {}
    for path, walk in walks.items():
        distances_m = (
            plan.outline.envelope.distance(shapely.points(walk.waypoints)) if plan else [0]
        )
        if max(distances_m) > _MAX_PLAN_DISTANCE_M:
            x, y = walk.waypoints[np.argmax(distances_m)]
            message = f"waypoint ({x:g}, {y:g}) is {max(distances_m):.0f} m off the floor plan"
            warnings.warn(f"{path}: {message}; skipped", stacklevel=2)
        else:
            valid_walks[path] = walk
    if valid_walks:
        _warn_oversized_floor(valid_walks)
    return valid_walks


def _warn_oversized_floor(walks: dict[Path, Walk]) -> None:
    waypoints = np.vstack([walk.waypoints for walk in walks.values()])
    cell_size = choose_cell_size(
        waypoints.min(axis=0), waypoints.max(axis=0), CLEARANCE_CELL_SIZE_M
    )
    if cell_size > CLEARANCE_CELL_SIZE_M:
        deviations_m = np.abs(waypoints - np.median(waypoints, axis=0)).sum(1)
        x, y = outlier = waypoints[deviations_m.argmax()]
        path = next(
            path for path, walk in walks.items() if (walk.waypoints == outlier).all(1).any()
        )
        warnings.warn(
            f"{path}: waypoint ({x:g}, {y:g}) extends the floor to more than a square kilometre, "
            f"so its walls are rasterised at only {cell_size:g} m; check whether it is mistyped",
            stacklevel=2,
        )
