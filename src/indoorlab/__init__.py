"""Reproducible indoor localization. docs/python.md describes the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indoorlab.api import follow, load, locate, predict, score
    from indoorlab.api.estimators import CsiRegressor, RssiRegressor
    from indoorlab.api.inspection import inspect
    from indoorlab.api.trace_plots import plot_survey, plot_walks
    from indoorlab.api.training import train
    from indoorlab.core.errors import InputError
    from indoorlab.csi.readers import read_capture
    from indoorlab.csi.readers.capture import ReadOptions
    from indoorlab.traces.model.multi_site_model import survey

__all__ = [
    "CsiRegressor",
    "InputError",
    "ReadOptions",
    "RssiRegressor",
    "follow",
    "inspect",
    "load",
    "locate",
    "plot_survey",
    "plot_walks",
    "predict",
    "read_capture",
    "score",
    "survey",
    "train",
]

_PUBLIC_MODULES = {
    "InputError": "core.errors",
    "ReadOptions": "csi.readers.capture",
    "read_capture": "csi.readers",
    "inspect": "api.inspection",
    "train": "api.training",
    "predict": "api",
    "survey": "traces.model.multi_site_model",
    "locate": "api",
    "plot_survey": "api.trace_plots",
    "plot_walks": "api.trace_plots",
    "follow": "api",
    "load": "api",
    "score": "api",
    "CsiRegressor": "api.estimators",
    "RssiRegressor": "api.estimators",
}


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


if not TYPE_CHECKING:  # Type checkers would otherwise accept any misspelt name.

    def __getattr__(name: str) -> Any:
        """Import a public name on first access, so that the command line starts quickly."""
        if name not in _PUBLIC_MODULES:
            raise AttributeError(f"module 'indoorlab' has no attribute {name!r}")
        return getattr(import_module(f"indoorlab.{_PUBLIC_MODULES[name]}"), name)
