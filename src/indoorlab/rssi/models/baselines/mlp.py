"""A multilayer perceptron, with a regression head or a classification head."""

from typing import Any, ClassVar

import numpy as np

from indoorlab.core.serialization import add_prefix, extract_prefixed
from indoorlab.fingerprinting.models.base import Settings
from indoorlab.rssi.models.baselines.regression import RegressionModel
from indoorlab.rssi.models.levels import normalise_levels
from indoorlab.rssi.models.locations import (
    POSITION,
    average_rows,
    label_limited_cells,
)
from indoorlab.rssi.models.perceptron import BATCH_SIZE, Perceptron, compute_softmax

_HIDDEN_WIDTHS = (128, 128)
_LEARNING_RATE = 0.01
_INPUT_DROPOUT = 0.1
_MIN_EPOCH_STEPS, _MAX_EPOCH_STEPS = 10, 40
_MIN_ERROR = 1e-3  # in standardised units; smooths the loss at 0
_MAX_CELLS = 1200
_LOGIT_SCALE = 1.5  # The soft labels make the classifier underconfident.


class Mlp(RegressionModel):
    """A network whose head is tuned.

    `regression` trains two hidden layers on the mean error plus the cross-entropy of the floor.
    `cells` trains the classifier of `fusion`, and averages the cells of the most probable floor.
    """

    defaults: ClassVar[Settings] = {"epochs": 50, "head": "cells"}
    space: ClassVar[dict[str, list[Any]]] = {"head": ["cells", "regression"]}

    def fit_levels(
        self, levels: np.ndarray, offsets: np.ndarray, classes: np.ndarray, seed: int
    ) -> None:
        fit_head = self._fit_cells if self.settings["head"] == "cells" else self._fit_regression
        self.arrays |= add_prefix("network", fit_head(levels, offsets, classes, seed).to_arrays())

    def _fit_cells(
        self, levels: np.ndarray, offsets: np.ndarray, classes: np.ndarray, seed: int
    ) -> Perceptron:
        # This imports scipy, which prediction does not need.
        from indoorlab.rssi.models.cell_classifier import fit_classifier

        scale_m = self.arrays["scale_m"]
        locations = np.hstack([offsets * scale_m, self.arrays["class_labels"][classes]])
        cell_indices = label_limited_cells(locations, _MAX_CELLS)
        cells = average_rows(locations, cell_indices)
        self.arrays["cell_offsets"] = cells[:, POSITION] / scale_m
        self.arrays["cell_classes"] = classes[np.unique(cell_indices, return_index=True)[1]]
        return fit_classifier(levels, cell_indices, cells, self.settings["epochs"], seed)

    def _fit_regression(
        self, levels: np.ndarray, offsets: np.ndarray, classes: np.ndarray, seed: int
    ) -> Perceptron:
        rng = np.random.default_rng(seed)
        one_hot_labels = np.eye(classes.max() + 1, dtype=np.float32)
        widths = (levels.shape[1], *_HIDDEN_WIDTHS, 2 + len(one_hot_labels))
        network = Perceptron.from_widths(widths, rng)

        def get_inputs(rows: np.ndarray) -> np.ndarray:
            batch = levels[rows]
            indices = np.flatnonzero(batch > 0)
            batch.put(indices[rng.random(len(indices)) < _INPUT_DROPOUT], 0)
            return normalise_levels(batch)

        def get_output_gradient(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            residuals = outputs[:, :2] - offsets[rows]
            errors = np.linalg.norm(residuals, axis=1, keepdims=True) + _MIN_ERROR
            class_gradient = compute_softmax(outputs[:, 2:]) - one_hot_labels[classes[rows]]
            return np.hstack([residuals / errors, class_gradient])

        epoch_steps = np.clip(len(levels) // BATCH_SIZE, _MIN_EPOCH_STEPS, _MAX_EPOCH_STEPS)
        batch_shape = (self.settings["epochs"] * epoch_steps, min(BATCH_SIZE, len(levels)))
        batches = rng.integers(len(levels), size=batch_shape)
        network.fit(batches, get_inputs, get_output_gradient, _LEARNING_RATE)
        return network

    @property
    def _network(self) -> Perceptron:
        return Perceptron.from_arrays(extract_prefixed("network", self.arrays))

    def predict_levels(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._network.compute_outputs(normalise_levels(levels))
        if self.settings["head"] == "regression":
            return outputs[:, :2], outputs[:, 2:].argmax(axis=1)
        belief, cell_classes = compute_softmax(_LOGIT_SCALE * outputs), self.arrays["cell_classes"]
        classes = (belief @ np.eye(cell_classes.max() + 1)[cell_classes]).argmax(axis=1)
        belief *= cell_classes == classes[:, None]
        return belief @ self.arrays["cell_offsets"] / belief.sum(axis=1, keepdims=True), classes

    def count_parameters(self) -> int:
        return self._network.count_parameters()
