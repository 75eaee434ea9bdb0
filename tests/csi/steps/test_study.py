"""Tests the workflow's steps that prepare, tune and train on CSI."""

import json

import numpy as np
import pandas as pd
import pytest

import indoorlab
from tests.helpers.csi_study import run_study
from tests.helpers.csi_surveys import CELL_CENTRES, GRID_POSITIONS, write_survey


def test_single_capture_per_point_makes_folds_the_headline(tmp_path):
    results = run_study(write_survey(tmp_path), "cnn1d")
    headlines = [truth["headline"] for truth, _, _ in results.values()]
    assert headlines == ["unsurveyed", "later-packets", "random"]
    truth, header, arrays = results["held-out"]
    assert arrays["capture"].tolist() == np.repeat(range(20), 2).tolist()
    assert (arrays["position"].shape, len(header["runs"])) == ((2, 40, 2), 10)
    capture_positions = [(capture["x_m"], capture["y_m"]) for capture in truth["captures"]]
    true_positions = np.array(capture_positions)[arrays["capture"]]
    # A fold cannot predict the reference point that it holds out.
    assert np.linalg.norm(arrays["best"][0] - true_positions, axis=1).min() >= 1
    secondary_settings = json.loads((tmp_path / "beside.json").read_text())["best"]
    assert secondary_settings.items() <= results["random"][1]["settings"].items()


def test_points_with_test_role_are_the_headline_and_all_others_train(tmp_path):
    survey_table = pd.read_csv(write_survey(tmp_path))
    test_table = pd.read_csv(sheet_path := write_survey(tmp_path, CELL_CENTRES))
    pd.concat([survey_table, test_table.assign(role="test")]).to_csv(sheet_path, index=False)
    truth, header, arrays = run_study(sheet_path, "cnn1d")["held-out"]
    assert (truth["headline"], arrays["position"].shape) == ("unsurveyed", (2, 24, 2))
    assert set(arrays["capture"]) == set(range(20, 32))
    assert len(indoorlab.load(header["runs"][0]["file"]).model.points) == 20


def test_survey_without_secondary_split_gives_empty_results(tmp_path):
    results = run_study(
        write_survey(tmp_path, GRID_POSITIONS[:3], days=range(3)), "knn", seed_count=1
    )
    truth, header, arrays = results["beside"]
    assert (truth["headline"], header["runs"], arrays["position"].shape) == ("", [], (1, 0, 2))
    with pytest.raises(indoorlab.InputError, match="the study has no test data"):
        run_study(write_survey(tmp_path, GRID_POSITIONS[:3]), "knn")
