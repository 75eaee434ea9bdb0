"""Grouping of a long table's rows, one per reading, into scans."""

import warnings
from dataclasses import replace

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.rssi.tables.categories import normalise_label
from indoorlab.rssi.tables.headings import normalise_access_point
from indoorlab.rssi.tables.table import Table, validate_cell_count

# Scan numbers may restart at each point or phone, so these columns also identify a scan.
_CONTEXT_ROLES = (
    "x", "y", "longitude", "latitude", "z", "floor", "building", "point", "user", "phone",
)  # fmt: skip
_MAX_REPEATED_FRACTION = 0.25  # of the readings, before a warning
_MIN_READINGS_PER_TIMESTAMP = 2  # With fewer, each reading has a timestamp of its own.


def pivot_readings(table: Table, rssi: np.ndarray) -> tuple[Table, list[str], np.ndarray]:
    """Convert the readings `rssi`, one for each row of the long `table`, to a row per scan.

    Returns:
        The first row of each scan, the sorted names of the access points, and the readings as
        (scans, access points). Repeated readings within a scan are averaged.

    Raises:
        InputError: If a reading has no access point or no scan.
    """
    table = _fill_continuation_rows(_merge_spellings(table))
    names, name_indices = _index_access_points(table, rssi)
    scan_indices = _index_scans(table, name_indices)
    first_rows = np.unique(scan_indices, return_index=True)[1]
    validate_cell_count(table.name, len(first_rows) * len(names))
    detected_mask = ~np.isnan(rssi)
    cell_indices, inverse, counts = np.unique(
        (scan_indices * len(names) + name_indices)[detected_mask],
        return_inverse=True,
        return_counts=True,
    )
    if len(cell_indices) < (1 - _MAX_REPEATED_FRACTION) * len(inverse):
        warnings.warn(
            f"{table.name}: {len(inverse) - len(cell_indices):,} of {len(inverse):,} readings "
            "repeat an access point within a scan, and are averaged. If they are separate scans, "
            "give each its own value in a `scan` column",
            stacklevel=2,
        )
    matrix = np.full((len(first_rows), len(names)), np.nan, np.float32)
    matrix.flat[cell_indices] = np.bincount(inverse, rssi[detected_mask]) / counts
    return table.select_rows(first_rows), names, matrix


def _find_columns(table: Table, *roles: str) -> list[int]:
    """Return the columns of `roles` that are present and not empty."""
    columns = (table.header.find_column(role) for role in roles)
    return [column for column in columns if column is not None and table.codes[:, column].any()]


def _merge_spellings(table: Table) -> Table:
    """Replace each value that identifies scans, such as 1.50, by its most frequent spelling."""
    codes = table.codes.copy()
    for column in _find_columns(table, *_CONTEXT_ROLES):
        distinct_codes, inverse, counts = np.unique(
            codes[:, column], return_inverse=True, return_counts=True
        )
        keys = [normalise_label(table.texts[code]) for code in distinct_codes]
        code_by_key = {keys[index]: distinct_codes[index] for index in counts.argsort()}
        codes[:, column] = np.array([code_by_key[key] for key in keys])[inverse]
    return replace(table, codes=codes)


def _fill_continuation_rows(table: Table) -> Table:
    """Copy a scan's cells down, in a table that writes them only in its first row."""
    context_columns, scan_columns = (
        _find_columns(table, *_CONTEXT_ROLES),
        _find_columns(table, "scan"),
    )
    scan_codes = table.codes[:, scan_columns]
    is_same_scan = ((scan_codes == 0) | (scan_codes == np.roll(scan_codes, 1, axis=0))).all(axis=1)
    is_continuation = is_same_scan & ~table.codes[:, context_columns].any(axis=1)
    source_rows = np.maximum.accumulate(np.where(is_continuation, 0, np.arange(len(table))))
    codes, columns = table.codes.copy(), context_columns + scan_columns
    codes[:, columns] = codes[:, columns][source_rows]
    return replace(table, codes=codes)


