"""RSSI datasets that are published without a header, whose columns are identified by their order.

They are separate files for the readings and the coordinates, or matrices in one MAT file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import validate_file_size
from indoorlab.core.tables.cell_reader import MAX_FILE_MB, SEPARATORS, iter_candidate_tables
from indoorlab.core.tables.tabular import parse_number
from indoorlab.fingerprinting import matlab

type Part = Literal["training", "test"]
type NumberedRows = Iterator[tuple[int, list[str]]]

_READINGS_PATTERN = re.compile("rssi?", re.IGNORECASE)
# The words that replace "rss" in the name of the file of each content.
_WORDS_BY_CONTENT = {
    "coordinates": ("coordinates", "coords", "crd", "positions", "labels"),
    "date": ("date", "dates"),
    "device": ("device", "devices"),
}
_PREFIXES_BY_PART = {"training": ("training", "train", "trn"), "test": ("test", "testing", "tst")}
_READINGS_WORDS = ("macs", "rss", "rssi")
_COORDINATE_HEADINGS = {2: ("x", "y"), 3: ("x", "y", "z"), 5: ("x", "y", "z", "floor", "building")}


@dataclass(frozen=True)
class HeaderlessTable:
    """The joined rows of a dataset's files or matrices, and the headings that they are given."""

    sources: tuple[str, ...]  # the names of the files or matrices
    headings: list[str]
    rows: NumberedRows


def list_access_point_names(column_count: int) -> list[str]:
    """Return the names of `column_count` access points that have only an order."""
    return [f"WAP{index + 1:03}" for index in range(column_count)]


def is_headerless_dataset(path: Path) -> bool:
    """Return True if `path` has headerless readings, whether or not their labels are valid."""
    try:
        if path.suffix.lower() == ".mat":
            return path.is_file() and bool(_find_matrices(_load_matrices(path), "training"))
        return path.is_file() and bool(_open_readings(path, ())[0])
    except InputError:
        return False


def read_headerless_table(
    path: Path, known_names: Sequence[str] = (), part: Part = "training"
) -> HeaderlessTable | None:
    """Return the table at `path`, or None if it is not a headerless RSSI dataset.

    Args:
        path: A MAT file, or a table of readings. That must have "rss" in its name, or a column for
            each of `known_names`.
        known_names: The access points of a model, in the order of the columns.
        part: The matrices to read from a MAT file that has both parts.

    Raises:
        InputError: If the shapes of the readings, the labels and `known_names` disagree.
    """
    if path.suffix.lower() == ".mat":
        return _read_matrices(path, known_names, part)
    column_count, rows = _open_readings(path, known_names)
    if not column_count:
        return None
    headings = _name_columns(str(path), column_count, known_names)
    tables = {path: rows}
    for content, label_path in _find_label_files(path).items():
        if content == "coordinates":
            first_cells, tables[label_path] = _open_numeric_table(label_path)
            headings += _name_coordinates(str(label_path), len(first_cells))
        else:
            tables[label_path] = _iter_text_rows(label_path)
            headings.append(content)
    return HeaderlessTable(tuple(table.name for table in tables), headings, _join_rows(tables))


def _find_label_files(path: Path) -> dict[str, Path]:
    """Return the coordinates, dates and devices beside the readings at `path`, by content."""
    matches = list(_READINGS_PATTERN.finditer(path.stem))
    if not (matches and path.is_file()):
        return {}
    path_by_name = {sibling.name.casefold(): sibling for sibling in path.parent.iterdir()}
    return {
        content: path_by_name[name]
        for content, words in _WORDS_BY_CONTENT.items()
        for word in reversed(words)
        for match in matches
        if (name := f"{path.name[: match.start()]}{word}{path.name[match.end() :]}".casefold())
        in path_by_name
    }


def list_input_paths(paths: Iterable[Path]) -> list[Path]:
    """Return `paths` and the files of their labels, none of which an output may replace."""
    return [file for path in paths for file in (path, *_find_label_files(path).values())]


def _open_readings(path: Path, known_names: Sequence[str]) -> tuple[int, NumberedRows]:
    """Return the column count and the rows of headerless readings. The count is 0 for any other."""
    has_rssi_name = bool(_READINGS_PATTERN.search(path.stem)) and "csi" not in path.stem.lower()
    if not (has_rssi_name or known_names):
        return 0, iter(())
    first_cells, rows = _open_numeric_table(path)
    values = [parse_number(cell) or 0 for cell in first_cells]
    # A header may be the access points' numbers, which are positive and distinct.
    are_readings = len({value for value in values if value > 0}) < 2 and any(values)
    has_readings = are_readings and (has_rssi_name or len(values) == len(known_names))
    return len(values) if has_readings else 0, rows


def _name_columns(source: str, column_count: int, known_names: Sequence[str]) -> list[str]:
    if known_names and column_count != len(known_names):
        raise InputError(
            f"{source}: has {column_count:,} columns and no header, but the survey has "
            f"{len(known_names):,} access points; name the columns in a header"
        )
    return list(known_names) or list_access_point_names(column_count)


