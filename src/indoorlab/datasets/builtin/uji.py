"""UJIIndoorLoc: three university buildings, from a third party's copy of the files."""

from pathlib import Path
from typing import TYPE_CHECKING

from indoorlab.datasets import Dataset, Git

if TYPE_CHECKING:
    from indoorlab.rssi.scans import Survey


def read_split(directory: Path, files: list[str]) -> tuple[Survey, Survey]:
    """Read the training file, and the validation file, which the literature uses as the test."""
    from indoorlab.rssi.steps.published_formats import read_table_pair

    train_file, test_file = files
    return read_table_pair(directory / train_file, directory / test_file)


DATASET = Dataset(
    name="uji",
    kind="rssi",
    source=Git(
        "https://github.com/kyeongsoo/dnn-based_indoor_localization",
        "39e6a60fbd5095b714f6e158f1b933acc435a982",
        files=None,
    ),
    credit="Torres-Sospedra et al., IPIN 2014",
    licence="CC BY 4.0, by the indoorloc library's account",
    split=read_split,
)
