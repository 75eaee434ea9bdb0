"""`indoorlab check`: compares the tables, the code and the retrained outcomes with the reference.

docs/check.md explains the four checks.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

from indoorlab.core.messages import join_truncated
from indoorlab.core.regression_signature import RegressionSignatures, find_changed_parts
from indoorlab.datasets.registry import load_datasets
from indoorlab.papers.registry import PaperEntry, compute_results, find_papers
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import DECIMALS, Result, read_results
from indoorlab.report.content.check_status import CheckResult, CheckStatus
from indoorlab.runner.config import Config, read_config
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.regression import documents, reference, signatures, staleness
from indoorlab.runner.regression.budgets import BUDGET_PREFIX
from indoorlab.runner.regression.manifest import ReferenceManifest
from indoorlab.runner.regression.provenance import (
    Provenance,
    describe_foreign_files,
    trace_provenance,
)
from indoorlab.runner.regression.reference import ACCEPT_HINT, MAX_LISTED_NAMES
from indoorlab.runner.regression.retraining import RetrainingComparison
from indoorlab.runner.regression.tolerances import read_tolerances

_ROUNDING_TOLERANCE = 0.5 * 10**-DECIMALS + 1e-9


@dataclass(frozen=True)
class _CheckInputs:
    """The current code and run, and the reference run. Outcomes are keyed by dataset name."""

    config: Config
    papers: list[PaperEntry]
    current_signatures: RegressionSignatures
    run_rows: list[Result]
    run_outcomes: dict[str, Outcomes]
    provenances: dict[str, Provenance]  # of the pinned datasets in `run_outcomes`
    reference_rows: list[Result]
    reference_outcomes: dict[str, Outcomes]
    manifest: ReferenceManifest
    pending_names: list[str]

    @classmethod
    def load(cls) -> _CheckInputs:
        run_rows = read_results(reference.RESULTS_PATH)
        reference_rows = read_results(reference.REFERENCE_RESULTS)
        run_outcomes = reference.load_run_outcomes(run_rows)
        config, papers = read_config(reference.CONFIG_PATH), find_papers()
        return cls(
            config,
            papers,
            signatures.collect_signatures(config, papers),
            run_rows,
            run_outcomes,
            trace_provenance(name for name, run in run_outcomes.items() if not run.subject.own),
            reference_rows,
            reference.load_stored_outcomes(),
            ReferenceManifest.load(),
            staleness.read_pending_names(),
        )

    @property
    def retrained_names(self) -> list[str]:
        """The pinned datasets whose outcomes this project's jobs produced."""
        return [name for name, origin in self.provenances.items() if not origin.foreign_paths]


def run_checks(methods: list[str] | None = None, use_rebuilt_tables: bool = False) -> CheckStatus:
    """Compare the project in the working directory with its reference run.

    If `methods` is given, only those methods' rows are expected, and only their signatures
    compared. `use_rebuilt_tables` is as in `documents.render_documents`.
    """
    inputs = _CheckInputs.load()
    checks = [
        _check_tables(inputs, use_rebuilt_tables),
        _check_signatures(inputs, methods or []),
        _check_retraining(inputs, methods or []),
        _check_staleness(inputs),
    ]
    user_names = [name for name, outcomes in inputs.run_outcomes.items() if outcomes.subject.own]
    user_names += dict.fromkeys(
        method
        for outcomes in inputs.run_outcomes.values()
        for method, record in outcomes.records
        if record.is_plugin
    )
    retrained_names = inputs.retrained_names
    return CheckStatus(
        checks,
        retrained_datasets=retrained_names,
        recomputed_datasets=[
            name for name in inputs.reference_outcomes if name not in retrained_names
        ],
        pending_datasets=inputs.pending_names,
        user_items=user_names,
    )


