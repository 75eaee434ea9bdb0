"""Reader for a CSI matrix in delimited text, with one row per packet and optional label columns."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from indoorlab.core.files import decode_text, detect_encoding
from indoorlab.core.tables.tabular import normalise_column_name
from indoorlab.csi.readers.records import FormatError

MAX_FILE_MB = 256
# A table with one of these columns is a sheet, not a matrix.
FILE_COLUMNS = ("file", "filename", "file_name", "path")
_HEAD_BYTES, _HEADER_SEARCH_ROWS = 2**20, 50
_MIN_COLUMNS = 8
# Rows are stacked in blocks, because one array per row has more overhead than data.
_BLOCK_ROWS = 4096
_MIN_TIMESTAMP_ROWS = 10
_MIN_EPOCH_TIMESTAMP = 1e9
_TIME_TOKENS = {"time", "timestamp", "timestamps", "ts", "seconds"}
# Tokens that identify paired columns by their names.
_REAL_TOKENS, _IMAGINARY_TOKENS = {"real", "re", "r", "i"}, {"imag", "imaginary", "im", "q"}
_AMPLITUDE_TOKENS = {"amp", "ampl", "amplitude", "abs", "mag", "magnitude"}
_PHASE_TOKENS = {"phase", "pha", "ph", "angle", "ang"}


@dataclass(frozen=True)
class _Dialect:
    separator: str
    first_line_index: int  # zero-based; the header line, or without one the first data line
    column_count: int
    column_names: tuple[str, ...]  # empty if there is no header with numbered CSI columns
    headings: tuple[str, ...] = ()  # the cells of any header, numbered or not, as written


@dataclass(frozen=True)
class LabelColumns:
    """The columns that are not CSI, with one entry per matrix row."""

    line_numbers: list[int]
    columns: dict[str, list[str]]


def matches_format(head: bytes) -> bool:
    """Return True if `head`, the start of a file, is a delimited text matrix."""
    return _detect_dialect(head) is not None


def parse_label_names(head: bytes) -> list[str]:
    """Return the normalised names of the non-CSI columns in `head`, the start of a file."""
    dialect = _detect_dialect(head)
    return list(_find_label_columns(dialect)) if dialect else []


def read_matrix(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Read the CSI columns as (rows, subcarriers) or (rows, links, subcarriers), with their names.

    There is one name per value of a row, or none without a header. A cell that cannot be parsed
    becomes NaN. In a table without numbered columns, the timestamp columns are removed.
    """
    dialect, rows = _open_table(path)
    column_groups = _group_numbered_columns(dialect.column_names)
    numbered_columns = [index for group in column_groups.values() for index in group.flat]
    csi_columns = numbered_columns or range(dialect.column_count)
    values = (_parse_numbers([row[index] for index in csi_columns]) for _, row in rows)
    blocks = []
    while block := list(islice(values, _BLOCK_ROWS)):
        blocks.append(np.array(block))
    if not blocks:
        raise FormatError("no rows below the header")
    table = np.concatenate(blocks)
    blocks.clear()
    if len(empty_columns := np.flatnonzero(np.isnan(table).all(axis=0))):
        raise FormatError(f"column {csi_columns[empty_columns[0]] + 1} has no numeric values")
    if not column_groups:
        indices = _select_unnumbered_columns(table, dialect.headings)
        names = tuple(dialect.headings[index] for index in indices if dialect.headings)
        return table if len(indices) == table.shape[1] else table[:, indices], names
    group_bounds = pairwise(np.cumsum([0, *(group.size for group in column_groups.values())]))
    group_arrays = {
        pattern: table[:, start:stop].reshape(-1, *group.shape)
        for (pattern, group), (start, stop) in zip(column_groups.items(), group_bounds, strict=True)
    }
    if len({array.shape for array in group_arrays.values()}) > 1:
        raise FormatError(
            f"the CSI columns are ambiguous, because these groups differ in shape: "
            f"{', '.join(group_arrays)}"
        )
    csi, patterns = _combine_column_groups(group_arrays)
    names = tuple(
        dialect.headings[index] for pattern in patterns for index in column_groups[pattern].flat
    )
    return csi[:, 0] if csi.shape[1] == 1 else csi, names


