"""Reading of a CSI predictions table, which has exactly one row per capture or per packet."""

import warnings
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.tables.completeness import (
    ErrorCollector,
    build_missing_rows_error,
    find_first_occurrences,
    format_errors,
    validate_unique_rows,
)
from indoorlab.core.tables.tabular import Row, stream_table
from indoorlab.csi.data.loading import ReadSummary, read_survey
from indoorlab.csi.scoring.path_matching import CHECKSUM_PREFIX, PathMatcher
from indoorlab.csi.sheets.sheet import COLUMN_ALIASES, Entry
from indoorlab.csi.sheets.walks import get_true_positions

_WHOLE_CAPTURE = -1  # the packet index in a table without a `packet` column
_UNKNOWN_ROW_COUNT = 0  # the declared row count where the `rows` column of `predict` is absent
_COUNT_LIMIT = 2**40


@dataclass(frozen=True)
class MatchedPredictions:
    """The rows of a predictions table that belong to the required entries of a sheet."""

    capture_indices: np.ndarray  # (rows,): the index of each row's sheet entry
    row_indices: np.ndarray  # (rows,): each packet's row in the track of a walk
    positions: np.ndarray  # (rows, 2), in metres
    true_positions: np.ndarray  # (rows, 2), in metres
    missing_capture_count: int  # required captures without any row
    missing_row_count: int  # packet rows missing from the captures that have rows
    ignored_row_count: int  # rows for captures that are not required


@dataclass(frozen=True)
class _Columns:
    """A predictions table as arrays, with one item per row."""

    line_numbers: np.ndarray
    source_indices: np.ndarray
    packet_indices: np.ndarray
    declared_counts: np.ndarray  # the `rows` column
    positions: np.ndarray


def read_predictions(
    path: StrPath,
    entries: Sequence[Entry],
    required_indices: Collection[int],
    *,
    partial: bool = False,
) -> MatchedPredictions:
    """Read a predictions table and match its rows to a sheet's entries.

    Args:
        path: The table, with the columns `file`, `x_m` and `y_m`.
        entries: All entries of the sheet.
        required_indices: The indices of the entries to score. Rows for the others are ignored.
        partial: Whether to accept a table with missing rows.

    Raises:
        InputError: If rows are invalid, repeated, ambiguous or surplus, or are missing without
            `partial`.
    """
    sources = [source for entry in entries for source in entry.sources]
    entry_indices = np.repeat(np.arange(len(entries)), [len(entry.sources) for entry in entries])
    matcher = PathMatcher(sources, [Path(), Path(path).parent])
    columns = _read_columns(path, matcher)
    capture_indices = entry_indices[columns.source_indices]

    def describe_row(row_index: int) -> str:
        file_name = sources[columns.source_indices[row_index]].name
        if columns.packet_indices[row_index] == _WHOLE_CAPTURE:
            return f"{file_name} (with no `packet` column to tell its rows apart)"
        return f"packet {columns.packet_indices[row_index]} of {file_name}"

    validate_unique_rows(
        path,
        columns.line_numbers,
        find_first_occurrences(columns.source_indices, columns.packet_indices),
        describe_row,
    )
    unique_mask = _deduplicate_stacked_rows(path, columns, capture_indices)
    required_mask = np.isin(capture_indices, list(required_indices))
    row_indices = np.flatnonzero(unique_mask & required_mask)

    actual_counts, expected_counts = _count_packet_rows(
        capture_indices[row_indices],
        columns.packet_indices[row_indices],
        columns.declared_counts[row_indices],
        len(entries),
    )
    missing_indices = np.setdiff1d(
        np.array(list(required_indices), int), capture_indices[row_indices]
    )

    def describe_count_mismatch(index: int) -> str:
        return (
            f"{path}: {entries[index].name} has {actual_counts[index]:,} rows, "
            f"not {expected_counts[index]:,}"
        )

    if len(surplus_indices := np.flatnonzero(actual_counts > expected_counts)):
        raise InputError(*format_errors(surplus_indices, describe_count_mismatch))
    missing_messages = format_errors(
        missing_indices, lambda index: f"{path}: no row for {entries[index].name}"
    )
    missing_messages += format_errors(
        np.flatnonzero(actual_counts < expected_counts), describe_count_mismatch
    )
    if missing_messages and not partial:
        raise build_missing_rows_error(path, missing_messages)
    if unverified_files := matcher.suffix_only_matches:
        warnings.warn(
            f"{path}: {len(unverified_files):,} files, such as {unverified_files[0]}, are not "
            "available to compare, and were matched by path suffix only",
            stacklevel=2,
        )
    scored_captures = capture_indices[row_indices]
    track_rows = _map_to_track_rows(
        path, entries, scored_captures, columns.packet_indices[row_indices]
    )
    true_positions = get_true_positions(entries, scored_captures, track_rows)
    known_mask = np.isfinite(true_positions).all(axis=1)  # a track may have gaps
    return MatchedPredictions(
        scored_captures[known_mask],
        track_rows[known_mask],
        columns.positions[row_indices][known_mask],
        true_positions[known_mask],
        missing_capture_count=len(missing_indices),
        missing_row_count=int((expected_counts - actual_counts).sum()),
        ignored_row_count=int((unique_mask & ~required_mask).sum()),
    )