def _check_tables(inputs: _CheckInputs, use_rebuilt_tables: bool) -> CheckResult:
    """Check that every table equals its recomputation, and every reference file its digest."""
    failures = []
    for path, rows, outcomes in (
        (reference.REFERENCE_RESULTS, inputs.reference_rows, inputs.reference_outcomes),
        (reference.RESULTS_PATH, inputs.run_rows, inputs.run_outcomes),
    ):
        expected_rows = compute_results(outcomes.values(), inputs.papers)
        failures += [f"{path}: {difference}" for difference in _diff_rows(rows, expected_rows)]
    # The documents are rendered from the reference's rows, so those must be valid.
    expected_texts = {}
    if not any(failure.startswith(str(reference.REFERENCE_RESULTS)) for failure in failures):
        expected_texts = documents.render_documents(
            inputs.reference_outcomes,
            inputs.reference_rows,
            inputs.papers,
            inputs.pending_names,
            use_rebuilt_tables,
        )
    for path, expected_text in expected_texts.items():
        actual_text = path.read_text("utf-8", "replace") if path.is_file() else ""
        if difference := _diff_lines(actual_text, expected_text):
            failures.append(f"{path}: {difference}")
    reported_paths = {failure.partition(": ")[0] for failure in failures}
    for relative_path, change in inputs.manifest.find_changed_files().items():
        if str(path := reference.REFERENCE_DIRECTORY / relative_path) not in reported_paths:
            failures.append(f"{path}: {change}")
    table_count = len(expected_texts.keys() - {documents.README})
    summary = (
        f"{len(inputs.reference_rows):,} rows of the reference run, {len(inputs.run_rows):,} of "
        f"this run, and {table_count} committed tables"
    )
    summary += ", as well as the README" if documents.README in expected_texts else ""
    return CheckResult("Do the tables follow from the outcomes?", summary, failures)


def _diff_rows(actual: list[Result], expected: list[Result]) -> list[str]:
    """Return a message for each row that is extra, missing, or differs by more than rounding."""
    unmatched_rows, messages = {row.key: row for row in expected}, []
    for row in actual:
        expected_row = unmatched_rows.pop(row.key, None)
        if message := _diff_fields(row, expected_row) if expected_row else "not in the outcomes":
            messages.append(f"{' '.join(row.key)}: {message}")
    return messages + [f"{' '.join(key)}: missing" for key in unmatched_rows]


def _diff_fields(actual: Result, expected: Result) -> str:
    """Describe the first field that differs by more than rounding, or return "" if none does."""
    for name, actual_value, expected_value in zip(Result._fields, actual, expected, strict=True):
        is_equal = actual_value == expected_value
        if isinstance(actual_value, float) and isinstance(expected_value, float):
            is_equal |= abs(actual_value - expected_value) <= _ROUNDING_TOLERANCE or (
                math.isnan(actual_value) and math.isnan(expected_value)
            )
        if not is_equal:
            return f"{name} is {actual_value!r}, but the outcomes give {expected_value!r}"
    return ""


def _diff_lines(actual_text: str, expected_text: str) -> str:
    """Describe the first line that differs, or return "" if none does."""
    line_pairs = zip_longest(actual_text.splitlines(), expected_text.splitlines(), fillvalue="")
    for line_number, (actual, expected) in enumerate(line_pairs, start=1):
        if actual != expected:
            return f"line {line_number} is {actual!r}, but the outcomes give {expected!r}"
    return ""


