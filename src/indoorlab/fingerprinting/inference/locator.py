"""The locator, which turns samples into calibrated position estimates, and its file format."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from indoorlab.core import overwrite_guard, serialization
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.plugins import PluginSpec
from indoorlab.core.serialization import Arrays
from indoorlab.fingerprinting.inference import calibration
from indoorlab.fingerprinting.inference.calibration import CalibrationSet
from indoorlab.fingerprinting.inference.estimate import Estimate, concatenate_estimates
from indoorlab.fingerprinting.models.base import History, Model
from indoorlab.fingerprinting.models.registry import ModelRegistry
from indoorlab.fingerprinting.survey import Layout, Samples, Survey

_CHUNK_SAMPLES = 2048
_CHUNK_PROBABILITIES = 2**21


@dataclass
class Locator[ModelT: Model[Any, Any, Any], SamplesT: Samples](ABC):
    """A fitted model with its decoder, radius calibration and training report.

    Each signal has a subclass, which may save further fields.
    """

    file_type: ClassVar[str]
    registry: ClassVar[ModelRegistry[Any]]

    name: str
    model: ModelT
    decoder: str
    margin_m: float  # added to every radius to cover 90% of held-out samples; may be negative
    validation_m: float  # the mean validation error
    history: History = field(default_factory=list)
    report: dict[str, Any] = field(default_factory=dict)  # the metrics of `train`, for users
    novelty_margin_m: float = 0.0  # added to each radius in proportion to the sample's novelty

    def iter_raw_predictions(self, samples: SamplesT) -> Iterator[np.ndarray]:
        """Yield the model's raw output for `samples` in chunks, with one row per sample.

        Each chunk is computed with enough adjacent samples to complete its windows.
        """
        window_size = self.model.window_size
        chunk_size = min(_CHUNK_SAMPLES, _CHUNK_PROBABILITIES // len(self.model.points))
        for start in range(0, len(samples), chunk_size):
            context_count = min(start, window_size - 1)
            padded_chunk = samples[start - context_count : start + chunk_size + window_size - 1]
            yield self.model.predict_raw(padded_chunk)[context_count : context_count + chunk_size]

    @property
    def min_radius_m(self) -> float:
        """Half the spacing of the reference points, which is the survey's resolution."""
        return self.model.point_spacing / 2

    def decode_predictions(self, raw_predictions: np.ndarray) -> Estimate:
        """Decode `raw_predictions`, one row per sample, into an estimate with calibrated radii."""
        raw_estimate = self.model.decode_predictions(raw_predictions, self.decoder)
        radius = calibration.compute_calibrated_radius(
            raw_estimate, self.min_radius_m, self.margin_m, self.novelty_margin_m
        )
        return replace(raw_estimate, radius=radius)

    def build_calibration_set(self, survey: Survey) -> CalibrationSet:
        """Return the errors and raw radii on `survey`, which must be held out from training."""
        raw_estimates = (
            self.model.decode_predictions(chunk, self.decoder)
            for chunk in self.iter_raw_predictions(self.model.get_samples(survey))
        )
        return CalibrationSet.from_estimate(
            concatenate_estimates(raw_estimates), survey.positions, self.min_radius_m
        )

    def calibrate_radius(self, *calibration_sets: CalibrationSet) -> Self:
        """Return a copy whose margins reach the target coverage on all `calibration_sets`."""
        margin_m, novelty_margin_m = calibration.select_margins(calibration_sets)
        return replace(self, margin_m=margin_m, novelty_margin_m=novelty_margin_m)

    def iter_estimates(self, samples: SamplesT) -> Iterator[Estimate]:
        """Yield the estimates for `samples` in chunks, with beliefs if the model has them."""
        return map(self.decode_predictions, self.iter_raw_predictions(samples))

    def estimate_positions(self, samples: SamplesT) -> Estimate:
        """Return a position and a radius for each of `samples`, without beliefs."""
        return concatenate_estimates(self.iter_estimates(samples))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the locator to `path`. `force` allows overwriting a file that is not a model."""
        signal_header, signal_arrays = self.serialize_signal_fields()
        header = {
            "name": self.name,
            "decoder": self.decoder,
            "margin_m": self.margin_m,
            "validation_m": self.validation_m,
            "history": self.history,
            **signal_header,
            "report": self.report,
            "novelty_margin_m": self.novelty_margin_m,
            "layout": self.model.layout.to_dict(),
            "settings": self.model.settings,
        }
        state_arrays = serialization.add_prefix("state", self.model.get_state())
        arrays = state_arrays | {"points": self.model.points} | signal_arrays
        overwrite_guard.save_model(path, self.file_type, header, arrays, force=force)

    @classmethod
    def load(cls, path: StrPath, plugin: str = "") -> Self:
        """Read a locator from `path`.

        A model file cannot run code, so a plugin model loads only if the caller passes its
        `FILE.py:CLASS` as `plugin`. Without it, `InputError` is raised.
        """
        header, arrays = serialization.read_arrays(path, cls.file_type)
        is_builtin = header["name"] in cls.registry.entries
        if not plugin and not is_builtin:
            raise InputError(
                f"{path}: made with the model {header['name']!r}; a model file cannot run "
                "code, so name it yourself with --plugin FILE.py:CLASS (in Python, load it with "
                "plugin=)"
            )
        layout = cls.deserialize_layout(header, serialization.read_format_version(path))
        model_type = cls.registry.load_model_class(header["name"] if is_builtin else plugin)
        state = serialization.extract_prefixed("state", arrays)
        model = model_type.from_state(layout, arrays["points"], header["settings"], state)
        if not is_builtin and _get_class_name(plugin) != _get_class_name(header["name"]):
            warnings.warn(f"{path}: made with {header['name']}, not {plugin}", stacklevel=2)
        return cls(
            name=header["name"],
            model=model,
            decoder=header["decoder"],
            margin_m=header["margin_m"],
            validation_m=header["validation_m"],
            history=header["history"],
            report=header["report"],
            novelty_margin_m=header.get("novelty_margin_m", 0.0),  # absent in format version 1
            **cls.deserialize_signal_fields(header, arrays),
        )

    @classmethod
    @abstractmethod
    def deserialize_layout(cls, header: dict[str, Any], format_version: int) -> Layout:
        """Return the layout in the `header` of a model file."""

    @abstractmethod
    def serialize_signal_fields(self) -> tuple[dict[str, Any], Arrays]:
        """Return the header entries and the arrays that hold the subclass's fields."""

    @classmethod
    @abstractmethod
    def deserialize_signal_fields(cls, header: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        """Invert `serialize_signal_fields`, and return the fields by name."""


def _get_class_name(model_name: str) -> str:
    """Return the CLASS of `FILE.py:CLASS`, or `model_name` itself if it has another form."""
    if PluginSpec.is_valid(model_name):
        return PluginSpec.parse(model_name).class_name
    return model_name
