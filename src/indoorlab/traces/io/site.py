"""Parsing of a site's floors, and their storage in a columnar format."""

import csv
import logging
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath, read_json, write_json
from indoorlab.core.geodesy import LocalProjection
from indoorlab.core.parallel import map_parallel
from indoorlab.core.progress import track_progress
from indoorlab.traces.io.discovery import assign_fold, find_floors
from indoorlab.traces.io.floor_directory import FloorDirectory
from indoorlab.traces.io.frames import SiteFrame
from indoorlab.traces.io.log_waypoints import find_floor_runs
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.validation.missing_data import describe_missing_data
from indoorlab.traces.io.validation.plan_alignment import align_plan, drop_off_plan_walks
from indoorlab.traces.io.validation.waypoints import drop_outlier_waypoints, validate_waypoint_unit
from indoorlab.traces.maps.floor_plan import FloorPlan, read_plan
from indoorlab.traces.trace import Trace, TraceFile, Walk

logger = logging.getLogger(__name__)

_TRACES_PER_CHUNK = 20  # per worker task; fewer traces take less time than starting a worker
_SEGMENT_MARGIN_MS = 1000  # the records that a part of a walk keeps beyond its waypoints


@dataclass(frozen=True)
class Floor:
    """A surveyed floor with its walks, and its plan if it has a usable one."""

    name: str
    level: int
    plan: FloorPlan | None
    walks: list[Walk]
    projection: LocalProjection | None = None  # the site's, if its waypoints were in degrees

    def select_folds(self, folds: Iterable[int]) -> Floor:
        """Return a copy that has only the walks in `folds`."""
        fold_set = set(folds)
        return replace(
            self, walks=[walk for walk in self.walks if assign_fold(walk.whole.name) in fold_set]
        )

    def save(self, path: StrPath) -> None:
        """Write the floor to `path`. Each column is concatenated over walks, with end offsets."""
        parents = list(
            {id(walk.parent): walk.parent for walk in self.walks if walk.parent}.values()
        )
        parent_indices = {id(parent): index for index, parent in enumerate(parents)}
        walks = [*parents, *self.walks]
        rows = [
            walk.trace.to_arrays()
            | {"times": walk.times, "waypoints": walk.waypoints}
            | {"levels": np.empty(0, int) if walk.levels is None else walk.levels}
            for walk in walks
        ]
        arrays = {"plan": self.plan.to_array()} if self.plan else {}
        for column in rows[0]:
            arrays[column] = np.concatenate([row[column] for row in rows])
            arrays[f"{column}/ends"] = np.cumsum([len(row[column]) for row in rows])
        header = {
            "name": self.name,
            "level": self.level,
            "origin": self.projection and astuple(self.projection),
            "parent_count": len(parents),
            "walks": [walk.name for walk in walks],
            "start_ms": [walk.start_ms for walk in walks],
            "devices": [walk.trace.device for walk in walks],
            "parents": [parent_indices.get(id(walk.parent)) for walk in walks],
        }
        serialization.write_arrays(path, "floor", header, arrays)

    @classmethod
    def load(cls, path: StrPath) -> Floor:
        """Read a floor that `save` wrote to `path`."""
        header, arrays = serialization.read_arrays(path, "floor")
        columns = {
            column: np.split(values, arrays[f"{column}/ends"][:-1])
            for column, values in arrays.items()
            if f"{column}/ends" in arrays
        }
        walks: list[Walk] = []
        for index, name in enumerate(header["walks"]):
            row = {column: parts[index] for column, parts in columns.items()}
            trace = Trace.from_arrays(row, header["devices"][index])
            start_ms, parent_index = header["start_ms"][index], header["parents"][index]
            levels = row["levels"] if len(row["levels"]) else None
            parent = None if parent_index is None else walks[parent_index]
            walks.append(
                Walk(name, trace, row["times"], row["waypoints"], start_ms, levels, parent)
            )
        plan = FloorPlan.from_array(arrays["plan"]) if "plan" in arrays else None
        projection = LocalProjection(*header["origin"]) if header["origin"] else None
        return cls(
            header["name"], header["level"], plan, walks[header["parent_count"] :], projection
        )


def list_whole_walks(floors: list[Floor]) -> list[Walk]:
    """Return the walk of each log of `floors` once, with all its floors."""
    walks = (walk.whole for floor in floors for walk in floor.walks)
    return list({(walk.name, walk.start_ms, walk.times[-1]): walk for walk in walks}.values())


def split_by_floor(walk: Walk) -> list[Walk]:
    """Return a walk for each run of waypoints on one floor, or `walk` itself if it has one floor.

    The records between two floors belong to no part. Each part's time starts at 0.
    """
    if walk.levels is None or len(set(walk.levels)) < 2:
        return [walk]
    parts = []
    for part_number, run in enumerate(find_floor_runs(walk.levels), start=1):
        start_ms, stop_s = 0, np.inf
        if run[0] > 0:
            start_ms = max(0, round(1000 * walk.times[run[0]]) - _SEGMENT_MARGIN_MS)
        if run[-1] < len(walk.times) - 1:
            stop_s = walk.times[run[-1]] + _SEGMENT_MARGIN_MS / 1000
        parts.append(
            Walk(
                f"{walk.name}#{part_number}",
                walk.trace.slice_time(start_ms / 1000, stop_s).shift_time(-start_ms / 1000),
                walk.times[run] - start_ms / 1000,
                walk.waypoints[run],
                walk.start_ms + start_ms,
                walk.levels[run],
                walk,
            )
        )
    return parts