def _check_signatures(inputs: _CheckInputs, methods: list[str]) -> CheckResult:
    """Check that the current signatures match the reference and those that this run recorded."""
    expected, actual = signatures.read_signatures(), inputs.current_signatures
    pinned_outcomes = {name: inputs.run_outcomes[name] for name in inputs.provenances}
    # A user's config may omit built-in datasets.
    names: Iterable[str] = (
        name for name in expected | actual if name in actual or not name.startswith(BUDGET_PREFIX)
    )
    if methods:
        names = (
            name
            for outcomes in pinned_outcomes.values()
            for method, record in outcomes.records
            for name in record.signatures
            if method in methods
        )
    failures, unique_names = [], dict.fromkeys(names)
    for name in unique_names:
        if name not in expected or name not in actual:
            failures.append(
                f"{name}: {'is new' if name in actual else 'was removed'}; {ACCEPT_HINT}"
            )
        elif parts := find_changed_parts(expected[name], actual[name]):
            part_names = join_truncated(parts, MAX_LISTED_NAMES)
            failures.append(f"{name}: the signature differs in {part_names}; {ACCEPT_HINT}")
    for dataset, outcomes in pinned_outcomes.items():
        stale_methods = [
            method
            for method in staleness.find_stale_methods(outcomes, actual)
            if not methods or method in methods
        ]
        if stale_methods:
            method_names = join_truncated(stale_methods, MAX_LISTED_NAMES)
            failures.append(f"{dataset}: older code ran {method_names}; run the workflow again")
    question = "Do the code and the budgets match the reference run?"
    return CheckResult(question, f"{len(unique_names)} signatures", failures)


def _check_retraining(inputs: _CheckInputs, methods: list[str]) -> CheckResult:
    """Compare each dataset that was retrained here, unless it is pending, with the reference."""
    comparison = RetrainingComparison(inputs.papers, read_tolerances(), methods)
    failures = describe_foreign_files(inputs.provenances.values())
    for name in inputs.retrained_names:
        outcomes = inputs.run_outcomes[name].drop_plugin_methods()
        if name in inputs.pending_names or not outcomes.protocols:
            continue
        if name not in inputs.reference_outcomes:
            failures.append(f"{name}: is new; {ACCEPT_HINT}")
            continue
        comparison.compare_dataset(
            outcomes,
            inputs.reference_outcomes[name],
            inputs.provenances[name].platform,
            inputs.manifest.platforms.get(name, PlatformInfo()),
        )
    reference_rows = (row for row in inputs.reference_rows if row.dataset in inputs.run_outcomes)
    unknown_methods = set(methods) - {row.method for row in (*inputs.run_rows, *reference_rows)}
    failures += [
        f"{name}: no dataset that ran has such a method" for name in sorted(unknown_methods)
    ]
    if not inputs.run_outcomes:
        failures.append("nothing was compared: no dataset of the results has outcomes")
    summary = (
        f"{comparison.identical_count} of {comparison.method_count} sets of errors are identical "
        f"(this platform requires {comparison.required_count}), and {comparison.row_count:,} rows "
        "were compared with their tolerances"
    )
    return CheckResult(
        "Does retraining reproduce the reference run?",
        summary
        if comparison.row_count
        else "nothing that ran here has a reference to compare with",
        failures + comparison.failures,
        comparison.missing_count,
    )


def _check_staleness(inputs: _CheckInputs) -> CheckResult:
    """Check that every dataset whose reference is out of date is listed as pending."""
    reasons = staleness.find_out_of_date_datasets(
        inputs.reference_outcomes, inputs.current_signatures, inputs.config, inputs.papers
    )
    failures = [
        f"{name}: the reference is out of date, since {reason}; rerun and accept it, or list it in "
        f"{reference.PENDING_PATH}"
        for name, reason in reasons.items()
        if name not in inputs.pending_names
    ]
    known_names = {*inputs.reference_outcomes, *inputs.config.paths, *load_datasets()}
    failures += [
        f"{reference.PENDING_PATH}: no dataset is called {name!r}"
        for name in inputs.pending_names
        if name not in known_names and BUDGET_PREFIX + name not in signatures.read_signatures()
    ]
    current_names = inputs.reference_outcomes.keys() - reasons.keys() - set(inputs.pending_names)
    summary = f"{len(current_names)} up to date and {len(inputs.pending_names)} pending"
    return CheckResult("Is the reference run up to date?", summary, failures)
