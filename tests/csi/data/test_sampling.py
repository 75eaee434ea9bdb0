"""Tests subsampling of packets."""

import numpy as np
import pytest

from indoorlab.csi.data.sampling import read_dataset
from indoorlab.csi.model_selection.split import build_complementary_split
from indoorlab.csi.sheets.sheet import read_sheet
from tests.helpers.csi_surveys import GRID_POSITIONS, simulate_csi, write_survey


def test_sampled_packet_keeps_its_preceding_window(tmp_path):
    sheet_entries = read_sheet(write_survey(tmp_path))
    max_packets = {"train": 2, "validation": 1, "test": 1}
    survey_dataset, _ = read_dataset(
        sheet_entries, build_complementary_split(sheet_entries), max_packets, window_length=4
    )
    # Of the 12 packets, the first 7 are for training and the last 2 for testing.
    amplitude = np.abs(simulate_csi(GRID_POSITIONS[0]))
    assert survey_dataset.train.packets.get_window_amplitudes(4)[:2] == pytest.approx(
        amplitude[[[0, 1, 2, 3], [3, 4, 5, 6]]]
    )
    assert survey_dataset.test.get_window_amplitudes(4)[0] == pytest.approx(
        amplitude[[10, 11, 11, 11]]
    )
