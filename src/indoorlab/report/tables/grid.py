"""The formatted layout of a table, from which HTML, Markdown and LaTeX are rendered.

The field aliases are the keys in the stored layout files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from pydantic import Field

from indoorlab.papers.results.cells import NumericCell, Rows, infer_columns

_WRAP_THRESHOLD = 32  # in characters; a column with a longer cell wraps


@dataclass(frozen=True)
class GridCell:
    """The formatted text and interval of one cell."""

    text: str
    interval: str = ""
    is_best: Annotated[bool, Field(alias="best")] = False

    @classmethod
    def from_content(cls, content: object) -> GridCell:
        """Format a `NumericCell`, None as an empty cell, or any other `content` with `str`."""
        if isinstance(content, NumericCell):
            return cls(content.value_text, content.interval_text, content.is_best)
        return cls("" if content is None else str(content))


@dataclass(frozen=True)
class Heading:
    text: str
    is_numeric: Annotated[bool, Field(alias="numeric")]
    is_wrapped: Annotated[bool, Field(alias="prose")]


@dataclass(frozen=True)
class RowGroup:
    title: str  # empty in a table without groups
    rows: list[list[GridCell]]


@dataclass(frozen=True)
class Grid:
    """A formatted table: column headings, and rows in titled groups."""

    headings: list[Heading]
    groups: list[RowGroup]

    @classmethod
    def from_rows(cls, rows: Rows, group_columns: Sequence[str] = ()) -> Grid:
        """Format `rows`, with `group_columns` as a title over consecutive rows that share them."""
        columns = [column for column in infer_columns(rows) if column.name not in group_columns]
        titled_rows = [
            (
                ", ".join(str(row[name]) for name in group_columns if row.get(name)),
                [GridCell.from_content(row.get(column.name)) for column in columns],
            )
            for row in rows
        ]
        headings = [
            Heading(
                column.heading,
                column.is_numeric,
                any(len(cells[column_index].text) > _WRAP_THRESHOLD for _, cells in titled_rows),
            )
            for column_index, column in enumerate(columns)
        ]
        groups = [
            RowGroup(title, [cells for _, cells in group_rows])
            for title, group_rows in groupby(titled_rows, key=lambda pair: pair[0])
        ]
        return cls(headings, groups)

    @property
    def rows(self) -> list[list[GridCell]]:
        return [row for group in self.groups for row in group.rows]

    @property
    def max_intervals_per_row(self) -> int:
        return max(sum(bool(cell.interval) for cell in row) for row in self.rows)

    def split(self, max_rows: int) -> tuple[Grid, Grid]:
        """Return a grid of at most `max_rows` leading rows, and a grid of the remaining rows.

        The split is between groups, unless the first group alone exceeds `max_rows`.
        """
        group_count, row_count = 0, 0
        for group in self.groups:
            row_count += len(group.rows)
            group_count += row_count <= max_rows
        head_groups, tail_groups = self.groups[:group_count], self.groups[group_count:]
        if tail_groups and not head_groups:
            first_group = tail_groups[0]
            head_groups = [RowGroup(first_group.title, first_group.rows[:max_rows])]
            tail_groups = [
                RowGroup(first_group.title, first_group.rows[max_rows:]),
                *tail_groups[1:],
            ]
        return Grid(self.headings, head_groups), Grid(self.headings, tail_groups)
