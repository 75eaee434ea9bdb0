"""The jupytext sources of a project's notebooks."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from indoorlab.papers.paper import Paper
from indoorlab.papers.registry import PaperEntry

SOURCE_DIRECTORY = Path("workflow/notebooks")
_PLUGIN_TEMPLATE_PATH = SOURCE_DIRECTORY / "paper.py"
_USER_NOTEBOOK = "yours"  # shows only user data and plugin methods, so the reference omits it


@dataclass(frozen=True)
class NotebookSource:
    """A notebook's name, which is that of its executed files, and its jupytext script."""

    name: str
    path: Path
    paper: Paper | None = None  # if set, a cell is appended for each of this paper's exhibits


def find_notebooks(entries: Iterable[PaperEntry]) -> list[NotebookSource]:
    """Return the project's notebooks, followed by one for each plugin paper among `entries`.

    That is the notebook.py beside its paper.py, if there is one, and otherwise a template.
    """
    paths = sorted(set(SOURCE_DIRECTORY.glob("[!_.]*.py")) - {_PLUGIN_TEMPLATE_PATH})
    sources = [NotebookSource(path.stem, path) for path in paths]
    project_names = {source.name for source in sources}
    for entry in (entry for entry in entries if entry.is_plugin):
        key, path = entry.paper.key, entry.path.with_name("notebook.py")
        name = f"{key}-paper" if key in project_names else key
        sources.append(
            NotebookSource(name, path)
            if path.is_file()
            else NotebookSource(name, _PLUGIN_TEMPLATE_PATH, entry.paper)
        )
    return sources


def find_reference_notebooks() -> list[NotebookSource]:
    """Return the notebooks that present the reference run."""
    return [source for source in find_notebooks([]) if source.name != _USER_NOTEBOOK]
