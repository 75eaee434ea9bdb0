"""DSI1, from SURIMI's collection of public datasets: one floor with 230 reference points."""

from pathlib import Path
from typing import TYPE_CHECKING

from indoorlab.datasets import Dataset, Git

if TYPE_CHECKING:
    from indoorlab.rssi.scans import Survey


def read_split(directory: Path, files: list[str]) -> tuple[Survey, Survey]:
    """Read the dataset's one MAT file."""
    from indoorlab.rssi.steps.published_formats import read_surimi_split

    (file,) = (file for file in files if file.endswith(".mat"))
    return read_surimi_split(directory / file)


DATASET = Dataset(
    name="dsi1",
    kind="rssi",
    source=Git(
        "https://github.com/darwinquezada/SURIMI",
        "d8fa76a3502b1697a5b03aa4639bf1991b0f6c3c",
        files=None,
    ),
    credit="Moreira, Silva and Torres-Sospedra, doi:10.5281/zenodo.3778646",
    licence="CC BY 4.0",
    split=read_split,
    collection="surimi",
)
