"""Collection of what a plot of walks shows: the located rows, a dense path and the ground truth."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from indoorlab.core.files import StrPath
from indoorlab.core.parallel import map_parallel
from indoorlab.traces.estimate import LocationEstimate
from indoorlab.traces.io.discovery import index_traces
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.live.measurements import get_first_scan_time
from indoorlab.traces.locate import PredictionRow
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.out_of_distribution import locate_with_alarms
from indoorlab.traces.scoring.submission import match_site_and_trace
from indoorlab.traces.trace import Walk

MAX_DETAILED_WALKS = 8  # a plot of more walks has no dense paths, and no colour for each
_PATH_INTERVAL_S = 2.0


@dataclass(frozen=True)
class LocatedWalk:
    """One trace's estimates and waypoints, in the ground truth's frame."""

    name: str
    site_name: str
    rows: LocationEstimate  # the rows of the table, in order of time; a missing radius is NaN
    path: LocationEstimate  # the estimates to join with a line
    truth: np.ndarray  # (waypoints, 3): floor level, x and y
    truth_row_indices: np.ndarray  # (waypoints,): the row at each waypoint's time, or -1


def collect_located_walks(
    model: MultiSiteModel,
    traces: Iterable[StrPath],
    rows: Sequence[PredictionRow],
    is_causal: bool,
    at_waypoints: bool,
) -> list[LocatedWalk]:
    """Return a walk for each of `traces` that has any of `rows`, a result of `locate_traces`.

    Rows at waypoints are too far apart to show a path. So up to `MAX_DETAILED_WALKS` walks are
    located again every `_PATH_INTERVAL_S`, unless their rows assumed landmarks (`at_waypoints`).
    """
    paths_by_name, site_names = index_traces(traces), {}
    rows_by_name: dict[str, dict[int, PredictionRow]] = defaultdict(dict)
    for row in rows:
        site_path, _, time_ms = row["site_path_timestamp"].rpartition("_")
        if match := match_site_and_trace(site_path, paths_by_name):
            site_names[match[1]] = match[0]
            rows_by_name[match[1]][int(time_ms)] = row
    has_dense_paths = len(rows_by_name) <= MAX_DETAILED_WALKS and (is_causal or not at_waypoints)

    def collect_walk(name: str) -> LocatedWalk:
        path, site_name = paths_by_name[name], site_names[name]
        if site_name not in model.sites:  # the IDs of `--at` may have any prefix
            site_name = model.identify_site(read_trace(path).walk.trace)
        walk = read_trace(path, model.get_frame(site_name).projection).walk
        times_ms, walk_rows = zip(*sorted(rows_by_name[name].items()), strict=True)
        times = (np.array(times_ms) - walk.start_ms) / 1000
        estimate = LocationEstimate(
            np.array([row["floor"] for row in walk_rows]),
            np.array([(row["x"], row["y"]) for row in walk_rows]),
            np.array([row.get("radius_90_m", np.nan) for row in walk_rows]),
        )
        dense_path = None
        if has_dense_paths and np.diff(times).max(initial=0) > 2 * _PATH_INTERVAL_S:
            dense_path = _locate_densely(model, site_name, walk, times, is_causal)
        row_indices = np.searchsorted(times, walk.times - 0.001).clip(max=len(times) - 1)
        levels = walk.levels
        if levels is None:
            level = _find_directory_level(model, site_name, path)
            levels = (
                estimate.levels[row_indices] if level is None else np.full(len(walk.times), level)
            )
        row_indices[np.abs(times[row_indices] - walk.times) > 0.001] = -1
        truth = np.c_[levels, walk.waypoints]
        return LocatedWalk(name, site_name, estimate, dense_path or estimate, truth, row_indices)

    return map_parallel(collect_walk, list(rows_by_name), "drawing walks")


def _locate_densely(
    model: MultiSiteModel, site_name: str, walk: Walk, row_times: np.ndarray, is_causal: bool
) -> LocationEstimate | None:
    """Return estimates from the first of `row_times` to the last, or None if there are none."""
    site_model = model.select_site(site_name)
    times = np.union1d(row_times, np.arange(row_times[0], row_times[-1], _PATH_INTERVAL_S))
    if is_causal:
        times = times[times >= get_first_scan_time(walk.trace)]
    if not len(times) or not len(site_model.extract_readings(walk.trace).time):
        return None
    estimate, _ = locate_with_alarms(site_model, walk.trace, times, is_causal, False)
    frame = model.get_frame(site_name)
    return replace(estimate, xy=frame.restore_positions(estimate.levels, estimate.xy))


def _find_directory_level(model: MultiSiteModel, site_name: str, path: Path) -> int | None:
    """Return the level of the floor whose directory holds `path`, as in the competition's data."""
    levels = {floor.name: floor.level for floor in model.sites[site_name].floors}
    directory_names = (directory.name for directory in path.absolute().parents[:2])
    return next((levels[name] for name in directory_names if name in levels), None)
