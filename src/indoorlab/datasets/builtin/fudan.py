"""An office, a corridor and a lobby: 88 reference points, each with CSI from ten access points."""

from collections.abc import Iterator
from pathlib import Path

from indoorlab.datasets import Dataset, Git, Traits
from indoorlab.datasets.dataset import SheetRow

_ACCESS_POINT_COUNT = 10


def iter_sheet_rows(directory: Path, files: list[str]) -> Iterator[SheetRow]:
    """Yield a sheet row for each access point, whose MAT file covers all reference points."""
    for access_point_id in range(1, _ACCESS_POINT_COUNT + 1):
        yield {
            "file": f"academic_building_AP{access_point_id}.mat",
            "positions": "academic_building_position.mat",
            "transmitter": f"AP{access_point_id}",
            # The authors state no unit. Multiplied by 20, the values span -120 to -30 dBm.
            "unit": "log10",
        }


DATASET = Dataset(
    name="fudan",
    kind="csi",
    source=Git(
        "https://github.com/Fudan-MediaNET/CRISLoc",
        "ff6d25f05d0795cc8d9ed491505036f370f9f21f",
        files=None,
    ),
    credit="Gao, Gao, Wang, Li and Xu, IEEE Internet of Things Journal 8(5), 3422-3437",
    licence="none stated; published for research, with a request to cite",
    traits=Traits(several_transmitters=True, scene="office"),
    sheet=iter_sheet_rows,
)
