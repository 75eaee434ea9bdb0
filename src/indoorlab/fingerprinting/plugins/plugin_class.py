"""A plugin class and its search space, whose choices are given JSON-serializable labels."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginObject, PluginSpec, load_object
from indoorlab.fingerprinting.models.base import Settings


@dataclass(frozen=True)
class PluginClass:
    """A loaded plugin class, factory function or estimator, with the file that defines it."""

    name: str  # FILE.py:CLASS, or the class name of an object
    source_path: Path
    definition: Any

    @classmethod
    def load(cls, name: str) -> PluginClass:
        """Return the plugin of `name`, which is `FILE.py:NAME` or a `PluginObject`.

        Raises:
            InputError: It cannot be loaded, or is neither callable nor an estimator.
        """
        if isinstance(name, PluginObject):
            plugin_class = cls(name, name.source_path, name.value)
        else:
            plugin_class = cls(name, PluginSpec.parse(name).path, load_object(name))
        if plugin_class.missing_methods and not callable(plugin_class.definition):
            raise InputError(
                f"{name}: is a {type(plugin_class.definition).__name__}, not a class or an object "
                "with fit and predict"
            )
        return plugin_class

    @property
    def missing_methods(self) -> list[str]:
        """The methods of an estimator that the plugin lacks."""
        return [method for method in ("fit", "predict") if not hasattr(self.definition, method)]

    @property
    def is_instance(self) -> bool:
        """True if the plugin is an estimator object, which is copied for each fit."""
        return not isinstance(self.definition, type) and not self.missing_methods

    @property
    def takes_matrix(self) -> bool:
        """True for an object with scikit-learn's interface, whose input is always a matrix."""
        return self.is_instance and hasattr(self.definition, "get_params")

    @property
    def factory(self) -> Callable[..., Any]:
        """The function that creates an unfitted model from keyword arguments."""
        return self._copy_instance if self.is_instance else self.definition

    def _copy_instance(self, **settings: Any) -> Any:
        clone = getattr(self.definition, "__sklearn_clone__", None)
        instance = clone() if clone else copy.deepcopy(self.definition)
        if hasattr(instance, "set_params"):
            instance.set_params(**settings)
        else:
            vars(instance).update(settings)
        return instance

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """The parameters of the factory's signature."""
        return dict(inspect.signature(self.factory).parameters)

    @cached_property
    def _choices(self) -> dict[str, dict[Any, Any]]:
        """The candidate values of each setting, keyed by label."""
        space = getattr(self.definition, "space", None) or {}
        if not isinstance(space, Mapping):
            raise InputError(f'{self.name}: space should be a dict such as {{"depth": [4, 8, 16]}}')
        choices = {}
        for key, values in space.items():
            is_excluded_type = isinstance(values, str | set | Mapping)
            is_sequence = isinstance(values, Iterable) and not is_excluded_type
            if not is_sequence or not (values := list(values)):
                raise InputError(f"{self.name}: space[{key!r}] should be a list of values to try")
            choices[key] = {
                _make_choice_label(value, index): value for index, value in enumerate(values)
            }
        return choices

    @property
    def space(self) -> dict[str, list[Any]]:
        """The labels of each setting's choices."""
        return {key: list(values) for key, values in self._choices.items()}

    @property
    def defaults(self) -> Settings:
        """Each setting's initial label: its `__init__` default if in `space`, or the first."""
        defaults = {}
        for key, values in self._choices.items():
            default_repr = repr(self.parameters[key].default) if key in self.parameters else ""
            matching_labels = (
                label for label, value in values.items() if repr(value) == default_repr
            )
            defaults[key] = next(matching_labels, next(iter(values)))
        return defaults

    def build_arguments(self, settings: Settings) -> dict[str, Any]:
        """Convert the labels in `settings` to keyword arguments for the factory.

        A saved label that is absent from the current search space is passed unchanged.
        """
        return {
            key: values_by_label.get(settings[key], settings[key])
            for key, values_by_label in self._choices.items()
        }


def _make_choice_label(value: Any, index: int) -> Any:
    """Return a number, string or None unchanged, and a string label for any other `value`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple | list | dict) and " at 0x" not in repr(value):
        return repr(value)
    return f"{index}: {getattr(value, '__name__', type(value).__name__)}"
