"""An office corridor captured with Nexmon: 52 reference points and 49 test points between them."""

import re
from collections.abc import Iterator
from pathlib import Path

from indoorlab.datasets import Dataset, Git
from indoorlab.datasets.dataset import SheetRow


def iter_sheet_rows(directory: Path, files: list[str]) -> Iterator[SheetRow]:
    """Yield a sheet row for each capture in `files`, with coordinates from the workbook."""
    from indoorlab.core.tables.tabular import read_worksheets

    workbook = read_worksheets(directory / "locations/location_coords.xlsx")
    for file in files:
        if match := re.search(r"(ref|test)_(\d+_\d+)_\d+\.pcap$", file):
            # A test point shares a reference point's name, but not its position.
            group, point = match.groups()
            x, y = next(row[1:3] for row in workbook[f"{group}_coord_path1"] if row[0] == point)
            role = "test" if group == "test" else ""
            yield {"file": file, "x_m": float(x), "y_m": float(y), "role": role}


DATASET = Dataset(
    name="csu",
    kind="csi",
    source=Git(
        "https://github.com/EPIC-CSU/csi-rssi-dataset-indoor-nav",
        "3801fd84cbf85eb309354ce6e50d7568afc5292b",
        files=None,
    ),
    credit="Wang and Pasricha, IPIN 2022",
    licence="BSD-3-Clause",
    sheet=iter_sheet_rows,
)
