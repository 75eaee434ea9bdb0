"""Tests hyperparameter search on a CSI network."""

import pytest

from indoorlab.csi.model_selection import fitting
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.probe.rooms import POINTS, build_layout, simulate_survey


def test_pruned_trial_stops_early_and_is_never_selected():
    train, validation = (
        simulate_survey(POINTS, 4, build_layout(2, 8), session) for session in (0, 1)
    )
    model_config = fitting.ModelConfig("cnn1d", {"epochs": 8, "patience": 8}, {})
    trials = fitting.search_hyperparameters(model_config, train, validation, 6, TrainingRun())
    assert {len(trial["errors"]) < 8 for trial in trials if trial["stopped"]} == {True}
    assert {len(trial["errors"]) for trial in trials if not trial["stopped"]} == {8}
    assert not min(trials, key=lambda trial: trial["loss"])["stopped"]


def test_joint_search_scores_each_trial_by_the_mean_error_of_its_models():
    train, validation = (
        simulate_survey(POINTS + 0.3 * session, 4, build_layout(2, 8), session)
        for session in (0, 1)
    )
    configs = [fitting.ModelConfig("wknn", {}, {}), fitting.ModelConfig("centre", {}, {})]
    (trial,) = fitting.search_hyperparameters(
        configs[0], train, validation, 1, TrainingRun(), joint_configs=configs
    )
    errors_m = [
        fitting.fit_locator(config, train, validation, TrainingRun()).validation_m
        for config in configs
    ]
    assert errors_m[0] != errors_m[1]
    assert trial["loss"] == pytest.approx(sum(errors_m) / 2)
