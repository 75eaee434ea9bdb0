"""Tests `train`, `predict`, `score` and `inspect` on RSSI tables."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.cli import main
from indoorlab.csi.train import train as train_csi
from tests.helpers.rssi_tables import ACCESS_POINTS, QUERY_POINTS, simulate_table, write_table

PLUGIN_SOURCE = """
class Nearest:
    def fit(self, rssi, positions):
        self.rssi, self.positions = rssi, positions

    def predict(self, rssi):
        return self.positions[abs(rssi[:, None] - self.rssi).sum(axis=2).argmin(axis=1)]
"""


def run_command(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rssi")
    table_path = write_table(directory / "survey.csv", simulate_table())
    assert run_command("train", table_path, "-o", directory / "m.model", "--epochs", 2) == 0
    return directory / "m.model"


@pytest.fixture
def queries():
    return simulate_table(QUERY_POINTS, 1, seed=1)


def test_predict_and_score(model_path, queries, tmp_path, capsys):
    query_path, output_path = write_table(tmp_path / "test.csv", queries), tmp_path / "out.csv"
    assert run_command("predict", model_path, query_path, "-o", output_path) == 0
    rows = pd.read_csv(output_path)
    assert list(rows) == ["file", "scan", "x_m", "y_m", "floor", "building", "radius_90_m"]
    errors_m = np.hypot(rows.x_m - queries.LONGITUDE, rows.y_m - queries.LATITUDE)
    assert errors_m.mean() < 2.5  # The nearest reference point is 2.83 m away.
    assert rows.floor.tolist() == queries.FLOOR.tolist()
    assert set(rows.building) == {2}

    rows.loc[0, "floor"] = 5
    write_table(output_path, rows[::-1])
    capsys.readouterr()
    assert run_command("score", output_path, query_path, "--json") == 0
    metrics = json.loads(capsys.readouterr().out)
    assert metrics["mean_m"] == pytest.approx(errors_m.mean())
    assert (metrics["floor_accuracy"], metrics["building_accuracy"]) == (15 / 16, 1)
    assert metrics["radius_coverage"] == np.mean(errors_m <= rows.radius_90_m)


def test_predict_does_not_import_torch(model_path, queries, tmp_path):
    script = "import sys, indoorlab.cli as cli; print(cli.main(), 'torch' in sys.modules)"
    arguments = [
        "predict",
        model_path,
        write_table(tmp_path / "test.csv", queries),
        "-o",
        tmp_path / "out.csv",
    ]
    assert subprocess.check_output([sys.executable, "-c", script, *arguments]) == b"0 False\n"


def test_all_forms_of_the_same_scans_give_the_same_rows(model_path, queries):
    readings = queries[ACCESS_POINTS]
    long_table = (
        readings.rename_axis("scan").reset_index().melt("scan", var_name="ap", value_name="rssi")
    )
    expected = indoorlab.predict(model_path, queries).loc[:, "x_m":]
    long_table = long_table[long_table.rssi < 0].sort_values("scan")
    dictionaries = [scan[scan < 0].to_dict() for _, scan in readings.iterrows()]
    reversed_columns = readings.iloc[:, ::-1].replace(100, np.nan)
    for data in (readings.to_numpy(), reversed_columns, long_table, dictionaries):
        pd.testing.assert_frame_equal(indoorlab.predict(model_path, data).loc[:, "x_m":], expected)
    with pytest.raises(indoorlab.InputError, match=r"expected \(scans, 12\)"):
        indoorlab.predict(model_path, readings.to_numpy()[:, 1:])


@pytest.mark.parametrize("scan", [np.full(12, 100), {}, {"WAP099": -50}])
def test_scan_without_readings_has_a_radius_that_spans_the_survey(model_path, scan):
    with pytest.warns(UserWarning) as records:
        assert indoorlab.predict(model_path, scan).radius_90_m[0] >= 20
    assert "1 of 1 scans detect none" in str(records[-1].message)


def test_unrecognised_table_names_both_forms(tmp_path):
    (path := tmp_path / "table.csv").write_text("home,office,u,v\n-50,-60,1,2\n")
    with pytest.raises(indoorlab.InputError, match=r"file,x_m,y_m.*\n.*not an RSSI table either"):
        indoorlab.train(path)


def test_score_requires_each_scan_once(model_path, queries):
    rows = indoorlab.predict(model_path, queries)
    with pytest.raises(indoorlab.InputError, match="no row for these scans of DataFrame: 1"):
        indoorlab.score(rows[1:], queries)
    with pytest.raises(indoorlab.InputError, match="scan 1 repeats row 1"):
        indoorlab.score(pd.concat([rows, rows[:1]]), queries)
    with pytest.raises(indoorlab.InputError, match="'16', not a scan"):
        indoorlab.score(rows, queries[:-1])
    with pytest.warns(UserWarning, match="partial score"):
        assert indoorlab.score(rows[1:], queries, partial=True)["n"] == 15


def test_degrees_and_floor_names_are_written_as_in_the_survey(tmp_path):
    def convert_table(table):
        return table[ACCESS_POINTS].assign(
            lon=10 + (table.LONGITUDE + 7500) / 78_847,
            lat=45 + (table.LATITUDE - 4864000) / 111_132,
            floor=table.FLOOR.map({-1: "B1", 0: "Lobby"}),
        )

    indoorlab.train(convert_table(simulate_table()), "wknn", trials=0).save(tmp_path / "model")
    queries = simulate_table(QUERY_POINTS, 1)
    rows = indoorlab.predict(tmp_path / "model", convert_table(queries))
    assert rows.floor.tolist() == ["B1"] * 8 + ["Lobby"] * 8
    errors_m = np.hypot(rows.x_m - queries.LONGITUDE - 7500, rows.y_m - queries.LATITUDE + 4864000)
    metrics = indoorlab.score(rows, convert_table(queries))
    assert metrics["mean_m"] == pytest.approx(errors_m.mean(), abs=1e-3)
    assert metrics["mean_m"] < 2.5
    assert metrics["floor_accuracy"] == 1


def test_plugin_gets_floors_and_reloads(tmp_path, capsys):
    (tmp_path / "nearest.py").write_text(PLUGIN_SOURCE)
    plugin, survey = f"{tmp_path}/nearest.py:Nearest", simulate_table()
    table_path = write_table(tmp_path / "survey.csv", survey)
    assert run_command("train", table_path, "--model", plugin, "-o", tmp_path / "model") == 0
    assert "of floors" in capsys.readouterr().out
    arguments = ["predict", tmp_path / "model", table_path, "-o", tmp_path / "out.csv"]
    assert run_command(*arguments) == 1
    assert run_command(*arguments, "--plugin", plugin) == 0
    metrics = indoorlab.score(tmp_path / "out.csv", table_path)
    assert (metrics["max_m"], metrics["floor_accuracy"]) == (0, 1)


def test_csi_model_of_an_rssi_table_still_predicts_and_scores(tmp_path):
    table = simulate_table().replace(100, -100).query("FLOOR == 0")
    table = table[ACCESS_POINTS].assign(x=table.LONGITUDE + 7500, y=table.LATITUDE - 4864000)
    table_path = write_table(tmp_path / "survey.csv", table)
    train_csi(table_path, "knn", trials=0, unit="db", compare=False).save(tmp_path / "model")
    metrics = indoorlab.score(indoorlab.predict(tmp_path / "model", table_path), table_path)
    assert metrics["captures"] == 20


def test_csi_options_are_rejected(model_path, queries, tmp_path, capsys):
    with pytest.raises(indoorlab.InputError, match="not an RSSI model"):
        indoorlab.follow(model_path)
    assert run_command("predict", model_path, "-") == 1
    assert "streams only CSI" in capsys.readouterr().err
    query_path, output_path = write_table(tmp_path / "test.csv", queries), tmp_path / "out.csv"
    assert run_command("predict", model_path, query_path, "--causal", "-o", output_path) == 1
    assert "takes no causal" in capsys.readouterr().err


def test_inspect(queries, tmp_path, capsys):
    assert run_command("inspect", write_table(tmp_path / "test.csv", queries)) == 0
    lines = capsys.readouterr().out.splitlines()
    assert {"scans: 16", "access_points: 12", "positions: 8", "floors: -1, 0"} <= set(lines)
    assert indoorlab.inspect(queries)["readings"] == (queries[ACCESS_POINTS] < 0).sum(axis=None)
