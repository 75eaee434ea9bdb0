"""Matching of a table of predictions with the true positions of scans."""

import warnings
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.messages import join_truncated
from indoorlab.core.tables import completeness
from indoorlab.core.tables.tabular import parse_number
from indoorlab.fingerprinting.sheets.coordinates import MIN_FLOOR_HEIGHT_M
from indoorlab.rssi.labels import project_degrees
from indoorlab.rssi.tables import categories
from indoorlab.rssi.tables.positions import parse_coordinates
from indoorlab.rssi.tables.reader import read_scan_table
from indoorlab.rssi.tables.table import Table, TableSource, load_table

_MAX_LISTED_NAMES = 10


@dataclass(frozen=True)
class MatchedScans:
    """The scans that have both a prediction and a true position."""

    positions: np.ndarray  # (scans, 2), in metres
    true_positions: np.ndarray
    point_indices: np.ndarray  # (scans,): equal for scans at one true position
    missing_point_count: int  # true positions without any prediction
    missing_row_count: int  # scans without a prediction at the other positions
    metrics: dict[str, float]  # those of floor, building and radius that the tables allow


def match_scans(
    predictions_source: TableSource, truth_source: TableSource, partial: bool = False
) -> MatchedScans:
    """Match predictions with true scans, by their `scan` column or else by their order.

    Raises:
        InputError: If a row is invalid, repeated or unknown, or is missing and not `partial`.
    """
    scan_table = read_scan_table(truth_source, part="test")
    truth = scan_table.rows
    true_coordinates = parse_coordinates(truth)
    predictions = _select_file_rows(load_table(predictions_source), truth.name)
    predictions.header.validate_roles(predictions.name)
    scan_ids = list(map(str, scan_table.scan_ids))
    truth_rows = _find_truth_rows(predictions, scan_ids, truth.name)

    labelled_mask = true_coordinates.labelled_mask
    missing_rows = np.setdiff1d(np.flatnonzero(labelled_mask), truth_rows)
    if len(missing_rows) and not partial:
        missing_ids = join_truncated([scan_ids[row] for row in missing_rows], _MAX_LISTED_NAMES)
        message = f"{predictions.name}: no row for these scans of {truth.name}: {missing_ids}"
        raise completeness.build_missing_rows_error(predictions.name, [message])
    scored_mask = labelled_mask[truth_rows]
    if not scored_mask.any():
        raise InputError(f"{truth.name}: none of the predicted scans has a position")
    if not scored_mask.all():
        warnings.warn(
            f"{np.count_nonzero(~scored_mask):,} rows were not scored, as their scans have no "
            f"position in {truth.name}",
            stacklevel=2,
        )
    predictions, truth_rows = predictions.select_rows(scored_mask), truth_rows[scored_mask]
    true_positions = true_coordinates.values[truth_rows]
    positions = _read_positions(predictions, true_coordinates.are_degrees, truth.name)
    if true_coordinates.are_degrees:
        longitude, latitude = true_positions.min(axis=0).tolist()
        positions, true_positions = (
            project_degrees(degrees, (latitude, longitude))
            for degrees in (positions, true_positions)
        )

    all_point_indices = np.unique(true_coordinates.values @ [1, 1j], return_inverse=True)[1]
    point_indices, missing_indices = all_point_indices[truth_rows], all_point_indices[missing_rows]
    errors_m = np.linalg.norm(positions - true_positions, axis=1)
    return MatchedScans(
        positions,
        true_positions,
        point_indices,
        len(np.setdiff1d(missing_indices, point_indices)),
        int(np.isin(missing_indices, point_indices).sum()),
        _compute_metrics(predictions, truth.select_rows(truth_rows), errors_m),
    )


def _select_file_rows(predictions: Table, truth_name: str) -> Table:
    """Return the rows for the file `truth_name`, if `predictions` covers several files."""
    files = predictions.get_cells("file") or []
    names = list(dict.fromkeys(files))
    if len(names) < 2:
        return predictions
    truth_path = PureWindowsPath(truth_name)  # accepts either separator
    matching_names = [name for name in names if PureWindowsPath(name) == truth_path] or [
        name for name in names if PureWindowsPath(name).name == truth_path.name
    ]
    if len(matching_names) != 1:
        raise InputError(
            f"{predictions.name}: has rows for several files "
            f"({join_truncated(names, _MAX_LISTED_NAMES)}), but no single one is {truth_name}"
        )
    file_mask = np.array(files) == matching_names[0]
    warnings.warn(
        f"{np.count_nonzero(~file_mask):,} rows were not scored, as they are for other files",
        stacklevel=2,
    )
    return predictions.select_rows(file_mask)


