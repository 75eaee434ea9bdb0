"""Tables with a position for each packet of a walk, or for each row of a survey matrix."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.tables.cell_reader import SEPARATORS, iter_candidate_tables
from indoorlab.core.tables.tabular import (
    MAX_HEADER_LINE,
    MissingHeaderError,
    Row,
    normalise_column_name,
    parse_number,
    read_table,
)
from indoorlab.fingerprinting.sheets import coordinates

MAX_ROWS = 1_000_000
_HEADERLESS_COLUMNS = ("x_m", "y_m", "z")
_MISSING_TEXTS = {"", "nan", "na", "n/a"}
_MIN_TIME_COLUMN_ROWS, _MAX_HEIGHT_RANGE_M = 20, 0.5
_EMPTY_CELLS_PATTERN = re.compile(rf'["{SEPARATORS} ]*[{SEPARATORS}]["{SEPARATORS} ]*')


def has_metric_coordinates(path: Path, column_names: list[str]) -> bool:
    """Return True if `column_names` has x and y. Raise `InputError` if it has only degrees."""
    if coordinates.has_coordinates(column_names):
        return True
    if degree_columns := coordinates.find_degree_columns(column_names):
        raise InputError(
            coordinates.format_degrees_error(path, f"{' and '.join(degree_columns)} are")
        )
    return False


def read_position_table(path: Path) -> list[Row]:
    """Read a table whose header names x and y, or one of 2 or 3 columns without a header."""
    column_sets = [(f"x_{unit}", f"y_{unit}") for unit in ("m", "cm", "mm", "ft", "in")]
    try:
        return read_table(path, *column_sets, aliases=coordinates.COLUMN_ALIASES, max_rows=MAX_ROWS)
    except MissingHeaderError:
        for cell_rows in iter_candidate_tables(path, f"{SEPARATORS} "):
            if rows := _read_headerless_rows(path, cell_rows):
                _validate_headerless_rows(path, rows)
                return rows
        raise


def _read_headerless_rows(path: Path, cell_rows: Iterator[list[str]]) -> list[Row]:
    """Return the rows from the first that is numeric, or none if an unknown header is above it."""
    numbered_rows = (
        (line_number, [cell.strip() for cell in cells])
        for line_number, cells in enumerate(cell_rows, start=1)
        if "".join(cells).strip()
    )
    previous_cells: list[str] = []
    for line_number, cells in islice(numbered_rows, MAX_HEADER_LINE):
        if len(cells) in (2, 3) and all(map(_is_coordinate, cells[:2])):
            headings = [cell for cell in previous_cells if cell not in ("", "#")]
            names = [
                coordinates.COLUMN_ALIASES.get(name, name)
                for name in map(normalise_column_name, headings)
            ]
            if not has_metric_coordinates(path, names):
                if len(headings) >= len(cells):
                    return []
                names = list(_HEADERLESS_COLUMNS[: len(cells)])
            rows = islice(chain([(line_number, cells)], numbered_rows), MAX_ROWS + 1)
            return [
                Row(path, number, dict(zip(names, chain(row, [""] * len(names)), strict=False)))
                for number, row in rows
            ]
        previous_cells = cells
    return []


def _is_coordinate(cell: str) -> bool:
    is_number = parse_number(cell) is not None and not cell.endswith(",")
    return is_number or cell.lower() in _MISSING_TEXTS


def _validate_headerless_rows(path: Path, rows: list[Row]) -> None:
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path}: exceeds the limit of {MAX_ROWS:,} positions")
    if "z" not in rows[0].cells or len(rows) < _MIN_TIME_COLUMN_ROWS:
        return
    x, z = (
        np.array([parse_number(row.get_text(name)) for row in rows], float) for name in ("x_m", "z")
    )
    if (np.diff(x) > 0).all() and np.ptp(np.nan_to_num(z, nan=z[0])) > _MAX_HEIGHT_RANGE_M:
        raise InputError(
            f"{path}: its first column always increases, so it may be time,x,y and not x,y,z; "
            "add a header that names the columns"
        )


def insert_empty_rows(path: Path, rows: list[Row]) -> list[Row]:
    """Return `rows`, and a row without cells for each of the table's rows of empty cells.

    pandas writes an unknown position as such a row, and a spreadsheet writes a blank line as one.
    """
    empty_rows: list[Row] = []
    for line_number, cells in enumerate(next(iter_candidate_tables(path), ()), start=1):
        if _EMPTY_CELLS_PATTERN.fullmatch(",".join(cells)):
            empty_rows.append(Row(path, line_number, {}))
        elif cells and line_number < rows[0].line_number:  # a title or the header
            empty_rows.clear()
    return sorted(rows + empty_rows, key=lambda row: row.line_number)