def _index_access_points(table: Table, rssi: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the sorted access point names, and each row's index in them, or -1 without one."""
    column = table.header.columns_by_role["access_point"][0]
    if len(unnamed_rows := np.flatnonzero((table.codes[:, column] == 0) & ~np.isnan(rssi))):
        raise InputError(
            f"{table.describe_cell(unnamed_rows[0], column)}, so its reading has no access point"
        )
    codes, inverse = np.unique(table.codes[:, column], return_inverse=True)
    keys = [normalise_access_point(table.texts[code]) for code in codes]
    name_by_key = {key: table.texts[code] for key, code in zip(keys, codes, strict=True) if code}
    index_by_key = {key: index for index, key in enumerate(sorted(name_by_key))}
    name_indices = np.array([index_by_key.get(key, -1) for key in keys])[inverse]
    return [name_by_key[key] for key in index_by_key], name_indices


def _index_scans(table: Table, name_indices: np.ndarray) -> np.ndarray:
    """Return the scan of each row, numbered in order of first appearance.

    The scan column identifies a scan, or else a timestamp that its readings share. Without
    either, a scan ends where the position changes or an access point repeats.
    """
    context_columns = _find_columns(table, *_CONTEXT_ROLES)
    if scan_columns := _find_columns(table, "scan"):
        if len(blank_rows := np.flatnonzero(table.codes[:, scan_columns[0]] == 0)):
            raise InputError(
                f"{table.describe_cell(blank_rows[0], scan_columns[0])}, so its reading has no scan"
            )
        scan_indices = _index_distinct_rows(table.codes[:, context_columns + scan_columns])
        _warn_about_divided_scans(table, scan_columns[0], scan_indices)
        return scan_indices
    if time_columns := table.header.columns_by_role.get("time"):  # perhaps a date and a time
        scan_indices = _index_distinct_rows(table.codes[:, context_columns + time_columns])
        reading_count = len(np.unique(np.column_stack([scan_indices, name_indices]), axis=0))
        has_few_repeats = reading_count >= (1 - _MAX_REPEATED_FRACTION) * len(table)
        if has_few_repeats and len(table) >= _MIN_READINGS_PER_TIMESTAMP * (scan_indices.max() + 1):
            return scan_indices
    context_codes = table.codes[:, context_columns]
    is_first_row = np.r_[True, (context_codes[1:] != context_codes[:-1]).any(axis=1)]
    scan_names: set[int] = set()
    for row, name_index in enumerate(name_indices.tolist()):
        if is_first_row[row] or name_index in scan_names:
            is_first_row[row], scan_names = True, set()
        scan_names.add(name_index)
    scan_indices = np.cumsum(is_first_row) - 1
    warnings.warn(
        f"{table.name}: has no `scan` column, so a scan ends where an access point repeats or the "
        f"position changes. That gives {scan_indices[-1] + 1:,} scans of {len(table):,} readings",
        stacklevel=2,
    )
    return scan_indices


def _warn_about_divided_scans(table: Table, scan_column: int, scan_indices: np.ndarray) -> None:
    """Warn if rows with one scan id are in several scans, unless the ids evidently restart.

    If they do, most ids are reused and the scans still have several readings.
    """
    _, first_rows, id_indices = np.unique(
        table.codes[:, scan_column], return_index=True, return_inverse=True
    )
    differing_rows = np.flatnonzero(scan_indices != scan_indices[first_rows][id_indices])
    is_mostly_reused = np.isin(id_indices, id_indices[differing_rows]).mean() > 0.5
    has_several_readings = len(table) > scan_indices.max() + 1
    if len(differing_rows) and not (is_mostly_reused and has_several_readings):
        row = differing_rows[0]
        warnings.warn(
            f"{table.describe_cell(row, scan_column)} as in row "
            f"{table.line_numbers[first_rows[id_indices[row]]]}, but its position, floor or phone "
            f"differs, so it is read as another scan ({len(differing_rows):,} such rows)",
            stacklevel=2,
        )


def _index_distinct_rows(codes: np.ndarray) -> np.ndarray:
    """Return an index for each row of `codes` that equal rows share, in order of appearance."""
    _, first_rows, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[inverse.ravel()]
