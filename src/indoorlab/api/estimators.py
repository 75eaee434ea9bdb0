"""Estimators with scikit-learn's interface. They work without scikit-learn being installed."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from indoorlab import api
from indoorlab.api import inputs, training
from indoorlab.core.errors import InputError
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.fingerprinting.sheets.coordinates import METRES_PER_UNIT
from indoorlab.rssi.scoring import match_scans
from indoorlab.rssi.tables.frames import build_position_frame, convert_to_floats
from indoorlab.rssi.tables.table import read_header

# The column of `predict` for each role of a column of `y`, if the survey is not in degrees.
_COLUMN_BY_ROLE = {"x": "x_m", "y": "y_m", "longitude": "x_m", "latitude": "y_m", "z": "floor"}
_COLUMN_BY_ROLE |= {"floor": "floor", "building": "building"}


class NotFittedError(InputError, ValueError, AttributeError):
    """An estimator was used before `fit`. The bases are those of scikit-learn's own error."""


class _Regressor(ABC):
    """The parameter handling and the scoring that both signals share."""

    model: Any
    model_: Any  # the result of `indoorlab.train`, after `fit`

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray:
        """Return a row for each sample of `X`, with the columns that `y` had in `fit`."""

    @abstractmethod
    def predict_radius(self, X: Any) -> np.ndarray:
        """Return the radius in metres that contains each true position 90% of the time."""

    def score(self, X: Any, y: Any) -> float:
        """Return minus the mean horizontal error in metres, so that greater is better."""
        return -float(np.linalg.norm(self._compute_residuals(X, y), axis=1).mean())

    @abstractmethod
    def _compute_residuals(self, X: Any, y: Any) -> np.ndarray:
        """Return the predicted minus the true positions in metres, (samples, 2)."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, and with `deep` those of an estimator `model`."""
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        if deep and hasattr(self.model, "get_params") and not isinstance(self.model, type):
            params |= {f"model__{name}": value for name, value in self.model.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters that `get_params` lists, or raise `ValueError` for any other."""
        names, model_params = self.get_params(deep=False), {}
        for name, value in params.items():
            if name.startswith("model__"):
                model_params[name.removeprefix("model__")] = value
            elif name in names:
                setattr(self, name, value)
            else:
                raise ValueError(f"invalid parameter {name!r}; choose from {', '.join(names)}")
        if model_params:
            self.model.set_params(**model_params)
        return self

    def __repr__(self) -> str:
        arguments = (
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if getattr(self, name) != parameter.default
        )
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=True, single_output=False),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(
                allow_nan=isinstance(self, RssiRegressor),
                three_d_array=isinstance(self, CsiRegressor),
            ),
        )

    def _record_features(self, X: Any, feature_count: int) -> None:
        self.n_features_in_ = feature_count
        vars(self).pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(object)

    def _get_fitted_model(self) -> Any:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return self.model_

    def _build_training_options(self) -> dict[str, Any]:
        """Return the keyword arguments of `train`, without those left at None."""
        params = self.get_params(deep=False)
        options = {name: params[name] for name in ("trials", "epochs", "device")}
        options |= {"seed": params["random_state"], "compare": False}
        return {name: value for name, value in options.items() if value is not None}


class RssiRegressor(_Regressor):
    """Positions, floors and buildings from Wi-Fi or Bluetooth signal strengths.

    Args:
        model: A built-in model's name, `FILE.py:CLASS` or an estimator. None is the default model.
        trials: The maximum number of hyperparameter trials.
        epochs: The maximum number of epochs.
        random_state: The seed for training.
        device: The torch device.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        trials: int | None = None,
        epochs: int | None = None,
        random_state: int | None = 0,
        device: str = "cpu",
    ) -> None:
        self.model, self.trials, self.epochs = model, trials, epochs
        self.random_state, self.device = random_state, device

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model, and store it as `model_`.

        Args:
            X: Readings in dBm, (scans, access points), with NaN or 100 for not detected. A
                DataFrame's access points are later matched by name.
            y: For each scan x and y in metres, and optionally its floor and then its building.
                A DataFrame's columns are recognised by name, and may be longitude and latitude.
        """
        name, targets = training.resolve_model_name(self.model), build_position_frame(y)
        header = read_header(targets)
        roles_by_column = {
            column: role
            for role, columns in header.columns_by_role.items()
            for column in columns
            if role in _COLUMN_BY_ROLE
        }
        for column, heading in enumerate(targets.columns):
            if column not in roles_by_column:
                raise InputError(f"y: {heading!r} is not a coordinate, a floor or a building")
        self.model_ = training.train_rssi(X, targets, name, **self._build_training_options())
        self._target_header, self.n_outputs_ = header, targets.shape[1]
        self._target_roles = [roles_by_column[column] for column in range(self.n_outputs_)]
        is_frame = isinstance(X, pd.DataFrame)
        self._record_features(
            X, X.shape[1] if is_frame else len(self.model_.model.layout.access_points)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return a row for each scan of `X`, with the columns that `y` had in `fit`."""
        table, units = self._predict_table(X), self._target_header.units
        columns = []
        for index, role in enumerate(self._target_roles):
            column = table[role if role in table else _COLUMN_BY_ROLE[role]]
            unit = units.get(index) or max(units.values(), default="m")
            columns.append(column / METRES_PER_UNIT[unit] if role in ("x", "y") else column)
        return pd.concat(columns, axis=1).to_numpy()

    def _compute_residuals(self, X: Any, y: Any) -> np.ndarray:
        predictions = self._predict_table(X).drop(columns=["file", "scan"])
        is_named = isinstance(y, pd.DataFrame) and read_header(y).has_coordinates
        if not is_named and np.shape(y)[1:] == (self.n_outputs_,):
            y = pd.DataFrame(np.asarray(y), columns=list(self._target_header.headings))
        matches = match_scans(predictions, build_position_frame(y))
        return matches.positions - matches.true_positions

    def predict_radius(self, X: Any) -> np.ndarray:
        return self._predict_table(X)["radius_90_m"].to_numpy()

    def _predict_table(self, X: Any) -> pd.DataFrame:
        return api.predict(self._get_fitted_model(), X)


