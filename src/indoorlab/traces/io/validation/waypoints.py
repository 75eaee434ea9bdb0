"""Validation of a floor's waypoints against its walks, to detect wrong units and typing errors."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.traces.inertial.dead_reckoning import run_dead_reckoning
from indoorlab.traces.trace import Walk

METRES_PER_UNIT = {
    "feet": 0.3048,
    "decimetres": 0.1,
    "inches": 0.0254,
    "centimetres": 0.01,
    "millimetres": 0.001,
    "kilometres": 1000.0,
    "degrees": 100_000.0,
}
_WALKING_SPEED_M_S = 1.1
DEAD_RECKONING_SCALE = 0.85  # corrects dead reckoning's overestimate of steps on both real malls
_MAX_UNIT_CHECK_WALKS = 30
# The ratios of waypoint distance to estimated distance that pace and step length can explain.
_UNITS_PER_METRE_RANGE = (0.1, 2.0)
# A segment is implausible if it exceeds the distance at twice the median speed by over the margin.
_MAX_SPEED_FACTOR, _MARGIN_M = 2.0, 4.0


def format_unit_hint(units_per_metre: float) -> str:
    """Return a message suffix such as ", as if in feet", or "" if no unit has `units_per_metre`."""
    for name, metres_per_unit in METRES_PER_UNIT.items():
        if 2 / 3 < units_per_metre * metres_per_unit < 3 / 2:
            return f", as if in {name}"
    return ""


def validate_waypoint_unit(directory: Path, walks: list[Walk]) -> None:
    """Raise an `InputError` that names `directory` if the waypoints of `walks` are not in metres.

    Each segment's surveyed length is compared with its dead-reckoned length or, where tracking
    fails, with a coarser estimate from its duration.
    """
    ratios = []
    for walk in walks[:: 1 + len(walks) // _MAX_UNIT_CHECK_WALKS]:
        track, durations_s = run_dead_reckoning(walk.trace), np.diff(walk.times)
        tracked_m = DEAD_RECKONING_SCALE * _compute_segment_lengths(track.interpolate(walk.times))
        nominal_m = _WALKING_SPEED_M_S * durations_s
        is_tracked = (track.compute_gap_s(walk.times) == 0) & (tracked_m > nominal_m / 2)
        estimated_m = np.where(is_tracked, tracked_m, nominal_m)
        surveyed_lengths = _compute_segment_lengths(walk.waypoints)
        ratios += list((surveyed_lengths / estimated_m)[(durations_s > 1) & (surveyed_lengths > 0)])
    ratio = float(np.median(ratios)) if ratios else 1.0
    is_small_unit = ratio > _UNITS_PER_METRE_RANGE[1]
    is_large_unit = (
        ratio < _UNITS_PER_METRE_RANGE[0] and np.ptp(_stack_waypoints(walks), axis=0).max() < 1
    )
    if is_small_unit or is_large_unit:
        raise InputError(
            f"{directory}: the waypoints move {ratio:.3g} units per metre walked"
            f"{format_unit_hint(ratio)}; give them in metres"
        )


def drop_outlier_waypoints(walks: dict[Path, Walk]) -> dict[Path, Walk]:
    """Return `walks` without the waypoints that imply an implausible walking speed.

    At most one waypoint is removed from a walk. If that is not enough, the walk is dropped. Either
    case causes a warning.
    """
    speeds = np.concatenate(
        [_compute_segment_lengths(walk.waypoints) / np.diff(walk.times) for walk in walks.values()]
    )
    max_speed = _MAX_SPEED_FACTOR * np.clip(
        np.median(speeds), _WALKING_SPEED_M_S, 2 * _WALKING_SPEED_M_S
    )

    def find_implausible_segments(walk: Walk) -> np.ndarray:
        return np.flatnonzero(
            _compute_segment_lengths(walk.waypoints) > max_speed * np.diff(walk.times) + _MARGIN_M
        )

    valid_walks = {}
    for path, walk in walks.items():
        if not len(segment_indices := find_implausible_segments(walk)):
            valid_walks[path] = walk
            continue
        endpoints = (segment_indices[0], segment_indices[0] + 1)
        repaired_walks = {
            endpoint: _drop_waypoint(walk, endpoint)
            for endpoint in endpoints
            if len(walk.times) > 2
        }
        repaired_walks = {
            endpoint: repaired_walk
            for endpoint, repaired_walk in repaired_walks.items()
            if not len(find_implausible_segments(repaired_walk))
        }
        if repaired_walks:
            path_lengths_m = {
                endpoint: _compute_segment_lengths(repaired_walk.waypoints).sum()
                for endpoint, repaired_walk in repaired_walks.items()
            }
            outlier_index = min(path_lengths_m, key=path_lengths_m.__getitem__)
            valid_walks[path] = repaired_walks[outlier_index]
            message = (
                f"waypoint {_format_waypoint(walk, outlier_index)} is too far from the others "
                "to reach at walking speed; that waypoint is dropped"
            )
        else:
            start_text, end_text = (_format_waypoint(walk, endpoint) for endpoint in endpoints)
            message = (
                f"waypoints {start_text} and {end_text} are too far apart "
                f"to walk in {np.diff(walk.times)[endpoints[0]]:.0f} s; skipped"
            )
        warnings.warn(f"{path}: {message}", stacklevel=2)
    return valid_walks


def _compute_segment_lengths(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def _stack_waypoints(walks: list[Walk]) -> np.ndarray:
    return np.vstack([walk.waypoints for walk in walks])


def _drop_waypoint(walk: Walk, index: int) -> Walk:
    times, waypoints = (np.delete(array, index, axis=0) for array in (walk.times, walk.waypoints))
    levels = None if walk.levels is None else np.delete(walk.levels, index)
    return replace(walk, times=times, waypoints=waypoints, levels=levels)


def _format_waypoint(walk: Walk, index: int) -> str:
    return "({:g}, {:g})".format(*walk.waypoints[index])
