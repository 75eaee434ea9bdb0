"""Fitting, radius calibration and hyperparameter search for one CSI model."""

from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.models.base import Model
from indoorlab.fingerprinting.model_selection import fitting
from indoorlab.fingerprinting.model_selection.fitting import (
    fit_locator,
    refit_locator,
    search_hyperparameters,
)

__all__ = ["ModelConfig", "fit_locator", "refit_locator", "search_hyperparameters"]


class ModelConfig(fitting.ModelConfig[Model, Locator]):
    """A CSI model's name or `FILE.py:CLASS`, with its fixed and its tuned settings."""

    @property
    def locator_type(self) -> type[Locator]:
        return Locator
