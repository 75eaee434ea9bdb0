"""A multilayer perceptron with its Adam training loop, in numpy.

These networks train in less time than torch takes to import, and prediction must not need torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from indoorlab.core.serialization import Arrays

BATCH_SIZE = 128
_INPUT_WEIGHT_STD = 0.4  # for inputs of unit length
_MEAN_DECAY, _SQUARE_DECAY = 0.8, 0.99
_MIN_SQUARE = 1e-12  # Adam's epsilon, which also keeps its state clear of slow subnormal numbers


@dataclass(frozen=True)
class Perceptron:
    """Dense layers with ReLUs between them."""

    layers: list[np.ndarray]  # each (inputs + 1, outputs) float32; the last row is the bias

    @classmethod
    def from_widths(cls, widths: Sequence[int], rng: np.random.Generator) -> Perceptron:
        """Return an untrained network whose outputs are 0. `widths` begins with the input's."""
        stds = [_INPUT_WEIGHT_STD, *((2 / width) ** 0.5 for width in widths[1:-2]), 0.0]
        layers = []
        for (input_width, output_width), std in zip(pairwise(widths), stds, strict=True):
            layers.append(rng.normal(0, std, (input_width + 1, output_width)).astype(np.float32))
            layers[-1][-1] = 0
        return cls(layers)

    def to_arrays(self) -> Arrays:
        """Return the layers under the keys of the saved-model format."""
        return {str(index): layer for index, layer in enumerate(self.layers)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Perceptron:
        """Invert `to_arrays`."""
        return cls([arrays[str(index)] for index in range(len(arrays))])

    def count_parameters(self) -> int:
        return sum(layer.size for layer in self.layers)

    def compute_outputs(self, inputs: np.ndarray) -> np.ndarray:
        """Return the outputs for `inputs`, (samples, input width)."""
        return self._compute_activations(inputs)[-1]

    def _compute_activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        activations = [inputs]
        for index, layer in enumerate(self.layers):
            outputs = activations[-1] @ layer[:-1] + layer[-1]
            activations.append(outputs if index == len(self.layers) - 1 else np.maximum(outputs, 0))
        return activations

    def compute_gradients(
        self, inputs: np.ndarray, get_output_gradient: Callable[[np.ndarray], np.ndarray]
    ) -> list[np.ndarray]:
        """Return the gradient of each layer, by backpropagation from `get_output_gradient`."""
        *layer_inputs, outputs = self._compute_activations(inputs)
        output_gradient = get_output_gradient(outputs)
        gradients = [np.empty_like(layer) for layer in self.layers]
        for index in reversed(range(len(self.layers))):
            np.matmul(layer_inputs[index].T, output_gradient, out=gradients[index][:-1])
            gradients[index][-1] = output_gradient.sum(axis=0)
            if index:
                output_gradient = output_gradient @ self.layers[index][:-1].T
                output_gradient *= layer_inputs[index] > 0
        return gradients

    def fit(
        self,
        batches: np.ndarray,
        get_inputs: Callable[[np.ndarray], np.ndarray],
        get_output_gradient: Callable[[np.ndarray, np.ndarray], np.ndarray],
        learning_rate: float,
    ) -> None:
        """Train in place. The learning rate decays linearly to 0 over the second half.

        Args:
            batches: The sample indices of each step, (steps, batch size).
            get_inputs: Takes a batch's indices, and returns its inputs.
            get_output_gradient: Takes a batch's indices and outputs, and returns the gradient of
                the loss with respect to those outputs.
            learning_rate: Adam's initial rate.
        """
        means = [np.zeros_like(layer) for layer in self.layers]
        squares = [np.zeros_like(layer) for layer in self.layers]
        for step, rows in enumerate(batches):
            gradients = self.compute_gradients(get_inputs(rows), partial(get_output_gradient, rows))
            # `means` and `squares` are decayed sums, so the step size includes their normalisation.
            step_size = (
                learning_rate
                * min(1, 2 * (1 - step / len(batches)))
                * (1 - _MEAN_DECAY)
                * ((1 - _SQUARE_DECAY ** (step + 1)) / (1 - _SQUARE_DECAY)) ** 0.5
            )
            for layer, buffer, mean, square in zip(
                self.layers, gradients, means, squares, strict=True
            ):
                buffer += _MIN_SQUARE
                mean *= _MEAN_DECAY
                mean += buffer
                buffer *= buffer
                buffer += _MIN_SQUARE
                square *= _SQUARE_DECAY
                square += buffer
                np.sqrt(square, out=buffer)
                np.divide(mean, buffer, out=buffer)
                buffer *= step_size
                layer -= buffer


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of each row of `logits`, without subnormal probabilities."""
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return weights / weights.sum(axis=1, keepdims=True)
