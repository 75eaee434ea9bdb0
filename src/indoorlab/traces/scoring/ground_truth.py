"""Matching of a submission's rows to the ground truth, from a table or from a site's waypoints."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.geodesy import LocalProjection
from indoorlab.core.tables.completeness import (
    ErrorCollector,
    build_missing_rows_error,
    find_first_occurrences,
    format_errors,
)
from indoorlab.traces.io.formats import get_trace_name
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.radio.scans import compute_scan_times
from indoorlab.traces.scoring.submission import (
    STREAM_NAME,
    match_site_and_trace,
)
from indoorlab.traces.scoring.submission_table import SubmissionTable, read_submission
from indoorlab.traces.scoring.truth_traces import TruthTrace, list_truth_traces
from indoorlab.traces.trace import TraceFile

_WAYPOINT_MARGIN_MS = 5000  # the first and last waypoints are extrapolated for this long
_LIVE_INTERVAL_MS = 1000  # the live stream's; at a waypoint, the latest row is at most this old


@dataclass(frozen=True)
class MatchedRows:
    """The scored rows of a submission, aligned with their ground truth."""

    predictions: np.ndarray  # (rows, 3): floor, x, y
    ground_truth: np.ndarray  # (rows, 3): floor, x, y
    trace_indices: np.ndarray  # (rows,)
    missing_trace_count: int  # traces without any row
    missing_row_count: int  # rows missing from the other traces
    ignored_row_count: int = 0  # rows at times that are not scored


def match_to_table(
    predictions_path: StrPath, truth_path: StrPath, partial: bool = False
) -> MatchedRows:
    """Match the submission at `predictions_path` to the table at `truth_path`, by ID.

    Raises:
        InputError: If a row is malformed, an ID is duplicated or is not in the ground truth, or,
            unless `partial` is true, an ID of the ground truth has no prediction.
    """
    index_by_site_path: dict[str, int] = {}
    truth = read_submission(truth_path, index_by_site_path)
    submission = read_submission(predictions_path, index_by_site_path)
    truth.validate_unique_ids(truth.site_path_indices)
    submission.validate_unique_ids(submission.site_path_indices)
    # The ground truth rows come first, so a prediction's first occurrence is its match, if any.
    truth_count = len(truth.time_ms)
    truth_indices = find_first_occurrences(
        np.r_[truth.site_path_indices, submission.site_path_indices],
        np.r_[truth.time_ms, submission.time_ms],
    )[truth_count:]
    if len(unmatched_indices := np.flatnonzero(truth_indices >= truth_count)):
        messages = format_errors(
            unmatched_indices,
            lambda row: (
                f"{submission.format_location(row)}: {submission.format_id(row)} "
                f"is not in {truth_path}"
            ),
        )
        raise InputError(*messages)
    missing_indices = np.flatnonzero(np.bincount(truth_indices, minlength=truth_count) == 0)
    if len(missing_indices) and not partial:
        messages = format_errors(
            missing_indices, lambda row: f"{predictions_path}: no row for {truth.format_id(row)}"
        )
        raise build_missing_rows_error(predictions_path, messages)
    has_prediction = (
        np.bincount(submission.site_path_indices, minlength=len(index_by_site_path)) > 0
    )
    is_geographic = truth.has_degrees and (submission.has_degrees or np.isnan(truth.values).any())
    projection = LocalProjection(*truth.values[0, 3:].tolist()) if is_geographic else None
    return MatchedRows(
        submission.get_positions(slice(None), projection),
        truth.get_positions(truth_indices, projection),
        submission.site_path_indices,
        missing_trace_count=int((~has_prediction).sum()),
        missing_row_count=int(has_prediction[truth.site_path_indices[missing_indices]].sum()),
    )


def match_to_traces(
    predictions_path: StrPath,
    truth_path: Path,
    levels: dict[str, int] | None,
    partial: bool = False,
) -> MatchedRows:
    """Match a submission to the waypoints of the traces at `truth_path`.

    Every trace with waypoints needs a row at each waypoint, or at each scan, or for each second.
    Between waypoints, the ground truth is interpolated linearly.

    Args:
        predictions_path: The submission table.
        truth_path: A trace, a site's directory, or an ancestor of site directories.
        levels: Levels by floor name, as for `parse_floor_level`.
        partial: Whether to allow missing rows.

    Raises:
        InputError: If a row is malformed or duplicated, a row does not match exactly one trace with
            waypoints, or a required row is missing.
    """
    traces = list_truth_traces(truth_path, levels)
    submission = read_submission(predictions_path, {})
    trace_indices = _resolve_trace_indices(submission, traces, truth_path)
    submission.validate_unique_ids(trace_indices)

    order = np.argsort(trace_indices, kind="stable")
    rows_by_trace = np.split(
        order, np.searchsorted(trace_indices[order], np.arange(1, len(traces)))
    )
    scored_rows, predictions, ground_truth, messages = [], [], [], []
    missing_trace_count = missing_row_count = 0
    for trace, trace_rows in zip(traces, rows_by_trace, strict=True):
        if not len(trace_rows):
            if trace.has_waypoints():
                messages.append(f"{predictions_path}: no row for the trace {trace.path}")
                missing_trace_count += 1
            continue
        trace_file = read_trace(trace.path, trace.projection)
        if not len(trace_file.walk.times):
            raise InputError(f"{trace.path}: has no waypoints to score against")
        indices, times_ms, required_ms = _select_rows(trace_file, submission.time_ms[trace_rows])
        if len(missing_ms := np.setdiff1d(required_ms, times_ms)):
            messages.append(
                f"{predictions_path}: no row for {len(missing_ms)} of the {len(required_ms)} times "
                f"of {trace.path}, the first at {missing_ms[0]} ms"
            )
            missing_row_count += len(missing_ms)
            if partial and not len(indices):
                raise InputError(
                    f"{trace.path}: has no waypoints around the times predicted for it"
                )
        scored_rows.append(trace_rows[indices])
        predictions.append(submission.get_positions(scored_rows[-1], trace_file.projection))
        ground_truth.append(_interpolate_truth(trace_file, trace.level, times_ms))
    if messages and not partial:
        raise build_missing_rows_error(
            predictions_path, format_errors(np.arange(len(messages)), messages.__getitem__)
        )
    scored_indices = np.concatenate(scored_rows)
    is_stream = np.array(list(map(_is_stream, submission.site_paths)))
    is_ignored = ~is_stream[submission.site_path_indices]  # a stream cannot know the waypoints
    is_ignored[scored_indices] = False
    return MatchedRows(
        np.vstack(predictions),
        np.vstack(ground_truth),
        trace_indices[scored_indices],
        missing_trace_count,
        missing_row_count,
        ignored_row_count=int(is_ignored.sum()),
    )


def _is_stream(site_path: str) -> bool:
    return site_path.rpartition("_")[2] == STREAM_NAME


def _resolve_trace_indices(
    submission: SubmissionTable, traces: list[TruthTrace], truth_path: Path
) -> np.ndarray:
    """Return each row's index in `traces`.

    The site in an ID is used only to disambiguate traces with the same name. A stream's rows name
    no trace, so they match any trace that was being recorded at their median time.
    """
    indices_by_name = defaultdict(list)
    for index, trace in enumerate(traces):
        indices_by_name[get_trace_name(trace.path)].append(index)
    trace_indices, errors = [], ErrorCollector()
    first_rows = np.unique(submission.site_path_indices, return_index=True)[1]
    for site_path, row in zip(submission.site_paths, first_rows, strict=True):
        site, name = match_site_and_trace(site_path, indices_by_name) or ("", "")
        candidates, advice = indices_by_name.get(name, []), ""
        if not candidates and _is_stream(site_path):
            is_stream_row = submission.site_path_indices == submission.site_path_indices[row]
            candidates = _find_recording(
                traces, float(np.median(submission.time_ms[is_stream_row]))
            )
            advice = "; give the streamed trace itself as the ground truth"
        matches = [index for index in candidates if traces[index].site == site] or candidates
        if len(matches) != 1:
            paths = " and ".join(str(traces[index].path) for index in matches[:2])
            message = f"matches {paths}" if matches else f"has no trace file in {truth_path}"
            location, row_id = submission.format_location(int(row)), submission.format_id(int(row))
            errors.add(InputError(f"{location}: {row_id} {message}{advice}"))
        trace_indices += matches[:1]
    errors.raise_errors()
    return np.array(trace_indices)[submission.site_path_indices]


def _find_recording(traces: list[TruthTrace], time_ms: float) -> list[int]:
    """Return the indices of up to two of `traces` that cover `time_ms`, or of the only trace."""
    if len(traces) == 1:
        return [0]

    def covers_time(index: int) -> bool:
        try:
            walk = read_trace(traces[index].path).walk
        except InputError:
            return False
        return 0 <= time_ms - walk.start_ms <= 1000 * walk.trace.duration

    return list(islice(filter(covers_time, range(len(traces))), 2))


def _select_rows(
    trace_file: TraceFile, predicted_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the indices of the rows to score, the times of their truth, and the required times.

    Waypoints are required, unless `predicted_ms` covers the scans better, as it does when the
    located trace had no waypoints. Of a row for each second, as a stream gives, the latest is
    scored at each waypoint. Other rows are ignored, because they could dilute the score.
    """
    waypoint_ms = _to_timestamps_ms(trace_file, trace_file.walk.times)
    scan_ms = np.unique(
        _to_timestamps_ms(trace_file, compute_scan_times(trace_file.walk.trace).clip(0))
    )
    scan_ms = scan_ms[_is_within_waypoints(waypoint_ms, scan_ms)]
    waypoint_coverage = np.isin(waypoint_ms, predicted_ms).mean()
    intervals_ms = np.diff(np.sort(predicted_ms))
    median_interval_ms = np.median(intervals_ms) if len(intervals_ms) else np.inf
    is_regular = 2 * np.count_nonzero(intervals_ms == median_interval_ms) > len(intervals_ms)
    if waypoint_coverage < 1 and is_regular and median_interval_ms <= _LIVE_INTERVAL_MS:
        indices, is_recent = _find_latest_rows(trace_file, predicted_ms, waypoint_ms)
        if is_recent.all() or not (len(scan_ms) and np.isin(scan_ms, predicted_ms).all()):
            return indices[is_recent], waypoint_ms[is_recent], waypoint_ms
    is_at_scans = len(scan_ms) and np.isin(scan_ms, predicted_ms).mean() > waypoint_coverage
    required_ms = scan_ms if is_at_scans else waypoint_ms
    if np.isin(required_ms, predicted_ms).all():
        indices = np.flatnonzero(np.isin(predicted_ms, required_ms))
    else:
        indices = np.flatnonzero(_is_within_waypoints(waypoint_ms, predicted_ms))
    return indices, predicted_ms[indices], required_ms


