"""Tests detection of out-of-distribution captures."""

import warnings

import numpy as np
import pytest

import indoorlab
from tests.helpers.csi_surveys import GRID_POSITIONS, simulate_csi, write_survey

NOISE = np.random.default_rng(0).normal(size=(30, 2, 24, 2)) @ [1, 1j]
OUT_OF_DISTRIBUTION_CSI = {
    "white-noise": 25 * NOISE,
    "another-building": simulate_csi((2, 2), path_count=12),
    "far-away": simulate_csi((2, 2)) / 30,
}


@pytest.fixture(scope="module", params=["knn", "robust"])
def model_path(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("room")
    indoorlab.train(write_survey(directory), request.param, trials=0, epochs=3).save(
        directory / "model"
    )
    return directory / "model"


@pytest.mark.parametrize("name", OUT_OF_DISTRIBUTION_CSI)
@pytest.mark.parametrize("per_packet", [False, True])
def test_out_of_distribution_capture_warns_and_gets_wide_radius(
    model_path, tmp_path, name, per_packet
):
    np.save(capture_path := tmp_path / f"{name}.npy", OUT_OF_DISTRIBUTION_CSI[name])
    with pytest.warns(UserWarning, match=f"{name}.npy: is out of distribution"):
        predictions = indoorlab.predict(model_path, capture_path, per_packet=per_packet)
    assert predictions["radius_90_m"].min() >= 5  # The survey's diagonal is 5 m.


def test_false_positive_rate_is_low_for_new_days_and_positions(model_path, tmp_path):
    positions = GRID_POSITIONS + [(x + 0.5, y + 0.5) for x in range(4) for y in range(3)]
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", UserWarning)
        predictions = indoorlab.predict(model_path, write_survey(tmp_path, positions, days=(1, 2)))
    assert len(caught_warnings) < 0.05 * len(predictions)
