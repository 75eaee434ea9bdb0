"""Parsing of a table's coordinates into metres, and detection of degrees and multiple floors."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.tables.tabular import Row

Position = tuple[float, float]

UNIT_ALIASES = {
    "m": ("", "m", "metre", "metres", "meter", "meters"),
    "cm": ("cm", "centimetres", "centimeters"),
    "mm": ("mm", "millimetres", "millimeters"),
    "ft": ("ft", "feet", "foot"),
    "in": ("in", "inch", "inches"),
}
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
COLUMN_ALIASES = {
    f"{axis}{separator}{alias}".rstrip("_"): f"{axis}_{unit}"
    for axis in "xy"
    for separator in ("_", "")
    for unit, aliases in UNIT_ALIASES.items()
    for alias in aliases
}
_AMBIGUOUS_COMMA_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # thousands or decimal comma
_DEGREE_TOKENS = {"lat", "latitude", "lon", "long", "lng", "longitude"}
_MAX_DEGREE_EXTENT = 0.02  # about 2 km in degrees, and too small for a survey in metres
_EXPLICIT_FLOOR_TOKENS = {"floor", "storey", "story", "floorid"}
_FLOOR_TOKENS = _EXPLICIT_FLOOR_TOKENS | {"level", "building", "bldg", "buildingid"}
FLOOR_INDICES = range(-5, 20)
_FLOOR_LABEL_PATTERN = re.compile(
    r"(b|f|l|level)[ _-]?\d+|\d+(b|f|st|nd|rd|th)|[lu]?g|gf|ground|basement|mezzanine|first|second"
    r"|third|(up|down)stairs|.*floor.*"
)
_QUALIFIER_TOKENS = {"id", "no", "nr", "num", "number", "name", "index", "idx"}
_HEIGHT_TOKENS = {"z", "zm", "height", "altitude", "elevation"}
MIN_FLOOR_HEIGHT_M = 2.2  # a smaller range of heights is one floor
_MAX_UNITLESS_HEIGHTS = {"m": 50, "cm": 1000}


def has_coordinates(columns: Iterable[str]) -> bool:
    """Return True if the canonical names in `columns` include x and y, in any supported unit."""
    names = set(columns)
    return all(_find_axis_column(axis, names) for axis in "xy")


def _find_axis_column(axis: str, names: Iterable[str]) -> tuple[str, float] | None:
    """Return the column in `names` for `axis` and its metres per unit, or None if it is absent."""
    units = (unit for unit in METRES_PER_UNIT if f"{axis}_{unit}" in names)
    return next(((f"{axis}_{unit}", METRES_PER_UNIT[unit]) for unit in units), None)


def has_blank_coordinates(row: Row) -> bool:
    """Return True if both the x and the y cell of `row` are empty or absent."""
    return not any(
        row.get_text(axis_column[0])
        for axis in "xy"
        if (axis_column := _find_axis_column(axis, row.cells))
    )


def parse_position(row: Row) -> Position:
    """Return the `(x, y)` of `row` in metres, or raise `InputError` for every invalid cell."""
    values, error_messages = [], list[str]()
    for axis in "xy":
        column, metres_per_unit = _find_axis_column(axis, row.cells) or (f"{axis}_m", 1.0)
        text = row.get_text(column)
        if metres_per_unit != 1 and _AMBIGUOUS_COMMA_PATTERN.fullmatch(text):
            error_messages.append(
                f"{row.location}: {column} {text} is ambiguous; write it without the comma"
            )
        try:
            value = row.parse_number(column)
        except InputError as error:
            error_messages += error.args
        else:
            values.append(value if metres_per_unit == 1 else round(value * metres_per_unit, 9))
    if error_messages:
        raise InputError(*error_messages)
    return values[0], values[1]


def find_degree_columns(columns: Iterable[str]) -> list[str]:
    """Return the names in `columns` that denote latitude or longitude."""
    return [name for name in columns if _DEGREE_TOKENS & set(name.split("_"))]


def format_degrees_error(path: Path, reason: str) -> str:
    """Return the error message for a table at `path` whose positions are in degrees.

    `reason` is a clause that the words "latitude and longitude" complete.
    """
    return (
        f"{path}: {reason} latitude and longitude, but positions must be metres. From a point "
        "of your choice, y_m is 111,320 x the difference in latitude, and x_m is 111,320 x "
        "cos(latitude) x the difference in longitude"
    )


def is_likely_degrees(positions: Sequence[Position]) -> bool:
    """Return True if the extent and magnitude of `positions` suggest latitude and longitude."""
    if len(set(positions)) < 2:
        return False
    axes = list(zip(*positions, strict=True))
    max_latitude, max_longitude = sorted(max(map(abs, values)) for values in axes)
    extent = max(max(values) - min(values) for values in axes)
    return extent < _MAX_DEGREE_EXTENT and max_latitude <= 90 and 1 <= max_longitude <= 180


def check_single_floor(path: Path, rows: Sequence[Row]) -> list[str]:
    """Return an error message for each floor, building or height column that spans floors.

    `rows` are those of the table at `path`, which prefixes the messages. `level` and `height` have
    other meanings, so they count only without a floor column, and if their values indicate floors.
    """
    tokens_by_name = {name: set(name.split("_")) - _QUALIFIER_TOKENS for name in rows[0].cells}
    has_floor_column = any(
        tokens <= _FLOOR_TOKENS and tokens & _EXPLICIT_FLOOR_TOKENS and rows[0].get_text(name)
        for name, tokens in tokens_by_name.items()
    )
    error_messages = []
    for name, tokens in tokens_by_name.items():
        unit = next((unit for unit in METRES_PER_UNIT if tokens & set(UNIT_ALIASES[unit])), "")
        is_height = bool(_HEIGHT_TOKENS & tokens) and len(tokens) <= 1 + bool(unit)
        if not is_height and not (tokens and tokens <= _FLOOR_TOKENS):
            continue
        values = {_parse_cell(row, name) for row in rows if row.get_text(name)}
        if len(values) < 2:
            continue
        numeric_values = sorted(value for value in values if isinstance(value, float))
        examples = ", ".join(sorted({row.get_text(name) for row in rows} - {""})[:3])
        description = f"{path}: column {name!r} has several values ({examples})"
        # Without a unit, integers in a z column are floor indices.
        are_integers = all(value.is_integer() for value in numeric_values)
        if tokens == {"level"}:
            has_multiple_floors = not has_floor_column and _has_floor_levels(
                rows, name, values, description
            )
        elif "height" in tokens:
            has_multiple_floors = not has_floor_column and _has_floor_gap(numeric_values, unit)
        elif is_height and (unit or name == "zm" or not are_integers):
            height_range = max(numeric_values, default=0) - min(numeric_values, default=0)
            height_range_m = height_range * METRES_PER_UNIT.get(unit, 1.0)
            has_multiple_floors = height_range_m >= MIN_FLOOR_HEIGHT_M
        else:
            has_multiple_floors = True
        if has_multiple_floors:
            error_messages.append(
                f"{description}, but a model covers one floor and would merge them. Make a sheet "
                "for each, or rename the column if it means something else"
            )
    return error_messages


def _has_floor_levels(
    rows: Sequence[Row], name: str, values: set[float | str], description: str
) -> bool:
    """Return True if `values`, those of the `level` column `name`, indicate several floors.

    Floor labels such as B1 do. Small integers do if two of them share a position. Otherwise they
    are ambiguous, which gives a warning that starts with `description`.
    """
    labels = [value for value in values if isinstance(value, str)]
    if not all(value in FLOOR_INDICES for value in values if isinstance(value, float)):
        return False
    if labels:
        label_count = sum(bool(_FLOOR_LABEL_PATTERN.fullmatch(label)) for label in labels)
        if label_count == len(labels):
            return True
        if len(values) - len(labels) < 2:
            return False
    level_by_position: dict[Position, float] = {}
    for row in rows:
        with suppress(InputError):  # The caller reports invalid positions.
            level = row.parse_number(name)
            if level_by_position.setdefault(parse_position(row), level) != level:
                return True
    warnings.warn(
        f"{description} and is ignored. If they are floors, make a sheet for each, because a "
        "model covers one floor",
        stacklevel=2,
    )
    return False


def _has_floor_gap(sorted_heights: Sequence[float], unit: str) -> bool:
    """Return True if two consecutive `sorted_heights` are at least a floor's height apart.

    Without a `unit`, it is the first of m, cm and mm in which the heights are plausible.
    """
    max_height = max(sorted_heights, default=0)
    unit = unit or next(
        (name for name, limit in _MAX_UNITLESS_HEIGHTS.items() if max_height <= limit), "mm"
    )
    return any(
        (upper - lower) * METRES_PER_UNIT[unit] >= MIN_FLOOR_HEIGHT_M
        for lower, upper in pairwise(sorted_heights)
    )


def _parse_cell(row: Row, name: str) -> float | str:
    try:
        return row.parse_number(name)
    except InputError:
        return row.get_text(name).casefold()
