"""The measurement and motion updates of the belief grid."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab.traces.live.grid import CELL_OFFSETS_M, CELLS_PER_SIDE, Patch


def test_motion_update_shifts_belief_and_adds_process_variance():
    uniform_grid = Patch.create_uniform(0, np.array([10.0, 20.0]), 0.0)
    point_grid = uniform_grid.apply_likelihood(
        np.where(uniform_grid.compute_distances(np.array([15.0, 20.0])) < 0.5, 0.0, -99.0)
    )
    assert point_grid.log_mass == pytest.approx(-np.log(CELLS_PER_SIDE**2), abs=1e-3)
    shifted_grid = replace(point_grid, log_mass=0).apply_motion(np.array([0.0, 0.3]), 0.04)
    np.testing.assert_allclose(shifted_grid.compute_geometric_median(), [15, 20.3], atol=0.01)
    # The process noise is a mixture: 2% of moves have 8 times the variance.
    north_marginal = shifted_grid.belief.sum(axis=(0, 1))
    assert north_marginal @ CELL_OFFSETS_M**2 == pytest.approx(0.04 * (0.98 + 0.02 * 8), rel=0.02)
