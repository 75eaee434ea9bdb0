"""Tests of the grouped folds of an RSSI survey."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.core.errors import InputError
from indoorlab.rssi.model_selection.folds import build_split
from indoorlab.rssi.probe import simulate_survey

SURVEY = simulate_survey(200, seed=0)
GROUPS = SURVEY.phones


@pytest.mark.parametrize(
    ("columns", "expected_text"),
    [
        ({"phones": GROUPS}, "out phones and"),
        ({"phones": None, "times_s": 86_400.0 * GROUPS + 100}, "out days and"),
        ({"phones": None, "users": GROUPS}, "out users and"),
        ({"phones": None}, "out reference points"),
        ({"phones": SURVEY.floors}, "out reference points"),  # each phone surveyed its own floor
    ],
)
def test_folds_share_no_point_and_no_overlapping_group(columns, expected_text):
    split = build_split(replace(SURVEY, **columns), seed=0)
    assert expected_text in split.description
    assert len(split.folds) >= 3
    point_keys = SURVEY.positions @ [1, 1j]
    for fold in split.folds:
        held_out_rows = np.r_[fold.validation_rows, fold.region_rows]
        assert len(fold.validation_rows)
        held_out_points = set(point_keys[np.r_[held_out_rows, fold.known_group_rows]])
        assert not held_out_points & set(point_keys[fold.train_rows])
        if expected_text.endswith("and"):
            assert not set(GROUPS[held_out_rows]) & set(GROUPS[fold.train_rows])
            assert set(GROUPS[fold.known_group_rows]) == set(GROUPS[fold.train_rows])


def test_two_points_are_too_few():
    with pytest.raises(InputError, match=r"3 or more distinct positions.* has 2"):
        build_split(SURVEY[:4], seed=0)
