"""Grouping of apps' logs into sites and floors, by their waypoints."""

import os
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.geodesy import to_geocentric
from indoorlab.traces.io.floor_directory import FloorDirectory
from indoorlab.traces.io.formats import get_trace_name
from indoorlab.traces.io.log_waypoints import (
    LANDMARK_TABLE_NAME,
    WAYPOINT_TABLE_SUFFIX,
    Waypoints,
    choose_projection,
    find_floor_runs,
    list_log_files,
    read_marks,
    read_waypoints,
)

_SITE_RADIUS_M = 2000.0  # a log that is further from a site's first log belongs to another site


def group_logs(directory: Path, log_paths: list[Path]) -> list[FloorDirectory]:
    """Return the floors on which the logs at `log_paths` have two or more consecutive waypoints.

    The logs are one site, named after `directory`, unless their truth is in degrees and far apart.
    A log that is unreadable or has no such waypoints is skipped with a warning.

    Raises:
        InputError: If no log has waypoints, or some have metres and others degrees.
    """
    all_waypoints = {}
    errors: list[str] = []
    for path in log_paths:
        try:
            log_marks = read_marks(path)
        except InputError as error:
            errors += error.args
        else:
            all_waypoints[path] = read_waypoints(path, log_marks)
    waypoints_by_path = {
        path: waypoints
        for path, waypoints in all_waypoints.items()
        if find_floor_runs(waypoints.levels)
    }
    if not waypoints_by_path:
        raise InputError(
            *errors,
            f"{directory}: no log has two waypoints with positions on one floor; give them in "
            f"{get_trace_name(log_paths[0])}{WAYPOINT_TABLE_SUFFIX} beside {log_paths[0]}, or in "
            f"{LANDMARK_TABLE_NAME}",
        )
    errors += [
        f"{path}: fewer than two waypoints on a floor"
        for path in all_waypoints
        if path not in waypoints_by_path
    ]
    for message in errors:
        warnings.warn(f"{message}; skipped", stacklevel=2)
    paths_by_unit = {waypoints.is_geographic: path for path, waypoints in waypoints_by_path.items()}
    if len(paths_by_unit) > 1:
        raise InputError(
            f"{paths_by_unit[True]} has waypoints in degrees, but {paths_by_unit[False]} in "
            "metres; give all of a survey's waypoints in one unit"
        )
    sites = _cluster_logs(waypoints_by_path) if True in paths_by_unit else [waypoints_by_path]
    names = [directory.name]
    if len(sites) > 1:
        names = [Path(os.path.commonpath([path.parent for path in site])).name for site in sites]
    if len(set(names)) < len(names):
        names = [f"{name}-{index}" for index, name in enumerate(names, start=1)]
    return [
        floor
        for name, site in zip(names, sites, strict=True)
        for floor in _list_floors(directory, name, site)
    ]


def _cluster_logs(waypoints_by_path: dict[Path, Waypoints]) -> list[dict[Path, Waypoints]]:
    """Group logs whose waypoints are in degrees by site."""
    sites: list[tuple[np.ndarray, dict[Path, Waypoints]]] = []
    for path, waypoints in waypoints_by_path.items():
        centre = to_geocentric(waypoints.centre)
        for site_centre, site in sites:
            if np.linalg.norm(centre - site_centre) < _SITE_RADIUS_M:
                site[path] = waypoints
                break
        else:
            sites.append((centre, {path: waypoints}))
    return [site for _, site in sites]


def _list_floors(
    directory: Path, site_name: str, waypoints_by_path: dict[Path, Waypoints]
) -> list[FloorDirectory]:
    paths_by_level, centres = defaultdict(list), []
    for path, waypoints in waypoints_by_path.items():
        for level in {int(waypoints.levels[run[0]]) for run in find_floor_runs(waypoints.levels)}:
            paths_by_level[level].append(path)
        if waypoints.is_geographic:
            centres.append(waypoints.centre)
    projection = choose_projection(np.array(centres)) if centres else None
    return [
        FloorDirectory(
            site_name,
            str(level),
            level,
            paths,
            directory / str(level),
            projection,
            tuple(dict.fromkeys(file for path in paths for file in list_log_files(path))),
        )
        for level, paths in paths_by_level.items()
    ]
