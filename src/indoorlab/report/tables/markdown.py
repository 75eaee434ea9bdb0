"""Rendering of a table as Markdown, with all text escaped."""

import re
from collections.abc import Iterable

from indoorlab.papers.results.cells import Rows
from indoorlab.report.tables.grid import Grid, GridCell


def escape_markdown(text: str) -> str:
    """Return `text` with whitespace collapsed and Markdown's special characters escaped."""
    return re.sub(r"([\\|*_`<>&$~]|\](?=\())", r"\\\1", " ".join(text.split()))


def format_markdown_table(rows: Rows) -> str:
    """Render `rows` as a pipe table, with numeric columns aligned right and best cells in bold."""
    grid = Grid.from_rows(rows)
    lines = [
        _format_row(escape_markdown(heading.text) for heading in grid.headings),
        "".join("|---:" if heading.is_numeric else "|---" for heading in grid.headings) + "|\n",
        *(_format_row(map(_format_cell, row)) for row in grid.rows),
    ]
    return "".join(lines)


def _format_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |\n"


def _format_cell(cell: GridCell) -> str:
    text = f"**{escape_markdown(cell.text)}**" if cell.is_best else escape_markdown(cell.text)
    return f"{text} {cell.interval}".rstrip()