def _find_latest_rows(
    trace_file: TraceFile, predicted_ms: np.ndarray, times_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of the latest row at each of `times_ms`, and whether it is recent enough.

    A stream starts one interval after the trace's first record, and ends with its last.
    """
    first_ms = min(trace_file.start_ms + _LIVE_INTERVAL_MS, predicted_ms.min())
    last_ms = trace_file.start_ms + 1000 * trace_file.walk.trace.duration
    times_ms, order = times_ms.clip(first_ms, last_ms), predicted_ms.argsort()
    indices = order[(predicted_ms[order].searchsorted(times_ms, "right") - 1).clip(0)]
    ages_ms = times_ms - predicted_ms[indices]
    return indices, (ages_ms >= 0) & (ages_ms <= _LIVE_INTERVAL_MS)


def _interpolate_truth(
    trace_file: TraceFile, default_level: int, times_ms: np.ndarray
) -> np.ndarray:
    """Return the floor, x and y at `times_ms`. The floor is that of the nearest waypoint."""
    walk = trace_file.walk
    waypoint_ms = _to_timestamps_ms(trace_file, walk.times)
    levels = np.full(len(walk.times), default_level) if walk.levels is None else walk.levels
    nearest_indices = np.searchsorted((waypoint_ms[1:] + waypoint_ms[:-1]) / 2, times_ms)
    xy = [np.interp(times_ms, waypoint_ms, axis) for axis in walk.waypoints.T]
    return np.column_stack([levels[nearest_indices], *xy])


def _to_timestamps_ms(trace_file: TraceFile, times_s: np.ndarray) -> np.ndarray:
    return trace_file.start_ms + np.round(1000 * times_s).astype(np.int64)


def _is_within_waypoints(waypoint_ms: np.ndarray, times_ms: np.ndarray) -> np.ndarray:
    """Return whether each of `times_ms` is within `_WAYPOINT_MARGIN_MS` of the waypoints' span."""
    start_ms, end_ms = waypoint_ms[0] - _WAYPOINT_MARGIN_MS, waypoint_ms[-1] + _WAYPOINT_MARGIN_MS
    return (times_ms >= start_ms) & (times_ms <= end_ms)
