"""Parsing of sheets, the tables that list each capture file and its position."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.tables.tabular import Row, read_table
from indoorlab.csi.readers.arrays import csv_matrix
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.readers.capture_file import detect_format, read_head, wrap_read_errors
from indoorlab.csi.sheets.survey_matrix import (
    SurveyMatrix,
    read_embedded_positions,
    read_positions,
    restore_unknown_positions,
)
from indoorlab.csi.sheets.tracks import Track, find_track_mismatch, is_walk
from indoorlab.fingerprinting.sheets import coordinates
from indoorlab.fingerprinting.sheets.coordinates import Position
from indoorlab.fingerprinting.sheets.sessions import (
    parse_session_dates,
    sort_sessions,
    to_natural_sort_key,
)

MAX_ROWS = 200_000
COLUMN_ALIASES = coordinates.COLUMN_ALIASES | dict.fromkeys(csv_matrix.FILE_COLUMNS, "file")
_OPTIONAL_COLUMNS = ("point", "session", "transmitter", "role", "axes", "unit", "chip", "positions")
_ROLE_ALIASES = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
_ROLE_ALIASES |= dict.fromkeys(("validation", "valid", "val"), "validation")
_WORKBOOK_SUFFIXES, _TEXT_TABLE_SUFFIXES = (".xlsx", ".xlsm"), (".csv", ".tsv", ".txt")
_POSITION_TOLERANCE_M = 0.01  # grid cell size for matching the rows of one recording's transmitters


@dataclass(frozen=True)
class Source:
    """One transmitter's packets: a capture file, or some rows of a survey matrix."""

    name: str  # as in the sheet, with forward slashes; a matrix's recordings append #FIRST_ROW
    path: Path
    options: ReadOptions
    transmitter: str = ""
    row_indices: tuple[int, ...] = ()  # rows of `matrix`, counted from 0
    matrix: SurveyMatrix | None = field(default=None, compare=False)
    track: Track | None = field(default=None, compare=False)  # for a walk

    @property
    def input_paths(self) -> tuple[Path, ...]:
        """The path of the capture and, for a matrix or a walk, that of its positions."""
        if self.track:
            return self.path, self.track.path
        return (self.path, self.matrix.positions_path) if self.matrix else (self.path,)


@dataclass(frozen=True)
class Entry:
    """One recording at one position or along one walk, with a source for each transmitter."""

    sources: tuple[Source, ...]
    position: Position | None = None  # for a walk, its mean position
    point: str = ""
    session: str = ""
    role: str = ""

    @property
    def name(self) -> str:
        return self.sources[0].name

    @property
    def track(self) -> np.ndarray | None:
        """The position of each row of a walk, (rows, 2), averaged over its transmitters."""
        positions = [source.track.positions for source in self.sources if source.track]
        return np.mean(positions, axis=0) if positions else None


def read_entries(path: Path, options: ReadOptions) -> list[Entry]:
    """Return the entries of the sheet, survey matrix or single capture at `path`.

    Positions are optional. `options` applies wherever a sheet's row does not override it.
    """
    suffix = path.suffix.lower()
    if suffix in _TEXT_TABLE_SUFFIXES and path.is_file():
        with wrap_read_errors(path):
            is_sheet = detect_format(read_head(path)) is None
    else:
        is_sheet = suffix in _WORKBOOK_SUFFIXES
    if is_sheet:
        return read_sheet(path, options, require_positions=False)
    if read_embedded_positions(path):
        parser = _SheetParser(Path(), options, require_positions=False, require_files=True)
        return parser.parse_rows(path, [_build_file_row(path, path)])
    return [Entry((Source(path.as_posix(), path, options),))]


