"""Tests the ratio of errors."""

import numpy as np
import pytest

from indoorlab.core.bootstrap import summarise_draws
from indoorlab.papers.ours.scores import compute_ratio


def test_ratio_handles_small_and_zero_divisors():
    assert compute_ratio(np.full(3, 0.00074), np.full(3, 0.0002))[0] == pytest.approx(3.7)
    assert np.isnan(compute_ratio(np.full(3, 0.00074), np.zeros(3))).all()
    unbounded_draws = compute_ratio(np.array([1.0, 1, 1]), np.array([0.5, 0, 1]))
    assert summarise_draws(unbounded_draws) == pytest.approx((2, np.nan, np.nan), nan_ok=True)
