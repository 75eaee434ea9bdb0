"""Rendering of a `ReportContext` as one HTML page, for screen or print."""

from collections.abc import Sequence
from dataclasses import dataclass

from indoorlab.core.provenance import describe_environment
from indoorlab.datasets.info import DatasetDescription
from indoorlab.report.content import findings
from indoorlab.report.content.appendices import PROVENANCE_TABLE, create_verdict_table
from indoorlab.report.content.check_status import CheckStatus
from indoorlab.report.content.context import ReportContext
from indoorlab.report.content.glossary import TERMS, TermTracker
from indoorlab.report.exhibit_store import PDF_PATH
from indoorlab.report.tables.grid import Grid
from indoorlab.report.templating import render_template


@dataclass(frozen=True)
class LocalRunInfo:
    """Information about the run that writes a page. The printed report omits it."""

    current_context: ReportContext
    reference_context: ReportContext
    status: CheckStatus | None  # None if the run has no built-in dataset to check
    missing_datasets: Sequence[str]  # configured datasets that did not run
    results_hash: str


def render_page(
    context: ReportContext,
    datasets: Sequence[DatasetDescription],
    local_run: LocalRunInfo | None,
    pending_names: Sequence[str] = (),
) -> str:
    """Return the HTML of the page for `context`, with credits for those of `datasets` that it uses.

    If `local_run` is None, the page is the print version, which marks `pending_names` as pending.
    """
    dataset_names = {dataset.name for dataset in context.dataset_infos}
    return render_template(
        "page.html",
        report=context,
        local_run=local_run,
        is_print=local_run is None,
        printed_pending_names=[name for name in pending_names if name in dataset_names],
        find_new_terms=TermTracker().find_new_terms,
        terms=TERMS,
        findings=findings,
        make_grid=Grid.from_rows,
        verdict_table=context.load_view(create_verdict_table(context.papers)),
        provenance=context.load_view(PROVENANCE_TABLE),
        sources=[
            dataset for dataset in datasets if dataset.name in dataset_names and dataset.credit
        ],
        has_pdf=PDF_PATH.is_file(),
        environment=describe_environment(),
    )
