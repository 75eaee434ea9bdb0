"""Tests `indoorlab.train` and prediction with its result."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.csi.train import format_summary
from tests.helpers.csi_surveys import GRID_POSITIONS, write_random_survey, write_survey


@pytest.fixture(scope="module")
def survey_sheet_path(tmp_path_factory):
    return write_survey(tmp_path_factory.mktemp("room"), GRID_POSITIONS[:12], transmitters=range(4))


def train_with_cores(core_count, survey_sheet_path):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("INDOORLAB_CORES", str(core_count))
        return indoorlab.train(survey_sheet_path, trials=1, epochs=2)


@pytest.fixture(scope="module")
def model(survey_sheet_path):
    return train_with_cores(1, survey_sheet_path)


def test_summary_lists_the_best_baseline(model):
    errors = model.report["errors"]["unsurveyed"]
    best_baseline = min(("knn", "wknn", "forest"), key=lambda name: errors[name]["mean_m"])
    listed_models = [line.split()[0] for line in format_summary(model).splitlines()[1:4]]
    assert listed_models == ["robust", best_baseline, "centre"]


def test_saved_model_is_independent_of_core_count(model, survey_sheet_path, tmp_path):
    model.save(tmp_path / "one")
    train_with_cores(3, survey_sheet_path).save(tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()


def test_predict_imports_no_heavy_library(model, survey_sheet_path, tmp_path):
    model.save(tmp_path / "model")
    script = "import sys; from indoorlab.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["predict", tmp_path / "model", survey_sheet_path, "-o", tmp_path / "out.csv"]
    process = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert (tmp_path / "out.csv").exists()
    assert not {"torch", "pandas", "scipy", "lightgbm"} & set(process.stdout.split())


def test_predictions_are_independent_of_test_ground_truth(sheet_path):
    table, predictions = pd.read_csv(sheet_path), []
    table["role"] = np.where(table["session"] == "day3", "test", "")
    for shift_m in (0, 7.3):
        table.assign(x_m=table["x_m"] + shift_m * (table["role"] == "test")).to_csv(
            sheet_path, index=False
        )
        model = indoorlab.train(sheet_path, trials=2, epochs=2)
        predictions.append(indoorlab.predict(model, sheet_path, per_packet=True))
    pd.testing.assert_frame_equal(*predictions)


def test_single_link_amplitudes_train_with_large_coordinates(tmp_path):
    sheet_path = write_random_survey(tmp_path, link_count=1)
    for capture_path in tmp_path.glob("*.npy"):
        np.save(capture_path, np.abs(np.load(capture_path))[:, 0])
    table = pd.read_csv(sheet_path)
    table.assign(y_m=table["y_m"] + 5_400_000.25).to_csv(sheet_path, index=False)
    model = indoorlab.train(sheet_path, trials=0, epochs=10)
    assert indoorlab.score(indoorlab.predict(model, sheet_path), sheet_path)["mean_m"] < 0.01


def test_windowed_model_predicts_once_per_window(sheet_path):
    model = indoorlab.train(sheet_path, "confi", trials=0, epochs=1)
    predictions = indoorlab.predict(model, sheet_path.with_name("p0_0.npy"), per_packet=True)
    assert predictions["packet"].tolist() == list(range(3, 24))
