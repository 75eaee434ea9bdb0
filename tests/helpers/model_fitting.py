"""Builds in-memory surveys and fits CSI models on them."""

import numpy as np

from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.csi.model_selection import fitting
from indoorlab.csi.models.base import TrainingRun
from tests.helpers.csi_surveys import TRANSMITTER_POSITIONS, simulate_csi


def make_survey(point_csi, positions, transmitter_count=1):
    """Return a survey from `point_csi` of shape (points, packets, links, subcarriers)."""
    point_count, packet_count, link_count, subcarrier_count = point_csi.shape
    layout = Layout(link_count, subcarrier_count, (1.0,) * subcarrier_count, transmitter_count)
    csi = point_csi.reshape(-1, link_count, subcarrier_count).astype(np.complex64)
    index_arrays = (
        np.repeat(np.arange(point_count), packet_count),
        np.tile(np.arange(packet_count), point_count),
    )
    return Survey(
        Packets(layout, csi, *index_arrays), np.repeat(positions, packet_count, axis=0) * 1.0
    )


def simulate_survey(positions, transmitter_count=4, day=0):
    """Simulate four access points with two links each, labelled as `transmitter_count`."""
    point_csi = [
        np.hstack([simulate_csi(position, i, day) for i in range(len(TRANSMITTER_POSITIONS))])
        for position in positions
    ]
    return make_survey(np.array(point_csi), positions, transmitter_count)


def fit_model(name, train, validation, **settings):
    return fitting.fit_locator(
        fitting.ModelConfig(name, {"epochs": 4} | settings, {}), train, validation, TrainingRun()
    )
