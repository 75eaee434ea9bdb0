"""Doubling the errors of the positioning or the tracking module."""

from types import SimpleNamespace

import numpy as np

from indoorlab.traces.io.site import Floor
from indoorlab.traces.scoring.degradation import ERROR_SCALES, compute_degraded_errors


def test_degradation_doubles_errors_of_one_module_only():
    """The walks have two waypoints, on floors without a plan or landmarks.

    If both fixes have the same 3 m offset and the track is exact, the estimate has that offset for
    any weights. If the fixes are exact and the track is 1 m too long, each endpoint has the error
    beta / (alpha + 2 beta), with alpha = 1 and the minimum beta = 3 / (2 s).
    """
    truth = np.array([[0.0, 0.0], [2.0, 0.0]])
    walks = [SimpleNamespace(name=name, times=np.array([0.0, 2]), waypoints=truth) for name in "ab"]
    test_walks = [(Floor(walk.name, 0, None, [walk]), walk) for walk in walks]
    positions = np.tile(truth, (2, 1))

    errors = compute_degraded_errors(test_walks, positions + np.array([0, 3]), positions + 100)
    np.testing.assert_allclose(
        [errors[name] for name in ERROR_SCALES], np.outer([3, 6, 3], [1] * 4)
    )
    errors = compute_degraded_errors(test_walks, positions, 1.5 * positions)
    expected = np.outer([1, 1, 2], [1.5 / (1 + 2 * 1.5)] * 4)
    np.testing.assert_allclose([errors[name] for name in ERROR_SCALES], expected)
