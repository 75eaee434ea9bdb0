"""Writes the report in the working directory from stored outcomes, without training."""

import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from indoorlab.datasets.info import DatasetDescription
from indoorlab.papers.registry import compute_results
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import write_results
from indoorlab.papers.run import Run
from indoorlab.report.content.check_status import CheckResult, CheckStatus
from indoorlab.report.exhibit_builder import build_exhibit
from indoorlab.report.exhibit_store import CURRENT_STORE, ExhibitStore
from indoorlab.report.notebooks.binding import bind_exhibits
from indoorlab.report.notebooks.sources import find_notebooks
from indoorlab.runner.regression import reference
from indoorlab.runner.steps import notebooks, report

PASSED_STATUS = CheckStatus([CheckResult("Do the tables follow from the outcomes?", "10 rows", [])])
FAILED_STATUS = CheckStatus(
    [CheckResult("Are the metrics within tolerance?", "10 rows", ["lab knn <mean_m>: moved"])]
)
PLUGIN_METHOD = "_我的 net"


def write_report(
    all_outcomes: list[Outcomes], status: CheckStatus = PASSED_STATUS, has_raw_data: bool = True
) -> None:
    """Run the report jobs. Exhibits that need raw data are built only if `has_raw_data`."""
    papers, results_path = report.find_papers(), str(reference.RESULTS_PATH)
    outcome_paths = [
        str(reference.OUTCOMES_DIRECTORY / f"{outcomes.subject.name}.npz")
        for outcomes in all_outcomes
    ]
    shutil.rmtree(reference.OUTCOMES_DIRECTORY, ignore_errors=True)
    for outcomes, outcome_path in zip(all_outcomes, outcome_paths, strict=True):
        outcomes.save(outcome_path)
    write_results(results_path, compute_results(all_outcomes, papers))
    sources = find_notebooks([])
    build_exhibits(Run.read(outcome_paths, results_path), CURRENT_STORE, sources, has_raw_data)
    publish_report(status)


def build_exhibits(run: Run, store: ExhibitStore, sources: list, has_raw_data: bool) -> None:
    """Build the exhibits as the notebooks `sources` do, but without a kernel."""
    for entry in report.find_papers():
        for exhibit in bind_exhibits(entry.paper.exhibits, sources, run):
            if exhibit.from_outcomes or has_raw_data:
                build_exhibit(exhibit, entry, run, store, entry.paper.key)


def use_papers(monkeypatch, entries: list) -> None:
    """Make the report's steps use the papers `entries`, whose exhibits need no notebook."""

    def execute_notebooks(sources, parameters, store):
        run = Run.read(parameters["outcomes_paths"], parameters["results_path"])
        build_exhibits(run, store, [], has_raw_data=False)

    monkeypatch.setattr(report, "find_papers", lambda: entries)
    monkeypatch.setattr(notebooks, "find_papers", lambda: entries)
    monkeypatch.setattr(notebooks, "execute_notebooks", execute_notebooks)


def publish_report(status: CheckStatus, has_reference: bool = True) -> None:
    outcome_paths = sorted(map(str, reference.OUTCOMES_DIRECTORY.glob("*.npz")))
    datasets = [
        DatasetDescription("lab", "csi", credit="Ada and Grace"),
        DatasetDescription("far", "csi"),
    ]
    with patch.object(report, "run_checks", return_value=status):
        report.write_report(outcome_paths, str(reference.RESULTS_PATH), datasets, has_reference)


def convert_to_user_outcomes(outcomes: Outcomes, copied_method: str) -> Outcomes:
    """Return `outcomes` as a user dataset, with a plugin that has the errors of `copied_method`."""
    protocols = {}
    for name, protocol in outcomes.protocols.items():
        methods = {
            method: outcome
            for method, outcome in protocol.methods.items()
            if outcome.record.family == method
        }
        record = replace(methods[copied_method].record, family=PLUGIN_METHOD, is_plugin=True)
        methods[PLUGIN_METHOD] = replace(methods[copied_method], record=record)
        point_indices = protocol.groups["capture"] % 12
        groups = protocol.groups | {"x_m": point_indices % 4 * 1.0, "y_m": point_indices // 4 * 1.0}
        protocols[name] = replace(protocol, groups=groups, methods=methods)
    dataset_info = replace(outcomes.subject, name="my-room", origin="measured", own=True, scene="")
    return replace(outcomes, subject=dataset_info, protocols=protocols)


def read_index_html() -> str:
    return Path("reports/index.html").read_text(encoding="utf-8")
