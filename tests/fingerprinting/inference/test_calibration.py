"""Tests calibration of the 90% radius."""

import numpy as np
import pytest

from indoorlab.fingerprinting.inference.calibration import (
    CalibrationSet,
    compute_calibrated_radius,
    select_margins,
)
from indoorlab.fingerprinting.inference.estimate import Estimate


def compute_coverage(errors, radii, novelty, margins):
    raw_estimate = Estimate(np.zeros((len(errors), 2)), radii, novelty=novelty)
    return np.mean(errors <= compute_calibrated_radius(raw_estimate, 0.1, *margins))


def make_calibration_set(errors, radii, novelty):
    return CalibrationSet(errors, radii, np.full(len(errors), 0.1), novelty, point_count=10**6)


@pytest.mark.parametrize("raw_radius_m", [0.5, 20.0])
def test_margin_moves_radius_to_90th_percentile_of_errors(raw_radius_m):
    errors = np.linspace(0, 10, 1001)
    calibration_set = make_calibration_set(errors, np.full(1001, raw_radius_m), np.zeros(1001))
    margin, _ = select_margins([calibration_set])
    assert raw_radius_m + margin == pytest.approx(9, abs=0.02)


def test_radius_stays_informative_when_most_errors_are_zero():
    errors, radii = np.r_[np.zeros(97), 4, 5, 6], np.r_[np.full(97, 0.1), 9, 9, 9]
    margins = select_margins([make_calibration_set(errors, radii, np.zeros(100))])
    assert compute_coverage(errors, radii, None, margins) == 0.98


def test_coverage_holds_at_surveyed_and_unsurveyed_points():
    errors, radii = np.linspace(0, 1, 500), np.full(500, 2.0)
    groups = [(errors, radii, np.full(500, 0.01)), (8 * errors, radii, np.full(500, 0.99))]
    margins = select_margins([make_calibration_set(*group) for group in groups])
    for group in groups:
        assert 0.89 <= compute_coverage(*group, margins) <= 0.95