def _select_unnumbered_columns(table: np.ndarray, headings: tuple[str, ...]) -> list[int]:
    """Return the indices of the CSI columns of a `table` without a group of numbered columns.

    Raises:
        FormatError: Fewer than `_MIN_COLUMNS` columns are CSI.
    """
    names = [normalise_column_name(heading) for heading in headings]
    pattern_counts = Counter(re.sub(r"\d+", "#", name) for name in names if re.search(r"\d", name))
    numbered_count = pattern_counts.total()
    has_numbered_series = max(pattern_counts.values(), default=0) > 1
    if has_numbered_series and max(numbered_count, len(names) - numbered_count) < _MIN_COLUMNS:
        raise FormatError(
            f"has {numbered_count} numbered columns, but CSI needs at least {_MIN_COLUMNS}"
        )
    time_indices = {
        index for index, name in enumerate(names) if _TIME_TOKENS & set(name.split("_"))
    }
    first_column = table[:, 0].real
    with np.errstate(invalid="ignore"):
        is_increasing = len(table) >= _MIN_TIMESTAMP_ROWS and (np.diff(first_column) > 0).all()
    # In float32, consecutive Unix times are equal.
    is_unix_time = first_column.min() >= _MIN_EPOCH_TIMESTAMP > np.nanmax(np.abs(table[:, 1:]))
    if is_increasing or is_unix_time:
        time_indices.add(0)
    indices = [index for index in range(table.shape[1]) if index not in time_indices]
    if len(indices) < _MIN_COLUMNS:
        raise FormatError(
            f"has {len(indices)} columns besides its timestamps, but CSI needs at least "
            f"{_MIN_COLUMNS}"
        )
    return indices


def read_labels(path: Path, max_rows: int) -> LabelColumns:
    """Read the non-CSI columns and the line numbers of the first `max_rows` data rows."""
    dialect, rows = _open_table(path)
    columns = _find_label_columns(dialect)
    labels = LabelColumns([], {name: [] for name in columns})
    for line_number, row in islice(rows, max_rows):
        labels.line_numbers.append(line_number)
        for name, column_index in columns.items():
            labels.columns[name].append(row[column_index].strip())
    return labels


def _find_label_columns(dialect: _Dialect) -> dict[str, int]:
    """Return the index of each named non-CSI column, keyed by name."""
    names = dialect.column_names
    column_groups = _group_numbered_columns(names)
    csi_columns = {index for group in column_groups.values() for index in group.flat}
    return {name: index for index, name in enumerate(names) if name and index not in csi_columns}


