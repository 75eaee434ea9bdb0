"""The object `report` of a notebook, through which its cells save and display the exhibits."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.papers.paper import Exhibit
from indoorlab.papers.registry import find_papers
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import Outcomes, load_outcomes_directory
from indoorlab.papers.rows import read_results
from indoorlab.papers.run import Run
from indoorlab.report.exhibit_builder import build_exhibit
from indoorlab.report.exhibit_store import (
    CURRENT_STORE,
    REBUILT_STORE,
    REFERENCE_STORE,
    ExhibitLayout,
    ExhibitStore,
)
from indoorlab.report.notebooks.presentation import Options, Presenter
from indoorlab.report.templating import render_notebook_output

_RAW_DATA_REASON = "This cell needs the raw data, so it runs only on this machine's own results."


@dataclass(frozen=True)
class NotebookOutput:
    """An exhibit whose files are in `store`, which Jupyter displays as HTML."""

    exhibit: Exhibit
    layout: ExhibitLayout
    store: ExhibitStore

    def _repr_html_(self) -> str:
        return render_notebook_output(self.exhibit, self.layout, self.store)

    def __repr__(self) -> str:
        return self.layout.empty_reason or self.exhibit.title


class NotebookReport(Presenter):
    """Saves the exhibits of the notebook `name`: the reference run's if `is_reference`."""

    def __init__(
        self, name: str, run: Run, is_reference: bool, options: Options | None = None
    ) -> None:
        super().__init__(run, options)
        self.name, self.is_reference = name, is_reference
        self._exhibits = {
            exhibit.key: (exhibit, entry)
            for entry in find_papers()
            for exhibit in entry.paper.exhibits
        }

    def show_exhibit(
        self, key: str, build: Callable[..., Any] | None = None, *arguments: Any
    ) -> NotebookOutput:
        """Save `build(*arguments)` as the exhibit `key`, and return it for display.

        Without `build`, the exhibit's own `make` is called. The reference has no raw data, so an
        exhibit that needs it is displayed as the reference run saved it.
        """
        if key not in self._exhibits:
            raise InputError(f"no paper has an exhibit called {key!r}")
        exhibit, entry = self._exhibits[key]
        store = REBUILT_STORE if self.is_reference else CURRENT_STORE
        if self.is_reference and not exhibit.from_outcomes:
            layout = ExhibitLayout(_RAW_DATA_REASON, notebook=self.name)
            store.write_layout(exhibit, layout)
            stored_layout = REFERENCE_STORE.read_layout(exhibit) or layout
            paths = (REFERENCE_STORE.directory / path for path in stored_layout.image_paths)
            is_intact = all(map(Path.is_file, paths))  # otherwise the check reports the file
            return NotebookOutput(exhibit, stored_layout if is_intact else layout, REFERENCE_STORE)
        if build:
            exhibit = replace(exhibit, make=lambda _: build(*arguments))
        layout = build_exhibit(exhibit, entry, self.run, store, self.name)
        return NotebookOutput(exhibit, layout, store)


def open_report(
    name: str,
    is_reference: bool,
    outcomes_paths: Sequence[str],
    results_path: str,
    options: Mapping[str, Any],
) -> NotebookReport:
    """Change to the project's directory, and load the run that the notebook `name` presents.

    Args:
        name: The notebook's name, to which its exhibits link.
        is_reference: Whether this is the reference run, of which only measured data is shown.
        outcomes_paths: Outcomes files, or directories of them, relative to the project.
        results_path: Their results.csv.
        options: The `report` section of the config.
    """
    # Jupyter starts in the notebook's directory.
    directories = (Path.cwd(), *Path.cwd().parents)
    os.chdir(next((path for path in directories if (path / results_path).exists()), Path.cwd()))
    modified_ns = Path(results_path).stat().st_mtime_ns if Path(results_path).exists() else 0
    run = _load_run(is_reference, tuple(outcomes_paths), results_path, modified_ns)
    return NotebookReport(name, run, is_reference, Options(**options))


@lru_cache(maxsize=1)  # the notebooks of one kernel share the run, and so its frames
def _load_run(
    is_reference: bool, outcomes_paths: tuple[str, ...], results_path: str, modified_ns: int
) -> Run:
    """Load the run of `open_report`. `modified_ns` is only part of the cache key."""
    dataset_outcomes, rows = list[Outcomes](), read_results(results_path)
    for path in map(Path, outcomes_paths):
        is_directory = path.is_dir()
        dataset_outcomes += (
            load_outcomes_directory(path).values() if is_directory else [Outcomes.load(path)]
        )
    if is_reference:
        rows = [row for row in rows if row.origin != "simulated"]
        dataset_outcomes = [
            outcomes for outcomes in dataset_outcomes if outcomes.subject.origin == "measured"
        ]
    return Run(dataset_outcomes, ResultLookup(rows))