def _name_coordinates(source: str, column_count: int) -> tuple[str, ...]:
    if column_count not in _COORDINATE_HEADINGS:
        raise InputError(
            f"{source}: expected no header, and rows of the numbers x,y or x,y,z or "
            "x,y,z,floor,building"
        )
    return _COORDINATE_HEADINGS[column_count]


def _open_numeric_table(path: Path) -> tuple[list[str], NumberedRows]:
    """Return the first row and all rows of a table, or nothing unless that row is numeric."""
    for cell_rows in iter_candidate_tables(path, f"{SEPARATORS} "):
        rows = _number_rows(cell_rows)
        try:
            first_row = next(rows, (0, []))
        except InputError:  # With the wrong separator, a cell may be too long.
            continue
        cells = [cell.strip().lower() for cell in first_row[1]]
        if len(cells) > 1 and all(
            cell in ("", "nan") or parse_number(cell) is not None for cell in cells
        ):
            return cells, _validate_row_widths(path, first_row, rows)
    return [], iter(())


def _number_rows(cell_rows: Iterator[list[str]]) -> NumberedRows:
    """Skip blank lines. A row of several empty cells is kept, as a scan that detects nothing."""
    numbered_rows = enumerate(cell_rows, start=1)
    return (row for row in numbered_rows if len(row[1]) > 1 or "".join(row[1]).strip())


def _validate_row_widths(
    path: Path, first_row: tuple[int, list[str]], rows: NumberedRows
) -> NumberedRows:
    yield first_row
    for line_number, cells in rows:
        if len(cells) != len(first_row[1]):
            raise InputError(
                f"{path}, row {line_number}: has {len(cells):,} cells, but row {first_row[0]} has "
                f"{len(first_row[1]):,}"
            )
        yield line_number, cells


def _iter_text_rows(path: Path) -> NumberedRows:
    for line_number, cells in _number_rows(next(iter_candidate_tables(path), iter(()))):
        yield line_number, [",".join(cells)]


def _join_rows(tables: dict[Path, NumberedRows]) -> NumberedRows:
    """Yield the concatenated rows of `tables`, with the line numbers of the first."""
    no_row: tuple[int, list[str]] = 0, []
    for row_count, rows in enumerate(zip_longest(*tables.values(), fillvalue=no_row)):
        if no_row in rows:
            short_path = list(tables)[rows.index(no_row)]
            long_path = next(path for path, row in zip(tables, rows, strict=True) if row != no_row)
            raise InputError(
                f"{short_path}: has {row_count:,} rows, but {long_path.name} has more; each needs "
                "one row for each scan"
            )
        yield rows[0][0], [cell for _, cells in rows for cell in cells]


def _read_matrices(path: Path, known_names: Sequence[str], part: Part) -> HeaderlessTable:
    matrices = _load_matrices(path)
    if not (names := _find_matrices(matrices, part)):
        raise InputError(f"{path}: has no matrix of readings, such as trainingMacs or trnrss")
    scan_count, column_count = matrices[names[0]].shape
    headings = _name_columns(f"{path}, {names[0]}", column_count, known_names)
    for labels_name in names[1:]:
        label_count, column_count = matrices[labels_name].shape
        if label_count != scan_count:
            raise InputError(
                f"{path}: {names[0]} has {scan_count:,} rows, but {labels_name} has {label_count:,}"
            )
        headings += _name_coordinates(f"{path}, {labels_name}", column_count)
    rows = _iter_matrix_rows([matrices[name] for name in names])
    return HeaderlessTable(tuple(names), headings, rows)


def _find_matrices(names: Iterable[str], part: Part) -> list[str]:
    """Return the `names` of the readings and any labels of `part`, or else of the other part."""
    name_by_key = {re.sub(r".*\.|_", "", name).lower(): name for name in names}
    for prefix in chain(_PREFIXES_BY_PART[part], *_PREFIXES_BY_PART.values()):
        readings_names, labels_names = (
            [name_by_key[prefix + word] for word in words if prefix + word in name_by_key]
            for words in (_READINGS_WORDS, _WORDS_BY_CONTENT["coordinates"])
        )
        if readings_names:
            return readings_names[:1] + labels_names[:1]
    return []


def _load_matrices(path: Path) -> dict[str, np.ndarray]:
    """Return the real matrices of a MAT file and of its structs, as "name" or "struct.name"."""
    validate_file_size(path, MAX_FILE_MB)
    try:
        variables = matlab.read_variables(path, MAX_FILE_MB)
    except Exception as error:  # The parser propagates the exceptions of zlib, struct and h5py.
        raise InputError(f"{path}: not a readable MAT file ({error!r})") from error
    values = variables | {
        f"{name}.{field}": value
        for name, struct in variables.items()
        if isinstance(struct, dict)
        for field, value in struct.items()
    }
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, np.ndarray)
        and value.ndim == 2
        and value.size
        and value.dtype.kind in "iuf"
    }


def _iter_matrix_rows(matrices: list[np.ndarray]) -> NumberedRows:
    format_value = lru_cache(1024)(repr)  # Readings have few distinct values.
    for line_number, rows in enumerate(zip(*matrices, strict=True), start=1):
        yield line_number, list(map(format_value, np.concatenate(rows, dtype=float).tolist()))
