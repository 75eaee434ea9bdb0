"""Adapter for a plugin estimator with `fit(rssi, positions)` and `predict(rssi)`."""

from dataclasses import replace

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.models.base import History, TrainingRun
from indoorlab.fingerprinting.plugins import estimator
from indoorlab.fingerprinting.plugins.plugin_class import PluginClass
from indoorlab.rssi.model import Model
from indoorlab.rssi.models import REGISTRY
from indoorlab.rssi.scans import Layout, Scans, Survey

UNDETECTED_DBM = -110.0  # replaces NaN in a plugin's input, since most estimators reject NaN
_FLOOR_MODEL = "wknn"


def load_plugin_model(name: str) -> type[Model]:
    """Load the plugin `name`, which is `FILE.py:CLASS` or an object, as a `Model` subclass.

    Raises:
        InputError: The plugin cannot be loaded, or is not an estimator.
    """
    plugin_class = PluginClass.load(name)
    if plugin_class.missing_methods:
        raise InputError(
            f"{name}: has no {' or '.join(plugin_class.missing_methods)}. A model for RSSI must "
            "define fit(rssi, positions) and predict(rssi)"
        )
    return PluginEstimator.bind_plugin(plugin_class)


class PluginEstimator(estimator.PluginEstimator[Layout, Scans, Survey], Model):
    """A plugin's positions, with the floors and buildings of the built-in weighted kNN.

    A raw prediction is (x, y, radius, floor, building).
    """

    sample_noun = "scans"

    def build_input(self, samples: Scans) -> np.ndarray:
        return np.nan_to_num(samples.rssi, nan=UNDETECTED_DBM)

    def serialize_samples(self, samples: Scans) -> Arrays:
        return {"rssi": samples.rssi}

    def deserialize_samples(self, arrays: Arrays) -> Scans:
        return Scans(self.layout, arrays["rssi"])

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        self.floor_model = REGISTRY.load_model_class(_FLOOR_MODEL)(self.layout, self.points, {})
        self.floor_model.fit(train, validation, run)
        return super().fit(train, validation, run)

    def predict_raw(self, samples: Scans) -> np.ndarray:
        model = self.floor_model
        estimate = model.decode_predictions(model.predict_raw(samples), model.decoders[0])
        assert estimate.floor is not None and estimate.building is not None
        return np.column_stack([super().predict_raw(samples), estimate.floor, estimate.building])

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        floors, buildings = raw_predictions[:, 3:].astype(int).T
        estimate = super().decode_predictions(raw_predictions, decoder)
        return replace(estimate, floor=floors, building=buildings)

    def get_state(self) -> Arrays:
        return super().get_state() | add_prefix("floor_model", self.floor_model.get_state())

    def load_state(self, state: Arrays) -> None:
        self.floor_model = REGISTRY.load_model_class(_FLOOR_MODEL).from_state(
            self.layout, self.points, {}, extract_prefixed("floor_model", state)
        )
        super().load_state(state)
