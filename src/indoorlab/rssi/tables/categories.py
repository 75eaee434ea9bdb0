"""Parsing of a table's floors, buildings, users, phones and times."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import UTC

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.tables.tabular import parse_number
from indoorlab.fingerprinting.sheets.coordinates import (
    FLOOR_INDICES,
    METRES_PER_UNIT,
    MIN_FLOOR_HEIGHT_M,
)
from indoorlab.fingerprinting.sheets.sessions import parse_session_dates, to_natural_sort_key
from indoorlab.rssi.tables.readings import is_missing_text
from indoorlab.rssi.tables.table import Table

_LEVELS_BY_NAME = {"basement": -1, "lg": -1, "lowerground": -1, "g": 0, "gf": 0, "ground": 0}
_LEVELS_BY_NAME |= {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5}
_MIN_UNIX_TIME_S, _MAX_UNIX_TIME_S = 1e8, 1e11
# A spreadsheet stores a date as a count of days. These are the years 2000 to 2063.
_SERIAL_DAYS, _UNIX_EPOCH_SERIAL_DAY = range(36_526, 60_000), 25_569
_TIME_OF_DAY_PATTERN = re.compile(r"[ T]+\d{1,2}:\d\d.*")

Categories = tuple[np.ndarray, dict[int, str]]  # an integer for each row, and each one's label


def normalise_label(text: str) -> str:
    """Return a key that is equal for all spellings of a label, as "2.0" and "2" are."""
    text = " ".join(unicodedata.normalize("NFKC", text).removesuffix(".").split())
    value = parse_number(text) if text[-1:].isdigit() else None
    return text.casefold() if value is None else f"{value + 0:.15g}"


def read_labels(table: Table, role: str) -> list[str] | None:
    """Return the cells of the column with `role`, or None if it is absent or empty.

    Raises:
        InputError: If only some of the cells are empty.
    """
    cells = table.get_cells(role)
    if cells is None:
        return None
    missing_texts = {text for text in set(cells) if is_missing_text(text)}
    missing_rows = [row for row, text in enumerate(cells) if text in missing_texts]
    if len(missing_rows) == len(cells):
        return None
    if missing_rows:
        location = table.describe_cell(missing_rows[0], table.header.columns_by_role[role][0])
        raise InputError(f"{location}, but other rows have a {role}")
    return cells


def encode_labels(cells: Sequence[str], are_floors: bool = False) -> Categories:
    """Return an integer for each of `cells`, and the label of each integer.

    Integers keep their values, and floor names such as B1 and 2F get their levels. Any other labels
    are numbered in natural order.
    """
    key_by_text = {text: normalise_label(text) for text, _ in Counter(cells).most_common()}
    label_by_key = {  # A label has its most frequent spelling.
        key: key if parse_number(key) is not None else text
        for text, key in reversed(key_by_text.items())
    }
    keys = sorted(label_by_key, key=to_natural_sort_key)
    levels = [_parse_level(key) if are_floors else _parse_integer(key) for key in keys]
    code_by_key = {key: level for key, level in zip(keys, levels, strict=True) if level is not None}
    if len(set(code_by_key.values())) < len(keys):
        sort_values = {key: code_by_key.get(key, parse_number(key)) for key in keys}
        keys.sort(key=lambda key: (sort_values[key] is None, sort_values[key] or 0))
        code_by_key = {key: index for index, key in enumerate(keys)}
    codes = np.array([code_by_key[key_by_text[text]] for text in cells])
    return codes, dict(sorted((code, label_by_key[key]) for key, code in code_by_key.items()))


def _parse_integer(key: str) -> int | None:
    return int(key) if re.fullmatch(r"-?\d{1,9}", key) else None


def _parse_level(key: str) -> int | None:
    name = re.sub(r"floor|level|storey|[\s_]|(?<=[a-z])-", "", key)
    if match := re.fullmatch(r"b(\d{1,3})f?|(\d{1,3})b", name):
        return -int(match[1] or match[2])
    if match := re.fullmatch(r"[fl]?(-?\d{1,9})(?:f|st|nd|rd|th)?", name):
        return int(match[1])
    return _LEVELS_BY_NAME.get(name)


def read_numbers(table: Table, role: str) -> np.ndarray | None:
    """Return the column with `role` as floats, or None if it is absent or empty.

    Raises:
        InputError: If a cell is not a number.
    """
    cells = read_labels(table, role)
    if cells is None:
        return None
    value_by_text = {text: parse_number(text) for text in dict.fromkeys(cells)}
    for text, value in value_by_text.items():
        if value is None:
            column = table.header.columns_by_role[role][0]
            raise InputError(f"{table.describe_cell(cells.index(text), column)}, not a number")
    return np.array([value_by_text[text] for text in cells])


def read_heights(table: Table) -> np.ndarray | None:
    """Return the z column in metres, or None if it is absent or holds floor numbers or names."""
    cells = read_labels(table, "z")
    if cells is None or all(parse_number(text) is None for text in set(cells)):
        return None
    heights = read_numbers(table, "z")
    assert heights is not None
    column, units = table.header.columns_by_role["z"][0], table.header.units
    is_z = "z" in table.header.headings[column].lower()
    if is_z and column not in units and np.isin(heights, FLOOR_INDICES).all():
        return None
    return heights * METRES_PER_UNIT[units.get(column) or next(iter(units.values()), "m")]


def read_floors(table: Table) -> Categories | None:
    """Return the floors of `table`, from its floor column or else from its z column.

    Heights are divided into floors at each gap of a floor's height, and a floor's label is its
    median height.
    """
    if cells := read_labels(table, "floor"):
        return encode_labels(cells, are_floors=True)
    heights_m = read_heights(table)
    if heights_m is None:
        cells = read_labels(table, "z")
        return encode_labels(cells, are_floors=True) if cells else None
    sorted_heights_m = np.unique(heights_m)
    lowest_heights_m = sorted_heights_m[1:][np.diff(sorted_heights_m) >= MIN_FLOOR_HEIGHT_M]
    if not len(lowest_heights_m):
        return None
    floors = np.searchsorted(lowest_heights_m, heights_m, side="right")
    return floors, {
        floor: f"{np.median(heights_m[floors == floor]):g}" for floor in np.unique(floors).tolist()
    }


def read_group_codes(table: Table, role: str) -> np.ndarray | None:
    """Return an integer for each row's user or phone, or None if the table lacks that `role`."""
    cells = table.get_cells(role)
    return None if cells is None else encode_labels(cells)[0]


