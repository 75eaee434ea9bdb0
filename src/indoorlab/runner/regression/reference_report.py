"""Updates the committed parts of the report: the exhibits, the README's headlines and the PDF."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.core.provenance import hash_files
from indoorlab.datasets.registry import load_datasets
from indoorlab.papers.paper import Exhibit
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import read_results
from indoorlab.report.content.appendices import create_verdict_table
from indoorlab.report.content.context import ReportContext
from indoorlab.report.content.findings import README_PLACEMENTS
from indoorlab.report.exhibit_store import (
    CURRENT_STORE,
    PDF_PATH,
    REBUILT_RESULTS_PATH,
    REBUILT_STORE,
    REFERENCE_STORE,
    REPORTS_DIRECTORY,
    ExhibitStore,
    list_exhibit_files,
)
from indoorlab.report.html import render_page
from indoorlab.report.pdf import BROWSER_VARIABLE, find_browser, print_pdf
from indoorlab.runner.regression import documents, reference
from indoorlab.runner.regression.staleness import read_pending_names
from indoorlab.runner.steps import report


def is_report_required() -> bool:
    """Return True if the reference has a report, or the current run has built one."""
    return documents.TABLES_DIRECTORY.is_dir() or (REPORTS_DIRECTORY / "index.html").exists()


def update_reference_report(
    run_outcomes: Iterable[Outcomes], results_path: Path = REBUILT_RESULTS_PATH
) -> str:
    """Rebuild the reference report, after `run_outcomes` have been merged into the reference.

    The Markdown tables and the README take their numbers from `results_path`. Return a message
    that says what was updated and what was skipped.
    """
    run_outcomes = list(run_outcomes)
    if not reference.load_measured_outcomes():
        return "the reference has no report, since it has no measured dataset"
    # This import loads papermill, which `accept` needs only if there is a report.
    from indoorlab.runner.steps.notebooks import rebuild_reference_exhibits

    rebuild_reference_exhibits()
    reference_context = report.load_reference_context()
    exhibits = [exhibit for paper in reference_context.papers for exhibit in paper.exhibits]
    exhibits = [exhibit for exhibit in exhibits if exhibit.place != "own"]
    exhibits.append(create_verdict_table(reference_context.papers))

    skip_reason = _get_skip_reason(run_outcomes, reference_context)
    for exhibit in exhibits:
        if exhibit.from_outcomes:
            _store_preview_files(exhibit)
        elif not skip_reason:
            _store_all_files(exhibit)
    _delete_obsolete_files(exhibits)
    documents.write_documents(read_results(results_path), report.find_built_in_papers())
    return "; ".join(filter(None, (skip_reason, _export_pdf(reference_context))))


def _delete_obsolete_files(exhibits: list[Exhibit]) -> None:
    """Delete the reference's tables, figures and layouts that belong to none of `exhibits`."""
    keys = {exhibit.key for exhibit in exhibits}
    for directory in ("tables", "figures", "layout"):
        for path in (REFERENCE_STORE.directory / directory).glob("[!.]*.*"):
            if path.stem not in keys and path.stem.removesuffix("-narrow") not in keys:
                path.unlink()


def _get_skip_reason(run_outcomes: list[Outcomes], reference_context: ReportContext) -> str:
    """Return why the exhibits that need raw data cannot be stored, or "" if they can.

    They are copied only from a complete run without user data or plugin methods.
    """
    prefix = "updating the exhibits that need raw data requires"
    has_user_results = any(
        outcomes.subject.own or any(record.is_plugin for _, record in outcomes.records)
        for outcomes in run_outcomes
    )
    methods_by_dataset = {
        outcomes.subject.name: {method for method, _ in outcomes.records}
        for outcomes in run_outcomes
    }
    is_partial = any(
        methods_by_dataset[outcomes.subject.name] != {method for method, _ in outcomes.records}
        for outcomes in reference.load_measured_outcomes()
        if outcomes.subject.name in methods_by_dataset
    )
    if (
        has_user_results
        or is_partial
        or not report.is_full_run(reference_context, methods_by_dataset)
    ):
        return f"{prefix} a run of exactly the reference's datasets and methods"
    index_path = REPORTS_DIRECTORY / "index.html"
    results_digest = hash_files([str(reference.RESULTS_PATH)])
    if not index_path.exists() or results_digest not in index_path.read_text("utf-8"):
        return f"{prefix} `snakemake --cores 8 reports/all`"
    return ""


def _store_preview_files(exhibit: Exhibit) -> None:
    """Store only the images that the README shows, since any run can rebuild the others."""
    REFERENCE_STORE.delete_exhibit(exhibit)
    if exhibit.place in README_PLACEMENTS:
        files = [file for file in list_exhibit_files(exhibit) if file.endswith(".png")]
        _copy_files(REBUILT_STORE, files)


def _store_all_files(exhibit: Exhibit) -> None:
    REFERENCE_STORE.delete_exhibit(exhibit)
    if layout := CURRENT_STORE.read_layout(exhibit):
        _copy_files(CURRENT_STORE, [*list_exhibit_files(exhibit), *layout.image_paths])
        REFERENCE_STORE.write_layout(exhibit, layout)


def _copy_files(store: ExhibitStore, files: list[str]) -> None:
    for file in files:
        if (store.directory / file).is_file():
            (REFERENCE_STORE.directory / file).parent.mkdir(exist_ok=True)
            shutil.copyfile(store.directory / file, REFERENCE_STORE.directory / file)


def _export_pdf(reference_context: ReportContext) -> str:
    """Print the reference report to PDF, and return a status message.

    The previous PDF is deleted first, so that a failure cannot leave stale numbers.
    """
    PDF_PATH.unlink(missing_ok=True)
    if not (browser := find_browser()):
        return (
            f"there is no {PDF_PATH}: install Chromium or set {BROWSER_VARIABLE}, and accept again"
        )
    # In the same directory as the pages, so that relative image paths resolve.
    html_path = REPORTS_DIRECTORY / ".printed.html"
    descriptions = [dataset.description for dataset in load_datasets().values()]
    write_text(html_path, render_page(reference_context, descriptions, None, read_pending_names()))
    try:
        print_pdf(browser, html_path, PDF_PATH)
    except InputError as error:
        return f"there is no {PDF_PATH}: {error}"
    finally:
        html_path.unlink()
    return f"printed {PDF_PATH}"
