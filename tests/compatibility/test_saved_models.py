"""Tests that saved CSI models of every format version load and predict.

In tests/data/saved_models, v1-predictions.csv holds the predictions of release 0.1.0 and
v2-predictions.csv those of release 0.2.0. Never regenerate them with later code. The version 2
models were trained on small surveys from `write_survey`, with narrow networks to limit file size.
"""

import pandas as pd
import pytest

import indoorlab
from indoorlab.core import serialization
from tests.helpers.csi_surveys import write_random_survey, write_survey
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

VERSION_2_MODELS = [
    "centre",
    "knn",
    "wknn",
    "forest",
    "cnn1d",
    "confi",
    "mhsa",
    "mhsa-ec",
    "robust",
]
PREDICTION_COLUMNS = ["file", "x_m", "y_m", "radius_90_m"]


def write_query_survey(directory, missing_transmitter=False):
    """Write three recordings. With `missing_transmitter`, the second one lacks `ap0`."""
    positions = [(0.0, 1.0), (0.5, 0.5), (1.0, 2.5)]
    sheet_path = write_survey(directory, positions, days=[3], transmitters=(0, 1))
    if missing_transmitter:
        pd.read_csv(sheet_path).drop(index=2).to_csv(sheet_path, index=False)
    return sheet_path


def write_single_link_survey(directory):
    return write_random_survey(directory, session_count=1, packet_count=4, link_count=1, seed=1)


def read_expected_predictions(version, name):
    table = pd.read_csv(SAVED_MODELS_DIRECTORY / f"v{version}-predictions.csv", index_col="model")
    return table.loc[f"v{version}-{name}"]


def assert_predictions_equal(actual, expected):
    """Assert that the rows name the same files, and that their values agree within 2 mm."""
    expected = expected[PREDICTION_COLUMNS].reset_index(drop=True)
    pd.testing.assert_frame_equal(actual[PREDICTION_COLUMNS], expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("name", "write_sheet"),
    [
        ("robust", write_single_link_survey),
        ("knn", write_query_survey),
        ("mhsa-ec", write_query_survey),
    ],
)
def test_version_1_model_reproduces_recorded_predictions(tmp_path, name, write_sheet):
    sheet_path, expected = write_sheet(tmp_path), read_expected_predictions(1, name)
    original_path = SAVED_MODELS_DIRECTORY / f"v1-{name}.model"
    indoorlab.load(original_path).save(resaved_path := tmp_path / "resaved.model")
    for model_path in (original_path, resaved_path):
        assert_predictions_equal(indoorlab.predict(model_path, sheet_path), expected)


@pytest.mark.filterwarnings("ignore:.*no packets from transmitter 'ap0'")
@pytest.mark.parametrize("missing_transmitter", [False, True])
@pytest.mark.parametrize("name", VERSION_2_MODELS)
def test_version_2_model_reproduces_recorded_predictions(tmp_path, name, missing_transmitter):
    sheet_path = write_query_survey(tmp_path, missing_transmitter)
    table = read_expected_predictions(2, name)
    expected_tables = table.groupby(["missing_transmitter", "per_packet"])
    original_path = SAVED_MODELS_DIRECTORY / f"v2-{name}.model"
    assert serialization.read_format_version(original_path) == 2
    indoorlab.load(original_path).save(resaved_path := tmp_path / "resaved.model")
    for per_packet in (False, True):
        expected = expected_tables.get_group((missing_transmitter, per_packet))
        for model_path in (original_path, resaved_path):
            actual = indoorlab.predict(model_path, sheet_path, per_packet=per_packet)
            assert_predictions_equal(actual, expected)


def test_version_1_model_locates_its_survey(tmp_path):
    sheet_path = write_random_survey(tmp_path, link_count=1)
    predictions = indoorlab.predict(SAVED_MODELS_DIRECTORY / "v1-robust.model", sheet_path)
    assert indoorlab.score(predictions, sheet_path)["mean_m"] == 0


def test_version_1_model_rejects_missing_transmitter(tmp_path):
    sheet_path = write_query_survey(tmp_path, missing_transmitter=True)
    with pytest.raises(indoorlab.InputError, match="'ap0'; retrain the model"):
        indoorlab.predict(SAVED_MODELS_DIRECTORY / "v1-knn.model", sheet_path)
