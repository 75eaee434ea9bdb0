"""The base class of fingerprinting models, which estimate a position from each sample."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.core.tuning import MedianPruner
from indoorlab.fingerprinting.inference import decoding
from indoorlab.fingerprinting.inference.estimate import Estimate
from indoorlab.fingerprinting.survey import Layout, Samples, Survey

Settings = dict[str, Any]  # Each model defines its keys in `defaults`.
History = list[dict[str, float]]


@dataclass(frozen=True)
class TrainingRun:
    """The options of one training run that are not hyperparameters."""

    seed: int = 0
    device: str = "cpu"
    checkpoint: Path | None = None
    last_epoch: int | None = None  # the stopping epoch, if an earlier run found it by validation
    pruner: MedianPruner | None = None  # during tuning, stops an unpromising trial early


class Model[LayoutT: Layout, SamplesT: Samples, SurveyT: Survey](ABC):
    """A model that maps each sample to a row of raw predictions, and decodes rows to positions."""

    defaults: ClassVar[Settings] = {}
    space: ClassVar[dict[str, list[Any]]] = {}  # the Hyperopt search space
    # True if `space` affects only predictions at the reference points, so that tuning needs
    # validation samples from those points.
    tunes_at_reference_points: ClassVar[bool] = False
    decoders: ClassVar[tuple[str, ...]]  # One is selected on validation data.
    window_size: ClassVar[int] = 1  # samples per prediction
    # False if budget keys such as `epochs` may have another meaning for this model.
    accepts_budget: ClassVar[bool] = True

    def __init__(self, layout: LayoutT, points: np.ndarray, settings: Settings) -> None:
        """Create an unfitted model.

        Args:
            layout: The layout of the samples.
            points: The reference points in metres, of shape (points, 2).
            settings: Overrides of `defaults`. Other keys, such as those of a shared training
                budget, are ignored.
        """
        self.layout = layout
        self.points = points
        self.settings: Settings = {key: (self.defaults | settings)[key] for key in self.defaults}
        self.arrays: Arrays = {}  # the fitted state

    @classmethod
    def select_class(cls, survey: SurveyT) -> Any:
        """Return the class to fit to `survey`. A model may have one for each type of survey."""
        return cls

    @staticmethod
    @abstractmethod
    def get_samples(survey: SurveyT) -> SamplesT:
        """Return the samples of `survey`, without their labels."""

    @abstractmethod
    def fit(self, train: SurveyT, validation: SurveyT, run: TrainingRun) -> History:
        """Fit the model to `train`, and return the metrics of each epoch, if it has epochs.

        `validation` may be at other reference points than `train`, and is empty in a refit.
        """

    @abstractmethod
    def predict_raw(self, samples: SamplesT, /) -> np.ndarray:
        """Return one row of raw predictions for each of `samples`."""

    @abstractmethod
    def decode_predictions(self, raw_predictions: np.ndarray, decoder: str) -> Estimate:
        """Decode each row into a position and an uncalibrated radius, in metres.

        `decoder` is one of `decoders`.
        """

    def copy_calibration(self, validated_model: Any) -> None:  # noqa: B027
        """Before a refit, copy what `validated_model` learned from its validation samples."""

    @cached_property
    def point_spacing(self) -> float:
        """The median nearest-neighbour distance of the reference points, in metres."""
        return decoding.compute_spacing(self.points)

    def get_state(self) -> Arrays:
        """Return the fitted state as named arrays, for saving."""
        return self.arrays

    def load_state(self, state: Arrays) -> None:
        """Restore the fitted state from the result of `get_state`."""
        self.arrays = state

    @classmethod
    def from_state(
        cls, layout: LayoutT, points: np.ndarray, settings: Settings, state: Arrays
    ) -> Any:
        """Create a fitted model from the constructor's arguments and the result of `get_state`.

        A subclass whose saved format has changed overrides this to migrate older versions,
        and may return a model of another class.
        """
        model = cls(layout, points, settings)
        model.load_state(state)
        return model

    def count_parameters(self) -> int:
        """Return the number of network weights, which is 0 for a model without a network."""
        return 0
