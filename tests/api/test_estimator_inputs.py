"""Tests the forms of `X`, `y` and `positions` that the estimators and `train` accept."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import indoorlab
from tests.helpers.rssi_tables import ACCESS_POINTS, simulate_table
from tests.helpers.walks import simulate_positions, simulate_walks

TABLE = simulate_table(repeat_count=1)
RSSI, X_M, Y_M = TABLE[ACCESS_POINTS], TABLE["LONGITUDE"] + 7500, TABLE["LATITUDE"] - 4864000
POSITIONS = np.column_stack([X_M, Y_M])
# The columns of `y`, and a change to them that is 3 m.
TARGETS = {
    "floor first": ({"floor": TABLE["FLOOR"], "y": Y_M, "x": X_M}, [0, 3, 0]),
    "centimetres": ({"x_cm": 100 * X_M, "y_cm": 100 * Y_M}, [300, 0]),
    "degrees": ({"lat": 51.5 + Y_M / 111e3, "lon": X_M / 70e3 - 2}, [3 / 111_260, 0]),
}


@pytest.mark.parametrize("name", TARGETS)
def test_named_targets_are_predicted_in_their_own_order_and_units(name):
    columns, offset = TARGETS[name]
    y = pd.DataFrame(columns)
    regressor = indoorlab.RssiRegressor("1nn").fit(RSSI, y)
    assert_allclose(regressor.predict(RSSI), y, rtol=0, atol=1e-8)
    assert regressor.score(RSSI, y + offset) == pytest.approx(-3, abs=0.01)
    assert regressor.score(RSSI, y.to_numpy() + offset) == pytest.approx(-3, abs=0.01)
    assert regressor.feature_names_in_.tolist() == ACCESS_POINTS


def test_unknown_target_column_is_rejected():
    with pytest.raises(indoorlab.InputError, match="y: 'speed' is not a coordinate"):
        indoorlab.RssiRegressor("1nn").fit(RSSI, pd.DataFrame({"x": X_M, "y": Y_M, "speed": 1}))


@pytest.mark.parametrize(
    ("train_rssi", "test_rssi"),
    [
        ([row[row < 0].to_dict() for _, row in RSSI.iterrows()], RSSI),
        (csr_array(RSSI.clip(upper=0).to_numpy()), pd.DataFrame(RSSI.to_numpy())),
    ],
    ids=["dictionaries", "sparse matrix"],
)
def test_scans_in_other_containers_are_located(train_rssi, test_rssi):
    model = indoorlab.train(train_rssi, "1nn", positions=POSITIONS, compare=False)
    assert_allclose(indoorlab.predict(model, test_rssi)[["x_m", "y_m"]], POSITIONS)


def test_walk_takes_named_positions_with_unknown_rows():
    walk = simulate_walks(simulate_positions(240) * [1, 0.1] + [100, 0])
    positions = pd.DataFrame({"y_cm": walk.positions[:, 1], "x_cm": walk.positions[:, 0]}) * 100
    positions.iloc[:3] = np.nan
    csi = walk.packets.csi
    model = indoorlab.train(csi, "centre", positions=positions, trials=0, compare=False)
    assert_allclose(indoorlab.predict(model, csi)[["x_m", "y_m"]], [[103, 0.4]], atol=0.7)
    with pytest.raises(indoorlab.InputError, match="bytes or text, not ndarray"):
        indoorlab.follow(model).feed(csi)
