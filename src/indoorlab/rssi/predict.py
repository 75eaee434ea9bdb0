"""`indoorlab predict` for RSSI tables: a row for each scan, using only a saved model."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.rssi.labels import convert_to_degrees, decode_labels
from indoorlab.rssi.locator import Locator
from indoorlab.rssi.tables.reader import ScanTable, read_scan_table
from indoorlab.rssi.tables.table import TableSource


def validate_options(options: Mapping[str, Any]) -> None:
    """Raise `InputError` if any of `options`, which are those of CSI prediction, is set."""
    if names := [name for name, value in options.items() if value]:
        raise InputError(f"an RSSI model gives a row per scan, and takes no {' or '.join(names)}")


def predict_rows(locator: Locator, tables: Iterable[TableSource]) -> Iterator[dict[str, Any]]:
    """Yield a prediction for each scan of `tables`, which are paths or DataFrames.

    Raises:
        InputError: After all tables are read, with the messages for each invalid one.
    """
    layout, error_messages = locator.model.layout, list[str]()
    for table in tables:
        try:
            scan_table = read_scan_table(
                table, layout.access_points, locator.labels.constant_marker, "test"
            )
            estimate = _estimate_positions(locator, scan_table)
        except InputError as error:
            error_messages += error.args
            continue
        columns: dict[str, list[Any]] = {"scan": scan_table.scan_ids}
        columns |= _build_columns(locator, estimate)
        for values in zip(*columns.values(), strict=True):
            yield {"file": scan_table.rows.name, **dict(zip(columns, values, strict=True))}
    if error_messages:
        raise InputError(*error_messages)


def _estimate_positions(locator: Locator, scan_table: ScanTable) -> Estimate:
    """Return the estimates, with a radius that spans the survey for a scan without readings."""
    scans = scan_table.align_scans(locator.model.layout)
    estimate = locator.estimate_positions(scans)
    empty_mask = np.isnan(scans.rssi).all(axis=1)
    if not empty_mask.any():
        return estimate
    warnings.warn(
        f"{scan_table.rows.name}: {empty_mask.sum():,} of {len(scans):,} scans detect none of the "
        "survey's access points, so their radius spans the whole survey (the first is row "
        f"{scan_table.rows.line_numbers[empty_mask.argmax()]})",
        stacklevel=2,
    )
    extent_m = float(np.hypot(*np.ptp(locator.model.points, axis=0)))
    return replace(estimate, radius=np.maximum(estimate.radius, extent_m * empty_mask))


def _build_columns(locator: Locator, estimate: Estimate) -> dict[str, list[Any]]:
    assert estimate.floor is not None and estimate.building is not None
    labels = locator.labels
    x_m, y_m = estimate.position.astype(float).round(4).T.tolist()
    columns = {
        "x_m": x_m,
        "y_m": y_m,
        "floor": decode_labels(estimate.floor, labels.floor_names),
        "building": decode_labels(estimate.building, labels.building_names),
        "radius_90_m": estimate.radius.astype(float).round(3).tolist(),
    }
    if labels.origin_degrees:
        degrees = convert_to_degrees(estimate.position, labels.origin_degrees)
        columns["latitude"], columns["longitude"] = degrees.round(9).T[::-1].tolist()
    return columns
