"""Tests RSSI datasets that are published as headerless files or as the matrices of a MAT file."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy.io import savemat

from indoorlab import InputError
from indoorlab.cli import main
from indoorlab.rssi.tables.detection import is_rssi_table
from indoorlab.rssi.tables.headerless import list_input_paths
from indoorlab.rssi.tables.reader import read_scan_table, read_survey
from tests.helpers.rssi_tables import ACCESS_POINTS, QUERY_POINTS, simulate_table

CONTENTS = {
    "rss": "-50,100\n-61,-72\n\n100,-40\n",
    "coordinates": "0,1.5,0\n10,2,3.7\n20,30,7.4\n",
    "date": "2017-08-19 15:52:25\n2017-08-19 15:52:26\n2017-08-19 15:52:35\n",
    "device": "Sony E5823\nasus, Nexus 7\nSony E5823\n",
}


def write_files(directory, **replaced_contents):
    for content, text in (CONTENTS | replaced_contents).items():
        if text:
            (directory / f"Training_{content}_21Aug17.csv").write_text(text)
    return directory / "Training_rss_21Aug17.csv"


@pytest.mark.parametrize(
    "coordinates", [CONTENTS["coordinates"], "0;1,5;0\r\n10;2;3,7\r\n20;30;7,4"]
)
def test_separate_files_are_joined_row_by_row(tmp_path, coordinates):
    path = write_files(tmp_path, coordinates=coordinates)
    assert is_rssi_table(path)
    survey, labels = read_survey(path)
    assert_array_equal(survey.scans.rssi, [[-50, nan], [-61, -72], [nan, -40]])
    assert survey.positions.tolist() == [[0, 1.5], [10, 2], [20, 30]]
    assert labels.floor_names == {0: "0", 1: "3.7", 2: "7.4"}
    assert survey.phones.tolist() == [1, 0, 1]
    assert np.diff(survey.times_s).tolist() == [1, 9]
    assert set(list_input_paths([path])) == set(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"coordinates": "0,1\n2,3\n"}, "coordinates_21Aug17.csv: has 2 rows, but Training_rss"),
        ({"coordinates": "0,1,2,3\n" * 3}, "coordinates_21Aug17.csv: expected no header"),
        ({"coordinates": ""}, "has no coordinates. They belong in a file"),
        ({"rss": "-50,100\n-61\n100,-40\n"}, "row 2: has 1 cells, but row 1 has 2"),
    ],
)
def test_inconsistent_files_are_rejected(tmp_path, contents, message):
    path = write_files(tmp_path, **contents)
    assert is_rssi_table(path)
    with pytest.raises(InputError, match=message):
        read_survey(path)


def test_headerless_readings_need_a_column_for_each_access_point_of_the_model(tmp_path):
    path = write_files(tmp_path)
    assert read_scan_table(path, ["Lab", "Hall"]).scans.layout.access_points == ("Lab", "Hall")
    with pytest.raises(InputError, match="has 2 columns and no header, but the survey has 3"):
        read_scan_table(path, ["WAP001", "WAP002", "WAP003"])


def test_csi_matrices_are_not_rssi(tmp_path):
    savemat(tmp_path / "csi.mat", {"csi": -np.ones((4, 30))})
    np.savetxt(tmp_path / "csi_rssi.csv", -np.ones((4, 30)), delimiter=",")
    (tmp_path / "truncated.mat").write_bytes((tmp_path / "csi.mat").read_bytes()[:200])
    assert not any(map(is_rssi_table, tmp_path.iterdir()))


def test_commands_train_on_the_training_matrices_and_score_the_test_matrices(tmp_path, capsys):
    database = {}
    for part, table in (("training", simulate_table()), ("test", simulate_table(QUERY_POINTS, 1))):
        database[f"{part}Macs"] = table[ACCESS_POINTS].to_numpy(float)
        columns = ["LONGITUDE", "LATITUDE", "FLOOR", "FLOOR", "BUILDINGID"]
        database[f"{part}Labels"] = table[columns].to_numpy(float)
    path, model, output = (str(tmp_path / name) for name in ("set.mat", "m.model", "out.csv"))
    savemat(path, {"database": database}, do_compression=True)
    assert main(["train", path, "-o", model, "--model", "1nn"]) == 0
    assert main(["predict", model, path, "-o", output]) == 0
    capsys.readouterr()
    assert main(["inspect", path, "--json"]) == main(["score", output, path, "--json"]) == 0
    summary, metrics = map(json.loads, capsys.readouterr().out.splitlines())
    assert (summary["scans"], summary["floors"]) == (80, ["-1", "0"])
    offsets = pd.read_csv(output)[["x_m", "y_m"]] - database["testLabels"][:, :2]
    assert metrics["mean_m"] == pytest.approx(np.linalg.norm(offsets, axis=1).mean())
    assert (metrics["n"], metrics["floor_accuracy"]) == (16, 1)
    assert metrics["mean_m"] < 4
