"""The paths of the reference run and the current run, and the loading of their outcomes.

The reference run is the committed set of results that `indoorlab accept` writes.
"""

from collections.abc import Iterable
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.papers.results.outcomes import Outcomes, load_outcomes_directory
from indoorlab.papers.rows import COMPUTED_ORIGINS, Result

REFERENCE_DIRECTORY = Path("reports/reference")
REFERENCE_RESULTS = REFERENCE_DIRECTORY / "results.csv"
REFERENCE_OUTCOMES = REFERENCE_DIRECTORY / "outcomes"
REFERENCE_SIGNATURES = REFERENCE_DIRECTORY / "fingerprints.json"
REFERENCE_TOLERANCES = REFERENCE_DIRECTORY / "tolerances.csv"
REFERENCE_MANIFEST = REFERENCE_DIRECTORY / "manifest.json"
REFERENCE_JOBS = REFERENCE_DIRECTORY / "jobs.csv"
PENDING_PATH = REFERENCE_DIRECTORY / "pending.txt"
RESULTS_PATH = Path("reports/results.csv")
JOBS_PATH = Path("reports/jobs.csv")
OUTCOMES_DIRECTORY = Path("results/outcomes")
CONFIG_PATH = Path("config.yaml")
ACCEPT_HINT = "if this is intended, rerun the workflow and run `indoorlab accept`"
MAX_LISTED_NAMES = 8


def get_outcomes_path(dataset: str) -> Path:
    """Return the path of the current run's outcomes of `dataset`."""
    return OUTCOMES_DIRECTORY / f"{dataset}.npz"


def load_run_outcomes(results: list[Result]) -> dict[str, Outcomes]:
    """Load the current run's outcomes of each dataset with computed rows in `results`, by name.

    Names without an outcomes file are skipped, since rows that pool datasets have none.
    """
    dataset_names = dict.fromkeys(row.dataset for row in results if row.origin in COMPUTED_ORIGINS)
    paths = {name: get_outcomes_path(name) for name in dataset_names}
    return {name: Outcomes.load(path) for name, path in paths.items() if path.exists()}


def load_stored_outcomes() -> dict[str, Outcomes]:
    """Load the reference run's outcomes by dataset name, in the order of its tables."""
    return sort_outcomes(load_outcomes_directory(REFERENCE_OUTCOMES).values())


def load_measured_outcomes() -> list[Outcomes]:
    """Return the reference outcomes of measured datasets, in the order of its tables.

    The list is empty if the reference cannot be read, which the check then reports.
    """
    try:
        stored_outcomes = load_stored_outcomes().values()
    except InputError:
        return []
    return [outcomes for outcomes in stored_outcomes if outcomes.subject.origin == "measured"]


def sort_outcomes(dataset_outcomes: Iterable[Outcomes]) -> dict[str, Outcomes]:
    """Return `dataset_outcomes` by dataset name, in the order of the reference's tables."""

    def get_sort_key(outcomes: Outcomes) -> tuple[str, bool, str]:
        dataset = outcomes.subject
        return dataset.kind, dataset.scene != "lab", dataset.name

    return {
        outcomes.subject.name: outcomes for outcomes in sorted(dataset_outcomes, key=get_sort_key)
    }
