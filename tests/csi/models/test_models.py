"""Tests fitting, prediction and serialization across the built-in CSI models."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from indoorlab.core import serialization
from indoorlab.csi.data.packets import Survey
from indoorlab.csi.inference import locator
from indoorlab.csi.models import MODELS
from indoorlab.csi.steps import study
from tests.helpers.csi_surveys import (
    GRID_POSITIONS,
    load_dataset,
    simulate_csi,
    write_random_survey,
)
from tests.helpers.model_fitting import fit_model, make_survey


def zero_first_link(csi):
    csi[:, :, 0] = 0
    return csi


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["robust", "wknn", "forest"])
@pytest.mark.parametrize(
    ("positions", "transform"),
    [
        (GRID_POSITIONS[:2], np.copy),
        (GRID_POSITIONS[:4], np.copy),  # The points are collinear.
        (GRID_POSITIONS, zero_first_link),
        (GRID_POSITIONS, np.ones_like),
        (GRID_POSITIONS, lambda csi: csi[:, :1]),  # Each point has one packet.
    ],
)
def test_degenerate_survey_gives_predictions_within_its_bounds(name, positions, transform):
    shifted_positions = np.add(positions, (500_000, 4_000_000))
    survey = make_survey(
        transform(np.array([simulate_csi(position) for position in positions])), shifted_positions
    )
    estimate = fit_model(name, survey, survey, trees=5, epochs=1).estimate_positions(survey.packets)
    assert np.isfinite(estimate.radius).all()
    assert (
        np.abs(estimate.position - shifted_positions.mean(axis=0))
        <= np.ptp(shifted_positions, axis=0) / 2 + 1e-6
    ).all()


FAST_SETTINGS = {"epochs": 4, "learning_rate": 0.002}


@pytest.fixture(scope="module")
def dataset_and_truth(tmp_path_factory):
    survey_dataset, true_positions = load_dataset(
        write_random_survey(tmp_path_factory.mktemp("room"))
    )
    return survey_dataset, true_positions[survey_dataset.test.capture_indices]


def compute_mean_error(model, survey_dataset, true_positions):
    return model.estimate_positions(survey_dataset.test).compute_errors(true_positions).mean()


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"centre"}))
def test_model_learns_and_round_trips_through_a_file(dataset_and_truth, name, tmp_path):
    survey_dataset, true_positions = dataset_and_truth
    # The points differ only in their spectra, which the boosted trees ignore by default.
    model = fit_model(
        name,
        survey_dataset.train,
        survey_dataset.validation,
        **FAST_SETTINGS,
        inputs="all",
        fading_db=0,
    )
    assert compute_mean_error(model, survey_dataset, true_positions) < 0.1
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        locator.Locator.load(tmp_path / "model").model.predict_raw(survey_dataset.test),
        model.model.predict_raw(survey_dataset.test),
    )


@pytest.mark.parametrize("name", ["knn", "mhsa-ec", "robust"])
def test_shuffled_labels_give_chance_level_error(dataset_and_truth, name):
    survey_dataset, true_positions = dataset_and_truth
    rng = np.random.default_rng(0)
    train, validation = (
        Survey(survey.packets, rng.permutation(survey.positions))
        for survey in (survey_dataset.train, survey_dataset.validation)
    )
    centroid_model = fit_model("centre", train, validation)
    model = fit_model(name, train, validation, **FAST_SETTINGS)
    centroid_error_m = compute_mean_error(centroid_model, survey_dataset, true_positions)
    assert compute_mean_error(model, survey_dataset, true_positions) > 0.7 * centroid_error_m


def test_knn_matches_scikit_learn(dataset_and_truth):
    survey_dataset, _ = dataset_and_truth
    train = Survey(
        survey_dataset.train.packets,
        np.random.default_rng(0).permutation(survey_dataset.train.positions),
    )
    model = fit_model("knn", train, survey_dataset.validation, neighbours=7, scaling="none")
    feature_matrices = [
        np.abs(packets.csi).reshape(len(packets), -1)
        for packets in (train.packets, survey_dataset.test)
    ]
    labels = model.model.compute_labels(train)
    sklearn_model = KNeighborsClassifier(7).fit(feature_matrices[0], labels)
    np.testing.assert_allclose(
        model.model.predict_raw(survey_dataset.test),
        sklearn_model.predict_proba(feature_matrices[1]),
    )


def test_stalled_training_is_retried_at_the_papers_learning_rate(dataset_and_truth, tmp_path):
    survey_dataset, true_positions = dataset_and_truth
    survey_dataset.save(dataset_path := str(tmp_path / "dataset"))
    (tmp_path / "tuned").write_text('{"best": {"learning_rate": 5.0}}')
    output_path = tmp_path / "cnn1d.predictions"
    study.train_model(
        dataset_path, [tmp_path / "tuned"], "cnn1d", {"epochs": 6}, 100, 1, "cpu", "", output_path
    )
    header, arrays = serialization.read_arrays(output_path, "prediction file")
    assert header["runs"][0]["file"].endswith("seed0-slower.model")
    assert np.linalg.norm(arrays["position"] - true_positions, axis=2).mean() < 0.1
