"""Tests prediction when a surveyed transmitter is missing."""

import numpy as np
import pandas as pd
import pytest

import indoorlab
from tests.helpers.csi_surveys import GRID_POSITIONS, write_survey


@pytest.mark.parametrize("name", ["knn", "robust"])
def test_missing_transmitter_is_imputed_with_a_warning(tmp_path, name):
    sheet_path = write_survey(tmp_path, days=(0, 1), transmitters=range(3))
    indoorlab.train(sheet_path, name, trials=0, epochs=6).save(model_path := tmp_path / "model")
    query_sheet_path = write_survey(tmp_path, days=[2], transmitters=range(3), name="b.csv")
    table = pd.read_csv(query_sheet_path)
    complete_predictions = indoorlab.predict(model_path, query_sheet_path)
    table[table["transmitter"] != "ap0"].to_csv(query_sheet_path, index=False)
    with pytest.warns(UserWarning, match="no packets from transmitter 'ap0'") as caught_warnings:
        predictions = indoorlab.predict(model_path, query_sheet_path)
    assert len(caught_warnings) == len(predictions) == len(GRID_POSITIONS)
    errors = np.linalg.norm(predictions[["x_m", "y_m"]].to_numpy() - GRID_POSITIONS, axis=1)
    assert errors.mean() < 0.2
    assert predictions["radius_90_m"].mean() >= 0.95 * complete_predictions["radius_90_m"].mean()
