"""Dataset metadata for scoring and the report, for both pinned datasets and user data."""

from dataclasses import dataclass
from typing import Literal

DatasetType = Literal["csi", "sites", "rssi"]  # the dataset's section in config.yaml
Origin = Literal["measured", "simulated"]
Scene = Literal["lab", "office"]


@dataclass(frozen=True)
class Traits:
    """The recording conditions of a dataset, which determine the claims that it can test."""

    several_transmitters: bool = False
    several_sessions: bool = False
    one_phone_model: bool = False
    walking: bool = False  # each packet has a position of its own
    scene: Scene | None = None  # the corresponding room in the MHSA-EC paper
    # IPIN's layout: logs named ROUTE_repetitionN are for training, and the others are the test.
    repeated_routes: bool = False


@dataclass(frozen=True)
class DatasetDescription:
    """The provenance and traits of a dataset. The defaults describe unpinned user data."""

    name: str
    dataset_type: DatasetType
    origin: Origin = "measured"
    is_pinned: bool = False
    is_built_in: bool = False
    credit: str = ""
    licence: str = ""
    upstream_url: str = ""
    commit: str = ""
    traits: Traits = Traits()
    base_dataset: str = ""  # for a variant of another dataset, the one whose files it reads
    # whether the variant trains networks at the paper's parameter count
    is_paper_size: bool = False
