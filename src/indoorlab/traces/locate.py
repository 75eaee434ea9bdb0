"""`indoorlab locate`: estimates floors and positions for traces, as Kaggle submission rows."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.messages import truncate_items
from indoorlab.core.parallel import map_parallel
from indoorlab.core.tables.tabular import read_table
from indoorlab.traces.estimate import LocationEstimate
from indoorlab.traces.io.discovery import index_traces
from indoorlab.traces.io.frames import SiteFrame
from indoorlab.traces.io.reader import MAX_EXTRAPOLATION_S, read_trace
from indoorlab.traces.io.validation.missing_data import describe_missing_data
from indoorlab.traces.live.measurements import get_first_scan_time
from indoorlab.traces.live.model import predict_centroid
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.out_of_distribution import describe_alarms, locate_with_alarms
from indoorlab.traces.radio.scans import compute_scan_times
from indoorlab.traces.radio.site_matching import TransmitterOverlap
from indoorlab.traces.scoring.submission import (
    ID_COLUMN,
    SubmissionRow,
    format_row_id,
    group_by_trace,
)
from indoorlab.traces.trace import Trace

_MIN_WAYPOINT_INTERVAL_S = 2.0  # query times at a shorter median interval cannot all be waypoints
_MAX_LISTED_TRANSITIONS = 5


class PredictionRow(TypedDict):
    site_path_timestamp: str
    floor: int
    x: float
    y: float
    # Both are omitted from a submission, which has four columns.
    radius_90_m: NotRequired[float]
    out_of_distribution: NotRequired[int]  # 0 or 1
    # Both are present if the survey's ground truth was in degrees.
    latitude: NotRequired[float]
    longitude: NotRequired[float]


def locate_traces(
    model: MultiSiteModel,
    traces: Iterable[StrPath],
    *,
    at: StrPath | None = None,
    causal: bool = False,
    waypoints: bool = False,
) -> list[PredictionRow]:
    """Locate each trace, and return one row per query time.

    Args:
        traces: Trace files, or directories that contain them.
        at: A submission table whose ids give the query times and the order of the rows. Without it,
            they are each trace's waypoint times, or else its scan times.
        causal: Use the live filter instead of the offline search.
        waypoints: Assume that the walker is at a surveyor's landmark at each query time.

    Raises:
        InputError: If no trace can be located, or if any fails when `at` is given. Otherwise a
            trace that fails is skipped with a warning.
    """
    paths_by_name = index_traces(traces)
    submission_rows = read_table(at, [ID_COLUMN]) if at else []
    requests_by_trace = (
        group_by_trace(submission_rows, paths_by_name)
        if at
        else {name: [] for name in paths_by_name}
    )

    def try_locate_trace(site_name: str, name: str) -> list[PredictionRow] | InputError:
        path, requests = paths_by_name[name], requests_by_trace[name]
        try:
            return _locate_trace(
                site_name,
                model.sites[site_name],
                model.get_frame(site_name),
                path,
                requests,
                causal,
                waypoints,
            )
        except InputError as error:
            return error

    results_by_trace: dict[str, list[PredictionRow] | InputError] = {}
    for site_name, names in _group_by_site(model, paths_by_name, requests_by_trace).items():
        site_model = model.select_site(site_name)
        if len(names) > 1:  # build the shared maps once, before the workers fork
            site_model.warm_cache()
        site_results = map_parallel(
            partial(try_locate_trace, site_name), names, f"locating traces in {site_name}"
        )
        results_by_trace |= zip(names, site_results, strict=True)
    rows, error_messages = list[PredictionRow](), list[str]()
    for result in (results_by_trace[name] for name in requests_by_trace):
        if isinstance(result, InputError):
            error_messages += result.args
        else:
            rows += result
    if not rows or (at and error_messages):  # a submission must be complete
        raise InputError(*error_messages or ["no traces were given"])
    for message in error_messages:
        warnings.warn(f"{message}; skipped", stacklevel=2)
    rows_by_id = {row["site_path_timestamp"]: row for row in rows}
    return [rows_by_id[row.get_text(ID_COLUMN)] for row in submission_rows] if at else rows


def _group_by_site(
    model: MultiSiteModel,
    paths_by_name: dict[str, Path],
    requests_by_trace: dict[str, list[SubmissionRow]],
) -> dict[str, list[str]]:
    """Group trace names by the site in their submission ids, or else by transmitter overlap."""

    def identify_site(name: str) -> str:
        try:
            return model.identify_site(read_trace(paths_by_name[name]).walk.trace)
        except InputError:  # reported when the trace is located
            return next(iter(model.sites))

    site_by_trace = {
        name: requests[0].site
        for name, requests in requests_by_trace.items()
        if requests and requests[0].site in model.sites
    }
    if len(model.sites) > 1:
        unassigned_names = [name for name in requests_by_trace if name not in site_by_trace]
        site_names = map_parallel(identify_site, unassigned_names, "finding sites")
        site_by_trace |= zip(unassigned_names, site_names, strict=True)
    names_by_site = defaultdict(list)
    for name in requests_by_trace:
        names_by_site[site_by_trace.get(name, next(iter(model.sites)))].append(name)
    return names_by_site


def _locate_trace(
    site_name: str,
    model: SiteModel,
    frame: SiteFrame,
    path: Path,
    requests: list[SubmissionRow],
    is_causal: bool,
    at_waypoints: bool,
) -> list[PredictionRow]:
    trace_file = read_trace(path, frame.projection)
    trace = trace_file.walk.trace
    if requests:
        times = np.array([(request.time_ms - trace_file.start_ms) / 1000 for request in requests])
        ids = [request.row.get_text(ID_COLUMN) for request in requests]
        if times.min() < -MAX_EXTRAPOLATION_S or times.max() > trace.duration + MAX_EXTRAPOLATION_S:
            raise InputError(
                f"{path}: starts at {trace_file.start_ms} ms, far from the requested times"
            )
    else:
        has_waypoints = len(trace_file.walk.times) > 0
        times = trace_file.walk.times if has_waypoints else compute_scan_times(trace).clip(0)
        at_waypoints = at_waypoints and has_waypoints
        times_ms = [trace_file.start_ms + round(1000 * time_s) for time_s in times]
        ids = [format_row_id(site_name, trace_file.walk.name, time_ms) for time_ms in times_ms]

    if rejection_reason := _get_rejection_reason(trace, site_name, model):
        if not requests:
            raise InputError(f"{path}: {rejection_reason}")
        warnings.warn(
            f"{path}: {rejection_reason}; its rows hold the site's centroid", stacklevel=3
        )
        estimate = LocationEstimate(
            *(np.array([value] * len(times)) for value in predict_centroid(model.floors))
        )
        is_marked = np.ones(len(times), bool)
    else:
        is_sparse = len(times) < 2 or np.median(np.diff(np.sort(times))) >= _MIN_WAYPOINT_INTERVAL_S
        estimate, alarms = locate_with_alarms(
            model, trace, times, is_causal, bool(at_waypoints and is_sparse)
        )
        is_marked = np.array([alarm is not None for alarm in alarms])
        has_fix = ~is_marked & (times >= (get_first_scan_time(trace) if is_causal else -np.inf))
        messages = [
            *describe_missing_data(trace, times.max()),
            *describe_alarms(site_name, times, alarms),
            *describe_floor_transitions(model, times[has_fix], estimate.levels[has_fix]),
        ]
        if not (is_causal or is_marked.all()):
            messages += _describe_ambiguous_floors(model, trace)
        for message in messages:
            warnings.warn(f"{path}: {message}", stacklevel=3)
    estimate = replace(estimate, xy=frame.restore_positions(estimate.levels, estimate.xy))
    rows = []
    for row_id, level, xy, radius_m, is_row_marked in zip(
        ids, estimate.levels, estimate.xy, estimate.radius_m, is_marked, strict=True
    ):
        x, y = (round(float(value_m), 3) for value_m in xy)
        rows.append(PredictionRow(site_path_timestamp=row_id, floor=int(level), x=x, y=y))
        if not requests:
            rows[-1]["radius_90_m"] = round(float(radius_m), 3)
            rows[-1]["out_of_distribution"] = int(is_row_marked)
        if frame.projection:
            rows[-1]["latitude"], rows[-1]["longitude"] = frame.compute_degrees(xy)
    return rows


def _describe_ambiguous_floors(model: SiteModel, trace: Trace) -> list[str]:
    """Return one warning that lists the floors of `trace` with weak evidence, or none."""
    descriptions = dict.fromkeys(
        f"{floor.name} could be {alternative.name}"
        for floor, alternative in model.find_ambiguous_floors(trace)
    )
    if not descriptions:
        return []
    return [
        f"ambiguous floor ({', '.join(descriptions)}): the scans match both floors about equally; "
        "if the floor is wrong, so are the positions"
    ]


def describe_floor_transitions(
    model: SiteModel, times: np.ndarray, levels: np.ndarray
) -> list[str]:
    """Return one warning that lists the changes in `levels`, or none if they are constant.

    `levels` holds the floor level at each of `times`, which are in seconds and in any order.
    """
    floor_names, order = {floor.level: floor.name for floor in model.floors}, np.argsort(times)
    times, levels = times[order], levels[order]
    change_indices = np.flatnonzero(np.diff(levels)) + 1
    if not len(change_indices):
        return []
    descriptions = truncate_items(
        change_indices,
        _MAX_LISTED_TRANSITIONS,
        lambda index: f"to {floor_names[levels[index]]} by {times[index]:.0f} s",
    )
    return [f"changed floors, from {floor_names[levels[0]]} {', '.join(descriptions)}"]


def _get_rejection_reason(trace: Trace, site_name: str, model: SiteModel) -> str:
    """Return why `trace` cannot be located in the site, or an empty string if it can."""
    overlap = TransmitterOverlap.from_trace(trace, model.vocabulary)
    if not overlap.shared_count:
        return "no Wi-Fi or beacon transmitter that is in the survey"
    if not overlap.is_sufficient:
        return (
            f"not recorded where {site_name} was surveyed: the survey contains only "
            f"{overlap.shared_count} of its {overlap.observed_count:,} transmitters"
        )
    return ""
