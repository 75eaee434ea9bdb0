"""Survey matrices: one CSI array for a whole survey, with a position for each row.

Many public datasets have this layout.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import validate_file_size
from indoorlab.core.tables.cell_reader import is_workbook
from indoorlab.core.tables.tabular import Row, normalise_column_name
from indoorlab.csi.readers.arrays import csv_matrix
from indoorlab.csi.readers.arrays import reader as arrays
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.readers.capture_file import (
    MAX_FILE_MB,
    CaptureFile,
    detect_format,
    read_head,
    wrap_read_errors,
)
from indoorlab.csi.readers.records import FormatError
from indoorlab.csi.sheets.position_table import (
    MAX_ROWS,
    has_metric_coordinates,
    insert_empty_rows,
    read_position_table,
)
from indoorlab.fingerprinting.sheets import coordinates

_POSITION_TOKENS = {"position", "positions", "pos", "xy", "coords", "coordinates", "location"}
_POSITION_TOKENS |= {"coordinate", "coord", "locations", "loc", "label", "labels"}
# Variables of an array file with these names are read as table columns.
_METADATA_COLUMNS = {"session", "role", "point", "floor", "building", "z"}


@dataclass
class SurveyMatrix:
    """A matrix file that is read once and shared by all recordings that have rows in it."""

    path: Path
    options: ReadOptions
    positions_path: Path
    row_count: int  # the number of positions, which must equal the array's length

    @cached_property
    def array(self) -> arrays.CsiArray:
        validate_file_size(self.path, MAX_FILE_MB)
        with wrap_read_errors(self.path):
            if detect_format(read_head(self.path)) not in (arrays, csv_matrix):
                raise FormatError("only an array or a CSV matrix can have a position for each row")
            array = arrays.read_array(self.path, self.options)
            if len(array.values) != self.row_count or array.dropped.total():
                raise FormatError(
                    f"has {len(array.values):,} rows, but {self.positions_path} has positions for "
                    f"{self.row_count:,}; the counts must match"
                )
        return array


def read_embedded_positions(path: Path) -> list[Row]:
    """Return a row for each position stored in the matrix at `path`, or none for other files."""
    if not path.is_file() or path.stat().st_size > arrays.MAX_FILE_MB * 2**20:
        return []
    with wrap_read_errors(path):
        head = read_head(path)
        reader = detect_format(head)
        if reader is csv_matrix:
            names = [
                coordinates.COLUMN_ALIASES.get(name, name)
                for name in csv_matrix.parse_label_names(head)
            ]
            return _read_csv_positions(path) if has_metric_coordinates(path, names) else []
        if reader is arrays and not head.startswith(b"\x93NUMPY"):
            try:
                return _read_variable_positions(path, is_positions_file=False)
            except FormatError:  # the error is reported when the CSI is read
                return []
    return []


def read_positions(path: Path) -> list[Row]:
    """Return a row for each position in `path`: a table, an array file or a survey matrix.

    Raises:
        InputError: If the file is invalid or contains no positions.
    """
    validate_file_size(path, arrays.MAX_FILE_MB)
    with wrap_read_errors(path):
        if _is_array_file(path):
            rows = _read_variable_positions(path, is_positions_file=True)
        else:
            rows = read_embedded_positions(path) or read_position_table(path)
    if not rows:
        raise InputError(
            f"{path}: contains no positions; expected an array of rows x 2, or x and y"
        )
    return rows


def restore_unknown_positions(
    path: Path, rows: list[Row], capture_path: Path, options: ReadOptions
) -> list[Row]:
    """Return the `rows` of the table at `path`, with its empty ones if the capture needs them."""
    if path == capture_path or _is_array_file(path) or not capture_path.is_file():
        return rows
    all_rows = insert_empty_rows(path, rows)
    if len(all_rows) == len(rows):
        return rows
    file = CaptureFile(capture_path, options)
    packet_count = file.packet_counts[file.select_dominant_signal()]
    has_every_packet = len(rows) < packet_count <= len(all_rows)
    if has_every_packet and not any(row.cells for row in all_rows[packet_count:]):
        return all_rows[:packet_count]
    return rows


def _is_array_file(path: Path) -> bool:
    return not is_workbook(path) and arrays.matches_format(read_head(path))


def _read_csv_positions(path: Path) -> list[Row]:
    validate_file_size(path, csv_matrix.MAX_FILE_MB)
    labels = csv_matrix.read_labels(path, MAX_ROWS + 1)
    return _build_rows(path, labels.line_numbers, labels.columns)


def _build_rows(
    path: Path, line_numbers: list[int] | range, columns: dict[str, list[str]]
) -> list[Row]:
    if len(line_numbers) > MAX_ROWS:
        raise InputError(f"{path}: exceeds the limit of {MAX_ROWS:,} positions")
    names = [coordinates.COLUMN_ALIASES.get(name, name) for name in columns]
    cells = zip(*columns.values(), strict=True)
    return [
        Row(path, line_number, dict(zip(names, row, strict=True)))
        for line_number, row in zip(line_numbers, cells, strict=True)
    ]


def _read_variable_positions(path: Path, is_positions_file: bool) -> list[Row]:
    """Return the positions among the variables of the array file at `path`.

    With `is_positions_file`, a sole array of 2 or 3 columns is accepted under any name, and its
    length need not match a CSI variable.
    """
    variables = arrays.flatten_variables(arrays.read_variables(path))
    csi_shapes = [
        value.shape
        for value in variables.values()
        if isinstance(value, np.ndarray) and arrays.is_wide_array(value)
    ]
    csi_shapes += [(len(value),) for value in variables.values() if isinstance(value, list)]
    numeric_arrays = {
        normalise_column_name(name.split("/")[-1]): np.squeeze(value)
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size > 1
    }
    columns = {
        _to_axis_name(name): value for name, value in numeric_arrays.items() if value.ndim == 1
    }
    tables = {
        name: value
        for name, value in numeric_arrays.items()
        if value.ndim == 2 and min(value.shape) in (2, 3)
    }
    position_tables = [
        value for name, value in tables.items() if _POSITION_TOKENS & set(name.split("_"))
    ]
    candidates = position_tables or (list(tables.values()) if is_positions_file else [])
    if len(candidates) == 1:
        table = candidates[0]
        axis_values = table.T if table.shape[1] in (2, 3) else table
        columns |= dict(zip(("x", "y", "z"), axis_values, strict=False))
    column_names = [coordinates.COLUMN_ALIASES.get(name, name) for name in columns]
    if not has_metric_coordinates(path, column_names):
        return []
    row_count = next(
        len(value) for name, value in columns.items() if name in coordinates.COLUMN_ALIASES
    )
    if not is_positions_file and not any(row_count in shape for shape in csi_shapes):
        return []  # this x and y do not match the CSI rows
    text_columns = {
        name: value[: MAX_ROWS + 1].astype(str).tolist()
        for name, value in columns.items()
        if len(value) == row_count
        and (name in coordinates.COLUMN_ALIASES or name in _METADATA_COLUMNS)
    }
    return _build_rows(path, range(1, row_count + 1), text_columns)


def _to_axis_name(name: str) -> str:
    """Return "x" for a variable called like `uwb_coordinate_x`, and any other `name` unchanged."""
    *tokens, axis = name.split("_")
    return axis if axis in ("x", "y") and _POSITION_TOKENS & set(tokens) else name
