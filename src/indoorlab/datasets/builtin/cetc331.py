"""SODIndoorLoc's building CETC331: three floors, with one scan at each reference point."""

from pathlib import Path
from typing import TYPE_CHECKING

from indoorlab.datasets import Dataset, Git

if TYPE_CHECKING:
    from indoorlab.rssi.scans import Survey


def read_split(directory: Path, files: list[str]) -> tuple[Survey, Survey]:
    """Read the training and the test file of one building."""
    from indoorlab.rssi.steps.published_formats import read_table_pair

    test_file, train_file = files
    return read_table_pair(directory / train_file, directory / test_file)


DATASET = Dataset(
    name="cetc331",
    kind="rssi",
    source=Git(
        "https://github.com/renwudao24/SODIndoorLoc",
        "bfe8f63f55957cc25b23ba91c408ae345a3fb0b7",
        files=None,
    ),
    credit="Bi et al., Satellite Navigation 3, 25, 2022",
    licence="none stated; published for research, with a request to cite",
    split=read_split,
    collection="sod",
)
