"""Tests the estimators, and the functions on arrays, DataFrames, captures and estimator objects."""

import ast
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import indoorlab
from tests.helpers.capture_builders import build_intel_record, draw_csi
from tests.helpers.csi_surveys import GRID_POSITIONS, simulate_csi, write_survey
from tests.helpers.rssi_tables import ACCESS_POINTS, simulate_table


def simulate_csi_arrays(day=0):
    csi = np.concatenate([simulate_csi(point, day=day, packet_count=4) for point in GRID_POSITIONS])
    return csi, np.repeat(GRID_POSITIONS, 4, axis=0)


def simulate_rssi_arrays(seed=0):
    table = simulate_table(seed=seed)
    return table[ACCESS_POINTS].to_numpy(), table[["LONGITUDE", "LATITUDE", "FLOOR"]].to_numpy()


def test_dir_and_type_checkers_see_every_public_name():
    imported_names = {
        alias.name
        for node in ast.walk(ast.parse(inspect.getsource(indoorlab)))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("indoorlab")
        for alias in node.names
    }
    public_names = {name for name in dir(indoorlab) if not name.startswith("_")}
    assert public_names == imported_names == set(indoorlab.__all__)
    assert all(callable(getattr(indoorlab, name)) for name in public_names)


def test_rssi_regressor_in_cross_validation():
    rssi, targets = simulate_rssi_arrays()
    regressor = indoorlab.RssiRegressor("wknn", trials=0)
    folds = list(GroupKFold(3).split(rssi, groups=np.arange(len(rssi)) // 2))
    scores = cross_val_score(regressor, rssi, targets, cv=folds, error_score="raise")
    train_rows, test_rows = folds[0]
    pipeline = make_pipeline(clone(regressor)).fit(rssi[train_rows], targets[train_rows])
    residuals = pickle.loads(pickle.dumps(pipeline)).predict(rssi[test_rows]) - targets[test_rows]
    assert scores[0] == pytest.approx(-np.hypot(*residuals[:, :2].T).mean())
    assert scores.min() > -6  # The centroid's error is 6.9 m.
    assert not residuals[:, 2].any()
    with pytest.raises(ValueError, match="not fitted"):
        regressor.predict(rssi)


def test_grid_search_reaches_the_inner_estimator():
    rssi, targets = simulate_rssi_arrays()
    regressor = indoorlab.RssiRegressor(KNeighborsRegressor())
    grid = {"model__n_neighbors": [20, 1]}
    search = GridSearchCV(regressor, grid, cv=KFold(2, shuffle=True, random_state=0), refit=False)
    assert search.fit(rssi, targets[:, :2]).best_params_ == {"model__n_neighbors": 1}
    restored_regressor = pickle.loads(pickle.dumps(regressor.fit(rssi, targets)))
    assert_array_equal(restored_regressor.predict(rssi), regressor.predict(rssi))


def test_csi_regressor_in_cross_validation():
    csi, positions = simulate_csi_arrays()
    regressor = indoorlab.CsiRegressor("knn", trials=0)
    folds = [(np.arange(0, 80, 2), np.arange(1, 80, 2))]
    assert cross_val_score(regressor, csi, positions, cv=folds, error_score="raise")[0] > -0.5
    later_csi, _ = simulate_csi_arrays(day=1)
    predictions = regressor.fit(csi, positions).predict(later_csi)
    assert_array_equal(regressor.predict(later_csi[::-1]), predictions[::-1])
    later_csi[3] = np.nan
    with pytest.raises(indoorlab.InputError, match="1 packets are unusable"):
        regressor.predict(later_csi)


@pytest.mark.parametrize("signal", ["rssi", "csi"])
def test_train_with_an_estimator_object(tmp_path, signal):
    samples, targets = simulate_rssi_arrays() if signal == "rssi" else simulate_csi_arrays()
    estimator = KNeighborsRegressor(1)
    indoorlab.train(samples, estimator, positions=targets, compare=False).save(tmp_path / "model")
    assert not hasattr(estimator, "n_features_in_")  # only its copies were fitted
    with pytest.raises(indoorlab.InputError, match="KNeighborsRegressor"):
        indoorlab.load(tmp_path / "model")
    model = indoorlab.load(tmp_path / "model", plugin=estimator)
    rows = indoorlab.predict(model, samples, per_packet=signal == "csi")
    assert indoorlab.score(rows, targets)["max_m"] == 0


def test_captures_give_the_same_model_as_their_files(tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / f"{index}.dat" for index in range(12)]
    for path in paths:
        channel = draw_csi(rng, 30, 3, 1)
        records = (
            build_intel_record(channel + draw_csi(rng, 30, 3, 1, max_value=5)) for _ in range(6)
        )
        path.write_bytes(b"".join(records))
    positions = np.array(GRID_POSITIONS[:12])
    sheet = pd.DataFrame({"file": paths, "x": positions[:, 0], "y": positions[:, 1]})
    captures = list(map(indoorlab.read_capture, paths))
    options = {"trials": 0, "compare": False}
    file_model = indoorlab.train(sheet, "knn", **options)
    memory_model = indoorlab.train(captures, "knn", positions=positions, **options)
    assert memory_model.model.layout == file_model.model.layout
    columns = ["x_m", "y_m", "radius_90_m"]
    expected = indoorlab.predict(file_model, *paths)[columns]
    assert_allclose(indoorlab.predict(memory_model, *paths)[columns], expected)
    assert_allclose(indoorlab.predict(file_model, captures)[columns], expected)
    assert indoorlab.inspect(captures[0])["format"] == indoorlab.inspect(paths[0])["format"]


def test_sheet_as_a_data_frame_is_relative_to_the_working_directory(tmp_path, monkeypatch):
    sheet = pd.read_csv(write_survey(tmp_path))
    monkeypatch.chdir(tmp_path)
    rows = indoorlab.predict(indoorlab.train(sheet, "knn", trials=0, compare=False), sheet)
    assert indoorlab.score(rows, sheet) == indoorlab.score(rows, "sheet.csv")


def test_score_arrays():
    metrics = indoorlab.score([[3, 4, 1], [1, 1, 2]], np.array([[0, 0, 1], [1, 1, 1]]))
    assert (metrics["mean_m"], metrics["floor_accuracy"]) == (2.5, 0.5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([-np.ones((9, 4))], {}, "needs positions="),
        ([-np.ones((9, 4)), np.ones((9, 2))], {}, "as positions="),
        ([-np.ones((9, 4))], {"positions": np.ones((8, 2))}, "9 scans, but 8 positions"),
        ([np.ones((9, 2, 30))], {"positions": np.ones((8, 2))}, r"\(9, 2\)"),
        ([np.ones((9, 4))], {"positions": np.ones((9, 2))}, "at least 8 subcarriers"),
    ],
)
def test_invalid_arrays(arguments, options, message):
    with pytest.raises(indoorlab.InputError, match=message):
        indoorlab.train(*arguments, **options)
