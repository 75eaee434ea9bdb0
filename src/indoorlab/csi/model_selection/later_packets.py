"""Validation on later packets, for a survey whose held-out points cannot select a model.

With one transmitter in a corridor, no model locates a held-out point. The least error there belongs
to the least trained model, which predicts the centre, and that model is poor at surveyed points.
"""

from dataclasses import replace

import numpy as np

from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.model_selection.fitting import ModelConfig, fit_locator
from indoorlab.csi.models.base import TrainingRun

_MAX_ERROR_RATIO = 0.8  # of weighted kNN to the centroid baseline, at held-out points
_TRAIN_END_FRACTION, _VALIDATION_START_FRACTION = 0.76, 0.8  # of each capture's packets
_MIN_CAPTURE_PACKETS = 5  # so that each has a validation packet


def select_validation_data(dataset: Dataset) -> Dataset:
    """Return `dataset`, validated on the end of each capture if held-out points are uninformative.

    The folds still measure the error, and calibrate the radius, at held-out points.
    """
    if not dataset.validates_by_points or dataset.train.cell_size_m or _can_interpolate(dataset):
        return dataset
    capture_indices = dataset.train.packets.capture_indices
    ranks = np.arange(len(capture_indices)) - np.searchsorted(capture_indices, capture_indices)
    packet_counts = np.bincount(capture_indices)[capture_indices]
    fractions = ranks / packet_counts
    if packet_counts.min() < _MIN_CAPTURE_PACKETS:
        return dataset  # a capture is too short to divide
    return replace(
        dataset,
        train=dataset.train[fractions < _TRAIN_END_FRACTION],
        validation=dataset.train[fractions >= _VALIDATION_START_FRACTION],
        validates_by_points=False,
    )


def _can_interpolate(dataset: Dataset) -> bool:
    """Return True if weighted kNN clearly beats the centroid baseline at the tuning points."""
    train, validation = dataset.get_tuning_split()
    centroid_error_m, *knn_errors_m = (
        fit_locator(ModelConfig(name, {}, settings), train, validation, TrainingRun()).validation_m
        for name, settings in (("centre", {}), ("wknn", {}), ("wknn", {"fingerprint": "levels"}))
    )
    return min(knn_errors_m) < _MAX_ERROR_RATIO * centroid_error_m
