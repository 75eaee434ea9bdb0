"""The training and the test scans of the study's RSSI datasets, in each published layout."""

from pathlib import Path

from indoorlab.rssi.scans import Survey
from indoorlab.rssi.tables.reader import read_survey


def read_table_pair(train_path: Path, test_path: Path) -> tuple[Survey, Survey]:
    """Read two tables with the same columns, whose floors and buildings are integers."""
    return read_survey(train_path)[0], read_survey(test_path)[0]


def read_tampere_survey(directory: Path, prefix: str) -> Survey:
    """Read the four headerless files in `directory` whose names start with `prefix`."""
    return read_survey(directory / f"{prefix}_rss_21Aug17.csv", keep_empty_scans=True)[0]


def read_surimi_split(path: Path) -> tuple[Survey, Survey]:
    """Read both parts of a MAT file. The official splits include scans that detect nothing."""
    return (
        read_survey(path, part="training", keep_empty_scans=True)[0],
        read_survey(path, part="test", keep_empty_scans=True)[0],
    )
