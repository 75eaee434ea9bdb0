"""The committed text that follows from the reference run: its Markdown tables and the README."""

import re
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.papers.paper import Exhibit, ExhibitContent, Table
from indoorlab.papers.registry import PaperEntry
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import Result
from indoorlab.papers.run import Run
from indoorlab.report.content.appendices import create_verdict_table
from indoorlab.report.content.context import ReportContext
from indoorlab.report.content.findings import update_readme_headlines
from indoorlab.report.exhibit_store import REBUILT_STORE
from indoorlab.report.notebooks.sources import find_reference_notebooks
from indoorlab.report.tables.markdown import format_markdown_table
from indoorlab.runner.regression.reference import (
    REFERENCE_DIRECTORY,
    REFERENCE_RESULTS,
    load_stored_outcomes,
)
from indoorlab.runner.regression.staleness import read_pending_names

README = Path("README.md")
TABLES_DIRECTORY = REFERENCE_DIRECTORY / "tables"
# A number, followed by a comment with the dataset, protocol, method and metric of its row.
_MARKED_NUMBER_PATTERN = re.compile(r"-?\d+(?:\.(\d+))?(<!--\s+(\S+\s+\S+\s+\S+\s+\S+)\s+-->)")
_PENDING_MARKER, _END_MARKER = "<!-- pending -->\n", "<!-- end -->"


def render_documents(
    stored_outcomes: dict[str, Outcomes],
    rows: list[Result],
    papers: list[PaperEntry],
    pending_names: list[str],
    use_rebuilt_tables: bool = False,
) -> dict[Path, str]:
    """Return the expected text of each committed table that needs no raw data, and of the README.

    Args:
        stored_outcomes: The reference run's outcomes, by dataset name.
        rows: The rows of the reference's results.csv.
        papers: All papers. The reference's report shows only the built-in ones.
        pending_names: The datasets that are listed as pending.
        use_rebuilt_tables: If True, the notebooks have just been executed on the reference, so
            their tables are read instead of being computed again.

    Raises:
        InputError: If a marked number of the README names no row.
    """
    # The reference's report omits the simulated datasets.
    measured_outcomes = [
        outcomes for outcomes in stored_outcomes.values() if outcomes.subject.origin == "measured"
    ]
    run = Run(measured_outcomes, ResultLookup([row for row in rows if row.origin != "simulated"]))
    datasets = [outcomes.subject for outcomes in measured_outcomes]
    if not datasets or not TABLES_DIRECTORY.is_dir():
        return {}
    built_in_papers = [entry.paper for entry in papers if not entry.is_plugin]
    context = ReportContext(True, built_in_papers, run.numbers, datasets)
    tables = _render_tables(run, context, use_rebuilt_tables)
    documents = {TABLES_DIRECTORY / f"{key}.md": text for key, text in tables.items()}
    if README.is_file():
        # A user's project may have a README of its own, in any encoding.
        text = README.read_text("utf-8", "replace")
        if "\N{REPLACEMENT CHARACTER}" not in text:
            text = update_marked_numbers(update_readme_headlines(text, context, tables), rows)
            stale_names = [dataset.name for dataset in datasets if dataset.name in pending_names]
            block = f"{_PENDING_MARKER}{_format_pending_note(stale_names)}{_END_MARKER}"
            documents[README] = re.sub(f"(?s){_PENDING_MARKER}.*?{_END_MARKER}", block, text)
    return documents


def write_documents(rows: list[Result], papers: list[PaperEntry]) -> None:
    """Write the texts of `render_documents` for the stored reference, whose table has `rows`."""
    TABLES_DIRECTORY.mkdir(exist_ok=True)
    texts = render_documents(load_stored_outcomes(), rows, papers, read_pending_names())
    for path, text in texts.items():
        if not path.exists() or path.read_text("utf-8", "replace") != text:
            write_text(path, text)


def _render_tables(run: Run, context: ReportContext, use_rebuilt_tables: bool) -> dict[str, str]:
    """Return the Markdown of each non-empty table that needs no raw data, by exhibit key."""
    exhibits: list[Exhibit] = [
        exhibit
        for paper in context.papers
        for exhibit in paper.exhibits
        if isinstance(exhibit, Table) and exhibit.from_outcomes and exhibit.place != "own"
    ]
    tables = {}
    if use_rebuilt_tables:
        paths = (REBUILT_STORE.directory / f"tables/{exhibit.key}.md" for exhibit in exhibits)
        tables = {path.stem: path.read_text("utf-8") for path in paths if path.is_file()}
        exhibits = []
    else:
        from indoorlab.report.notebooks.binding import FIGURE_TAG, bind_exhibits  # imports pandas

        sources = find_reference_notebooks()
        exhibits = bind_exhibits(exhibits, sources, run, skipped_tags=[FIGURE_TAG])
    for exhibit in (*exhibits, create_verdict_table(context.papers)):
        if exhibit.make and isinstance(content := exhibit.build_content(run), ExhibitContent):
            tables[exhibit.key] = format_markdown_table(content.content)
    return tables


def update_marked_numbers(text: str, rows: list[Result]) -> str:
    """Rewrite each number in `text` that is followed by `<!-- DATASET PROTOCOL METHOD METRIC -->`.

    It gets the value of that row in `rows`, and keeps its number of decimals.
    """
    values = {row.key: row.value for row in rows}

    def format_number(match: re.Match[str]) -> str:
        decimals, comment, key = match[1] or "", match[2], tuple(match[3].split())
        if key not in values:
            raise InputError(f"{README}: {REFERENCE_RESULTS} has no row {' '.join(key)}")
        return f"{values[key]:.{len(decimals)}f}{comment}"

    return _MARKED_NUMBER_PATTERN.sub(format_number, text)


def _format_pending_note(dataset_names: list[str]) -> str:
    if not dataset_names:
        return ""
    names = ", ".join(f"`{name}`" for name in dataset_names)
    return f"**Pending a rerun:** {names}. Their figures come from earlier code or budgets.\n\n"
