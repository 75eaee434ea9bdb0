"""A signal's built-in models by name. Importing a registry imports no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginObject, PluginSpec


@dataclass(frozen=True)
class ModelEntry:
    """A model's module and class, and the properties that planning needs without importing it."""

    module: str
    class_name: str
    is_deterministic: bool = False  # It uses no seed, epochs or GPU.
    is_baseline: bool = False  # A textbook method. A new model is compared with the best of these.
    # A variant of another model, which runs only in ablation experiments.
    is_ablation: bool = False


@dataclass(frozen=True)
class ModelRegistry[ModelT]:
    """The models of one signal, and the module that adapts its plugins."""

    package: str  # The modules of `entries` are relative to it.
    entries: Mapping[str, ModelEntry]
    plugin_module: str  # defines `load_plugin_model(name)`

    @property
    def main_names(self) -> list[str]:
        """The names of the models that are not ablations."""
        return [name for name, entry in self.entries.items() if not entry.is_ablation]

    @property
    def baseline_names(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.is_baseline]

    def is_deterministic(self, name: str) -> bool:
        """Return True if `name` is a built-in model that uses no seed."""
        return name in self.entries and self.entries[name].is_deterministic

    def get_module_name(self, name: str) -> str:
        """Return the module that provides `name`, which is a built-in model or a plugin."""
        if name in self.entries:
            return f"{self.package}.{self.entries[name].module}"
        return self.plugin_module

    def load_model_class(self, name: str) -> type[ModelT]:
        """Import the class of `name`: a built-in model, `FILE.py:CLASS` or a `PluginObject`.

        Raises:
            InputError: `name` is none of those, or the plugin cannot be loaded.
        """
        if isinstance(name, PluginObject) or PluginSpec.is_valid(name):
            return import_module(self.plugin_module).load_plugin_model(name)
        if name in self.entries:
            return getattr(import_module(self.get_module_name(name)), self.entries[name].class_name)
        raise InputError(
            f"unknown model {name!r}; choose from {', '.join(self.main_names)}, "
            "or specify a plugin as FILE.py:CLASS"
        )
