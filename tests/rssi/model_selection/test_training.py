"""Tests of training each RSSI model on a simulated survey."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from indoorlab.rssi.locator import Locator
from indoorlab.rssi.model_selection.cross_validation import compute_metrics
from indoorlab.rssi.model_selection.training import train_locator
from indoorlab.rssi.models import MODELS
from indoorlab.rssi.probe import simulate_survey

TRAIN, TEST = simulate_survey(120, seed=0), simulate_survey(200, seed=1)
CENTROID_ERROR_M = np.linalg.norm(TEST.positions - TRAIN.positions.mean(axis=0), axis=1).mean()


@pytest.fixture(scope="module")
def default_locator():
    return train_locator(TRAIN, "fusion", epochs=15)


def score_locator(locator):
    return compute_metrics(locator.estimate_positions(TEST.scans), TEST)


def test_default_model_beats_tuned_knn_with_a_calibrated_radius(default_locator):
    metrics = score_locator(default_locator)
    assert metrics["mean_m"] < score_locator(train_locator(TRAIN, "wknn", trials=3))["mean_m"]
    assert metrics["floor_accuracy"] > 0.95
    assert 0.85 < metrics["coverage"] < 0.99
    assert list(default_locator.report["errors"]) == ["fusion", "wknn", "1nn"]


def test_scan_without_readings_gets_a_radius_that_spans_the_site(default_locator):
    scans = replace(TEST.scans, rssi=np.full_like(TEST.scans.rssi[:1], np.nan))
    estimate = default_locator.estimate_positions(scans)
    assert (
        np.mean(np.linalg.norm(TEST.positions - estimate.position, axis=1) < estimate.radius) > 0.8
    )


def test_prediction_imports_neither_torch_nor_scipy(default_locator, tmp_path):
    default_locator.save(path := tmp_path / "site.model")
    script = (
        "import sys, numpy; from indoorlab.rssi.locator import Locator, Scans\n"
        "locator = Locator.load(sys.argv[1])\n"
        "locator.estimate_positions(Scans(locator.model.layout, numpy.full((1, 12), -60, 'f4')))\n"
        "assert not {'torch', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


@pytest.mark.parametrize("name", MODELS)
def test_saved_model_locates_scans_in_its_building_at_map_coordinates(name, tmp_path):
    def relabel_survey(survey):
        positions = survey.positions + 5e6
        return replace(
            survey, positions=positions, floors=survey.floors - 1, buildings=survey.floors + 7
        )

    train, test = relabel_survey(TRAIN[:120]), relabel_survey(TEST[:60])
    locator = train_locator(train, name, trials=0, epochs=8, compare=False)
    locator.save(path := tmp_path / "site.model")
    estimate = Locator.load(path).estimate_positions(test.scans)
    np.testing.assert_array_equal(estimate.radius, locator.estimate_positions(test.scans).radius)
    metrics = compute_metrics(estimate, test)
    assert metrics["mean_m"] < 0.5 * CENTROID_ERROR_M
    assert metrics["floor_accuracy"] > 0.85


@pytest.mark.parametrize("name", MODELS)
def test_three_points_suffice(name):
    locator = train_locator(TRAIN[:6], name, trials=0, epochs=1, compare=False)
    estimate = locator.estimate_positions(TEST.scans[:5])
    assert np.isfinite(estimate.position).all()
    assert (estimate.radius > 0).all()
