"""An example estimator plugin, which maps packets to positions in metres.

A plugin may use any library, and need not import indoorlab.
"""

from typing import ClassVar

import numpy as np


class Ridge:
    """Ridge regression from each link's level, shape and phase to x and y."""

    space: ClassVar = {"penalty": [0.01, 0.1, 1.0, 10.0]}  # optional: tuned, and passed to __init__

    def __init__(self, penalty=1.0):
        self.penalty = penalty

    def fit(self, packets, positions):
        features = extract_features(packets.csi)
        self.mean, self.std = features.mean(axis=0), features.std(axis=0) + 1e-6
        features = (features - self.mean) / self.std
        self.intercept = positions.mean(axis=0)
        gram = features.T @ features + self.penalty * len(features) * np.eye(features.shape[1])
        self.weights = np.linalg.solve(gram, features.T @ (positions - self.intercept))

    def predict(self, packets):
        features = (extract_features(packets.csi) - self.mean) / self.std
        return features @ self.weights + self.intercept


def extract_features(csi):
    """Return (packets, features) from `csi` of shape (packets, links, subcarriers)."""
    level = np.abs(csi).mean(axis=2, keepdims=True) + 1e-12
    phase = np.angle(csi[:, 1:] * csi[:, :1].conj())  # relative to link 0; 0 for amplitudes
    parts = [np.log(level), np.abs(csi) / level, np.cos(phase), np.sin(phase)]
    return np.hstack([part.reshape(len(csi), part[0].size) for part in parts]).astype(float)
