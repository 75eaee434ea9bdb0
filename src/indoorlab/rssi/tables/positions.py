"""Parsing of a table's coordinates, which are lengths or true degrees."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.tables.completeness import ErrorCollector
from indoorlab.core.tables.tabular import Row, validate_decimal_marks
from indoorlab.fingerprinting.sheets.coordinates import is_likely_degrees, parse_position
from indoorlab.rssi.tables.readings import is_missing_text
from indoorlab.rssi.tables.table import Table

# Coordinates within this of their median are degrees: it is tens of kilometres, or too few metres.
_MAX_DEGREE_OFFSET = 0.25
_MIN_DEGREE_FRACTION = 0.75  # of the distinct positions; the others are then errors


@dataclass(frozen=True)
class Coordinates:
    """The coordinates of each row of a table. They are NaN for a row without a position."""

    values: np.ndarray  # (rows, 2): x and y in metres, or longitude and latitude
    are_degrees: bool

    @property
    def labelled_mask(self) -> np.ndarray:
        return ~np.isnan(self.values[:, 0])


def parse_coordinates(table: Table, are_degrees: bool | None = None) -> Coordinates:
    """Parse the x and y of `table`, or else its longitude and latitude.

    Args:
        table: A table with a row per scan.
        are_degrees: True to read longitude and latitude, and False to read lengths. By default
            the values decide, since UJIIndoorLoc's LONGITUDE and LATITUDE are not degrees.

    Raises:
        InputError: If there are no coordinates, or some are invalid.
    """
    header = table.header
    has_lengths = header.has_roles("x", "y") and not are_degrees
    roles = ("x", "y") if has_lengths else ("longitude", "latitude")
    if table.sources and not header.has_coordinates:
        raise InputError(
            f"{table.name}: has no coordinates. They belong in a file or matrix with the same name "
            f"as {table.sources[0]}, but with `coordinates` for `rss`, or `Labels` for `Macs`"
        )
    if not header.has_roles(*roles):
        other_headings = [
            header.headings[columns[0]] for columns in header.columns_by_role.values()
        ]
        raise InputError(
            f"{table.name}: has no coordinates. Name their columns x_m and y_m, or longitude and "
            f"latitude (recognised: {', '.join(other_headings) or 'only access points'})"
        )
    columns = [header.columns_by_role[role][0] for role in roles]
    values = _parse_columns(table, columns)
    points = np.unique(values[~np.isnan(values[:, 0])], axis=0)
    if not len(points):
        raise InputError(f"{table.name}: no row has a position")
    headings = " and ".join(header.headings[column] for column in columns)
    if has_lengths:
        if is_likely_degrees([(x, y) for x, y in points.tolist()]):
            raise InputError(
                f"{table.name}: {headings} look like degrees. If they are, name the columns "
                "longitude and latitude; otherwise give them in metres"
            )
        return Coordinates(values, False)
    centre = np.median(points, axis=0)
    if are_degrees is None:
        is_near = np.abs(points - centre).max(axis=1) < _MAX_DEGREE_OFFSET
        are_degrees = bool(is_near.mean() >= _MIN_DEGREE_FRACTION and np.abs(centre).max() <= 180)
    if are_degrees:
        if abs(centre[1]) > 90:
            raise InputError(f"{table.name}: latitudes exceed 90; are {headings} swapped?")
        if len(far_cells := np.argwhere(np.abs(values - centre) >= _MAX_DEGREE_OFFSET)):
            row, axis = far_cells[0]
            raise InputError(
                f"{table.describe_cell(row, columns[axis])}, but most rows are near "
                f"{centre[axis]:.4f} degrees; correct it, or leave both coordinates empty"
            )
    return Coordinates(values, are_degrees)


def _parse_columns(table: Table, columns: list[int]) -> np.ndarray:
    """Return the two `columns` as (rows, 2), with lengths converted to metres."""
    units = [table.header.units.get(column, "") for column in columns]
    names = [f"{axis}_{unit or max(units) or 'm'}" for axis, unit in zip("xy", units, strict=True)]
    code_pairs, first_rows, inverse = np.unique(
        table.codes[:, columns], axis=0, return_index=True, return_inverse=True
    )
    order = first_rows.argsort()
    rows = (
        Row(
            Path(table.name),
            int(table.line_numbers[first_rows[index]]),
            {
                name: table.texts[code].removesuffix("\N{DEGREE SIGN}")
                for name, code in zip(names, code_pairs[index], strict=True)
            },
        )
        for index in order
    )
    positions, errors = np.full((len(code_pairs), 2), np.nan), ErrorCollector()
    for index, row in zip(order, validate_decimal_marks(rows, names), strict=True):
        if all(map(is_missing_text, row.cells.values())):
            continue
        try:
            positions[index] = parse_position(row)
        except InputError as error:
            messages = list(error.args)
            for name, column in zip(names, columns, strict=True):
                heading = table.header.headings[column]
                messages = [text.replace(f": {name} ", f": {heading} ") for text in messages]
            errors.add(InputError(*messages))
    errors.raise_errors()
    return positions[inverse.ravel()]