def read_sheet(
    path: StrPath,
    options: ReadOptions | None = None,
    *,
    require_positions: bool = True,
    require_files: bool = True,
) -> list[Entry]:
    """Read and validate the entries of a sheet.

    Args:
        path: The sheet, or a survey matrix that contains positions.
        options: The read options, which a row's `axes`, `unit` and `chip` cells override.
        require_positions: Whether every row needs a position. Prediction needs none.
        require_files: Whether the capture files must exist. Scoring does not need them.

    Raises:
        InputError: With one message for each problem in the sheet.
    """
    path = Path(path)
    parser = _SheetParser(path.parent, options or ReadOptions(), require_positions, require_files)
    if parser.read_embedded_positions(path):
        return parser.parse_rows(path, [_build_file_row(path, Path(path.name))])
    try:
        rows = read_table(path, ["file", "x_m", "y_m"], aliases=COLUMN_ALIASES, max_rows=MAX_ROWS)
    except InputError as coordinates_error:
        try:
            rows = read_table(path, ["file"], aliases=COLUMN_ALIASES, max_rows=MAX_ROWS)
        except InputError as file_column_error:
            raise (coordinates_error if require_positions else file_column_error) from None
        columns = rows[0].cells
        has_positions = coordinates.has_coordinates(columns) or "positions" in columns
        if (
            require_positions
            and not has_positions
            and not parser.read_embedded_positions(parser.resolve_path(rows[0]))
        ):
            if degree_columns := coordinates.find_degree_columns(columns):
                reason = f"{' and '.join(degree_columns)} are"
                raise InputError(coordinates.format_degrees_error(path, reason)) from None
            raise
    return parser.parse_rows(path, rows)


def _build_file_row(sheet_path: Path, file_path: Path) -> Row:
    """Return the only row of an implicit sheet that lists `file_path`."""
    return Row(sheet_path, 1, {"file": file_path.as_posix()})


class _MatrixRows(NamedTuple):
    """The rows of a matrix that belong to one recording, and their positions if it is a walk."""

    indices: tuple[int, ...]
    track: Track | None


def _parse_position_or_nan(row: Row) -> Position:
    try:
        return coordinates.parse_position(row)
    except InputError:
        return np.nan, np.nan


def _position_walk(path: Path, entry: Entry, error_messages: list[str]) -> Entry:
    """Return `entry`, with its mean position if it is a walk whose transmitters' tracks agree."""
    if not (tracks := [source.track for source in entry.sources if source.track]):
        return entry
    if mismatch := find_track_mismatch(tracks):
        error_messages.append(
            f"{path}: {mismatch}, so they are not transmitters of one walk. List each "
            "transmitter's walks in the same order, or name each walk in a `point` column"
        )
    x_m, y_m = np.nanmean(tracks[0].positions, axis=0).tolist()
    return replace(entry, position=(x_m, y_m))


