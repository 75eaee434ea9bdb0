"""Inference for the networks of a walking survey in numpy, so that it does not import torch."""

from dataclasses import dataclass

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.csi.models.robust.fields import compute_softmax

_HIDDEN_LAYER_INDICES, _OUTPUT_LAYER_INDEX = (0, 2), 4  # in the trained `nn.Sequential`


@dataclass(frozen=True)
class CellNetwork:
    """A multilayer perceptron from features to a belief over grid cells."""

    arrays: Arrays  # the state dict, and the features' "mean" and "std"

    def predict_belief(self, features: np.ndarray) -> np.ndarray:
        """Return (packets, cells) probabilities for `features` (packets, transmitters, columns)."""
        rows = ((features - self.arrays["mean"]) / self.arrays["std"]).reshape(len(features), -1)
        for layer_index in _HIDDEN_LAYER_INDICES:
            rows = np.maximum(self._apply_linear(layer_index, rows), 0)
        return compute_softmax(self._apply_linear(_OUTPUT_LAYER_INDEX, rows))

    def _apply_linear(self, layer_index: int, rows: np.ndarray) -> np.ndarray:
        return rows @ self.arrays[f"{layer_index}.weight"].T + self.arrays[f"{layer_index}.bias"]

    def count_parameters(self) -> int:
        return sum(array.size for name, array in self.arrays.items() if "." in name)
