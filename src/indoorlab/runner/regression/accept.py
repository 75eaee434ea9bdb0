"""`indoorlab accept`: merges the current run into the reference run.

Results that did not run are retained. User data and plugin methods are excluded.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.protocols import Protocol, SplitName
from indoorlab.core.regression_signature import RegressionSignatures
from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.outcomes import Outcomes, ProtocolOutcomes
from indoorlab.papers.rows import read_results, write_results
from indoorlab.report.content.job_records import JobRecord, read_job_records, write_job_records
from indoorlab.runner import plan
from indoorlab.runner.config import read_config
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.regression import documents, reference, signatures, staleness, tolerances
from indoorlab.runner.regression.manifest import ReferenceManifest, compute_reference_digests
from indoorlab.runner.regression.provenance import (
    Provenance,
    describe_foreign_files,
    trace_provenance,
)
from indoorlab.runner.regression.reference import PENDING_PATH, REFERENCE_DIRECTORY
from indoorlab.runner.regression.reference_report import (
    is_report_required,
    update_reference_report,
)


def accept_run() -> str:
    """Update every file of the reference run, and return a summary.

    Raises:
        InputError: If the run has nothing to accept, is stale, was not made by this project's jobs,
            or cannot be merged. All of this is checked before any file is written.
    """
    run_outcomes = reference.load_run_outcomes(read_results(reference.RESULTS_PATH))
    config, papers = read_config(reference.CONFIG_PATH), find_papers()
    current_signatures = signatures.collect_signatures(config, papers)
    new_outcomes = {
        name: outcomes.drop_plugin_methods()
        for name, outcomes in run_outcomes.items()
        if not outcomes.subject.own
    }
    new_outcomes = {name: outcomes for name, outcomes in new_outcomes.items() if outcomes.protocols}
    provenances = trace_provenance(new_outcomes)
    _validate_run(new_outcomes, provenances, current_signatures)

    stored_outcomes, manifest = reference.load_stored_outcomes(), ReferenceManifest.load()
    platforms, jobs = dict(manifest.platforms), read_job_records(reference.REFERENCE_JOBS)
    for name, outcomes in new_outcomes.items():
        stored_outcomes[name] = merge_outcomes(stored_outcomes.get(name), outcomes)
        is_complete = len(stored_outcomes[name].records) == len(outcomes.records)
        jobs = [job for job in jobs if not (is_complete and job.dataset == name)]
        platform = provenances[name].platform
        platforms[name] = (
            platform if is_complete or platforms.get(name) == platform else PlatformInfo()
        )
    stored_outcomes = reference.sort_outcomes(stored_outcomes.values())
    results = compute_results(stored_outcomes.values(), papers)
    stale_names = staleness.find_out_of_date_datasets(
        stored_outcomes, current_signatures, config, papers
    ).keys()
    refreshed_names = new_outcomes.keys() - stale_names
    pending_names = [name for name in staleness.read_pending_names() if name not in refreshed_names]
    row_tolerances = {
        row_key: tolerance
        for name, outcomes in stored_outcomes.items()
        if name not in pending_names
        for row_key, tolerance in tolerances.measure_tolerances(outcomes, papers).items()
    }
    documents.render_documents(stored_outcomes, results, papers, pending_names)  # validates them
    _validate_retained_files(manifest, set(new_outcomes))

    for name in new_outcomes:
        stored_outcomes[name].save(reference.REFERENCE_OUTCOMES / f"{name}.npz")
    write_results(reference.REFERENCE_RESULTS, results)
    jobs += [job for provenance in provenances.values() for job in provenance.jobs]
    write_job_records(reference.REFERENCE_JOBS, _drop_plugin_jobs(jobs, run_outcomes.values()))
    signatures.write_signatures(current_signatures)
    tolerances.write_tolerances(row_tolerances)
    staleness.remove_pending_names(refreshed_names)
    messages = [f"accepted {', '.join(new_outcomes)} into {REFERENCE_DIRECTORY}"]
    if is_report_required():
        messages.append(update_reference_report(run_outcomes.values(), reference.REFERENCE_RESULTS))
    ReferenceManifest(dict(sorted(platforms.items())), compute_reference_digests()).save()
    if unlisted_names := [name for name in stale_names if name not in pending_names]:
        messages.append(
            f"the check fails until these are rerun, or listed in {PENDING_PATH}: "
            + ", ".join(unlisted_names)
        )
    return "\n".join(messages)


def _drop_plugin_jobs(jobs: list[JobRecord], run_outcomes: Iterable[Outcomes]) -> list[JobRecord]:
    """Return `jobs` without those that tuned or trained a plugin model of `run_outcomes`."""
    patterns = [
        rf"{re.escape(outcomes.subject.name)}/\w+-({'|'.join(SplitName)})-"
        rf"{re.escape(method)}(-seed.*)?"
        for outcomes in run_outcomes
        for method, record in outcomes.records
        if record.is_plugin
    ]
    return [job for job in jobs if not any(re.fullmatch(pattern, job.name) for pattern in patterns)]


def _validate_run(
    new_outcomes: dict[str, Outcomes],
    provenances: dict[str, Provenance],
    current_signatures: RegressionSignatures,
) -> None:
    if not new_outcomes:
        raise InputError(
            "this run has only your own data or methods, which the reference never holds"
        )
    if errors := describe_foreign_files(provenances.values()):
        raise InputError(*errors)
    if stale_names := [
        name
        for name, outcomes in new_outcomes.items()
        if staleness.find_stale_methods(outcomes, current_signatures)
    ]:
        raise InputError(
            f"older code made the results of {', '.join(stale_names)}; run the workflow again"
        )


def _validate_retained_files(manifest: ReferenceManifest, accepted_names: set[str]) -> None:
    """Raise `InputError` if the outcomes of a dataset outside `accepted_names` were edited.

    Otherwise the new manifest would record the edited file as accepted. Deleting one is allowed.
    """
    changes = manifest.find_changed_files() if manifest.digests else {}
    if errors := [
        f"{path}: {change}; restore or delete it"
        for relative_path, change in changes.items()
        if (path := REFERENCE_DIRECTORY / relative_path).parent == reference.REFERENCE_OUTCOMES
        and path.exists()
        and path.stem not in accepted_names
    ]:
        raise InputError(*errors)


def merge_outcomes(old_outcomes: Outcomes | None, new_outcomes: Outcomes) -> Outcomes:
    """Return `new_outcomes`, plus the `old_outcomes` of registered methods that did not run.

    Raises:
        InputError: If a retained method was tested on different packets.
    """
    # A site always runs every solution, so it has nothing to retain.
    if old_outcomes is None or new_outcomes.subject.kind != "csi":
        return new_outcomes
    run_methods = {method for method, _ in new_outcomes.records}
    registry = plan.build_method_registry()
    protocols = dict(new_outcomes.protocols)
    for name, old_protocol in old_outcomes.protocols.items():
        if name not in protocols and name == Protocol.RANDOM:  # this run omitted the experiment
            protocols[name] = old_protocol
            continue
        retained_methods = {
            method: outcome
            for method, outcome in old_protocol.methods.items()
            if method in registry and method not in run_methods
        }
        if not retained_methods:
            continue
        if name not in protocols or not _has_same_packets(old_protocol, protocols[name]):
            raise InputError(
                f"{new_outcomes.subject.name}: the test packets of {name} differ from the "
                "reference run's, so this run is not comparable with "
                f"{', '.join(retained_methods)}; run those too"
            )
        methods = retained_methods | protocols[name].methods
        protocols[name] = replace(
            old_protocol,
            methods={method: methods[method] for method in registry if method in methods},
        )
    return replace(new_outcomes, protocols=protocols)


def _has_same_packets(expected: ProtocolOutcomes, actual: ProtocolOutcomes) -> bool:
    return all(
        np.array_equal(values, actual.groups.get(key, ()))
        for key, values in expected.groups.items()
    )