def _map_to_track_rows(
    path: StrPath, entries: Sequence[Entry], capture_indices: np.ndarray, packet_indices: np.ndarray
) -> np.ndarray:
    """Return `packet_indices`, with those of walks converted to rows of their tracks.

    `predict` numbers only the usable packets, so a walk whose last row is absent is read again to
    find which were dropped.
    """
    row_indices = packet_indices.copy()
    for index in np.unique(capture_indices).tolist():
        entry, packet_mask = entries[index], capture_indices == index
        if (track := entry.track) is None:
            continue
        last_index = packet_indices[packet_mask].max()
        if last_index == _WHOLE_CAPTURE:
            raise InputError(
                f"{path}: {entry.name} is a walk, so it needs a row for each packet, with a "
                "`packet` column; predict it with --per-packet"
            )
        track_rows = np.arange(len(track))
        if last_index < len(track) - 1 and all(source.path.exists() for source in entry.sources):
            (recording,) = read_survey([entry], ReadSummary())
            track_rows = recording.get_track_rows(entry)
        if last_index >= len(track_rows):
            raise InputError(
                f"{path}: has packet {last_index:,} of {entry.name}, which has only "
                f"{len(track_rows):,}, counted from 0"
            )
        row_indices[packet_mask] = track_rows[packet_indices[packet_mask]]
    return row_indices


def _read_columns(path: StrPath, matcher: PathMatcher) -> _Columns:
    integers, positions, error_collector = array("q"), array("d"), ErrorCollector()
    # A file that failed to match maps to None, so that its error is reported only once.
    index_by_file: dict[tuple[str, str], int | None] = {}
    for row in stream_table(path, ["file", "x_m", "y_m"], aliases=COLUMN_ALIASES):
        try:
            file_key = (row.get_text("file"), _parse_checksum(row))
            if file_key not in index_by_file:
                index_by_file[file_key] = None
                index_by_file[file_key] = _find_source_index(matcher, row, *file_key)
            packet_index, declared_count = _WHOLE_CAPTURE, _UNKNOWN_ROW_COUNT
            if "packet" in row.cells:
                packet_index = _parse_count(row, "packet")
                declared_count = (
                    _parse_count(row, "rows") if row.get_text("rows") else _UNKNOWN_ROW_COUNT
                )
            positions.extend((row.parse_number("x_m"), row.parse_number("y_m")))
            integers.extend(
                (row.line_number, index_by_file[file_key] or 0, packet_index, declared_count)
            )
        except InputError as error:
            error_collector.add(error)
    error_collector.raise_errors()
    integer_columns = np.frombuffer(integers, np.int64).reshape(-1, 4).T
    line_numbers, source_indices, packet_indices, declared_counts = integer_columns
    return _Columns(
        line_numbers,
        source_indices,
        packet_indices,
        declared_counts,
        np.frombuffer(positions).reshape(-1, 2),
    )


def _parse_checksum(row: Row) -> str:
    """Return the checksum of `row`, or "" if it is absent or in another program's format."""
    text = row.get_text("checksum").lower()
    return text if text.startswith(CHECKSUM_PREFIX) else ""


def _find_source_index(matcher: PathMatcher, row: Row, file_name: str, checksum: str) -> int:
    try:
        return matcher.find_source_index(file_name, checksum)
    except InputError as error:
        raise InputError(f"{row.location}: {error}") from None


def _parse_count(row: Row, column: str) -> int:
    value = row.parse_number(column)
    if not (value.is_integer() and 0 <= value < _COUNT_LIMIT):
        raise InputError(f"{row.location}: {column} is {row.get_text(column)!r}, not a count")
    return int(value)


def _deduplicate_stacked_rows(
    path: StrPath, columns: _Columns, capture_indices: np.ndarray
) -> np.ndarray:
    """Return a mask of the first row for each capture and packet.

    The files of stacked transmitters are one capture, so their rows must give the same position.
    """
    first_indices = find_first_occurrences(capture_indices, columns.packet_indices)
    conflict_indices = np.flatnonzero(
        (columns.positions != columns.positions[first_indices]).any(axis=1)
    )

    def describe_conflict(index: int) -> str:
        return (
            f"{path}, row {columns.line_numbers[index]}: gives another position than row "
            f"{columns.line_numbers[first_indices[index]]}, though their files are transmitters "
            "of one capture"
        )

    if len(conflict_indices):
        raise InputError(*format_errors(conflict_indices, describe_conflict))
    return first_indices == np.arange(len(first_indices))


def _count_packet_rows(
    capture_indices: np.ndarray,
    packet_indices: np.ndarray,
    row_declared_counts: np.ndarray,
    capture_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the actual and the expected row count of each capture.

    `predict` declares the expected count in its `rows` column. For other tables it is inferred from
    a common first packet index and a constant stride. That allows for windows and strides, but
    cannot detect that a capture's last rows are missing.
    """
    actual_counts = np.bincount(capture_indices, minlength=capture_count)
    if not len(capture_indices):
        return actual_counts, actual_counts
    declared_counts, last_indices = np.zeros(capture_count, int), np.zeros(capture_count, int)
    np.maximum.at(declared_counts, capture_indices, row_declared_counts)
    np.maximum.at(last_indices, capture_indices, packet_indices)
    if packet_indices[0] == _WHOLE_CAPTURE:
        return actual_counts, actual_counts
    # A capture shorter than a window has one row, with an unusually low packet index.
    multi_row_mask = actual_counts[capture_indices] > 1
    stride_indices = packet_indices[multi_row_mask] if multi_row_mask.any() else packet_indices
    start = stride_indices.min()
    stride = max(1, np.gcd.reduce(stride_indices - start))
    inferred_counts = np.maximum((last_indices - start) // stride + 1, 1) * (actual_counts > 0)
    return actual_counts, np.where(
        declared_counts == _UNKNOWN_ROW_COUNT, inferred_counts, declared_counts
    )
