"""Shortens the fitting of site models in tests that assert nothing about the radii's coverage."""

from unittest import mock

from indoorlab.traces.model.site_model import SiteModel


def limit_calibration(max_walk_count):
    """Make `SiteModel.fit` calibrate on at most `max_walk_count` walks.

    Use the result as a context manager or a decorator. Calibration takes most of a fit's time. The
    live filter is calibrated only with about five walks or more.
    """
    iter_calibration_folds = SiteModel.iter_calibration_folds

    def iter_limited_folds(model, floors):
        remaining_count = max_walk_count
        for fold in iter_calibration_folds(model, floors):
            if remaining_count <= 0:
                return
            yield fold[:remaining_count]
            remaining_count -= len(fold)

    return mock.patch.object(SiteModel, "iter_calibration_folds", iter_limited_folds)
