"""A laboratory captured with an Intel 5300: eight points, on 24 days over five months."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from indoorlab.datasets import Dataset, Git, Traits
from indoorlab.datasets.dataset import SheetRow

# The authors give no coordinates. These are estimated from their drawing and its labels, "20 cm"
# and "about 1 m".
_X_M = (0, 0, 0.2, 0.2, 0.25, 0.05, 0.05, 0.25)
_Y_M = (0, 0.2, 0.2, 0, 1.2, 1.2, 1.4, 1.4)
_LAST_TRAINING_DAY = 19
_LAST_VALIDATION_DAY = 21


def iter_sheet_rows(directory: Path, files: list[str]) -> Iterator[SheetRow]:
    """Yield a sheet row for each capture in `files`, with its recording date as the session."""
    summary = (directory / "Others/datasetSummary.csv").read_text(encoding="utf-8")
    # Each match is (year, month, day of the month, day of the survey).
    date_matches = re.findall(r"(\d+)/(\d+)/(\d+),\w+,d(\d+),", summary)
    dates = {int(day): date(*map(int, ymd)).isoformat() for *ymd, day in date_matches}
    for file in files:
        if match := re.search(r"d(\d+)_p\d+_l(\d+)\.dat$", file):  # day, period, location
            day, point_index = int(match[1]), int(match[2]) - 1
            position = {"x_m": _X_M[point_index], "y_m": _Y_M[point_index]}
            yield {"file": file, **position, "session": dates[day], "role": _get_role(day)}


def _get_role(day: int) -> str:
    if day <= _LAST_TRAINING_DAY:
        return "train"
    return "validation" if day <= _LAST_VALIDATION_DAY else "test"


DATASET = Dataset(
    name="polyu",
    kind="csi",
    source=Git(
        "https://github.com/iVANET-PolyU/CSI_IPS_2020-21",
        "e7b4066d932febe85fe833f1b7058a18ec9805ca",
        files=None,  # the manifest truncates each capture after 100 packets
    ),
    credit="Reyes, Ho and Mak, doi:10.1016/j.eswa.2024.125802",
    licence="MIT",
    traits=Traits(several_sessions=True, scene="lab"),
    sheet=iter_sheet_rows,
)
