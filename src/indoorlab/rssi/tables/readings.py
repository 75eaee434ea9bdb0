"""Parsing of signal strengths, and the values that mean "not detected"."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.messages import truncate_items
from indoorlab.core.tables.completeness import MAX_REPORTED_ERRORS
from indoorlab.core.tables.tabular import parse_number
from indoorlab.rssi.tables.headings import is_access_point_name, is_sensor_name
from indoorlab.rssi.tables.table import Table

_MIN_RSSI_DBM = -110  # No Wi-Fi or Bluetooth receiver reports this or less.
_MIN_POSITIVE_MARKER = 100
_MAX_TYPICAL_RSSI_DBM = -10
_MAX_MARKER_DBM = -90  # A frequent constant up to this may mean "not detected".
_ROUND_MARKERS_DBM = (-100, -105)
_MARKER_FREQUENCY_RATIO = 3  # to the count of the next most frequent value
_MIN_MARKER_COUNT = 10
_MISSING_TEXTS = {
    "",
    "nan",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "null",
    "none",
    "nil",
    "nd",
    "inf",
    "-inf",
}
_MISSING_TEXTS |= {"-", "--", "?", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"}
_INVALID = np.inf  # the parsed value of a cell that is not a number


def is_missing_text(text: str) -> bool:
    """Return True if `text` is empty, or a placeholder such as "NaN"."""
    return text.casefold() in _MISSING_TEXTS


def _parse_reading(text: str) -> float:
    if is_missing_text(text):
        return np.nan
    value = parse_number(re.sub(r"(?i)\s*dbm?$", "", text).replace("\N{EN DASH}", "-"))
    return _INVALID if value is None else float(np.clip(value, -1e9, 1e9))


def parse_cells(table: Table, columns: Sequence[int]) -> np.ndarray:
    """Return `columns` as float32, with NaN for an empty cell and infinity for other text."""
    codes = table.codes[:, columns]
    used_mask = np.zeros(len(table.texts), bool)
    used_mask[codes] = True
    values = np.zeros(len(table.texts), np.float32)
    values[used_mask] = [_parse_reading(table.texts[code]) for code in np.flatnonzero(used_mask)]
    return values[codes]


def compute_marker_mask(values: np.ndarray) -> np.ndarray:
    """Return a mask of the `values` that mean "not detected" in every table."""
    is_positive_marker = (values >= _MIN_POSITIVE_MARKER) & (values != _INVALID)
    return np.isnan(values) | (values == 0) | (values <= _MIN_RSSI_DBM) | is_positive_marker


def find_access_point_columns(table: Table) -> list[int]:
    """Return the columns of a wide table whose heading or values are those of an access point."""
    headings = table.header.headings
    named_columns, unknown_columns = [], []
    for column in table.header.other_columns:
        if is_access_point_name(headings[column]):
            named_columns.append(column)
        elif not is_sensor_name(headings[column]):
            unknown_columns.append(column)
    values = parse_cells(table, unknown_columns)
    value_mask = ~compute_marker_mask(values)
    typical_counts = (value_mask & (values <= _MAX_TYPICAL_RSSI_DBM)).sum(axis=0)
    rssi_mask = typical_counts > 0.75 * value_mask.sum(axis=0)
    return sorted(named_columns + np.array(unknown_columns, int)[rssi_mask].tolist())


def find_constant_marker(values: np.ndarray) -> float | None:
    """Return the constant, such as -100, that means "not detected" only in these `values`.

    It is a low value, or 1, that is far more frequent than any other. In a table without any other
    marker, a minimum of -100 or -105 is one too.
    """
    marker_mask = compute_marker_mask(values)
    distinct_values, counts = np.unique(values[~marker_mask], return_counts=True)
    if len(distinct_values) < 2:
        return None
    second_index, mode_index = np.argsort(counts)[-2:]
    mode = float(distinct_values[mode_index])
    min_count = max(_MIN_MARKER_COUNT, _MARKER_FREQUENCY_RATIO * counts[second_index])
    if (mode <= _MAX_MARKER_DBM or mode == 1) and counts[mode_index] >= min_count:
        return mode
    if distinct_values[0] in _ROUND_MARKERS_DBM and not marker_mask.any():
        return float(distinct_values[0])
    return None


def convert_to_rssi(
    values: np.ndarray, markers: Sequence[float | None], describe_cell: Callable[[int, int], str]
) -> np.ndarray:
    """Return `values` (rows, columns) in dBm, with NaN for not detected.

    Args:
        values: The result of `parse_cells`.
        markers: Further values that mean "not detected". None is ignored.
        describe_cell: Takes a row and a column of `values`, and starts an error message.

    Raises:
        InputError: If a value is neither a negative number nor a marker.
    """
    marker_mask = compute_marker_mask(values)
    marker_mask |= np.isin(values, [marker for marker in markers if marker is not None])
    rssi = np.where(marker_mask, np.float32(np.nan), values)
    invalid_cells = np.argwhere(rssi > 0)
    if len(invalid_cells) > np.count_nonzero(rssi < 0):
        location = describe_cell(*invalid_cells[0].tolist())
        raise InputError(
            f"{location}, and most other readings are not negative numbers either. Convert them "
            "to dBm, such as -67, with 100 or an empty cell for not detected"
        )
    if len(invalid_cells):
        raise InputError(
            *truncate_items(
                invalid_cells,
                MAX_REPORTED_ERRORS,
                lambda cell: (
                    f"{describe_cell(*cell.tolist())}; expected a negative number of dBm, or 100 "
                    "or an empty cell for not detected"
                ),
            )
        )
    return rssi
