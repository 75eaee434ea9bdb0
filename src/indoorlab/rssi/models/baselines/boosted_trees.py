"""Gradient-boosted trees: a regressor for each axis, and a classifier of floors."""

from functools import cached_property
from typing import Any, ClassVar

import lightgbm
import numpy as np

from indoorlab.fingerprinting.models.base import Settings
from indoorlab.rssi.models.baselines.regression import RegressionModel
from indoorlab.rssi.models.levels import MAX_LEVEL_DB, normalise_levels, perturb_levels
from indoorlab.rssi.models.locations import average_rows, label_rows, sample_balanced_rows

_TOTAL_LEARNING_RATE = 15  # tree count * learning rate
_CLASSIFIER_ROUNDS = 30
_SAMPLES_PER_SCAN, _MAX_SAMPLES, _MIN_SAMPLES_PER_POINT = 8, 6000, 4
_UNPERTURBED_FRACTION = 0.25
_ANCHOR_EXPONENT, _CENTROID_EXPONENTS = 8, (4, 8)  # of the levels, which weight the means
_LIGHTGBM_PARAMS = {
    "max_bin": 63,
    "min_data_in_leaf": 5,
    "feature_fraction": 0.3,
    "feature_pre_filter": False,
    "extra_trees": True,  # Random split thresholds interpolate better than optimal ones.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "verbosity": -1,
}


class BoostedTrees(RegressionModel):
    """LightGBM on perturbed scans, which corrects a weighted centroid of the access points.

    Trees on the levels alone split on a few access points, and fail when those are missed.
    """

    defaults: ClassVar[Settings] = {"trees": 200, "leaves": 15}
    space: ClassVar[dict[str, list[Any]]] = {"leaves": [15, 63]}

    def fit_levels(
        self, levels: np.ndarray, offsets: np.ndarray, classes: np.ndarray, seed: int
    ) -> None:
        tree_count = self.settings["trees"]
        regressor_params = {
            "objective": "l2",
            "num_leaves": self.settings["leaves"],
            "learning_rate": min(1.0, _TOTAL_LEARNING_RATE / tree_count),
        }
        classifier_params = {
            "objective": "multiclass",
            "num_class": max(2, classes.max() + 1),
            "num_leaves": 15,
            "learning_rate": 0.25,
            "lambda_l2": 1.0,
        }
        locations = np.hstack([offsets, self.arrays["class_labels"][classes, :1]])
        point_indices = label_rows(np.column_stack([offsets, classes]))
        self.arrays["anchors"] = _locate_access_points(levels, locations, point_indices)
        rows, sampled_levels = _sample_scans(levels, point_indices)
        features, centroids = self._compute_features(sampled_levels)
        corrections = offsets[rows] - centroids
        dataset = lightgbm.Dataset(features, params=_LIGHTGBM_PARAMS, free_raw_data=False)
        for name, labels, params, round_count in (
            ("x", corrections[:, 0].copy(), regressor_params, tree_count),
            ("y", corrections[:, 1].copy(), regressor_params, tree_count),
            ("floor", classes[rows], classifier_params, _CLASSIFIER_ROUNDS),
        ):
            dataset.set_label(labels)
            booster = lightgbm.train(_LIGHTGBM_PARAMS | params, dataset, round_count)
            self.arrays[name] = np.frombuffer(booster.model_to_string().encode(), np.uint8)

    def _compute_features(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the trees' features, and the centroid (scans, 2) that they correct."""
        centroids = [
            _compute_weighted_means((levels / MAX_LEVEL_DB) ** exponent, self.arrays["anchors"])
            for exponent in _CENTROID_EXPONENTS
        ]
        features = np.hstack([normalise_levels(levels), *centroids], dtype=np.float32)
        return features, centroids[0][:, :2]

    @cached_property
    def _boosters(self) -> list[lightgbm.Booster]:
        return [
            lightgbm.Booster(model_str=self.arrays[name].tobytes().decode())
            for name in ("x", "y", "floor")
        ]

    def predict_levels(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, centroids = self._compute_features(levels)
        x, y, probabilities = (
            np.asarray(booster.predict(features, num_threads=1)) for booster in self._boosters
        )
        class_count = len(self.arrays["class_labels"])
        return centroids + np.column_stack([x, y]), probabilities[:, :class_count].argmax(axis=1)


def _locate_access_points(
    levels: np.ndarray, locations: np.ndarray, point_indices: np.ndarray
) -> np.ndarray:
    """Return the mean of the `locations` at which each access point is strongest."""
    mean_levels = average_rows(levels, point_indices).astype(float)
    weights = (mean_levels / (mean_levels.max(axis=0) + 1e-6)) ** _ANCHOR_EXPONENT
    return _compute_weighted_means(weights.T, average_rows(locations, point_indices))


def _compute_weighted_means(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the mean of the rows of `values` under each row of `weights`, or 0 without any."""
    return weights @ values / (weights.sum(axis=1, keepdims=True) + 1e-20)


def _sample_scans(levels: np.ndarray, point_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the training samples, and their levels, most of which are perturbed."""
    rng = np.random.default_rng(0)  # The registry declares this model deterministic.
    sample_count = max(
        min(_SAMPLES_PER_SCAN * len(levels), _MAX_SAMPLES),
        _MIN_SAMPLES_PER_POINT * (point_indices.max() + 1),
    )
    rows = sample_balanced_rows(point_indices, (sample_count,), rng)
    sampled_levels, start = levels[rows], int(_UNPERTURBED_FRACTION * sample_count)
    sampled_levels[start:] = perturb_levels(sampled_levels[start:], rng)
    return rows, sampled_levels
