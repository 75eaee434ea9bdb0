"""Table cells and columns, which keep each number separate from its formatting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from indoorlab.core.bootstrap import summarise_draws


@dataclass(frozen=True)
class NumericCell:
    """A number in a table, with its optional interval, format and unit."""

    value: float
    low: float = math.nan  # the bounds of its 95% interval, or of a published range
    high: float = math.nan
    format_spec: str = ".2f"  # a Python format specification, which ends in % for a fraction
    unit: str = ""  # displayed in the column heading
    is_best: bool = False  # True for the best of the compared methods, which is set in bold

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    @property
    def value_text(self) -> str:
        """The formatted value, without its interval."""
        return self._format_value(self.value)

    @property
    def interval_text(self) -> str:
        """The formatted interval as "[low, high]", or "" if there is none."""
        return (
            f"[{self._format_value(self.low)}, {self._format_value(self.high)}]"
            if self.has_interval
            else ""
        )

    def __str__(self) -> str:
        return f"{self.value_text} {self.interval_text}".rstrip()

    def _format_value(self, value: float) -> str:
        text = f"{value:{self.format_spec}}"
        is_zero = not text.strip("+-0.,%")  # a value that rounds to zero has no sign
        return text.lstrip("+-") if is_zero else text.replace("-", "\N{MINUS SIGN}")


Cell = str | NumericCell | None  # None, like a missing key, leaves the cell empty
Row = dict[str, Cell]
Rows = Sequence[Mapping[str, Any]]  # other cell types in a plugin's table are formatted by `str`


@dataclass(frozen=True)
class Column:
    """The properties of a table column, inferred from its cells."""

    name: str  # its key in the rows
    unit: str
    is_numeric: bool  # True if every non-empty cell is a NumericCell
    has_intervals: bool

    @property
    def heading(self) -> str:
        """The column name, followed by its unit if it has one."""
        if not self.unit:
            return self.name
        return (
            f"{self.name}, {self.unit}" if self.name[-1:] == ")" else f"{self.name} ({self.unit})"
        )


def infer_columns(rows: Rows) -> list[Column]:
    """Return the columns of `rows` in order of first appearance, except entirely empty ones."""
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [cell for row in rows if (cell := row.get(name)) is not None and cell != ""]
        numeric_cells = [cell for cell in cells if isinstance(cell, NumericCell)]
        units = {numeric_cell.unit for numeric_cell in numeric_cells}
        if cells:
            unit = units.pop() if len(units) == 1 else ""
            has_intervals = any(numeric_cell.has_interval for numeric_cell in numeric_cells)
            columns.append(Column(name, unit, len(numeric_cells) == len(cells), has_intervals))
    return columns


def to_count_cell(value: float | None) -> NumericCell | None:
    """Return `value` as an integer cell with thousands separators, or None if it is None or NaN."""
    return None if value is None or math.isnan(value) else NumericCell(value, format_spec=",.0f")


def mark_minimum(cells: Sequence[Cell]) -> list[Cell]:
    """Return `cells` with `is_best` set on the minimum and on any cell with the same formatted
    value.

    No cell is marked if all the formatted values are equal.
    """
    numeric_cells = [cell for cell in cells if isinstance(cell, NumericCell)]
    if len({numeric_cell.value_text for numeric_cell in numeric_cells}) < 2:
        return list(cells)
    min_text = min(numeric_cells, key=lambda numeric_cell: numeric_cell.value).value_text
    return [
        replace(cell, is_best=cell.value_text == min_text)
        if isinstance(cell, NumericCell)
        else cell
        for cell in cells
    ]


def mark_column_minima(rows: Sequence[Row], *columns: str) -> list[Row]:
    """Return `rows` with `mark_minimum` applied to each of `columns`."""
    marked_columns = {column: mark_minimum([row.get(column) for row in rows]) for column in columns}
    return [
        row | {column: cells[row_index] for column, cells in marked_columns.items()}
        for row_index, row in enumerate(rows)
    ]


def to_metres_cell(draws: np.ndarray) -> NumericCell:
    """Return a cell in metres with the point estimate and 95% interval of the bootstrap `draws`."""
    return NumericCell(*summarise_draws(draws), unit="m")
