"""A crowdsourced survey of five floors with 21 phones, from a third party's copy of the files."""

from pathlib import Path
from typing import TYPE_CHECKING

from indoorlab.datasets import Dataset, Git

if TYPE_CHECKING:
    from indoorlab.rssi.scans import Survey


def read_split(directory: Path, files: list[str]) -> tuple[Survey, Survey]:
    """Read the training and the test files."""
    from indoorlab.rssi.steps.published_formats import read_tampere_survey

    directory /= "data/tut"
    return read_tampere_survey(directory, "Training"), read_tampere_survey(directory, "Test")


DATASET = Dataset(
    name="tampere",
    kind="rssi",
    source=Git(
        "https://github.com/kyeongsoo/dnn-based_indoor_localization",
        "39e6a60fbd5095b714f6e158f1b933acc435a982",
        files=None,
    ),
    credit="Lohan et al., Data 2(4), 2017",
    licence="CC BY 4.0, by the indoorloc library's account",
    split=read_split,
)
