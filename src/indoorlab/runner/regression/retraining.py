"""The third check: compares the retrained outcomes with the reference run's.

They must be identical where the platforms guarantee it. Every row must be within its tolerance.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.papers.claims import DECIDED_VERDICTS
from indoorlab.papers.registry import PaperEntry
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import Result
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.regression.reference import ACCEPT_HINT
from indoorlab.runner.regression.tolerances import RowKey, compute_dataset_rows

_ROUNDING_TOLERANCE = 1e-4  # the unit in which outcomes store lengths


@dataclass
class RetrainingComparison:
    """Accumulates the differences between retrained datasets and the reference run."""

    papers: list[PaperEntry]
    tolerances: Mapping[RowKey, float]
    selected_methods: Collection[str] = ()  # if not empty, only these are compared
    failures: list[str] = field(default_factory=list)
    missing_count: int = 0  # of the failures, those that report a method that did not run
    row_count: int = 0
    # These count a method once for each dataset and protocol.
    method_count: int = 0
    identical_count: int = 0
    required_count: int = 0  # of the methods, those that the platforms require to be identical

    def compare_dataset(
        self,
        actual: Outcomes,
        expected: Outcomes,
        actual_platform: PlatformInfo,
        expected_platform: PlatformInfo,
    ) -> None:
        """Compare the retrained outcomes `actual` with the reference's outcomes `expected`."""
        dataset = actual.subject.name
        if actual.subject != expected.subject:
            self.failures.append(f"{dataset}: is {actual.subject}, not {expected.subject}")
        if _get_config_hashes(actual) - _get_config_hashes(expected):
            self.failures.append(
                f"{dataset}: ran with other files or another budget than the reference run"
            )
        actual_keys, expected_keys = _list_method_keys(actual), _list_method_keys(expected)
        for key in dict.fromkeys(expected_keys + actual_keys):
            protocol, method = key
            if not self._is_selected(method):
                continue
            label = f"{dataset} {protocol} {method}"
            if key not in actual_keys:
                self.failures.append(f"{label}: did not run")
                self.missing_count += 1
            elif key not in expected_keys:
                self.failures.append(f"{label}: is new; {ACCEPT_HINT}")
            else:
                is_seeded = expected.protocols[protocol].methods[method].record.is_trained
                is_exact = actual_platform.reproduces(expected_platform, is_seeded)
                self._compare_method(actual, expected, protocol, method, is_exact)
        common_keys = set(actual_keys) & set(expected_keys)
        actual, expected = (_select_methods(run, common_keys) for run in (actual, expected))
        for name, test_set in actual.protocols.items():
            if not _are_identical(test_set.groups, expected.protocols[name].groups):
                self.failures.append(f"{dataset} {name}: the test set differs; {ACCEPT_HINT}")
        if common_keys:
            self._compare_tables(actual, expected)

    def _is_selected(self, method: str) -> bool:
        return not self.selected_methods or method in self.selected_methods

    def _compare_method(
        self, actual: Outcomes, expected: Outcomes, protocol: str, method: str, is_exact: bool
    ) -> None:
        is_identical = _are_identical(
            *(run.protocols[protocol].methods[method].arrays for run in (actual, expected))
        )
        self.method_count += 1
        self.identical_count += is_identical
        self.required_count += is_exact
        if is_exact and not is_identical:
            self.failures.append(
                f"{actual.subject.name} {protocol} {method}: the errors differ from the reference "
                f"run's, which this platform must reproduce exactly; {ACCEPT_HINT}"
            )

    def _compare_tables(self, actual: Outcomes, expected: Outcomes) -> None:
        actual_rows, expected_rows = (
            {
                key: row
                for key, row in compute_dataset_rows(outcomes, self.papers).items()
                if self._is_selected(row.method)
            }
            for outcomes in (actual, expected)
        )
        for key in expected_rows | actual_rows:
            self.row_count += 1
            if key not in actual_rows or key not in expected_rows:
                message = "is missing" if key in expected_rows else f"is new; {ACCEPT_HINT}"
            else:
                tolerance = self.tolerances.get(key)
                message = compare_rows(actual_rows[key], expected_rows[key], tolerance)
            if message:
                self.failures.append(f"{' '.join(key)}: {message}")


def compare_rows(actual: Result, expected: Result, tolerance: float | None) -> str:
    """Describe how `actual` differs from `expected` beyond `tolerance`, or return "".

    `tolerance` is None for a row that the reference's tolerances.csv lacks, which is an error.
    """
    if tolerance is None:
        return f"the metric has no measured tolerance; {ACCEPT_HINT}"
    if {actual.verdict, expected.verdict} == set(DECIDED_VERDICTS):
        return f"the verdict is {actual.verdict}, not {expected.verdict}"
    # Errors are stored as integers, so only a ratio with a zero denominator can be undefined. Its
    # numerator and denominator have rows of their own.
    if math.isnan(actual.value) or math.isnan(expected.value):
        return ""
    if abs(actual.value - expected.value) <= tolerance + _ROUNDING_TOLERANCE:
        return ""
    return f"value is {actual.value:.4g}, not {expected.value:.4g} +- {tolerance:.2g}"


def _get_config_hashes(outcomes: Outcomes) -> set[str]:
    return {record.config_hash for _, record in outcomes.records}


def _list_method_keys(outcomes: Outcomes) -> list[tuple[str, str]]:
    return [
        (name, method)
        for name, protocol in outcomes.protocols.items()
        for method in protocol.methods
    ]


def _select_methods(outcomes: Outcomes, keys: Collection[tuple[str, str]]) -> Outcomes:
    """Return `outcomes` with only the (protocol, method) pairs in `keys`."""
    protocols = {}
    for name, protocol in outcomes.protocols.items():
        methods = {
            method: outcome
            for method, outcome in protocol.methods.items()
            if (name, method) in keys
        }
        if methods:
            protocols[name] = replace(protocol, methods=methods)
    return replace(outcomes, protocols=protocols)


def _are_identical(actual: Arrays, expected: Arrays) -> bool:
    return actual.keys() == expected.keys() and all(
        np.array_equal(actual[name], expected[name], equal_nan=True) for name in expected
    )
