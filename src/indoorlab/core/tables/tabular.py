"""Tolerant reading of users' CSV and xlsx tables, and writing of CSV tables."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath, atomic_write
from indoorlab.core.tables.cell_reader import iter_candidate_tables, open_worksheets

MAX_LOADED_ROWS = 1_000_000  # for `read_table`, which holds all rows in memory
MAX_LOADED_CELLS = 10_000_000
MAX_HEADER_LINE = 50
_COORDINATE_COLUMNS = ("x_m", "y_m", "x", "y")
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_AMBIGUOUS_COMMA_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


class MissingHeaderError(InputError):
    """No row of the table at `path` has the required columns."""

    path: Path


@dataclass(frozen=True, slots=True)
class Row:
    """One table row: its cells by normalised column name, and its location for messages."""

    path: Path
    line_number: int
    cells: dict[str, str]

    @property
    def location(self) -> str:
        return f"{self.path}, row {self.line_number}"

    def get_text(self, column: str) -> str:
        """Return the cell of `column`, or "" if the table has no such column."""
        return self.cells.get(column, "")

    def parse_number(self, column: str) -> float:
        """Parse the cell of `column` with `parse_number`, or raise `InputError`."""
        text = self.get_text(column)
        if (value := parse_number(text)) is None:
            raise InputError(f"{self.location}: {column} is {text!r}, not a number")
        return value


def parse_number(text: str) -> float | None:
    """Parse `text` as a finite number, or return None.

    A decimal comma, thousands separators and the unit "m" are accepted.
    """
    is_number = _NUMBER_PATTERN.fullmatch
    if is_number(text) or is_number(text := _normalise_number(text)):
        value = float(text)
        if math.isfinite(value):
            return value
    return None


def _normalise_number(text: str) -> str:
    """Remove the unit "m" and thousands separators, and convert a decimal comma to a point."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"(?<=\d)[ '](?=\d{3}\b)", "", text.removesuffix("m").strip())
    if "," in text and "." in text:  # the earlier mark is the thousands separator
        text = text.replace("," if text.rfind(",") < text.rfind(".") else ".", "")
    return text.replace(",", ".")


def normalise_column_name(heading: str) -> str:
    """Convert `heading` to snake case: `X (m)`, ` x_M ` and `x-m` all become `x_m`."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def read_table(
    path: StrPath,
    *column_sets: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    max_rows: int = MAX_LOADED_ROWS,
) -> list[Row]:
    """Return the rows of `stream_table` as a list.

    Raises:
        InputError: If the table is invalid, or exceeds `max_rows` or `MAX_LOADED_CELLS`.
    """
    rows: list[Row] = []
    for row in stream_table(path, *column_sets, aliases=aliases):
        rows.append(row)
        if len(rows) > max_rows:
            raise InputError(f"{path}: exceeds the limit of {max_rows:,} rows")
        if len(rows) * len(row.cells) > MAX_LOADED_CELLS:
            raise InputError(f"{path}: exceeds the limit of {MAX_LOADED_CELLS:,} cells")
    return rows


def stream_table(
    path: StrPath, *column_sets: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """Yield the data rows of a CSV or xlsx table, skipping blank rows and repeated headers.

    Args:
        path: The table. Its encoding, and its separator or worksheet, are detected.
        *column_sets: Alternative sets of required columns. The header is the first row that has
            every column of one set.
        aliases: Maps alternative normalised column names to the canonical ones.

    Raises:
        InputError: If there is no such header or no data row, or a row is malformed.
    """
    path = Path(path)
    closest_header: list[str] = []
    for cell_rows in iter_candidate_tables(path):
        rows = enumerate(cell_rows, start=1)
        for line_number, cells in rows:
            column_names = [
                (aliases or {}).get(name, name) for name in map(normalise_column_name, cells)
            ]
            if any(set(columns) <= set(column_names) for columns in column_sets):
                data_rows = _iter_data_rows(path, column_names, cells, rows)
                yield from validate_decimal_marks(data_rows, column_names)
                return
            primary_columns = set(column_sets[0])
            match_count = len(primary_columns & set(column_names))
            if match_count > len(primary_columns & set(closest_header)):
                closest_header = column_names
            if line_number == MAX_HEADER_LINE:
                break
    expected_columns = " or ".join(",".join(columns) for columns in column_sets)
    hint = f"; the nearest row has {','.join(closest_header)}" if closest_header else ""
    error = MissingHeaderError(f"{path}: no header row with the columns {expected_columns}{hint}")
    error.path = path
    raise error


def _iter_data_rows(
    path: Path, column_names: list[str], header: list[str], rows: Iterable[tuple[int, list[str]]]
) -> Iterator[Row]:
    name_counts = Counter(column_names)
    if duplicate_names := sorted(name for name, count in name_counts.items() if name and count > 1):
        raise InputError(f"{path}: more than one column is called {', '.join(duplicate_names)}")
    # Concatenated tables repeat their header. A cheap substring test rules out most rows first.
    headings = list(map(normalise_column_name, header[:2]))
    last_token = headings[-1].rpartition("_")[2]
    is_empty = True
    for line_number, raw_cells in rows:
        cells = [unescape_cell(cell) for cell in raw_cells]
        if not any(cells):
            continue
        if any(cells[len(column_names) :]):
            raise InputError(
                f"{path}, row {line_number}: more cells than the header has columns; "
                "quote any value that holds the separator, such as a decimal comma"
            )
        leading_cells = cells[:2]
        if (
            last_token in leading_cells[-1].lower()
            and list(map(normalise_column_name, leading_cells)) == headings
        ):
            continue
        if is_empty and all(normalise_column_name(cell) in ("", "m") for cell in cells):
            continue  # a row of units
        is_empty = False
        cells_by_column = dict(zip_longest(column_names, cells[: len(column_names)], fillvalue=""))
        yield Row(path, line_number, cells_by_column)
    if is_empty:
        raise InputError(f"{path}: no rows below the header")


def validate_decimal_marks(rows: Iterable[Row], column_names: list[str]) -> Iterator[Row]:
    """Yield `rows`, rejecting a value like `1,234` in a coordinate column with decimal points."""
    columns = [name for name in _COORDINATE_COLUMNS if name in column_names]
    ambiguous_rows: dict[str, Row] = {}
    decimal_point_columns: set[str] = set()
    for row in rows:
        for name in columns:
            text = row.cells[name]
            if "." in text:
                decimal_point_columns.add(name)
            elif "," in text and _AMBIGUOUS_COMMA_PATTERN.fullmatch(text):
                ambiguous_rows.setdefault(name, row)
            if name in ambiguous_rows and name in decimal_point_columns:
                ambiguous_row = ambiguous_rows[name]
                raise InputError(
                    f"{ambiguous_row.location}: {ambiguous_row.get_text(name)} is ambiguous, since "
                    f"other rows of {name} have a decimal point; write it without the comma"
                )
        yield row


def unescape_cell(cell: str) -> str:
    """Normalise and strip `cell`, and undo `escape_formula`."""
    cell = unicodedata.normalize("NFC", cell).strip()
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_PREFIXES) else cell


def read_worksheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of text cells of each worksheet of an xlsx file, keyed by title."""
    return {title: list(cell_rows) for title, cell_rows in open_worksheets(path).items()}


def escape_formula(cell: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula.

    `read_table` and `stream_table` remove the prefix.
    """
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell


def write_table(path: StrPath, rows: Iterable[Mapping[str, Any]]) -> int:
    """Write `rows` atomically as CSV, with the first row's keys as header, and return the count."""
    row_count = 0
    with (
        atomic_write(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as stream,
    ):
        writer = csv.writer(stream, lineterminator="\n")
        for row_count, row in enumerate(rows, start=1):
            if row_count == 1:
                writer.writerow(row)
            writer.writerow(map(escape_formula, row.values()))
    return row_count