class _SheetParser:
    """Converts a sheet's rows into entries, and collects the error messages."""

    def __init__(
        self, directory: Path, options: ReadOptions, require_positions: bool, require_files: bool
    ) -> None:
        self.directory = directory
        self.options = options
        self.require_positions = require_positions
        self.require_files = require_files
        self.error_messages: list[str] = []
        self.read_embedded_positions: Callable[[Path], list[Row]] = cache(read_embedded_positions)
        self._recordings_by_path: dict[Path, dict[Entry, _MatrixRows]] = {}

    def resolve_path(self, row: Row, column: str = "file") -> Path:
        """Return the path in `column` of `row`, resolved against the sheet's directory."""
        return self.directory / row.get_text(column).replace("\\", "/")

    def parse_rows(self, path: Path, rows: list[Row]) -> list[Entry]:
        """Return the entries for `rows` of the sheet at `path`, or raise all errors together."""
        error_messages = self.error_messages
        error_messages += _check_column_spelling(path, rows)
        entries, first_occurrences = [], dict[Path, tuple[Row, str]]()
        for row in rows:
            row_entries = self._parse_row(row)
            role = _ROLE_ALIASES.get(row.get_text("role").lower(), "")
            first_row, first_role = first_occurrences.setdefault(
                self.resolve_path(row).resolve(), (row, role)
            )
            if first_row is row:
                entries += row_entries
                if len(entries) > MAX_ROWS:
                    raise InputError(f"{path}: exceeds the limit of {MAX_ROWS:,} captures")
            elif name := row.get_text("file").replace("\\", "/"):
                role_text = f" as {first_role}, and here as {role}" if first_role != role else ""
                error_messages.append(
                    f"{row.location}: {name} is also at {first_row.location}{role_text}"
                )
        if self.require_positions:
            error_messages += coordinates.check_single_floor(path, rows)
        if is_training := self.require_positions and self.require_files:
            entries = _normalise_session_dates(path, entries, error_messages)
            positions = [entry.position for entry in entries if entry.position]
            if coordinates.is_likely_degrees(positions):
                reason = "the points are under 0.02 apart, so they look like"
                error_messages.append(coordinates.format_degrees_error(path, reason))
        if not error_messages:
            entries = _stack_transmitters(path, entries, is_training, error_messages)
            entries = [_position_walk(path, entry, error_messages) for entry in entries]
        if error_messages:
            raise InputError(*dict.fromkeys(error_messages))
        return entries

    def _parse_row(self, row: Row) -> list[Entry]:
        """Return one entry for a capture file, or one for each recording of a survey matrix."""
        name, path = row.get_text("file").replace("\\", "/"), self.resolve_path(row)
        if not name or (self.require_files and not path.is_file()):
            self.error_messages.append(f"{row.location}: no such file: {name!r}")
        overrides: dict[str, Any] = {
            key: row.get_text(key) for key in ("axes", "unit", "chip") if row.get_text(key)
        }
        options = replace(self.options, **overrides)
        source = Source(name, path, options, row.get_text("transmitter").lower())
        try:
            # In a row that has x and y, a `positions` column is unrelated data.
            if coordinates.has_blank_coordinates(row) and (
                row.get_text("positions") or self.read_embedded_positions(path)
            ):
                positions_path = (
                    self.resolve_path(row, "positions") if row.get_text("positions") else path
                )
                return self._build_matrix_entries(row, source, positions_path)
        except InputError as error:
            self.error_messages += error.args
            return []
        return [replace(self._parse_recording(row), sources=(source,))]

    def _parse_recording(self, row: Row, has_position: bool = True) -> Entry:
        """Return an entry with the position, point, session and role of `row`, but no sources."""
        if row.get_text("role").lower() not in _ROLE_ALIASES:
            role = row.get_text("role")
            self.error_messages.append(
                f"{row.location}: role {role!r} is not train, validation or test"
            )
        position = None
        try:
            position = coordinates.parse_position(row) if has_position else None
        except InputError as error:
            self.error_messages += error.args if self.require_positions else ()
        role = _ROLE_ALIASES.get(row.get_text("role").lower(), "")
        return Entry((), position, row.get_text("point"), row.get_text("session").lower(), role)

    def _group_matrix_rows(self, positions_path: Path, source: Source) -> dict[Entry, _MatrixRows]:
        """Return the matrix rows of each recording. They need not be contiguous."""
        rows = self.read_embedded_positions(positions_path) or read_positions(positions_path)
        if self.require_positions:
            self.error_messages += coordinates.check_single_floor(positions_path, rows)
        positions = np.array([_parse_position_or_nan(row) for row in rows])
        if has_walks := is_walk(positions) and not rows[0].get_text("point"):
            corners = [(x, y) for x, y in np.nanquantile(positions, [0, 1], axis=0).tolist()]
            if self.require_positions and coordinates.is_likely_degrees(corners):
                reason = "the whole walk spans under 0.02, so its positions look like"
                self.error_messages.append(coordinates.format_degrees_error(positions_path, reason))
            rows = restore_unknown_positions(positions_path, rows, source.path, source.options)
            if len(rows) > len(positions):
                positions = np.array([_parse_position_or_nan(row) for row in rows])
        recordings = defaultdict(list)
        labelled_row = next(row for row in rows if row.cells)
        for index, row in enumerate(rows):
            labelled_row = row if row.cells else labelled_row  # An empty row continues its walk.
            recording = self._parse_recording(labelled_row, has_position=not has_walks)
            recordings[recording].append(index)
        return {
            recording: _MatrixRows(
                tuple(indices), Track(positions[indices], positions_path) if has_walks else None
            )
            for recording, indices in recordings.items()
        }

    def _build_matrix_entries(self, row: Row, source: Source, positions_path: Path) -> list[Entry]:
        if positions_path not in self._recordings_by_path:
            self._recordings_by_path[positions_path] = self._group_matrix_rows(
                positions_path, source
            )
        recordings = self._recordings_by_path[positions_path]
        row_entry = self._parse_recording(row, has_position=False)
        row_count = sum(len(rows.indices) for rows in recordings.values())
        matrix = SurveyMatrix(source.path, source.options, positions_path, row_count)
        entries = []
        for recording, (row_indices, track) in recordings.items():
            name = f"{source.name}#{row_indices[0] + 1}" if len(recordings) > 1 else source.name
            matrix_source = replace(source, name=name, track=track)
            if not track or len(recordings) > 1:  # a file that is one walk may have any format
                matrix_source = replace(matrix_source, row_indices=row_indices, matrix=matrix)
            session, role = row_entry.session or recording.session, row_entry.role or recording.role
            point = row_entry.point if track else recording.point
            entries.append(Entry((matrix_source,), recording.position, point, session, role))
        return entries


