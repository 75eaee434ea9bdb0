"""Held-out points select a model only if positions can be interpolated between the points."""

import numpy as np

from indoorlab.csi.data.dataset import Dataset, group_points
from indoorlab.csi.model_selection.later_packets import select_validation_data
from tests.helpers.csi_surveys import GRID_POSITIONS
from tests.helpers.model_fitting import make_survey, simulate_survey


def build_dataset(survey, positions):
    groups = group_points(np.array(positions), np.ones(len(positions), bool))
    return Dataset(survey, survey, survey.packets[:0], groups, validates_by_points=True)


def test_corridor_of_independent_fingerprints_is_validated_on_later_packets():
    positions = [(float(x), 0.0) for x in range(100)]
    channels = np.random.default_rng(0).rayleigh(size=(100, 1, 1, 24))
    survey = make_survey(channels.repeat(25, axis=1), positions)
    dataset = select_validation_data(build_dataset(survey, positions))
    assert not dataset.validates_by_points
    assert set(dataset.train.packets.packet_indices) == set(range(19))
    assert set(dataset.validation.packets.packet_indices) == set(range(20, 25))


def test_room_with_several_transmitters_is_validated_on_held_out_points():
    dataset = build_dataset(simulate_survey(GRID_POSITIONS), GRID_POSITIONS)
    assert select_validation_data(dataset) is dataset
