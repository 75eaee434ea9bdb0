"""Loading of a plugin class as a model.

Only a config entry, a command-line option or a Python call can specify a plugin, never a data file.
"""

from indoorlab.core.errors import InputError
from indoorlab.csi.models.base import Model
from indoorlab.fingerprinting.plugins.plugin_class import PluginClass


def load_plugin_model(name: str) -> type[Model]:
    """Load the plugin `name`, which is `FILE.py:CLASS` or an object, as a `Model` subclass.

    It is treated as an estimator if it has `fit` and `predict`, and otherwise as a torch module.

    Raises:
        InputError: The plugin cannot be loaded, or has neither interface.
    """
    plugin_class = PluginClass.load(name)
    factory = plugin_class.factory
    if not (missing_methods := " or ".join(plugin_class.missing_methods)):
        from indoorlab.csi.models.plugins.estimator import PluginEstimator

        return PluginEstimator.bind_plugin(plugin_class)
    if isinstance(factory, type) and not hasattr(factory, "forward"):
        raise InputError(
            f"{name}: has no {missing_methods}. A model must define fit(packets, positions) and "
            "predict(packets), or be a torch module"
        )
    from indoorlab.csi.models.plugins.network import create_network_model

    return create_network_model(plugin_class)
