"""Straightforward implementations of the networks from torch's layers, as timing baselines."""

import math

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Branch(nn.Module):
    """One of MHSA-EC's branches: a convolutional embedding, then self-attention layers."""

    def __init__(self, channel_count, width, head_count, layer_count):
        super().__init__()
        self.embedding = nn.Conv1d(channel_count, width, 3, padding=1)
        self.attention = nn.ModuleList(
            nn.MultiheadAttention(width, head_count, batch_first=True) for _ in range(layer_count)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layer_count))

    def forward(self, x):
        x = self.embedding(x).relu().mT
        for attention, norm in zip(self.attention, self.norms, strict=True):
            x = norm(x + attention(x, x, x, need_weights=False)[0])
        return x.flatten(1)


class MhsaEc(nn.Module):
    """MHSA-EC built from `nn.MultiheadAttention`."""

    def __init__(self, link_count, subcarrier_count, point_count, settings):
        super().__init__()
        width, hidden_width = settings["width"], settings["fusion_width"]
        self.subcarrier_branch = Branch(link_count, width, settings["heads"], settings["layers"])
        self.antenna_branch = Branch(subcarrier_count, width, settings["heads"], settings["layers"])
        self.norm = nn.LayerNorm(link_count)
        sizes = (subcarrier_count * width, link_count * width, link_count)
        self.projections = nn.ModuleList(nn.Linear(size, hidden_width) for size in sizes)
        self.classifier = nn.Sequential(
            nn.LayerNorm(hidden_width),
            nn.Linear(hidden_width, hidden_width),
            nn.ReLU(),
            nn.Linear(hidden_width, hidden_width // 2),
            nn.ReLU(),
            nn.Linear(hidden_width // 2, point_count),
        )

    def forward(self, amplitude, effective_csi):
        features = (
            self.subcarrier_branch(amplitude),
            self.antenna_branch(amplitude.mT),
            self.norm(effective_csi),
        )
        pairs = zip(self.projections, features, strict=True)
        return self.classifier(sum(projection(feature) for projection, feature in pairs))


def build_cnn(shape, point_count, channel_count):
    """Build 1dCNN-CSI for `shape` (links, subcarriers), or ConFi for (links, time, subcarriers)."""
    convolution_class = nn.Conv1d if len(shape) == 2 else nn.Conv2d
    layers = []
    for in_channels in (shape[0], channel_count, channel_count):
        layers += [convolution_class(in_channels, channel_count, 3, padding=1), nn.ReLU()]
    flat_size = channel_count * math.prod(shape[1:])
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(flat_size, 128), nn.ReLU(), nn.Linear(128, point_count)
    )


def train_epoch(network, tensors, batch_size):
    """Train for one epoch with a DataLoader and default Adam. `tensors[-1]` holds the labels."""
    optimiser = torch.optim.Adam(network.parameters(), 0.0005)
    loader = DataLoader(TensorDataset(*tensors), batch_size, shuffle=True)
    network.train()
    for *inputs, labels in loader:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(*inputs), labels).backward()
        optimiser.step()
