"""The definition of a dataset that can be fetched or simulated reproducibly, byte for byte."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from indoorlab.datasets.info import DatasetDescription, DatasetType, Scene, Traits
from indoorlab.datasets.sources import Git, Simulator, Source, Urls

if TYPE_CHECKING:
    from indoorlab.rssi.scans import Survey

NAME_PATTERN = r"^\w[\w-]*$"  # names are used as directory names and Snakemake wildcards

SheetRow = Mapping[str, str | float]
# Takes the dataset's directory and its pinned files, and returns the rows of its sheet. Paths are
# relative to that directory.
SheetFactory = Callable[[Path, list[str]], Iterable[SheetRow]]
# Takes the same arguments, and returns the training survey and the test survey.
type SplitFactory = Callable[[Path, list[str]], tuple[Survey, Survey]]


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A dataset definition, which a definition file assigns to `DATASET`.

    Attributes:
        name: The name used in config.yaml, on the command line and under data/.
        kind: "csi", "sites" or "rssi", the section of config.yaml that can list the dataset.
        source: Where the files come from.
        credit: The authors and citation, shown in the report.
        licence: The licence, shown in the report.
        traits: The recording conditions, which determine the claims that it can test.
        sheet: A function that returns the sheet rows. A CSI dataset needs one unless its files
            include a sheet.csv.
        split: For an RSSI dataset, a function that reads its official split.
        collection: The name of a local copy that holds the files of several datasets, if any.
        floors: Floor numbers by floor name, for a site with non-standard floor names.
        defined_in: The path of the definition file. The registry sets it.
        built_in: Whether the dataset ships with indoorlab. The registry sets it.
    """

    name: str
    kind: DatasetType
    source: Source
    credit: str = ""
    licence: str = ""
    traits: Traits = field(default_factory=Traits)
    sheet: SheetFactory | None = None
    split: SplitFactory | None = None
    collection: str = ""
    floors: Mapping[str, int] = field(default_factory=dict)
    defined_in: Path = Path()
    built_in: bool = False

    def __post_init__(self) -> None:
        if not re.match(NAME_PATTERN, self.name) or self.name == "set-aside":
            raise ValueError(f"invalid dataset name {self.name!r}; use letters, digits, _ and -")
        if self.kind not in get_args(DatasetType):
            raise ValueError(f"kind must be 'csi', 'sites' or 'rssi', not {self.kind!r}")
        if not isinstance(self.source, Source):
            raise ValueError("source must be Git(url, commit) or Urls([...])")
        if not isinstance(self.traits, Traits) or self.traits.scene not in (None, *get_args(Scene)):
            raise ValueError("traits must be Traits(...), with scene 'lab', 'office' or None")

    @property
    def is_simulated(self) -> bool:
        return isinstance(self.source, Simulator)

    @property
    def description(self) -> DatasetDescription:
        """The metadata that scoring and the report use."""
        upstream_url = commit = ""
        if isinstance(self.source, Git):
            upstream_url, commit = self.source.url, self.source.commit
        elif isinstance(self.source, Urls):
            upstream_url = self.source.page or self.source.downloads[0].url
        return DatasetDescription(
            name=self.name,
            dataset_type=self.kind,
            origin="simulated" if self.is_simulated else "measured",
            is_pinned=True,
            is_built_in=self.built_in,
            credit=self.credit,
            licence=self.licence,
            upstream_url=upstream_url,
            commit=commit,
            traits=self.traits,
        )
