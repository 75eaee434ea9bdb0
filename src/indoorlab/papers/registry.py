"""The registry of papers: the three built-in ones, and each papers/*/paper.py of the project.

This is the only module outside the built-in papers that names them.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import load_object, wrap_plugin_errors
from indoorlab.papers.claim_verdicts.primary_tests import (
    find_invalid_protocols,
    run_null_controls,
    run_primary_tests,
    withdraw_verdicts,
)
from indoorlab.papers.competition import paper as competition
from indoorlab.papers.evidence import list_evidence
from indoorlab.papers.mhsa_ec import paper as mhsa_ec
from indoorlab.papers.ours import paper as ours
from indoorlab.papers.paper import Paper
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.papers.rows import Result

PLUGIN_PAPERS_DIRECTORY = Path("papers")


@dataclass(frozen=True)
class PaperEntry:
    """A paper, with the location of its code."""

    paper: Paper
    path: Path  # its paper.py
    is_plugin: bool = False

    def wrap_errors(self) -> AbstractContextManager[None]:
        """Return a context that converts an exception in a plugin paper to `InputError`.

        An exception in a built-in paper is a bug in this package, so it propagates unchanged.
        """
        return wrap_plugin_errors(self.path) if self.is_plugin else nullcontext()


def find_papers() -> list[PaperEntry]:
    """Return the built-in papers, followed by the plugin papers in the order of their paths.

    Raises:
        InputError: If a plugin cannot be loaded, or two papers or two exhibits share a key.
    """
    entries = [
        PaperEntry(module.PAPER, Path(str(module.__file__)))
        for module in (mhsa_ec, competition, ours)
    ]
    for path in sorted(PLUGIN_PAPERS_DIRECTORY.glob("*/paper.py")):
        paper = load_object(f"{path}:PAPER")
        if not isinstance(paper, Paper):
            raise InputError(f"{path}: PAPER is not an indoorlab.papers.paper.Paper")
        # The report calls findings without their entry, so they are decorated here.
        findings = [wrap_plugin_errors(path)(finding) for finding in paper.findings]
        entries.append(PaperEntry(replace(paper, findings=findings), path, is_plugin=True))
    keys_by_category = {
        "papers": [entry.paper.key for entry in entries],
        "exhibits": [exhibit.key for entry in entries for exhibit in entry.paper.exhibits],
    }
    for category, keys in keys_by_category.items():
        if duplicates := [key for key, count in Counter(keys).items() if count > 1]:
            raise InputError(
                f"{PLUGIN_PAPERS_DIRECTORY}: two {category} are called {duplicates[0]}; "
                "rename yours"
            )
    return entries


def compute_results(
    dataset_outcomes: Iterable[Outcomes], entries: list[PaperEntry]
) -> list[Result]:
    """Return the rows of results.csv.

    The scores and supporting verdicts come first, ordered by `dataset_outcomes`, then by protocol,
    then by `entries`. The null controls, the primary tests and the published numbers follow.

    Raises:
        InputError: If a plugin paper raises an exception, or two rows have the same key.
    """
    rows, evidence_list = [], list(chain.from_iterable(map(list_evidence, dataset_outcomes)))
    for evidence in evidence_list:
        for entry in entries:
            with entry.wrap_errors():
                rows += entry.paper.compute_results(evidence)
    null_control_rows = []
    for entry in entries:
        with entry.wrap_errors():
            null_control_rows += run_null_controls(entry.paper, evidence_list)
    invalid_keys = find_invalid_protocols(null_control_rows, evidence_list)
    rows = withdraw_verdicts(rows, invalid_keys) + null_control_rows
    for entry in entries:
        with entry.wrap_errors():
            rows += run_primary_tests(entry.paper, evidence_list, invalid_keys)
    for entry in entries:
        with entry.wrap_errors():
            rows += entry.paper.get_published_results()
    if duplicates := [key for key, count in Counter(row.key for row in rows).items() if count > 1]:
        raise InputError(f"two results are called {' '.join(duplicates[0])}; rename one")
    return rows
