"""The input of one page: either the reference run or the run on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from indoorlab.papers.findings import RunSummary
from indoorlab.papers.paper import Exhibit, Paper
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import DatasetInfo
from indoorlab.report.content.verdicts import ClaimSummary, summarise_claims
from indoorlab.report.exhibit_store import (
    CURRENT_STORE,
    REBUILT_STORE,
    REFERENCE_STORE,
    REPORTS_DIRECTORY,
    ExhibitLayout,
    ExhibitStore,
    list_exhibit_files,
)

_NOT_IN_REFERENCE_REASON = (
    "It needs the raw data, and the reference holds no copy of it. A full run builds it."
)


@dataclass(frozen=True)
class ExhibitView:
    """An exhibit with its layout, and the store that holds its files."""

    exhibit: Exhibit
    layout: ExhibitLayout
    store: ExhibitStore

    def get_url(self, relative_path: str) -> str:
        """Return the URL, relative to reports/, of the file `relative_path` in the store."""
        return (self.store.directory / relative_path).relative_to(REPORTS_DIRECTORY).as_posix()

    @property
    def download_urls(self) -> list[str]:
        existing_paths = (
            path
            for path in list_exhibit_files(self.exhibit)
            if (self.store.directory / path).is_file()
        )
        return [self.get_url(path) for path in existing_paths]

    @property
    def cell_url(self) -> str:
        """The URL of the notebook cell that builds the exhibit, or "" if there is none."""
        # The reference stores no notebook, so a stored exhibit links to the rebuilt one.
        store = REBUILT_STORE if self.store == REFERENCE_STORE else self.store
        if not (layout := store.read_layout(self.exhibit)) or not layout.notebook:
            return ""
        path = store.get_notebook_path(layout.notebook, "html").relative_to(REPORTS_DIRECTORY)
        return f"{path.as_posix()}#{self.exhibit.key}"

    @property
    def source_note(self) -> str:
        """A sentence that states which run built the exhibit."""
        if self.store == CURRENT_STORE:
            return "Built by this run."
        if self.store == REBUILT_STORE:
            return "Rebuilt from the reference run's outcomes."
        return "Built by the reference run, from the raw data."


@dataclass(frozen=True)
class ReportContext:
    """The papers, results and datasets of one page."""

    is_reference: bool
    papers: Sequence[Paper]
    numbers: ResultLookup
    dataset_infos: Sequence[DatasetInfo]
    reference_datasets: Sequence[str] = ()  # datasets whose verdicts come from the reference run
    has_user_content: bool = False  # True with user data, a plugin method or a plugin paper
    plugin_papers: Sequence[str] = ()  # their keys

    @property
    def file_name(self) -> str:
        return "accepted.html" if self.is_reference else "this-run.html"

    @property
    def datasets(self) -> list[DatasetInfo]:
        """The datasets that ran, without pooled ones and those taken from the reference run."""
        return [
            dataset
            for dataset in self.dataset_infos
            if dataset.kind != "pooled" and dataset.name not in self.reference_datasets
        ]

    @property
    def summary(self) -> RunSummary:
        """The input of the papers' findings."""
        return RunSummary(self.numbers, self.datasets)

    @property
    def has_findings(self) -> bool:
        """Whether the page has public measured data, without which no claim has a conclusion."""
        return any(
            dataset.origin == "measured" and not dataset.own for dataset in self.dataset_infos
        )

    @cached_property
    def claims(self) -> dict[str, list[ClaimSummary]]:
        """The summary of each claim, by paper key."""
        rows = list(self.numbers.rows.values())
        return {
            paper.key: summarise_claims(paper, rows, self.dataset_infos) for paper in self.papers
        }

    @cached_property
    def exhibits(self) -> dict[str, ExhibitView]:
        """The view of each exhibit, by exhibit key."""
        return {
            exhibit.key: self.load_view(exhibit)
            for paper in self.papers
            for exhibit in paper.exhibits
        }

    @property
    def notebook_urls(self) -> dict[str, str]:
        """The URL of each notebook that builds one of the exhibits, without its extension."""
        paths = (Path(view.cell_url.partition("#")[0]) for view in self.exhibits.values())
        return {path.stem: path.with_suffix("").as_posix() for path in paths if path.stem}

    @property
    def visible_papers(self) -> list[Paper]:
        """The papers that get a section, because they have a non-empty exhibit for it."""
        return [
            paper
            for paper in self.papers
            if self.select_views("lead", "body", "folded", paper=paper)
        ]

    def select_views(self, *placements: str, paper: Paper | None = None) -> list[ExhibitView]:
        """Return the non-empty exhibits of `paper` (default: all), ordered by `placements`."""
        return [
            view
            for placement in placements
            for view in self._list_views(paper)
            if view.exhibit.place == placement and not view.layout.empty_reason
        ]

    def is_collapsed(self, paper: Paper, exhibit: Exhibit) -> bool:
        """Return True if `exhibit` of `paper` is initially collapsed.

        A page with user content and no public measured data collapses every built-in exhibit.
        """
        collapses_builtin = (
            self.has_user_content and not self.has_findings and paper.key not in self.plugin_papers
        )
        return collapses_builtin or exhibit.place == "folded"

    def list_empty_views(self, paper: Paper) -> list[ExhibitView]:
        """Return the empty exhibits of `paper`, except those that only display user content."""
        return [
            view
            for view in self._list_views(paper)
            if view.layout.empty_reason and view.exhibit.place != "own"
        ]

    def load_view(self, exhibit: Exhibit) -> ExhibitView:
        """Load `exhibit` from the first applicable store in which it is non-empty.

        If there is none, return an empty view that gives the reason.
        """
        reference_store = REBUILT_STORE if exhibit.from_outcomes else REFERENCE_STORE
        stores = [reference_store] if self.is_reference else [CURRENT_STORE]
        if self.reference_datasets and exhibit.place != "own":
            # The first screen's figure must include the reference verdicts that its text states.
            stores = (
                [reference_store, CURRENT_STORE]
                if exhibit.place == "first"
                else [CURRENT_STORE, reference_store]
            )
        views = [
            ExhibitView(exhibit, layout, store)
            for store in stores
            if (layout := store.read_layout(exhibit))
        ]
        nonempty_views = [view for view in views if not view.layout.empty_reason]
        if views:
            return (nonempty_views or views)[0]
        empty_layout = ExhibitLayout(empty_reason=_NOT_IN_REFERENCE_REASON)
        return ExhibitView(exhibit, empty_layout, reference_store)

    def _list_views(self, paper: Paper | None) -> list[ExhibitView]:
        return [
            self.exhibits[exhibit.key]
            for selected_paper in ([paper] if paper else self.papers)
            for exhibit in selected_paper.exhibits
        ]
