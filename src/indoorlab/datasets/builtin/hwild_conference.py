"""H-WILD's conference room: five people walk with a transmitter among four access points."""

from collections.abc import Iterator
from pathlib import Path

from indoorlab.datasets import Dataset, Git, Traits
from indoorlab.datasets.dataset import SheetRow


def iter_sheet_rows(directory: Path, files: list[str]) -> Iterator[SheetRow]:
    """Yield a sheet row for each access point of each walk. Each person is a session."""
    for file in files:
        _, access_point, person, _ = Path(file).stem.split("_")
        yield {"file": file, "positions": file, "transmitter": access_point, "session": person}


DATASET = Dataset(
    name="hwild-conference",
    kind="csi",
    source=Git(
        "https://github.com/H-WILD/human_held_device_wifi_indoor_localization_dataset",
        "dc8763d88a3004b0241d60d06f9d32dd0cda3abb",
        files=None,  # the manifest selects the room
    ),
    credit='Zhang et al., "RLoc", IMWUT 7(4), 2024',
    licence="none stated; published for research, with a request to cite",
    traits=Traits(several_transmitters=True, several_sessions=True, walking=True, scene="office"),
    sheet=iter_sheet_rows,
)
