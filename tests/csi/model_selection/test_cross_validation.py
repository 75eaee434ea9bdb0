"""Tests cross-validation over held-out reference points."""

import numpy as np

from indoorlab.csi.data import dataset
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.model_selection.cross_validation import CrossValidator
from indoorlab.csi.models.base import TrainingRun
from tests.helpers.csi_surveys import load_dataset, write_survey


def test_fold_test_data_affects_neither_its_settings_nor_its_margin(tmp_path):
    survey_dataset, _ = load_dataset(write_survey(tmp_path))
    model_config = fitting.ModelConfig("knn", {}, {"neighbours": 7})
    folds = CrossValidator(
        survey_dataset,
        model_config,
        lambda config, fold: fitting.fit_locator(
            config, fold.train, fold.validation, TrainingRun()
        ),
        5,
    )
    neighbour_counts = [model.model.settings["neighbours"] for model, _ in folds.iter_test_sets()]
    assert neighbour_counts == [1, 7, 7, 7, 7]
    initial_margins = [model.margin_m for model, _ in folds.iter_test_sets()]
    folds.folds[2].unsurveyed_set.errors[:] += 100
    changed_mask = (
        np.array([model.margin_m for model, _ in folds.iter_test_sets()]) != initial_margins
    )
    assert changed_mask.tolist() == [True, True, False, True, True]


def test_held_out_point_count_is_capped_for_large_survey(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_GROUPED_POINTS", 10)
    survey_dataset, _ = load_dataset(write_survey(tmp_path))
    assert [len(part.packets) // 12 for part in survey_dataset.get_tuning_split()] == [8, 2]
    fold = survey_dataset.build_fold(3)
    assert [len(part) // 12 for part in (fold.train.packets, fold.test)] == [17, 2]
