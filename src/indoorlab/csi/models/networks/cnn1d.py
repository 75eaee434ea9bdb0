"""1dCNN-CSI: 1-D convolutions along the subcarriers of one packet. We chose the layer sizes."""

from typing import Any, ClassVar

from torch import nn

from indoorlab.csi.models.base import Settings
from indoorlab.csi.models.networks.convolution import Conv1d, Flatten
from indoorlab.csi.models.networks.dense import Dense
from indoorlab.csi.models.networks.neural_model import PAPER_SPACE, TRAINING_DEFAULTS, NeuralModel

LAYER_COUNT, HIDDEN_SIZE = 3, 128


class Cnn1d(NeuralModel):
    defaults: ClassVar[Settings] = TRAINING_DEFAULTS | {"channels": 32}
    space: ClassVar[dict[str, list[Any]]] = PAPER_SPACE | {"channels": [16, 24, 32, 48, 64]}
    inference_batch_size = 256

    def build_network(self) -> nn.Module:
        channel_count = self.settings["channels"]
        layers: list[nn.Module] = []
        for in_channels in [self.layout.link_count] + [channel_count] * (LAYER_COUNT - 1):
            layers += [Conv1d(in_channels, channel_count), nn.ReLU(inplace=True)]
        return nn.Sequential(
            *layers,  # (batch, channels, 1, subcarriers)
            Flatten(),
            Dense(channel_count * self.layout.subcarrier_count, HIDDEN_SIZE),
            nn.ReLU(),
            Dense(HIDDEN_SIZE, len(self.points)),
        )