def _open_table(path: Path) -> tuple[_Dialect, Iterator[tuple[int, list[str]]]]:
    """Return the dialect and an iterator of (line number, cells) over the data rows."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    dialect = _detect_dialect(head)
    assert dialect

    def iter_data_rows() -> Iterator[tuple[int, list[str]]]:
        encoding = detect_encoding(_trim_partial_line(head))
        with path.open(encoding=encoding, errors="replace") as stream:
            rows = enumerate(_split_rows(stream, dialect.separator), start=1)
            table_rows = islice(rows, dialect.first_line_index, None)
            header = next(table_rows)[1] if dialect.column_names else None
            for line_number, row in table_rows:
                is_unit_row = all(cell.strip(" ()[]") in ("", "m") for cell in row)
                if row == header or is_unit_row or row[0].startswith("# "):
                    continue
                # A row with extra values is a packet of another shape, so it is blanked.
                row = [] if any(map(str.strip, row[dialect.column_count :])) else row
                yield line_number, row + [""] * (dialect.column_count - len(row))

    return dialect, iter_data_rows()


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from (
            map(str.split, lines) if separator == " " else csv.reader(lines, delimiter=separator)
        )
    except csv.Error as error:
        raise FormatError(f"not a CSV table ({error})") from error


def _trim_partial_line(head: bytes) -> bytes:
    head = head[:_HEAD_BYTES]
    if len(head) < _HEAD_BYTES or b"\0" in head:
        return head
    return head[: head.rfind(b"\n") + 1]


def _detect_dialect(head: bytes) -> _Dialect | None:
    text = decode_text(_trim_partial_line(head))
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=_HEADER_SEARCH_ROWS)
    for line_index, line in enumerate(lines[:_HEADER_SEARCH_ROWS]):
        for separator in ";\t|, ":  # The comma comes late, because it may be a decimal separator.
            try:
                cells = next(_split_rows([line], separator), [])
            except FormatError:
                return None
            while cells and not cells[-1].strip():
                cells.pop()
            names = tuple(map(normalise_column_name, cells))
            if set(names) & set(FILE_COLUMNS) and separator != " ":
                return None
            if len(cells) < _MIN_COLUMNS or (separator == " " and "," in line.strip(",")):
                continue
            is_numeric = not np.isnan(_parse_numbers(cells)).any()
            # pandas writes the default header 0, 1, 2, ...
            is_range_header = [cell.strip() for cell in cells] == list(map(str, range(len(cells))))
            if is_numeric and not is_range_header:
                headings = _find_headings(lines[:line_index], separator, len(cells))
                return _Dialect(separator, line_index, len(cells), (), headings)
            if _group_numbered_columns(names) and _is_header(cells, is_range_header):
                return _Dialect(separator, line_index, len(cells), names, _strip_cells(cells))
    return None


def _strip_cells(cells: list[str]) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in cells)


def _find_headings(lines: list[str], separator: str, column_count: int) -> tuple[str, ...]:
    """Return the cells of the first of `lines` that has `column_count` names and no number."""
    for line in lines:
        cells = next(_split_rows([line.lstrip("# ").rstrip(f"{separator} ")], separator), [])
        if len(cells) == column_count and np.isnan(_parse_numbers(cells)).all():
            return _strip_cells(cells)
    return ()


def _is_header(cells: list[str], is_range_header: bool) -> bool:
    """Return True if `cells` is a header, not a data row that contains text or an empty cell."""
    values = [value for value in _parse_numbers(cells).real if not np.isnan(value)]
    return is_range_header or all(
        next_value - previous_value in (1, 2) for previous_value, next_value in pairwise(values)
    )


def _group_numbered_columns(names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Group the numbered columns by name pattern, as (links, subcarriers) column indices."""
    columns_by_pattern: dict[str, list[tuple[list[int], int]]] = defaultdict(list)
    for column_index, name in enumerate(names):
        if name_indices := [int(digits) for digits in re.findall(r"\d{1,9}", name)]:
            columns_by_pattern[re.sub(r"\d+", "#", name)].append((name_indices, column_index))
    column_groups = {}
    for pattern, columns in columns_by_pattern.items():
        if len(columns) >= _MIN_COLUMNS and not pattern.startswith(("rssi", "rss_")):
            indices = np.array([name_indices for name_indices, _ in columns])
            # The index with the most distinct values is the subcarrier; the others are the link.
            subcarrier_axis = int(np.argmax([len(set(axis_values)) for axis_values in indices.T]))
            columns_by_link = defaultdict(list)
            # Normalised names have no signs, so -1 and 1 collide. File order is then preserved.
            is_unique = len(np.unique(indices, axis=0)) == len(indices)
            for name_indices, column_index in sorted(columns) if is_unique else columns:
                link_key = (*name_indices[:subcarrier_axis], *name_indices[subcarrier_axis + 1 :])
                columns_by_link[link_key].append(column_index)
            if len({len(link_columns) for link_columns in columns_by_link.values()}) == 1:
                column_groups[pattern] = np.array(list(columns_by_link.values()))
    return dict(sorted(column_groups.items()))


def _combine_column_groups(group_arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, list[str]]:
    """Combine real with imaginary or amplitude with phase, or else stack the groups as links.

    Returns:
        The CSI, and the patterns that name its links. Of a pair, that is the real part's or the
        amplitude's.
    """

    def select_patterns(tokens: set[str]) -> list[str]:
        return [name for name in group_arrays if tokens & set(re.findall("[a-z]+", name))]

    def stack_groups(patterns: Iterable[str]) -> np.ndarray:
        return np.hstack([group_arrays[pattern] for pattern in patterns])

    real_parts, imaginary_parts = select_patterns(_REAL_TOKENS), select_patterns(_IMAGINARY_TOKENS)
    if 2 * len(real_parts) == 2 * len(imaginary_parts) == len(group_arrays):
        return stack_groups(real_parts) + 1j * stack_groups(imaginary_parts), real_parts
    amplitudes, phases = select_patterns(_AMPLITUDE_TOKENS), select_patterns(_PHASE_TOKENS)
    if not phases:
        return stack_groups(group_arrays), list(group_arrays)
    if not 2 * len(amplitudes) == 2 * len(phases) == len(group_arrays):
        raise FormatError(
            f"the phase columns have no matching amplitude columns: {', '.join(group_arrays)}"
        )
    amplitude, phase = stack_groups(amplitudes), stack_groups(phases)
    if (amplitude < 0).any():
        raise FormatError("amplitudes paired with phases must be linear, but some are negative")
    return amplitude * np.exp(1j * phase), amplitudes


def _parse_numbers(cells: list[str]) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            return np.array(cells, dtype=np.float32)
    except ValueError:
        values = np.array([_parse_number(cell) for cell in cells], dtype=np.complex64)
        return values if values.imag.any() else values.real


def _parse_number(cell: str) -> complex:
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    try:
        return complex(re.sub(r"(?<=\d)i\b", "j", "".join(text.strip("'\" ").split())))
    except ValueError:
        return np.nan
