"""Adapter for a plugin estimator with `fit(samples, positions)` and `predict(samples)`.

Saving an arbitrary estimator would require pickle, which executes code on load. The model file
therefore holds the training data, and loading fits the estimator again, unless the estimator
defines `state` and `restore` to serialize itself as plain arrays.
"""

import random
import sys
import warnings
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.models.base import History, Model, TrainingRun
from indoorlab.fingerprinting.plugins.plugin_class import PluginClass
from indoorlab.fingerprinting.survey import Layout, Samples, Survey

_SEED_PARAMETERS = ("seed", "random_state")
_VERIFICATION_SAMPLE_COUNT = 64  # Their predictions are saved, to detect a refit that differs.
_PREDICTION_TOLERANCE_M = 1e-3


class PluginEstimator[LayoutT: Layout, SamplesT: Samples, SurveyT: Survey](
    Model[LayoutT, SamplesT, SurveyT]
):
    """A model whose raw prediction is the plugin's (x, y, radius), in metres."""

    plugin: ClassVar[PluginClass]
    sample_noun: ClassVar[str]  # in messages, and as the key of the saved training samples
    decoders = ("position",)
    accepts_budget = False

    @classmethod
    def bind_plugin(cls, plugin_class: PluginClass) -> Any:
        """Return a subclass whose estimators `plugin_class` creates."""
        attributes = {
            "plugin": plugin_class,
            "space": plugin_class.space,
            "defaults": plugin_class.defaults,
        }
        return type("BoundEstimator", (cls,), attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Support pickle, which scikit-learn's users expect and which cannot name a bound class."""
        return _create_bound_instance, (type(self).__base__, self.plugin), vars(self)

    @abstractmethod
    def build_input(self, samples: SamplesT) -> Any:
        """Return the plugin's first argument. It is a copy, since the plugin may modify it."""

    @abstractmethod
    def serialize_samples(self, samples: SamplesT) -> Arrays:
        """Return the arrays that hold `samples`."""

    @abstractmethod
    def deserialize_samples(self, arrays: Arrays) -> SamplesT:
        """Invert `serialize_samples`."""

    def _fit_estimator(self, samples: SamplesT, positions: np.ndarray) -> None:
        self.estimator = self._create_estimator()
        with wrap_plugin_errors(self.plugin.source_path):
            self.estimator.fit(self.build_input(samples), positions.copy())

    def fit(self, train: SurveyT, validation: SurveyT, run: TrainingRun) -> History:
        self.training_data, self.seed = train, run.seed
        self._fit_estimator(self.get_samples(train), train.positions)
        return []

    def _create_estimator(self) -> Any:
        # Most libraries use one of these global generators if they are given no seed.
        random.seed(self.seed)
        np.random.seed(self.seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self.seed)
        seed_arguments = {
            name: self.seed for name in _SEED_PARAMETERS if name in self.plugin.parameters
        }
        with wrap_plugin_errors(self.plugin.source_path):
            arguments = seed_arguments | self.plugin.build_arguments(self.settings)
            return self.plugin.factory(**arguments)

    def predict_raw(self, samples: SamplesT) -> np.ndarray:
        return self._predict_positions(samples)

    def _predict_positions(self, samples: SamplesT) -> np.ndarray:
        position = self._call_predictor("predict", samples, (len(samples), 2))
        if not callable(getattr(self.estimator, "predict_radius", None)):
            return np.column_stack([position, np.zeros(len(samples))])
        radius = self._call_predictor("predict_radius", samples, (len(samples),))
        return np.column_stack([position, radius])

    def _call_predictor(
        self, method_name: str, samples: SamplesT, expected_shape: tuple[int, ...]
    ) -> np.ndarray:
        with wrap_plugin_errors(self.plugin.source_path):
            prediction = getattr(self.estimator, method_name)(self.build_input(samples))
            prediction = np.asarray(
                prediction.detach() if hasattr(prediction, "detach") else prediction, float
            )
        if prediction.shape != expected_shape:
            raise InputError(
                f"{self.plugin.name}: {method_name} returned an array of shape {prediction.shape} "
                f"for {len(samples)} {self.sample_noun}; expected shape {expected_shape}, in metres"
            )
        if not np.isfinite(prediction).all():
            raise InputError(f"{self.plugin.name}: {method_name} returned NaN or infinity")
        return prediction

    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        return Estimate(raw_predictions[:, :2], raw_predictions[:, 2])

    @property
    def _has_state_methods(self) -> bool:
        return all(
            callable(getattr(self.plugin.definition, name, None)) for name in ("state", "restore")
        )

    def get_state(self) -> Arrays:
        if self.arrays:  # A loaded model is saved again unchanged.
            return self.arrays
        samples = self.get_samples(self.training_data)
        sample_indices = np.linspace(
            0, len(samples) - 1, min(len(samples), _VERIFICATION_SAMPLE_COUNT)
        )
        verification_samples = samples[sample_indices.round().astype(int)]
        arrays = {
            "seed": np.array([self.seed]),
            "answers": self._predict_positions(verification_samples),
        }
        arrays |= add_prefix("checked", self.serialize_samples(verification_samples))
        if not self._has_state_methods:
            arrays["positions"] = self.training_data.positions
            return arrays | add_prefix(self.sample_noun, self.serialize_samples(samples))
        with wrap_plugin_errors(self.plugin.source_path):
            plugin_state = {
                str(name): np.asarray(array) for name, array in self.estimator.state().items()
            }
        for name, array in plugin_state.items():
            if array.dtype.kind not in "biufc":
                raise InputError(
                    f"{self.plugin.name}: state()[{name!r}] is not an array of numbers"
                )
        real_arrays = {
            name: array for name, array in plugin_state.items() if array.dtype.kind != "c"
        }
        complex_pairs = {
            name: np.stack([array.real, array.imag])
            for name, array in plugin_state.items()
            if name not in real_arrays
        }
        return arrays | add_prefix("own", real_arrays) | add_prefix("own-complex", complex_pairs)

    def load_state(self, state: Arrays) -> None:
        if "answers" not in state or not ("positions" in state or self._has_state_methods):
            raise InputError(f"{self.plugin.name}: is not the class that this model was saved with")
        self.arrays, self.seed = state, int(state["seed"][0])
        if "positions" in state:
            train_samples = self.deserialize_samples(extract_prefixed(self.sample_noun, state))
            self._fit_estimator(train_samples, state["positions"])
        else:
            complex_pairs = extract_prefixed("own-complex", state)
            plugin_state = extract_prefixed("own", state) | {
                name: pair[0] + 1j * pair[1] for name, pair in complex_pairs.items()
            }
            self.estimator = self._create_estimator()
            with wrap_plugin_errors(self.plugin.source_path):
                self.estimator.restore(plugin_state)
        verification_samples = self.deserialize_samples(extract_prefixed("checked", state))
        predictions = self._predict_positions(verification_samples)
        max_difference_m = np.abs(predictions - state["answers"]).max()
        if max_difference_m > _PREDICTION_TOLERANCE_M:
            warnings.warn(
                f"{self.plugin.name}: its predictions differ by up to {max_difference_m:.2f} m "
                "from those stored in the model file. Its code has changed, or it is "
                "nondeterministic and has no `seed` parameter",
                stacklevel=2,
            )


def _create_bound_instance(adapter_type: Any, plugin_class: PluginClass) -> Any:
    return object.__new__(adapter_type.bind_plugin(plugin_class))