def _check_column_spelling(path: Path, rows: list[Row]) -> list[str]:
    """Return an error message for each column that looks like a misspelt optional column.

    Ignoring a `sesion` or `roles` column would silently change the split.
    """
    from difflib import get_close_matches

    columns = {name for row in rows for name in row.cells}
    absent_columns = [
        name for name in _OPTIONAL_COLUMNS if name not in columns and name != "positions"
    ]
    return [
        f"{path}: column {name!r} is not used; did you mean {close_matches[0]!r}? "
        "Rename it either way"
        for name in sorted(columns - {"file", "x_m", "y_m", *_OPTIONAL_COLUMNS})
        if (close_matches := get_close_matches(name, absent_columns, cutoff=0.8))
    ]


def _normalise_session_dates(
    path: Path, entries: list[Entry], error_messages: list[str]
) -> list[Entry]:
    """Return `entries` with one session name per date, appending errors to `error_messages`.

    Otherwise a day that is written in two formats could be in both training and test data.
    """
    try:
        interpretations = parse_session_dates(sort_sessions(entry.session for entry in entries))
    except InputError as error:
        error_messages.append(f"{path}: {error}")
        return entries
    if not interpretations:
        return entries
    # If day and month are ambiguous, each date keeps one of its names from the sheet.
    ambiguous_names = (
        {date: name for name, date in interpretations[0].items()}
        if len(interpretations) > 1
        else {}
    )
    canonical_names = {
        name: ambiguous_names.get(date, str(date).removesuffix(" 00:00:00"))
        for name, date in interpretations[0].items()
    }
    return [replace(entry, session=canonical_names[entry.session]) for entry in entries]


def _stack_transmitters(
    path: Path, entries: list[Entry], require_all: bool, error_messages: list[str]
) -> list[Entry]:
    """Merge `entries` that differ only in transmitter, pairing repeats in sheet order.

    With `require_all`, a recording that lacks a transmitter adds to `error_messages`.
    """
    transmitters = sorted(
        {entry.sources[0].transmitter for entry in entries}, key=to_natural_sort_key
    )
    if len(transmitters) == 1:
        return entries
    recordings: dict[Entry, dict[str, list[Source]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        source = entry.sources[0]
        recordings[replace(entry, sources=())][source.transmitter].append(source)
    _merge_remeasured_recordings(recordings, len(transmitters))
    stacked_entries = []
    for recording, sources_by_name in recordings.items():
        expected_names = [name for name in transmitters if require_all or sources_by_name.get(name)]
        if len({len(sources_by_name[transmitter]) for transmitter in expected_names}) > 1:
            count_text = ", ".join(
                f"{len(sources_by_name[name])} from {name!r}" for name in expected_names
            )
            example = next(
                source.name for sources in sources_by_name.values() for source in sources
            )
            requirement = (
                "every transmitter" if require_all else "a point column to show which go together"
            )
            error_messages.append(
                f"{path}: the recording with {example} needs {requirement}: {count_text}"
            )
            continue
        repeats = zip(
            *(sources_by_name[transmitter] for transmitter in expected_names), strict=True
        )
        stacked_entries += [replace(recording, sources=sources) for sources in repeats]
    return stacked_entries


def _merge_remeasured_recordings(
    recordings: dict[Entry, dict[str, list[Source]]], transmitter_count: int
) -> None:
    """Merge, in place, incomplete `recordings` whose positions differ by millimetres.

    Each joins an earlier one in the same or an adjacent grid cell that has other transmitters.
    """
    incomplete_by_cell: dict[tuple[Entry, int, int], Entry] = {}
    incomplete_recordings = [
        recording
        for recording, sources_by_name in recordings.items()
        if len(sources_by_name) < transmitter_count
    ]
    for recording in incomplete_recordings:
        if recording.position is None:
            continue
        base_entry = replace(recording, position=None)
        x, y = (int(value // _POSITION_TOLERANCE_M) for value in recording.position)
        neighbours = (
            incomplete_by_cell.get((base_entry, x + i, y + j))
            for i in (-1, 0, 1)
            for j in (-1, 0, 1)
        )
        merge_target = next(
            (
                neighbour
                for neighbour in neighbours
                if neighbour and not recordings[neighbour].keys() & recordings[recording].keys()
            ),
            None,
        )
        if merge_target:
            recordings[merge_target] |= recordings.pop(recording)
        else:
            incomplete_by_cell[base_entry, x, y] = recording
