"""Storage of built tables and figures, each with a layout file that the page is rendered from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.papers.paper import Exhibit, Table
from indoorlab.report.tables.grid import Grid

REPORTS_DIRECTORY = Path("reports")


@dataclass(frozen=True)
class ImageInfo:
    file: str
    width: int  # in CSS pixels
    height: int


@dataclass(frozen=True)
class ExhibitLayout:
    """How the page displays a built exhibit. File paths are relative to the store's directory."""

    empty_reason: Annotated[str, Field(alias="why")] = ""  # set if it has no content or files
    notes: list[str] = field(default_factory=list)
    grid: Grid | None = None
    wide: ImageInfo | None = None
    narrow: ImageInfo | None = None
    notebook: str = ""  # the name of the notebook whose cell built it

    @property
    def image_paths(self) -> list[str]:
        return [image.file for image in (self.wide, self.narrow) if image]


_LAYOUT_ADAPTER = TypeAdapter(ExhibitLayout)


@dataclass(frozen=True)
class ExhibitStore:
    """A directory of built exhibits, with the subdirectories tables/, figures/ and layout/."""

    directory: Path

    def read_layout(self, exhibit: Exhibit) -> ExhibitLayout | None:
        """Return the layout of `exhibit`, or None if it has not been built in this store."""
        if not (path := self._get_layout_path(exhibit)).is_file():
            return None
        try:
            return _LAYOUT_ADAPTER.validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{path}: damaged; delete it, or restore it from git") from error

    def write_layout(self, exhibit: Exhibit, layout: ExhibitLayout) -> None:
        write_text(
            self._get_layout_path(exhibit),
            _LAYOUT_ADAPTER.dump_json(layout, by_alias=True).decode() + "\n",
        )

    def delete_exhibit(self, exhibit: Exhibit) -> None:
        """Delete the layout file and every table or figure file of `exhibit` that exists."""
        self._get_layout_path(exhibit).unlink(missing_ok=True)
        for relative_path in (*list_exhibit_files(exhibit), f"figures/{exhibit.key}-narrow.png"):
            (self.directory / relative_path).unlink(missing_ok=True)

    def is_complete(self, exhibit: Exhibit) -> bool:
        """Return True if `exhibit` has been built and all its files still exist."""
        if (layout := self.read_layout(exhibit)) is None:
            return False
        paths = [] if layout.empty_reason else [*list_exhibit_files(exhibit), *layout.image_paths]
        return all((self.directory / path).is_file() for path in paths)

    def get_notebook_path(self, name: str, extension: str = "ipynb") -> Path:
        """Return the path of the executed notebook `name`, or of its export with `extension`."""
        return self.directory / "notebooks" / f"{name}.{extension}"

    def _get_layout_path(self, exhibit: Exhibit) -> Path:
        return self.directory / "layout" / f"{exhibit.key}.json"


CURRENT_STORE = ExhibitStore(REPORTS_DIRECTORY)
# Exhibits that the current code builds from the outcomes of the reference run.
REBUILT_STORE = ExhibitStore(REPORTS_DIRECTORY / "accepted")
# Exhibits that the reference run itself built from the raw data.
REFERENCE_STORE = ExhibitStore(REPORTS_DIRECTORY / "reference")
REBUILT_RESULTS_PATH = REBUILT_STORE.directory / "results.csv"
PDF_PATH = REFERENCE_STORE.directory / "report.pdf"


def list_exhibit_files(exhibit: Exhibit) -> list[str]:
    """Return the downloadable files of `exhibit`, as paths relative to a store's directory."""
    if isinstance(exhibit, Table):
        return [f"tables/{exhibit.key}.{extension}" for extension in ("csv", "md", "tex")]
    return [f"figures/{exhibit.key}.{extension}" for extension in ("png", "pdf")]
