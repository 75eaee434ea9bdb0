"""Runs a notebook's cells in this process, to bind each exhibit to the function that builds it.

The check recomputes the committed tables in this way, without a kernel and without drawing.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.papers.paper import EmptyExhibitError, Exhibit, Nothing
from indoorlab.papers.run import Run
from indoorlab.report.notebooks.presentation import Options, Presenter
from indoorlab.report.notebooks.sources import NotebookSource

FIGURE_TAG = "figure"  # of a cell that draws, or imports the plotting libraries
# The cells that create `report`, which is provided here instead, and those that build no exhibit.
_SKIPPED_TAGS = ("parameters", "setup", "example")


class _RecordingReport(Presenter):
    """A notebook's `report`, which records each exhibit's function without calling it."""

    def __init__(self, source_path: Path, run: Run, options: Options | None) -> None:
        super().__init__(run, options)
        self.source_path = source_path
        self.functions: dict[str, Callable[[Any], Any]] = {}

    def show_exhibit(
        self, key: str, build: Callable[..., Any] | None = None, *arguments: Any
    ) -> None:
        def make_content(_: Run) -> Any:
            with wrap_plugin_errors(self.source_path):
                try:
                    return build and build(*arguments)
                except EmptyExhibitError as error:
                    return Nothing(str(error))

        if build:
            self.functions[key] = make_content


def bind_exhibits(
    exhibits: Iterable[Exhibit],
    sources: Iterable[NotebookSource],
    run: Run,
    options: Options | None = None,
    skipped_tags: Collection[str] = (),
) -> list[Exhibit]:
    """Return `exhibits`, each with the `make` that a cell of `sources` defines for it on `run`.

    Raises:
        InputError: If a cell raises an exception. The message gives its file and line.
    """
    functions: dict[str, Callable[[Any], Any]] = {}
    for source in sources:
        report = _RecordingReport(source.path, run, options)
        with wrap_plugin_errors(source.path):
            script = _blank_cells(source.path.read_text("utf-8"), (*_SKIPPED_TAGS, *skipped_tags))
            exec(compile(script, source.path.resolve(), "exec"), {"report": report})
        functions |= report.functions
    return [replace(exhibit, make=functions.get(exhibit.key, exhibit.make)) for exhibit in exhibits]


def _blank_cells(script: str, tags: Collection[str]) -> str:
    """Replace the cells of `script` that have one of `tags` by as many empty lines."""
    return "".join(
        "\n" * cell.count("\n")
        if any(f'"{tag}"' in cell.partition("\n")[0] for tag in tags)
        else cell
        for cell in re.split(r"(?m)^(?=# %%)", script)
    )