def load_floors(index_path: StrPath) -> list[Floor]:
    """Load the floors that `parse_site` listed in the JSON file at `index_path`."""
    try:
        return list(map(Floor.load, read_json(index_path)["floors"]))
    except InputError as error:
        raise InputError(*error.args, f"delete {index_path} to parse the site again") from error


def read_floor(floor_directory: FloorDirectory, repair_counts: Counter[str] | None = None) -> Floor:
    """Parse and validate a floor's traces and plan. Unusable traces are skipped with a warning.

    Args:
        floor_directory: The floor's paths.
        repair_counts: If given, it is updated with each trace's repair counts.

    Raises:
        InputError: If no usable trace remains, the waypoints are not in metres, or the plan is
            invalid.
    """
    walks, trace_directory = {}, floor_directory.trace_paths[0].parent
    trace_files = _read_traces(floor_directory)
    for path, trace_file in zip(floor_directory.trace_paths, trace_files, strict=True):
        if isinstance(trace_file, InputError):
            warnings.warn(f"{trace_file}; skipped", stacklevel=2)
            continue
        for walk in split_by_floor(trace_file.walk):
            if walk.levels is None or walk.levels[0] == floor_directory.level:
                walks[path.with_name(walk.name) if walk.parent else path] = walk
        if repair_counts is not None:
            repair_counts.update(trace_file.repair_counts)
    if walks:
        validate_waypoint_unit(trace_directory, list(walks.values()))
        walks = drop_outlier_waypoints(walks)
    plan = read_plan(floor_directory.metadata_directory)
    if plan and walks:
        plan = align_plan(floor_directory.metadata_directory, plan, list(walks.values()))
    walks = drop_off_plan_walks(plan, walks)
    if not walks:
        raise InputError(f"{trace_directory}: no trace with two or more valid waypoints, in metres")
    _warn_missing_data(walks)
    return Floor(
        floor_directory.name,
        floor_directory.level,
        plan,
        list(walks.values()),
        floor_directory.projection,
    )


def _read_traces(floor_directory: FloorDirectory) -> list[TraceFile | InputError]:
    paths, description = floor_directory.trace_paths, f"reading {floor_directory.name}"
    chunks = [
        paths[start : start + _TRACES_PER_CHUNK]
        for start in range(0, len(paths), _TRACES_PER_CHUNK)
    ]
    chunk_results = map_parallel(
        lambda chunk: [_read_survey_trace(path, floor_directory) for path in chunk],
        chunks,
        description,
    )
    return [result for chunk in chunk_results for result in chunk]


def _read_survey_trace(path: Path, floor_directory: FloorDirectory) -> TraceFile | InputError:
    try:
        trace_file = read_trace(path, floor_directory.projection)
    except InputError as error:
        return error
    if len(trace_file.walk.times) < 2:
        return InputError(f"{path}: fewer than two waypoints")
    if trace_file.projection != floor_directory.projection:
        return InputError(f"{path}: its waypoints are in degrees, but the floor's are in metres")
    return trace_file


def _warn_missing_data(walks: dict[Path, Walk]) -> None:
    """Warn once per floor, because a phone that lacks a sensor lacks it in every trace."""
    messages_by_path = {
        path: describe_missing_data(walk.trace, walk.times[-1]) for path, walk in walks.items()
    }
    paths = [path for path, messages in messages_by_path.items() if messages]
    if paths:
        message = f"{paths[0]}: {'; '.join(messages_by_path[paths[0]])}"
        if len(paths) > 1:
            message += f" ({len(paths) - 1} more of the floor's traces have missing data)"
        warnings.warn(message, stacklevel=2)


def parse_site(
    directory: str, levels: dict[str, int], manifest_path: str | None, index_path: str
) -> None:
    """Parse a site, and write one file per floor and a JSON index. This is a workflow step.

    The floors are written north-up, which changes no error.

    Args:
        directory: The directory of a single site.
        levels: Levels by floor name, as for `parse_floor_level`.
        manifest_path: A pinned site's manifest. If given, only the traces that it lists are read.
        index_path: The path of the index. The floor files are written to the same directory.
    """
    floors = find_floors(Path(directory), levels)
    if len(sites := {floor.site for floor in floors}) > 1:
        raise InputError(
            f"{directory}: contains {len(sites)} sites; give each its own config entry"
        )
    if manifest_path:
        with Path(manifest_path).open(encoding="utf-8", newline="") as stream:
            pinned_names = {Path(row["path"]).name for row in csv.DictReader(stream)}
        floors = [
            replace(
                floor, trace_paths=[path for path in floor.trace_paths if path.name in pinned_names]
            )
            for floor in floors
        ]
    output_paths, repair_counts = [], Counter[str]()
    floors = [floor for floor in floors if floor.trace_paths]
    site_floors = [
        read_floor(floor, repair_counts) for floor in track_progress(floors, "parsing floors")
    ]
    frame = SiteFrame.fit(site_floors)
    for floor in site_floors:
        output_paths.append(str(Path(index_path).with_name(f"floor-{floor.name}.safetensors")))
        frame.convert_floor(floor).save(output_paths[-1])
        logger.info("%s: %d walks", floor.name, len(floor.walks))
    write_json(index_path, {"floors": output_paths, "repaired": repair_counts})