class CsiRegressor(_Regressor):
    """Positions from single CSI packets.

    Args:
        model: A built-in model's name, `FILE.py:CLASS` or an estimator. None is the default model.
        trials: The maximum number of hyperparameter trials.
        epochs: The maximum number of epochs.
        packets: The maximum number of training packets per position.
        unit: The unit of real values: "linear", "db" or "log10".
        random_state: The seed for training.
        device: The torch device.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        trials: int | None = None,
        epochs: int | None = None,
        packets: int | None = None,
        unit: str = "linear",
        random_state: int | None = 0,
        device: str = "cpu",
    ) -> None:
        self.model, self.trials, self.epochs, self.packets = model, trials, epochs, packets
        self.unit, self.random_state, self.device = unit, random_state, device

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model, and store it as `model_`.

        Args:
            X: Complex CSI or amplitudes, (packets, links, subcarriers) or (packets, subcarriers).
            y: The position of each packet in metres, (packets, 2).
        """
        self.model_ = training.train_csi(
            X,
            convert_to_floats(y, "y"),
            training.resolve_model_name(self.model),
            ReadOptions(unit=self.unit),
            packets=self.packets,
            **self._build_training_options(),
        )
        self._record_features(X, np.shape(getattr(X, "csi", X))[1])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the position of each packet of `X` in metres, (packets, 2)."""
        return self._estimate_positions(X).position

    def predict_radius(self, X: Any) -> np.ndarray:
        return self._estimate_positions(X).radius

    def _compute_residuals(self, X: Any, y: Any) -> np.ndarray:
        return self.predict(X) - convert_to_floats(np.asarray(y)[:, :2], "y")

    def _estimate_positions(self, X: Any) -> Any:
        from indoorlab.csi.data.loading import read_entry
        from indoorlab.csi.sheets.in_memory import build_entry

        locator = self._get_fitted_model()
        entry = build_entry(inputs.convert_to_recording(X), "X", locator.options)
        recording = read_entry(entry, 0, locator.model.layout)
        if unusable_count := len(entry.sources[0].row_indices) - len(recording):
            raise InputError(
                f"X: {unusable_count:,} packets are unusable ({', '.join(recording.dropped)}); "
                "remove them, since every packet must get a position"
            )
        return locator.estimate_positions(recording.read_packets(np.arange(len(recording))))
