"""The base class of baselines that regress the position and classify the floor."""

from abc import abstractmethod

import numpy as np

from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.models.base import History, TrainingRun
from indoorlab.rssi.model import Model
from indoorlab.rssi.models.levels import estimate_noise_floor, to_levels
from indoorlab.rssi.models.locations import (
    BUILDING,
    FLOOR,
    FLOOR_AND_BUILDING,
    POSITION,
    get_locations,
)
from indoorlab.rssi.scans import Scans, Survey


class RegressionModel(Model):
    """A model whose raw prediction is a location. Each floor of each building is one class."""

    decoders = ("regression",)

    @abstractmethod
    def fit_levels(
        self, levels: np.ndarray, offsets: np.ndarray, classes: np.ndarray, seed: int
    ) -> None:
        """Fit to `levels`, with standardised positions `offsets` and consecutive `classes`."""

    @abstractmethod
    def predict_levels(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the standardised position and the class of each row of `levels`."""

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        class_labels, classes = np.unique(
            get_locations(train)[:, FLOOR_AND_BUILDING], axis=0, return_inverse=True
        )
        centre = train.positions.mean(axis=0)
        scale_m = np.array((train.positions - centre).std() or 1.0)
        self.arrays = {
            "noise_floor_dbm": estimate_noise_floor(train.scans.rssi),
            "class_labels": class_labels,
            "centre": centre,
            "scale_m": scale_m,
        }
        levels = to_levels(train.scans.rssi, self.arrays["noise_floor_dbm"])
        offsets = ((train.positions - centre) / scale_m).astype(np.float32)
        self.fit_levels(levels, offsets, classes, run.seed)
        return []

    def predict_raw(self, scans: Scans, /) -> np.ndarray:
        offsets, classes = self.predict_levels(
            to_levels(scans.rssi, self.arrays["noise_floor_dbm"])
        )
        position = self.arrays["centre"] + offsets.astype(float) * self.arrays["scale_m"]
        position = position.clip(self.points.min(axis=0), self.points.max(axis=0))
        return np.hstack([position, self.arrays["class_labels"][classes]])

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        return Estimate(
            raw_predictions[:, POSITION],
            np.zeros(len(raw_predictions)),
            floor=raw_predictions[:, FLOOR].astype(int),
            building=raw_predictions[:, BUILDING].astype(int),
        )
