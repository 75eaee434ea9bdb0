"""Gradient-boosted trees (LightGBM) that regress x and y on link levels and amplitudes in dB."""

from functools import cached_property
from typing import Any, ClassVar

import lightgbm
import numpy as np

from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.base import History, Model, Settings, TrainingRun
from indoorlab.csi.models.baselines.decibels import to_decibels
from indoorlab.fingerprinting.inference.estimate import Estimate

_AXES = ("x", "y")
_TOTAL_LEARNING_RATE = 12  # tree count * learning rate
FEATURES_PER_TREE = 40
_LIGHTGBM_PARAMS = {
    "objective": "l2",
    "max_bin": 63,
    "min_data_in_leaf": 5,
    "extra_trees": True,  # Random split thresholds interpolate better than optimal ones.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "verbosity": -1,
}


class BoostedTrees(Model):
    """A regressor whose raw prediction is (x, y), in metres.

    The setting `fading_db` is the standard deviation of the noise added to the training levels,
    which simulates fading between the reference points.
    """

    defaults: ClassVar[Settings] = {"trees": 150, "leaves": 15, "inputs": "levels", "fading_db": 5}
    space: ClassVar[dict[str, list[Any]]] = {
        "leaves": [15, 63, 255],
        "inputs": ["levels", "all"],
        "fading_db": [0, 2, 5],
    }
    decoders = ("position",)

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        amplitude_db = to_decibels(train.packets.csi)  # (packets, links, subcarriers)
        rng = np.random.RandomState(0)
        fading_db = rng.normal(0, self.settings["fading_db"], amplitude_db.shape[:2])
        faded_db = amplitude_db + fading_db[..., None].astype(amplitude_db.dtype)
        features = self._compute_features(faded_db)
        tree_count = self.settings["trees"]
        params = _LIGHTGBM_PARAMS | {
            "num_leaves": self.settings["leaves"],
            "learning_rate": min(1.0, _TOTAL_LEARNING_RATE / tree_count),
            "feature_fraction": min(1.0, FEATURES_PER_TREE / features.shape[1]),
        }
        dataset = lightgbm.Dataset(features, params=params)
        # LightGBM's labels are float32, which is too coarse for map coordinates, so use offsets.
        for axis, offsets in zip(_AXES, (train.positions - self.points[0]).T.copy(), strict=True):
            dataset.set_label(offsets)
            model_text = lightgbm.train(params, dataset, tree_count).model_to_string()
            self.arrays[axis] = np.frombuffer(model_text.encode(), np.uint8)
        return []

    @cached_property
    def _boosters(self) -> list[lightgbm.Booster]:
        return [lightgbm.Booster(model_str=self.arrays[axis].tobytes().decode()) for axis in _AXES]

    def predict_raw(self, packets: Packets) -> np.ndarray:
        features = self._compute_features(to_decibels(packets.csi))
        offsets = [booster.predict(features, num_threads=1) for booster in self._boosters]
        position = self.points[0] + np.column_stack(offsets)
        return position.clip(self.points.min(axis=0), self.points.max(axis=0))

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        return Estimate(raw_predictions, np.zeros(len(raw_predictions)))

    def pool_predictions(self, raw_predictions: np.ndarray) -> np.ndarray:
        return np.median(raw_predictions, axis=0)

    def _compute_features(self, amplitude_db: np.ndarray) -> np.ndarray:
        link_means_db = amplitude_db.mean(axis=2)
        features = [link_means_db, link_means_db - link_means_db.mean(axis=1, keepdims=True)]
        if self.settings["inputs"] == "all":
            centred_db = amplitude_db - link_means_db[..., None]
            features.append(centred_db.reshape(len(amplitude_db), -1))
        return np.hstack(features)
