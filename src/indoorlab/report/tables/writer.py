"""Output of a table as CSV with plain numbers, and as Markdown and LaTeX with formatted ones."""

import math

from indoorlab.core.files import write_text
from indoorlab.core.tables.tabular import escape_formula, write_table
from indoorlab.papers.paper import Exhibit, ExhibitContent
from indoorlab.papers.results.cells import NumericCell, Rows, infer_columns
from indoorlab.report.exhibit_store import ExhibitLayout, ExhibitStore, list_exhibit_files
from indoorlab.report.tables.grid import Grid
from indoorlab.report.tables.latex import format_latex_table
from indoorlab.report.tables.markdown import format_markdown_table


def save_table(
    store: ExhibitStore, table: Exhibit, exhibit_content: ExhibitContent
) -> ExhibitLayout:
    """Write the rows of `exhibit_content` to the three files of `table`, and return its layout."""
    csv_path, markdown_path, latex_path = (
        store.directory / relative_path for relative_path in list_exhibit_files(table)
    )
    grid = Grid.from_rows(exhibit_content.content, exhibit_content.group_columns)
    caption = " ".join([table.caption, *exhibit_content.notes])
    write_table(csv_path, _to_csv_rows(exhibit_content.content))
    write_text(markdown_path, format_markdown_table(exhibit_content.content))
    write_text(latex_path, format_latex_table(grid, table.key, table.title, caption))
    return ExhibitLayout(notes=list(exhibit_content.notes), grid=grid)


def _to_csv_rows(rows: Rows) -> list[dict[str, object]]:
    """Convert numeric cells to numbers, with separate columns for the bounds of an interval."""
    csv_rows: list[dict[str, object]] = [{} for _ in rows]
    for column in infer_columns(rows):
        unit_suffix = f" ({column.unit})" if column.unit else ""
        bounds = ("low", "high") if column.has_intervals else ()
        for row, csv_row in zip(rows, csv_rows, strict=True):
            cell = row.get(column.name)
            csv_row[escape_formula(column.heading)] = (
                _to_csv_number(cell.value) if isinstance(cell, NumericCell) else cell
            )
            for bound in bounds:
                value = getattr(cell, bound) if isinstance(cell, NumericCell) else math.nan
                bound_heading = escape_formula(f"{column.name} {bound}{unit_suffix}")
                csv_row[bound_heading] = _to_csv_number(value)
    return csv_rows


def _to_csv_number(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if float(value).is_integer() else float(f"{value:.6g}")
