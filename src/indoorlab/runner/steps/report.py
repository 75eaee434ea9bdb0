"""The workflow step that writes the report's pages.

The reference run is the run whose outcomes are stored in reports/reference/.
"""

from collections.abc import Iterable
from pathlib import Path

from pydantic import validate_call

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.core.provenance import hash_files
from indoorlab.datasets.info import DatasetDescription
from indoorlab.papers.registry import PaperEntry, find_papers
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import read_results
from indoorlab.papers.run import Run
from indoorlab.report.content.appendices import build_appendices
from indoorlab.report.content.check_status import CheckResult, CheckStatus
from indoorlab.report.content.context import ReportContext
from indoorlab.report.content.job_records import write_job_records
from indoorlab.report.exhibit_store import CURRENT_STORE, REBUILT_RESULTS_PATH, REPORTS_DIRECTORY
from indoorlab.report.html import LocalRunInfo, render_page
from indoorlab.runner.regression.check import run_checks
from indoorlab.runner.regression.provenance import trace_provenance
from indoorlab.runner.regression.reference import JOBS_PATH, load_measured_outcomes


def find_built_in_papers() -> list[PaperEntry]:
    """Return the entries of the papers that are not plugins."""
    return [entry for entry in find_papers() if not entry.is_plugin]


def load_reference_context(
    results_path: Path = REBUILT_RESULTS_PATH, include_plugins: bool = False
) -> ReportContext:
    """Return the context of the reference run's page, with the numbers in `results_path`.

    If `include_plugins` is True, the page also has the claims of plugin papers.
    """
    papers = [
        entry.paper for entry in (find_papers() if include_plugins else find_built_in_papers())
    ]
    lookup = ResultLookup(read_results(results_path))
    datasets = [
        outcomes.subject
        for outcomes in load_measured_outcomes()
        if outcomes.subject.name in lookup.origins
    ]
    return ReportContext(True, papers, lookup, datasets)


def is_full_run(reference_context: ReportContext, dataset_names: Iterable[str]) -> bool:
    """Return True if `dataset_names` includes every dataset of the reference run.

    Repeats at the paper's parameter count are not required, because they are a separate target.
    """
    return {
        dataset.name for dataset in reference_context.dataset_infos if not dataset.paper_size_of
    } <= set(dataset_names)


@validate_call
def write_report(
    outcomes_paths: list[str],
    results_path: str,
    datasets: list[DatasetDescription],
    has_reference: bool,
) -> None:
    """Run the check, and write the reference run's page, this run's page and index.html.

    A failed check is displayed on the pages, and does not fail this step.

    Args:
        outcomes_paths: The outcomes file of each dataset that ran.
        results_path: This run's results.csv.
        datasets: The description of every configured dataset, including those that did not run.
        has_reference: If False, there is no check and no page of the reference run.
    """
    run_outcomes, papers = list(map(Outcomes.load, outcomes_paths)), find_papers()
    lookup = ResultLookup(read_results(results_path))
    provenances = trace_provenance(outcomes.subject.name for outcomes in run_outcomes).values()
    write_job_records(JOBS_PATH, (job for provenance in provenances for job in provenance.jobs))
    run = Run(run_outcomes, lookup)
    build_appendices(run, [entry.paper for entry in papers], JOBS_PATH, CURRENT_STORE)
    reference_context = ReportContext(True, [], ResultLookup([]), [])
    status: CheckStatus | None = None
    if has_reference:
        reference_context, status = load_reference_context(include_plugins=True), _run_page_checks()
    run_context = _build_run_context(run_outcomes, lookup, papers, reference_context)

    absent_names = [dataset.name for dataset in datasets if dataset.name not in lookup.origins]
    run_info = LocalRunInfo(
        run_context, reference_context, status, absent_names, hash_files([results_path])
    )
    pages = {
        context.file_name: render_page(context, datasets, run_info)
        for context in ([reference_context, run_context] if has_reference else [run_context])
    }
    index_context = (
        run_context
        if run_context.has_user_content or is_full_run(reference_context, lookup.origins)
        else reference_context
    )
    for file_name, html in (pages | {"index.html": pages[index_context.file_name]}).items():
        write_text(REPORTS_DIRECTORY / file_name, html)


def _run_page_checks() -> CheckStatus:
    try:
        return run_checks(use_rebuilt_tables=True)
    except InputError as error:
        return CheckStatus(
            [CheckResult("Could the reference be read?", "see below", [*map(str, error.args)])]
        )


def _build_run_context(
    run_outcomes: list[Outcomes],
    lookup: ResultLookup,
    papers: list[PaperEntry],
    reference_context: ReportContext,
) -> ReportContext:
    """Return the context of this run's page.

    A full run takes the verdicts at the paper's parameter count from the reference run.
    """
    datasets = [outcomes.subject for outcomes in run_outcomes]
    missing_datasets = [
        dataset for dataset in reference_context.dataset_infos if dataset.name not in lookup.origins
    ]
    reference_datasets = (
        {dataset.name: dataset for dataset in missing_datasets}
        if is_full_run(reference_context, lookup.origins)
        else {}
    )
    rows = [
        row for row in reference_context.numbers.rows.values() if row.dataset in reference_datasets
    ]
    user_flags = [dataset.own for dataset in datasets] + [entry.is_plugin for entry in papers]
    user_flags += [record.is_plugin for outcomes in run_outcomes for _, record in outcomes.records]
    return ReportContext(
        False,
        [entry.paper for entry in sorted(papers, key=lambda entry: not entry.is_plugin)],
        ResultLookup([*lookup.rows.values(), *rows]),
        [*datasets, *reference_datasets.values()],
        list(reference_datasets),
        has_user_content=any(user_flags),
        plugin_papers=[entry.paper.key for entry in papers if entry.is_plugin],
    )
