"""Tests the amplitude features."""

import numpy as np

from indoorlab.csi.models.amplitude_features import compute_effective_csi, scale_min_max


def test_effective_csi_and_min_max_scaling_match_hand_calculation():
    amplitude = np.array([[[1.0, 2, 6], [4, 4, 4]], [[3, 3, 3], [3, 3, 3]]])
    np.testing.assert_allclose(
        compute_effective_csi(amplitude, (0.9, 1, 1.1))[0], [(0.9 + 2 + 6.6) / 3, 4]
    )
    np.testing.assert_allclose(scale_min_max(amplitude), [[[0, 0.2, 1], [0.6] * 3], [[0] * 3] * 2])
