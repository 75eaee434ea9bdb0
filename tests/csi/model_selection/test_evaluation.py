"""Tests the protocols, errors and radii that `indoorlab.train` reports."""

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.csi.train import format_summary
from tests.helpers.csi_surveys import CELL_CENTRES, GRID_POSITIONS, write_survey

ALL_TRANSMITTERS = range(4)


@pytest.mark.parametrize("name", ["knn", "robust"])
def test_reported_error_and_radius_generalise_to_unsurveyed_points(tmp_path, name):
    model = indoorlab.train(
        write_survey(tmp_path, transmitters=ALL_TRANSMITTERS), name, trials=2, epochs=6
    )
    assert list(model.report["errors"]) == ["unsurveyed"]
    reported_metrics = model.report["errors"]["unsurveyed"][name]
    assert (reported_metrics["n"], len(model.model.points)) == (20 * 12, 20)
    assert "240 packets at 20 points" in format_summary(model)

    query_sheet_path = write_survey(
        tmp_path, CELL_CENTRES, transmitters=ALL_TRANSMITTERS, name="new.csv"
    )
    predictions = indoorlab.predict(model, query_sheet_path)
    # There is one prediction per recording.
    errors = np.linalg.norm(predictions[["x_m", "y_m"]].to_numpy() - CELL_CENTRES, axis=1)
    assert 0.5 < reported_metrics["mean_m"] / errors.mean() < 2.5
    assert np.mean(errors <= predictions["radius_90_m"]) >= 0.8


@pytest.mark.filterwarnings("error::UserWarning")
def test_small_remeasured_later_session_is_the_primary_protocol(tmp_path):
    first_session = pd.read_csv(write_survey(tmp_path))
    second_session = pd.read_csv(sheet_path := write_survey(tmp_path, GRID_POSITIONS[:3], days=[1]))
    pd.concat([first_session, second_session.assign(x_m=second_session["x_m"] + 0.003)]).to_csv(
        sheet_path, index=False
    )
    model = indoorlab.train(sheet_path, "knn")
    assert model.report["points"] == {"later-sessions": 3, "unsurveyed": 20}
    assert list(model.report["errors"]) == ["later-sessions", "unsurveyed"]
    assert model.report["errors"]["later-sessions"]["knn"]["mean_m"] < 0.3
    assert len(model.model.points) == 20


def test_repeated_captures_of_one_session_are_the_secondary_protocol(tmp_path):
    sheet_path = write_survey(tmp_path, days=(0, 1))
    pd.read_csv(sheet_path).drop(columns="session").to_csv(sheet_path, index=False)
    model = indoorlab.train(sheet_path, "knn")
    assert list(model.report["errors"]) == ["unsurveyed", "other-captures"]


def test_three_point_survey_falls_back_to_later_packets(tmp_path):
    with pytest.warns(UserWarning, match="needs at least 4 training points.*leaks"):
        model = indoorlab.train(write_survey(tmp_path, GRID_POSITIONS[:3]), "knn")
    assert list(model.report["errors"]) == ["later-packets"]
