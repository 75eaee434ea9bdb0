"""Loading of a CSV file, a workbook or a DataFrame as a matrix of text cells below a header."""

import re
import struct
import warnings
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, count, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.tables.cell_reader import SEPARATORS, is_workbook, iter_candidate_tables
from indoorlab.core.tables.tabular import MAX_HEADER_LINE, normalise_column_name, unescape_cell
from indoorlab.rssi.tables.headerless import Part, read_headerless_table
from indoorlab.rssi.tables.headings import Header, match_access_points

if TYPE_CHECKING:
    import pandas as pd

type TableSource = StrPath | pd.DataFrame

MAX_CELLS = 100_000_000
MAX_DISTINCT_CELLS = 10_000_000
# A letter that is not part of a number such as 1e-3 or 2+3j, or the separators of a MAC address.
_WORD_PATTERN = re.compile(r"[^\W\d_eij]|\d[:-]\d\d[:-]\d", re.IGNORECASE)
_SUMMARY_LABELS = {"total", "totals", "grand_total", "subtotal", "sum", "average", "mean"}
_UNIT_NAMES = {"", "m", "db", "dbm", "deg", "degrees", "s", "ms"}


@dataclass(frozen=True)
class Table:
    """A table whose cells are indices into a list of distinct texts, each parsed only once."""

    name: str  # for messages
    header: Header
    texts: list[str]  # stripped; the first is ""
    codes: np.ndarray  # (rows, columns): indices into `texts`
    line_numbers: np.ndarray  # (rows,)
    sources: tuple[str, ...] = ()  # the files or matrices that a headerless table joins

    def __len__(self) -> int:
        return len(self.codes)

    def select_rows(self, rows: np.ndarray) -> Table:
        return replace(self, codes=self.codes[rows], line_numbers=self.line_numbers[rows])

    def get_cells(self, role: str) -> list[str] | None:
        """Return the cells of the column with `role`, or None if it is absent or empty."""
        column = self.header.find_column(role)
        if column is None or not self.codes[:, column].any():
            return None
        return self.get_column_cells(column)

    def get_column_cells(self, column: int) -> list[str]:
        return [self.texts[code] for code in self.codes[:, column].tolist()]

    def describe_cell(self, row: SupportsIndex, column: SupportsIndex) -> str:
        """Return the location, heading and text of a cell, as the start of an error message."""
        row, column = int(row), int(column)
        heading, text = self.header.headings[column], self.texts[self.codes[row, column]]
        return f"{self.name}, row {self.line_numbers[row]}: {heading} is {text!r}"


def load_table(
    source: TableSource,
    known_names: Sequence[str] = (),
    max_rows: int | None = None,
    part: Part = "training",
) -> Table:
    """Load the table of `source`.

    Args:
        source: A path or a DataFrame.
        known_names: Access points that identify the header, besides names such as WAP001.
        max_rows: The number of lines of a file to read below its header. The default is all.
        part: The scans to read from a MAT file that has both training and test scans.

    Raises:
        InputError: If there is no header or no data row, or a size limit is exceeded.
    """
    if not isinstance(source, str | PathLike):
        table = _encode_frame(source)
    elif headerless := read_headerless_table(Path(source), known_names, part):
        header, rows = Header.parse(headerless.headings), islice(headerless.rows, max_rows)
        table = replace(_encode_rows(str(source), header, rows), sources=headerless.sources)
    else:
        header, file_rows = _find_header(Path(source), known_names)
        table = _encode_rows(str(source), header, islice(file_rows, max_rows))
    if not len(table):
        raise InputError(f"{table.name}: no rows below the header")
    return table


def read_header(source: TableSource) -> Header:
    """Return the header of `source`, or raise `InputError` if it has none."""
    if isinstance(source, str | PathLike):
        return _find_header(Path(source), ())[0]
    return Header.parse(list(map(str, source.columns)))


def _find_header(
    path: Path, known_names: Sequence[str]
) -> tuple[Header, Iterator[tuple[int, list[str]]]]:
    """Return the header of the file at `path`, and the numbered rows below it."""

    def has_access_points(header: Header) -> bool:
        if header.is_long or header.names_access_points:
            return True
        matches = match_access_points(known_names, header.headings)
        return sum(index >= 0 for index in matches) > 1

    # A header with access points is preferred to an earlier one that has only coordinates.
    criteria: list[Callable[[Header], bool]] = [
        has_access_points,
        lambda header: header.has_coordinates,
    ]
    read_errors = []
    for is_header in criteria:
        matches = []
        for cell_rows in iter_candidate_tables(path, f"{SEPARATORS} "):
            rows = enumerate(cell_rows, start=1)
            headers = (
                Header.parse(cells)
                for _, cells in islice(rows, MAX_HEADER_LINE)
                if known_names or _has_words(cells)
            )
            try:
                if header := next(filter(is_header, headers), None):
                    matches.append((header, rows))
            except InputError as error:  # With the wrong separator, a cell may be too long.
                read_errors.append(error)
            if matches and not is_workbook(path):
                break
        if len(matches) > 1:
            warnings.warn(
                f"{path}: {len(matches)} worksheets have scans, and only the first is read",
                stacklevel=2,
            )
        if matches:
            return matches[0]
    raise next(iter(read_errors), None) or InputError(
        f"{path}: no header row of an RSSI table. It needs a column for each access point, such "
        "as WAP001 or a BSSID, or the columns scan, bssid and rssi"
    )


