"""Workflow steps that run the notebooks: on the current run, and on the reference run."""

import shutil
from collections.abc import Iterable
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.progress import logger
from indoorlab.papers.paper import Exhibit
from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.rows import read_results, write_results
from indoorlab.papers.run import Run
from indoorlab.report.content.appendices import build_appendices
from indoorlab.report.exhibit_store import (
    CURRENT_STORE,
    REBUILT_RESULTS_PATH,
    REBUILT_STORE,
    ExhibitLayout,
    ExhibitStore,
)
from indoorlab.report.notebooks.execution import execute_notebooks
from indoorlab.report.notebooks.sources import find_notebooks, find_reference_notebooks
from indoorlab.runner.regression.reference import (
    REFERENCE_JOBS,
    REFERENCE_OUTCOMES,
    load_measured_outcomes,
)


def run_notebooks(outcomes_paths: list[str], results_path: str, options: dict[str, Any]) -> None:
    """Execute every notebook on the current run, which saves its tables and figures.

    Args:
        outcomes_paths: The outcomes file of each dataset that ran.
        results_path: This run's results.csv.
        options: The `report` section of the config.
    """
    known_names = {name for row in read_results(results_path) for name in (row.dataset, row.method)}
    for name in (name for name in options["names"] if name not in known_names):
        logger.warning("report.names: no method or dataset of this run is called %r", name)
    entries = find_papers()
    exhibits = [exhibit for entry in entries for exhibit in entry.paper.exhibits]
    for exhibit in exhibits:
        CURRENT_STORE.delete_exhibit(exhibit)
    parameters = {
        "is_reference": False,
        "outcomes_paths": outcomes_paths,
        "results_path": results_path,
        "options": options,
    }
    execute_notebooks(find_notebooks(entries), parameters, CURRENT_STORE)
    _mark_unbuilt_exhibits(exhibits, CURRENT_STORE)


def rebuild_reference_exhibits() -> None:
    """Recompute the reference run's results, and execute the project's notebooks on them."""
    shutil.rmtree(REBUILT_STORE.directory, ignore_errors=True)
    outcomes, entries = load_measured_outcomes(), find_papers()
    built_in_entries = [entry for entry in entries if not entry.is_plugin]
    try:
        rows = compute_results(outcomes, entries)
    except InputError:
        # Leave out the plugin papers. The check raises the same error, and the page displays it.
        rows = compute_results(outcomes, built_in_entries)
    papers = [entry.paper for entry in built_in_entries]
    build_appendices(Run(outcomes, ResultLookup(rows)), papers, REFERENCE_JOBS, REBUILT_STORE)
    write_results(REBUILT_RESULTS_PATH, rows)
    if outcomes:
        parameters = {
            "is_reference": True,
            "outcomes_paths": [
                (REFERENCE_OUTCOMES / f"{dataset.subject.name}.npz").as_posix()
                for dataset in outcomes
            ],
            "results_path": REBUILT_RESULTS_PATH.as_posix(),
        }
        execute_notebooks(find_reference_notebooks(), parameters, REBUILT_STORE)
        exhibits = (exhibit for paper in papers for exhibit in paper.exhibits)
        _mark_unbuilt_exhibits(exhibits, REBUILT_STORE)


def _mark_unbuilt_exhibits(exhibits: Iterable[Exhibit], store: ExhibitStore) -> None:
    for exhibit in exhibits:
        if not store.read_layout(exhibit):
            store.write_layout(exhibit, ExhibitLayout("No notebook has a cell that builds it."))