def read_times(table: Table) -> np.ndarray | None:
    """Return the Unix time of each row in seconds, or None unless the dates are unambiguous.

    Times only group scans for validation, so a date that is not ISO 8601 loses its time of day.
    """
    columns = table.header.columns_by_role.get("time", [])
    candidates = (
        _parse_times(table.get_column_cells(column), table.header.headings[column])
        for column in columns
    )
    return next((times_s for times_s in candidates if times_s is not None), None)


def _parse_times(cells: list[str], heading: str) -> np.ndarray | None:
    texts = [text for text in set(cells) if not is_missing_text(text)]
    numbers = {text: value for text in texts if (value := parse_number(text)) is not None}
    if len(numbers) == len(texts):
        times_s = np.array([numbers.get(text, np.nan) for text in cells])
        are_serial_days = all(value in _SERIAL_DAYS for value in map(int, numbers.values()))
        if are_serial_days and re.search("date|day|stamp", heading, re.IGNORECASE):
            times_s = (times_s - _UNIX_EPOCH_SERIAL_DAY) * 86_400
        while (times_s > _MAX_UNIX_TIME_S).any():  # milliseconds, microseconds or nanoseconds
            times_s[times_s > _MAX_UNIX_TIME_S] /= 1000
        times_s[times_s < _MIN_UNIX_TIME_S] = np.nan
        return None if np.isnan(times_s).all() else times_s
    date_texts = {
        text: text if re.match(r"\d{4}-\d\d-\d\d", text) else _TIME_OF_DAY_PATTERN.sub("", text)
        for text in texts
    }
    interpretations = parse_session_dates(date_texts.values())
    if len(interpretations) != 1:
        return None
    times_by_text = {
        text: interpretations[0][date_text].replace(tzinfo=UTC).timestamp()
        for text, date_text in date_texts.items()
    }
    return np.array([times_by_text.get(text, np.nan) for text in cells])
