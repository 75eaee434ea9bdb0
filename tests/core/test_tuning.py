"""Tests hyperparameter search and median pruning."""

import math

import pytest

from indoorlab.core import tuning

COMPLETED_TRIAL_ERRORS = [[9, 4, 6, 1], [9, 6, 5, 2], [9, 8]]  # The last one stopped early.


@pytest.mark.parametrize(
    ("validation_errors", "max_epochs", "expected"),
    [
        pytest.param([9, 7], 8, True, id="worse than the median of 4, 6 and 8"),
        pytest.param([9, 6], 8, False, id="equal to the median"),
        pytest.param([9, 5, 20], 8, False, id="best epoch is compared"),
        pytest.param([9, 7], 12, False, id="during warm-up"),
        pytest.param([9, 7], 2, False, id="at the last epoch"),
        pytest.param([math.nan, math.nan], 8, True, id="diverged"),
    ],
)
def test_median_pruner_matches_hand_calculation(validation_errors, max_epochs, expected):
    pruner = tuning.MedianPruner(COMPLETED_TRIAL_ERRORS)
    assert pruner.should_prune(validation_errors, max_epochs) == expected


def test_search_with_pruning_resumes_to_the_same_trials(tmp_path):
    def run_trial(settings, pruner):
        errors = [abs(settings["a"] - 8) + 1 / epoch for epoch in range(1, 9)]
        epoch_count = next(
            (epoch for epoch in range(1, 9) if pruner.should_prune(errors[:epoch], 8)), 8
        )
        return errors[epoch_count - 1]

    search_args = run_trial, {"a": list(range(12))}, {"a": 5}
    trials = tuning.tune_with_pruning(*search_args, 12)
    assert tuning.get_best_settings(trials) == {"a": 8}
    assert sum(len(trial["errors"]) for trial in trials) <= 12 * 8 / 2
    tuning.tune_with_pruning(*search_args, 5, tmp_path / "journal")
    assert tuning.tune_with_pruning(*search_args, 12, tmp_path / "journal") == trials


def test_tpe_search_is_resumable_and_never_repeats_settings(tmp_path):
    calls = []

    def compute_loss(settings):
        calls.append(settings)
        return abs(settings["a"] - 8) + (settings["b"] == "x")

    search_args = compute_loss, {"a": list(range(12)), "b": ["x", "y"]}, {"a": 0, "b": "x"}
    trials = tuning.tune_hyperparameters(*search_args, 10)
    assert [trial["source"] for trial in trials] == ["start", "random", "random"] + ["tpe"] * 7
    assert len({str(settings) for settings in calls}) == 10
    assert compute_loss(tuning.get_best_settings(trials)) <= 1
    tuning.tune_hyperparameters(*search_args, 4, tmp_path / "journal")
    calls.clear()
    assert tuning.tune_hyperparameters(*search_args, 10, tmp_path / "journal") == trials
    assert len(calls) == 6
