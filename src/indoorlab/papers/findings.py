"""The contract of a finding: a headline sentence that a paper derives from a run's results."""

from collections.abc import Sequence
from dataclasses import dataclass

from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import DatasetInfo


@dataclass(frozen=True)
class Finding:
    """A conclusion, which the report sets in bold, and the numbers that support it."""

    conclusion: str
    details: str


@dataclass(frozen=True)
class RunSummary:
    """The results table and the datasets of a run, which are the input of a finding."""

    numbers: ResultLookup
    datasets: Sequence[DatasetInfo]

    def list_headline_names(self, dataset_type: str) -> list[str]:
        """Return the measured datasets of `dataset_type`, or the simulated ones if none ran."""
        return self.list_measured_names(dataset_type) or [
            dataset.name for dataset in self._select_datasets(dataset_type)
        ]

    def list_measured_names(self, dataset_type: str) -> list[str]:
        """Return the names of the measured datasets of `dataset_type` ("csi" or "site")."""
        datasets = self._select_datasets(dataset_type)
        return [dataset.name for dataset in datasets if dataset.origin == "measured"]

    def _select_datasets(self, dataset_type: str) -> list[DatasetInfo]:
        """Return the datasets of `dataset_type`, except repeats at a paper's parameter count."""
        return [
            dataset
            for dataset in self.datasets
            if dataset.kind == dataset_type and not dataset.paper_size_of
        ]


def format_metres(length_m: float) -> str:
    """Format `length_m` with two decimals and its unit, joined by a non-breaking space."""
    return f"{length_m:.2f}\N{NO-BREAK SPACE}m"


def format_count(count: int, total_count: int, noun: str) -> str:
    """Return a phrase such as "2 of 3 sites", with `noun` in the plural if necessary."""
    return f"{count} of {total_count} {noun}{'s' if total_count > 1 else ''}"
