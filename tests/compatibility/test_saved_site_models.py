"""Site models saved in format versions 1 and 2 still locate traces.

v2-site-0.2.0.model was saved by release 0.2.0, and v2-site-0.2.0-predictions.csv holds that
release's predictions in each mode.
"""

import warnings

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab.core import serialization
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.radio.radio_map import RadioMap
from tests.helpers.paths import SAVED_MODELS_DIRECTORY


@pytest.fixture(scope="module")
def held_out_paths(mall_directory):
    """The traces of floor F1 after the first 14, on which all saved models were fitted."""
    return sorted(mall_directory.glob("F1/*/*.txt"))[14:]


@pytest.mark.parametrize("version", [1, 2])
def test_saved_model_locates_traces_without_warnings(mall_directory, held_out_paths, version):
    path = SAVED_MODELS_DIRECTORY / f"v{version}-site.model"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rows = indoorlab.locate(path, *held_out_paths, waypoints=True)
    true_positions = np.vstack([read_trace(path).walk.waypoints for path in held_out_paths])
    assert serialization.read_format_version(path) == version
    assert np.linalg.norm(rows[["x", "y"]] - true_positions, axis=1).mean() < 1


@pytest.mark.filterwarnings("ignore:partial score")
def test_version_1_model_scores_below_threshold(mall_directory, held_out_paths):
    model_path = SAVED_MODELS_DIRECTORY / "v1-site.model"
    predictions = indoorlab.locate(model_path, *held_out_paths, waypoints=True)
    assert indoorlab.score(predictions, mall_directory, partial=True)["score_m"] < 1.5


@pytest.mark.parametrize(
    ("mode", "options", "tolerance_m"),
    [
        ("waypoints", {"waypoints": True}, 0.05),  # the search now removes the phone's gain
        ("no-waypoints", {}, 0.05),
        ("causal", {"causal": True}, 0.01),  # the filter rounds differently
    ],
)
def test_version_2_model_reproduces_recorded_predictions(
    tmp_path, held_out_paths, mode, options, tolerance_m
):
    table = pd.read_csv(SAVED_MODELS_DIRECTORY / "v2-site-0.2.0-predictions.csv", index_col="mode")
    expected = table.loc[mode].reset_index(drop=True)
    original_path = SAVED_MODELS_DIRECTORY / "v2-site-0.2.0.model"
    indoorlab.load(original_path).save(resaved_path := tmp_path / "resaved.model")
    for model_path in (original_path, resaved_path):
        actual = indoorlab.locate(model_path, *held_out_paths[:3], **options)
        pd.testing.assert_frame_equal(actual[list(expected)], expected, atol=tolerance_m, rtol=0)


def test_saved_radio_maps_are_loaded_without_fitting(tmp_path, held_out_paths, monkeypatch):
    model = indoorlab.load(SAVED_MODELS_DIRECTORY / "v2-site-0.2.0.model")
    expected = indoorlab.locate(model, held_out_paths[0])
    model.save(tmp_path / "resaved.model")
    monkeypatch.delattr(RadioMap, "from_survey")
    actual = indoorlab.locate(tmp_path / "resaved.model", held_out_paths[0])
    pd.testing.assert_frame_equal(actual, expected, atol=1e-3, rtol=0)


def test_version_1_model_reproduces_track_and_approximates_positions(held_out_paths):
    """The expected values are from release 0.1.0, which used a different search algorithm."""
    model = indoorlab.load(SAVED_MODELS_DIRECTORY / "v1-site.model")
    walk, (site,) = read_trace(held_out_paths[0]).walk, model.sites.values()
    track_positions = site.tracker(walk.trace).interpolate(walk.times)[1:4]
    np.testing.assert_allclose(
        track_positions, [[9.54, 1.662], [5.917, 2.79], [-4.021, 3.366]], atol=0.002
    )
    search_positions = indoorlab.locate(model, held_out_paths[0], waypoints=False)[["x", "y"]][1:4]
    np.testing.assert_allclose(
        search_positions, [[64.202, 22.54], [60.887, 23.723], [50.882, 24.115]], atol=1.5
    )


@pytest.mark.parametrize("version", [1, 2])
def test_saved_model_flags_walks_of_unsurveyed_floors(mall_directory, version):
    paths = (
        sorted(mall_directory.glob("F2/*/*.txt"))[:3]
        + sorted(mall_directory.glob("B1/*/*.txt"))[:3]
    )
    with pytest.warns(UserWarning, match="out of distribution for the survey") as warning_records:
        indoorlab.locate(SAVED_MODELS_DIRECTORY / f"v{version}-site.model", *paths)
    assert len(warning_records) >= 5
