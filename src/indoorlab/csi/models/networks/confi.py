"""ConFi: three convolutions and two dense layers on time-frequency images.

We chose the layer sizes.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from indoorlab.csi.data.packets import Packets
from indoorlab.csi.models.amplitude_features import scale_min_max
from indoorlab.csi.models.base import Settings
from indoorlab.csi.models.networks.convolution import Conv2d, Flatten
from indoorlab.csi.models.networks.dense import Dense
from indoorlab.csi.models.networks.neural_model import PAPER_SPACE, TRAINING_DEFAULTS, NeuralModel

LAYER_COUNT, HIDDEN_SIZE = 3, 128


class ConFi(NeuralModel):
    defaults: ClassVar[Settings] = TRAINING_DEFAULTS | {"channels": 16}
    space: ClassVar[dict[str, list[Any]]] = PAPER_SPACE | {"channels": [8, 12, 16, 24, 32]}
    window_size = 4

    def compute_features(self, packets: Packets) -> list[Tensor]:
        # (packets, time, links, subcarriers)
        windows = packets.get_window_amplitudes(self.window_size)
        scaled_amplitude = scale_min_max(windows.reshape(-1, *windows.shape[2:]))
        images = torch.from_numpy(scaled_amplitude.reshape(windows.shape))
        return [images.transpose(1, 2).contiguous()]  # (packets, links, time, subcarriers)

    def build_network(self) -> nn.Module:
        channel_count = self.settings["channels"]
        layers: list[nn.Module] = []
        for in_channels in [self.layout.link_count] + [channel_count] * (LAYER_COUNT - 1):
            layers += [Conv2d(in_channels, channel_count), nn.ReLU(inplace=True)]
        return nn.Sequential(
            *layers,
            Flatten(),
            Dense(channel_count * self.window_size * self.layout.subcarrier_count, HIDDEN_SIZE),
            nn.ReLU(),
            Dense(HIDDEN_SIZE, len(self.points)),
        )
