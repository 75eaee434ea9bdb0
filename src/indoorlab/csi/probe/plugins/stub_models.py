"""Two minimal plugin models, so that the probes of the steps depend on no built-in model."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn


class Ridge:
    """Ridge regression from amplitudes to positions, as an estimator plugin."""

    space: ClassVar[dict[str, list[float]]] = {"penalty": [1e4, 10.0, 300.0]}

    def __init__(self, penalty: float = 1e4) -> None:
        self.penalty = penalty

    def fit(self, packets: Any, positions: np.ndarray) -> None:
        x = self._flatten_amplitudes(packets)
        self.weights = np.linalg.solve(x.T @ x + self.penalty * np.eye(x.shape[1]), x.T @ positions)

    def predict(self, packets: Any) -> np.ndarray:
        return self._flatten_amplitudes(packets) @ self.weights

    def _flatten_amplitudes(self, packets: Any) -> np.ndarray:
        return np.abs(packets.csi).reshape(len(packets.csi), -1).astype(float)


class Linear(nn.Linear):
    """A linear classifier of reference points, as a network plugin."""

    def __init__(self, links: int, subcarriers: int, points: int) -> None:
        super().__init__(links * subcarriers, points)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(1))
