"""Scoring of capture, scan or trace predictions against ground truth, for `indoorlab score`."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import pandas as pd

from indoorlab.api.inputs import is_path, write_frame
from indoorlab.core.bootstrap import Sample, summarise_draws
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.tables.tabular import normalise_column_name, stream_table
from indoorlab.csi.scoring.predictions_table import read_predictions
from indoorlab.csi.sheets.sheet import COLUMN_ALIASES, read_sheet
from indoorlab.rssi.tables.detection import is_rssi_table
from indoorlab.rssi.tables.frames import build_position_frame
from indoorlab.rssi.tables.table import TableSource, read_header
from indoorlab.traces.io.geojson import is_geojson
from indoorlab.traces.scoring.metric import compute_waypoint_scores
from indoorlab.traces.scoring.submission import ID_COLUMN, STREAM_NAME, format_row_id

# The bootstrap needs 16 kB per cluster. Above this count the normal approximation is equivalent.
_MAX_BOOTSTRAP_CLUSTERS = 10_000
_QUANTILE_PROBABILITIES = {"median_m": 0.5, "p75_m": 0.75, "p90_m": 0.9, "p95_m": 0.95, "max_m": 1}


@dataclass(frozen=True)
class ScoreResult:
    """Predictions matched row by row with their ground truth."""

    unit: Literal["captures", "points", "traces"]  # Scans are grouped by their true position.
    predictions: np.ndarray  # (rows, 2) of x, y for captures; (rows, 3) of floor, x, y for traces
    truth: np.ndarray
    cluster_indices: np.ndarray  # (rows,): the index of each row's capture or trace
    missing_unit_count: int  # captures or traces without any row
    missing_row_count: int  # rows missing from the captures or traces that have some
    label_metrics: dict[str, float] = field(default_factory=dict)  # of scans: floors and buildings

    @property
    def errors(self) -> np.ndarray:
        """The horizontal error of each row, in metres."""
        return np.hypot(*(self.predictions - self.truth)[:, -2:].T)

    def compute_metrics(self) -> dict[str, float]:
        """Return the metrics described in docs/scoring.md.

        `low` and `high` bound the 95% confidence interval of `score_m` for traces, and of `mean_m`
        for captures. They are NaN if there are fewer than three captures or traces.
        """
        metrics: dict[str, float] = {}
        values = errors = self.errors
        if self.unit == "traces":
            values = compute_waypoint_scores(self.predictions, self.truth)
            metrics["score_m"] = float(values.mean())
            metrics["score_p75_m"] = float(np.quantile(values, 0.75))  # IPIN's metric
            metrics["floor_accuracy"] = float(np.mean(self.predictions[:, 0] == self.truth[:, 0]))
        metrics |= {"mean_m": float(errors.mean()), "std_m": float(errors.std())}
        metrics["rmse_m"] = float(np.sqrt(np.mean(errors**2)))
        quantiles = np.quantile(errors, list(_QUANTILE_PROBABILITIES.values()))
        metrics |= zip(_QUANTILE_PROBABILITIES, quantiles.tolist(), strict=True)
        metrics |= self.label_metrics
        metrics["low"], metrics["high"] = _compute_confidence_interval(values, self.cluster_indices)
        metrics |= {"n": len(values), self.unit: len(np.unique(self.cluster_indices))}
        metrics[f"{self.unit}_without_predictions"] = self.missing_unit_count
        return metrics | {"rows_missing": self.missing_row_count}


def _compute_confidence_interval(
    values: np.ndarray, cluster_indices: np.ndarray
) -> tuple[float, float]:
    """Return the cluster-robust 95% confidence interval of the mean of `values`."""
    if len(np.unique(cluster_indices)) <= _MAX_BOOTSTRAP_CLUSTERS:
        return summarise_draws(Sample(values, cluster_indices).mean())[1:]
    mean = float(values.mean())
    cluster_residuals = np.bincount(cluster_indices, values - mean)
    standard_error = float(np.linalg.norm(cluster_residuals)) / len(values)
    half_width = NormalDist().inv_cdf(0.975) * standard_error
    return mean - half_width, mean + half_width


def score_tables(
    predictions: Any, truth: Any, floors: dict[str, int] | None = None, partial: bool = False
) -> ScoreResult:
    """Match predictions with the ground truth. Each is a path, a DataFrame or an array.

    Args:
        predictions: Those of traces, captures or scans, which their columns distinguish.
        truth: A sheet for captures, or an RSSI table for scans. For traces, a trace, a directory
            of them, or a table of true positions.
        floors: The levels of floors with non-standard names.
        partial: Whether to accept missing rows with a warning.

    Raises:
        InputError: If rows are duplicated or ambiguous, or are missing and `partial` is False.
    """
    predictions = _add_stream_ids(predictions)
    predictions_table, truth_table = (
        data if _is_named_table(data) else _build_array_frame(data) for data in (predictions, truth)
    )
    if predictions_table is not predictions or truth_table is not truth:
        if isinstance(predictions_table, pd.DataFrame):  # An array has no ids, only an order.
            predictions_table = predictions_table.drop(columns=["file", "scan"], errors="ignore")
        result = _score_scans(predictions_table, truth_table, partial)
    elif is_path(predictions) and is_geojson(Path(predictions)):
        with write_frame(truth, "DataFrame") as truth_path:
            result = _score_traces(predictions, truth_path, floors, partial)
    elif _has_scan_predictions(predictions, truth):
        result = _score_scans(predictions, truth, partial)
    else:
        with (
            write_frame(predictions, "predictions") as predictions_path,
            write_frame(truth, "DataFrame", is_sheet=True) as truth_path,
        ):
            rows = stream_table(predictions_path, ["file"], [ID_COLUMN], aliases=COLUMN_ALIASES)
            if ID_COLUMN in next(rows).cells:
                result = _score_traces(predictions_path, truth_path, floors, partial)
            else:
                result = _score_captures(predictions_path, truth_path, partial)
    if result.missing_unit_count or result.missing_row_count:
        unit_count = result.missing_unit_count + len(np.unique(result.cluster_indices))
        warnings.warn(
            f"partial score: {result.missing_unit_count:,} of {unit_count:,} {result.unit} "
            f"have no row, and the others lack {result.missing_row_count:,} rows",
            stacklevel=2,
        )
    return result


def _add_stream_ids(predictions: Any) -> Any:
    """Return the positions from `follow`, in a list or a DataFrame, as the command's table.

    Other `predictions` are returned unchanged.
    """
    if isinstance(predictions, list) and predictions and hasattr(predictions[0], "time_ms"):
        predictions = pd.DataFrame(predictions)
    columns = set(predictions.columns) if isinstance(predictions, pd.DataFrame) else set()
    if not {"time_ms", "floor", "x", "y"} <= columns or ID_COLUMN in columns:
        return predictions
    ids = [format_row_id("", STREAM_NAME, int(time_ms)) for time_ms in predictions["time_ms"]]
    return predictions.assign(**{ID_COLUMN: ids})


def _is_named_table(data: Any) -> bool:
    """Return True for a path, or for a DataFrame whose columns have names and not just numbers."""
    if isinstance(data, pd.DataFrame):
        return any(isinstance(column, str) for column in data.columns)
    return is_path(data)


def _build_array_frame(positions: Any) -> pd.DataFrame:
    """Name the columns of `positions`. A third and a fourth are the floor and the building."""
    frame = build_position_frame(positions)
    return frame.rename(columns={"z": "floor"})


def _has_scan_predictions(predictions: TableSource, truth: TableSource) -> bool:
    """Return True if `predictions` are for RSSI scans, not for captures or traces.

    A CSI model of release 0.2.0 may have been trained on an RSSI table. Its rows name captures.
    """
    try:
        header = read_header(predictions)
    except InputError:
        return False
    if not {ID_COLUMN, "checksum"}.isdisjoint(map(normalise_column_name, header.headings)):
        return False
    if header.has_roles("file"):
        return header.has_roles("scan", "floor") or (
            header.has_roles("scan") and is_rssi_table(truth)
        )
    is_plain_frame = isinstance(truth, pd.DataFrame) and not read_header(truth).has_roles("file")
    return header.has_roles("scan") or is_plain_frame or is_rssi_table(truth)


def _score_scans(predictions: TableSource, truth: TableSource, partial: bool) -> ScoreResult:
    from indoorlab.rssi.scoring import match_scans

    matches = match_scans(predictions, truth, partial)
    return ScoreResult(
        "points",
        matches.positions,
        matches.true_positions,
        matches.point_indices,
        matches.missing_point_count,
        matches.missing_row_count,
        matches.metrics,
    )


def _score_captures(predictions_path: StrPath, sheet_path: StrPath, partial: bool) -> ScoreResult:
    """Score the sheet's test captures, else those without a role, else all of them."""
    entries = read_sheet(sheet_path, require_files=False)
    roles = np.array([entry.role for entry in entries])
    held_out_indices = np.flatnonzero(roles == ("test" if "test" in roles else "")).tolist()
    all_indices = range(len(entries))
    matches = read_predictions(
        predictions_path, entries, held_out_indices or all_indices, partial=partial
    )
    if not len(matches.capture_indices):  # a partial table with no row in the test set
        matches = read_predictions(predictions_path, entries, all_indices, partial=True)
    if matches.ignored_row_count:
        reason = "are not marked test" if "test" in roles else "are marked train or validation"
        warnings.warn(
            f"{matches.ignored_row_count:,} rows were not scored, as their captures {reason}",
            stacklevel=3,
        )
    scored_roles = roles[np.unique(matches.capture_indices)]
    if leaked_count := np.isin(scored_roles, ["train", "validation"]).sum():
        warnings.warn(
            f"{leaked_count} of these captures are marked train or validation, "
            "so the error is underestimated",
            stacklevel=3,
        )
    return ScoreResult(
        "captures",
        matches.positions,
        matches.true_positions,
        matches.capture_indices,
        matches.missing_capture_count,
        matches.missing_row_count,
    )


def _score_traces(
    predictions_path: StrPath, truth_path: Path, floors: dict[str, int] | None, partial: bool
) -> ScoreResult:
    from indoorlab.traces.scoring.ground_truth import match_to_table, match_to_traces
    from indoorlab.traces.scoring.truth_traces import is_trace_truth

    if is_trace_truth(truth_path):
        pairs = match_to_traces(predictions_path, truth_path, floors, partial)
    else:
        pairs = match_to_table(predictions_path, truth_path, partial)
    if pairs.ignored_row_count:
        warnings.warn(
            f"{pairs.ignored_row_count:,} rows were not scored: they lie outside their trace's "
            "waypoints, or between waypoints that all have rows of their own",
            stacklevel=3,
        )
    return ScoreResult(
        "traces",
        pairs.predictions,
        pairs.ground_truth,
        pairs.trace_indices,
        pairs.missing_trace_count,
        pairs.missing_row_count,
    )
