"""Tests the forms of the file that gives each packet of a walk its position."""

import numpy as np
import pandas as pd
import pytest

from indoorlab import InputError
from indoorlab.csi.sheets.sheet import read_sheet
from tests.helpers.walks import simulate_positions

POSITIONS = simulate_positions(80).round(3)
POSITIONS[[0, 1, 40, 79]] = np.nan


@pytest.fixture
def read_track(tmp_path):
    np.save(tmp_path / "walk.npy", np.ones((len(POSITIONS), 1, 16), complex))
    (tmp_path / "sheet.csv").write_text("file,positions\nwalk.npy,track.csv\n")

    def write_and_read(write_positions):
        write_positions(tmp_path / "track.csv")
        (entry,) = read_sheet(tmp_path / "sheet.csv")
        return entry.track

    return write_and_read


def write_with_blank_rows(path):
    lines = ["x,y", *(f"{x},{y}" for x, y in POSITIONS), ","]
    path.write_text("\n".join([*lines[:9], ",", *lines[9:]]))


WRITERS = {
    "numpy": lambda path: np.savetxt(path, POSITIONS),
    "numpy with a header": lambda path: np.savetxt(path, POSITIONS[:, ::-1], header="y x"),
    "title": lambda path: np.savetxt(path, POSITIONS, delimiter=";", header="Walk 1", comments=""),
    "pandas": lambda path: pd.DataFrame(POSITIONS, columns=["x", "y"]).to_csv(path, index=False),
    "pandas without a header": lambda path: pd.DataFrame(POSITIONS).to_csv(
        path, sep=";", header=False, index=False
    ),
    "blank rows": write_with_blank_rows,
}


@pytest.mark.parametrize("name", WRITERS)
def test_unknown_positions_keep_their_rows(read_track, name):
    np.testing.assert_allclose(read_track(WRITERS[name]), POSITIONS)


@pytest.mark.parametrize(
    ("values", "header", "message"),
    [
        (np.c_[np.arange(80) / 10, simulate_positions(80)], "", "may be time,x,y"),
        (POSITIONS / 111_000 + [-0.1, 51.5], "x,y", "look like"),
        (POSITIONS, "speed,heading", "no header row with the columns x_m,y_m"),
    ],
)
def test_other_quantities_are_not_read_as_metres(read_track, values, header, message):
    with pytest.raises(InputError, match=message):
        read_track(lambda path: np.savetxt(path, values, "%.9f", ",", header=header, comments=""))