def _find_truth_rows(predictions: Table, scan_ids: list[str], truth_name: str) -> np.ndarray:
    """Return the index in `scan_ids` of each row of `predictions`."""
    cells = predictions.get_cells("scan")
    if cells is None:
        if len(predictions) != len(scan_ids):
            raise InputError(
                f"{predictions.name}: has {len(predictions):,} rows, but {truth_name} has "
                f"{len(scan_ids):,} scans. Without a `scan` column, rows are matched in order"
            )
        return np.arange(len(scan_ids))
    # A spreadsheet or pandas may have turned 007 into 7 or 7.0.
    row_by_id = {scan_id.lstrip("0"): row for row, scan_id in enumerate(scan_ids)}
    row_by_id |= {scan_id: row for row, scan_id in enumerate(scan_ids)}
    truth_rows = np.array(
        [
            row_by_id.get(
                cell, row_by_id.get(cell.removesuffix(".0").lstrip("0"), -1) if cell else -1
            )
            for cell in cells
        ]
    )
    column = predictions.header.columns_by_role["scan"][0]
    if len(unknown_rows := np.flatnonzero(truth_rows < 0)):
        raise InputError(
            *completeness.format_errors(
                unknown_rows,
                lambda row: f"{predictions.describe_cell(row, column)}, not a scan of {truth_name}",
            )
        )
    completeness.validate_unique_rows(
        predictions.name,
        predictions.line_numbers,
        completeness.find_first_occurrences(truth_rows),
        lambda row: f"scan {cells[row]}",
    )
    return truth_rows


def _read_positions(predictions: Table, are_degrees: bool, truth_name: str) -> np.ndarray:
    if are_degrees and not predictions.header.has_roles("longitude", "latitude"):
        raise InputError(
            f"{predictions.name}: needs the columns longitude and latitude, since {truth_name} "
            "is in degrees"
        )
    coordinates = parse_coordinates(predictions, are_degrees)
    if not coordinates.labelled_mask.all():
        line_number = predictions.line_numbers[coordinates.labelled_mask.argmin()]
        raise InputError(f"{predictions.name}, row {line_number}: has no position")
    return coordinates.values


def _compute_metrics(predictions: Table, truth: Table, errors_m: np.ndarray) -> dict[str, float]:
    """Return the accuracy of floors and buildings, and the coverage of the radius."""
    correct_masks = {
        "floor_accuracy": _compare_floors(predictions, truth),
        "building_accuracy": _compare_labels(predictions, truth, "building"),
    }
    if (radii_m := categories.read_numbers(predictions, "radius")) is not None:
        correct_masks["radius_coverage"] = errors_m <= radii_m
    return {name: float(mask.mean()) for name, mask in correct_masks.items() if mask is not None}


def _compare_labels(
    predictions: Table, truth: Table, role: str, true_role: str = ""
) -> np.ndarray | None:
    """Return a mask of the rows whose labels agree, or None if a table lacks them."""
    cells = categories.read_labels(predictions, role)
    true_cells = categories.read_labels(truth, true_role or role)
    if cells is None or true_cells is None:
        return None
    codes = categories.encode_labels(cells + true_cells)[0]
    return codes[: len(cells)] == codes[len(cells) :]


def _compare_floors(predictions: Table, truth: Table) -> np.ndarray | None:
    """Compare floors. If the truth has only heights, a floor is labelled by its height."""
    if truth.get_cells("floor"):
        return _compare_labels(predictions, truth, "floor")
    cells = categories.read_labels(predictions, "floor")
    if cells is None or categories.read_floors(truth) is None:
        return None
    heights_m = categories.read_heights(truth)
    if heights_m is None:
        return _compare_labels(predictions, truth, "floor", "z")
    predicted_heights_m = np.array([parse_number(cell) for cell in cells], float)
    return np.abs(predicted_heights_m - heights_m) < MIN_FLOOR_HEIGHT_M / 2