def _has_words(cells: list[str]) -> bool:
    """Return False for a row of numbers, which saves parsing it as a header."""
    return _WORD_PATTERN.search(",".join(cells)) is not None


def _create_vocabulary() -> dict[str, int]:
    """Return a dictionary that gives each new text the next index, with "" at index 0."""
    return defaultdict(count(1).__next__, {"": 0})


def _encode_rows(name: str, header: Header, rows: Iterable[tuple[int, list[str]]]) -> Table:
    vocabulary, codes, line_numbers = _create_vocabulary(), array("i"), array("i")
    width = len(header.headings)
    normalise_cell = lru_cache(1024)(normalise_column_name)
    leading_names = list(map(normalise_column_name, header.headings[:3]))
    has_text_headings = any(name[:1].isalpha() or len(name) > 3 for name in leading_names)
    short_line_numbers = []
    pack_codes = struct.Struct(f"{width}i").pack  # several times faster than `array.extend`
    for line_number, cells in rows:
        if not any(map(str.strip, cells)) or (
            cells[0].startswith(("#", "```")) and 2 * len(cells) <= width
        ):
            continue
        if normalise_cell(cells[0]) in _SUMMARY_LABELS:
            warnings.warn(
                f"{name}, row {line_number}: {cells[0]!r} is a summary, not a scan, and is skipped",
                stacklevel=2,
            )
            continue
        if list(map(normalise_cell, cells[:3])) == leading_names and has_text_headings:
            _validate_repeated_header(f"{name}, row {line_number}", header, cells)
            continue
        if not line_numbers and _UNIT_NAMES.issuperset(map(normalise_column_name, cells)):
            continue
        if any(map(str.strip, cells[width:])):
            raise InputError(
                f"{name}, row {line_number}: more cells than the header has columns; "
                "quote any value that holds the separator, such as a decimal comma"
            )
        if len(cells) < width and any(header.headings[len(cells) :]):
            short_line_numbers.append(line_number)
        if len(cells) != width:
            cells = (cells + [""] * width)[:width]
        codes.frombytes(pack_codes(*map(vocabulary.__getitem__, cells)))
        line_numbers.append(line_number)
        validate_cell_count(name, len(codes))
        if len(vocabulary) > MAX_DISTINCT_CELLS:
            raise InputError(f"{name}: exceeds the limit of {MAX_DISTINCT_CELLS:,} distinct values")
    if short_line_numbers and not is_workbook(Path(name)):  # A workbook omits empty cells.
        warnings.warn(
            f"{name}, row {short_line_numbers[0]}: fewer cells than the header has columns "
            f"({len(short_line_numbers):,} such rows); the last columns are read as empty",
            stacklevel=2,
        )
    code_matrix = np.frombuffer(codes, np.intc).reshape(len(line_numbers), width)
    return _build_table(name, header, vocabulary, code_matrix, np.array(line_numbers))


def _validate_repeated_header(location: str, header: Header, cells: list[str]) -> None:
    """Raise `InputError` unless `cells`, the header of a concatenated table, equals `header`."""
    if any(
        normalise_column_name(cell) != normalise_column_name(heading)
        for cell, heading in zip(
            chain(cells, [""] * len(header.headings)), header.headings, strict=False
        )
    ):
        raise InputError(f"{location}: a second header, whose columns differ from the first one's")


def validate_cell_count(table_name: str, cell_count: int) -> None:
    """Raise `InputError` if `cell_count` exceeds `MAX_CELLS`."""
    if cell_count > MAX_CELLS:
        raise InputError(f"{table_name}: exceeds the limit of {MAX_CELLS:,} cells")


def _encode_frame(frame: pd.DataFrame) -> Table:
    validate_cell_count("DataFrame", frame.size)
    vocabulary = _create_vocabulary()
    codes = np.empty(frame.shape, np.intc)
    for index, (_, column) in enumerate(frame.items()):
        value_indices, values = column.factorize()  # A missing value has index -1.
        value_codes = [vocabulary[str(value)] for value in values]
        codes[:, index] = np.array([*value_codes, 0])[value_indices]
    header = read_header(frame)
    return _build_table("DataFrame", header, vocabulary, codes, np.arange(1, len(frame) + 1))


def _build_table(
    name: str, header: Header, raw_texts: Iterable[str], codes: np.ndarray, line_numbers: np.ndarray
) -> Table:
    """Return a table in which `raw_texts` that differ only in their padding share a code."""
    vocabulary = _create_vocabulary()
    new_codes = np.array([vocabulary[unescape_cell(text)] for text in raw_texts], np.intc)
    if len(vocabulary) < len(new_codes):
        codes = new_codes[codes]
    return Table(name, header, list(vocabulary), codes, line_numbers)
