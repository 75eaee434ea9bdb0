"""Adapter for a plugin torch module, constructed as `CLASS(links, subcarriers, points)`."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.base import History, Model, TrainingRun
from indoorlab.csi.models.networks.neural_model import PAPER_SPACE, TRAINING_DEFAULTS, NeuralModel
from indoorlab.fingerprinting.plugins.plugin_class import PluginClass

_DRY_RUN_BATCH_SIZE = 2


def create_network_model(plugin_class: PluginClass) -> type[Model]:
    """Return a subclass of `PluginNetwork` that is bound to `plugin_class`."""

    class BoundNetwork(PluginNetwork):
        plugin = plugin_class
        space = PAPER_SPACE | plugin_class.space
        defaults = TRAINING_DEFAULTS | plugin_class.defaults

    return BoundNetwork


class PluginNetwork(NeuralModel):
    """A neural classifier whose network is a plugin module that returns one logit per point."""

    plugin: ClassVar[PluginClass]

    def build_network(self) -> nn.Module:
        csi_shape = self.layout.link_count, self.layout.subcarrier_count
        arguments = self.plugin.build_arguments(self.settings)
        # Training settings, such as batch_size, are passed only if the module declares them.
        module_arguments = {
            key: value
            for key, value in arguments.items()
            if key not in TRAINING_DEFAULTS or key in self.plugin.parameters
        }
        with wrap_plugin_errors(self.plugin.source_path):
            network = self.plugin.factory(*csi_shape, len(self.points), **module_arguments)
        if not isinstance(network, nn.Module):
            raise InputError(
                f"{self.plugin.name}: is not a torch module, and has no fit and predict"
            )

        # A dry run detects a wrong output shape before training, and initialises lazy layers.
        dtype = np.complex64 if self.layout.has_phase else np.float32
        csi = np.ones((_DRY_RUN_BATCH_SIZE, *csi_shape), dtype)
        dummy_packets = Packets(
            self.layout, csi, np.zeros(_DRY_RUN_BATCH_SIZE, int), np.arange(_DRY_RUN_BATCH_SIZE)
        )
        with wrap_plugin_errors(self.plugin.source_path), torch.no_grad():
            logits = network.eval()(*self.compute_features(dummy_packets))
        expected_shape = (_DRY_RUN_BATCH_SIZE, len(self.points))
        if not isinstance(logits, Tensor) or logits.shape != expected_shape or logits.is_complex():
            actual_output = (
                f"{logits.dtype} {tuple(logits.shape)}"
                if isinstance(logits, Tensor)
                else "no tensor"
            )
            raise InputError(
                f"{self.plugin.name}: must return a real logit for each point, a tensor of shape "
                f"{expected_shape} for {_DRY_RUN_BATCH_SIZE} packets, but returned {actual_output}"
            )
        return network

    def initialise_network(self) -> nn.Module:
        """Build the network and keep the plugin's initial weights, which may be pretrained."""
        network = self.build_network()
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise InputError(f"{self.plugin.name}: has no weights to train")
        return network

    def compute_features(self, packets: Packets) -> list[Tensor]:
        if getattr(self.plugin.factory, "takes_csi", False):
            return [torch.tensor(packets.csi)]
        return super().compute_features(packets)

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        with wrap_plugin_errors(self.plugin.source_path):
            return super().fit(train, validation, run)

    def predict_raw(self, packets: Packets) -> np.ndarray:
        with wrap_plugin_errors(self.plugin.source_path):
            return super().predict_raw(packets)

    def load_state(self, state: Arrays) -> None:
        try:
            super().load_state(state)
        except RuntimeError as error:
            raise InputError(
                f"{self.plugin.name}: is not the network that this model was saved with "
                f"({' '.join(str(error).split())})"
            ) from error
