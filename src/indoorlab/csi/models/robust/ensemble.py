"""Inference for the ensemble of `robust` in numpy, so that prediction does not import torch."""

import math

import numpy as np

from indoorlab.core.serialization import Arrays

# The indices of the linear layers in each member's `nn.Sequential`.
_HIDDEN_LAYER_INDICES, _OUTPUT_LAYER_INDEX = (0, 3), 6
# Abramowitz and Stegun, formula 7.1.26: the error function to within 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_COEFFICIENTS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_MAX_MAGNITUDE = 10.0  # Beyond this, the exponential would produce slow subnormal numbers.


def predict_logits(weights: Arrays, views: list[np.ndarray]) -> np.ndarray:
    """Return the weighted mean of the members' logits, of shape (packets, points).

    Args:
        weights: The state dict of a trained `ensemble_training.Ensemble`.
        views: One standardised (packets, features) array per member.
    """

    def apply_linear(member_index: int, layer_index: int, rows: np.ndarray) -> np.ndarray:
        key_prefix = f"members.{member_index}.{layer_index}"
        return rows @ weights[f"{key_prefix}.weight"].T + weights[f"{key_prefix}.bias"]

    member_logits = []
    for member_index, rows in enumerate(views):
        for layer_index in _HIDDEN_LAYER_INDICES:
            rows = _apply_gelu(apply_linear(member_index, layer_index, rows))
        member_logits.append(apply_linear(member_index, _OUTPUT_LAYER_INDEX, rows))
    # The first view drifts least over time, so it has double weight.
    return sum(member_logits, member_logits[0]) / (len(member_logits) + 1)


def _apply_gelu(values: np.ndarray) -> np.ndarray:
    magnitude = np.minimum(np.abs(values), _MAX_MAGNITUDE)
    t = 1 / (1 + _ERF_SCALE / math.sqrt(2) * magnitude)
    polynomial = _ERF_COEFFICIENTS[0] * t
    for coefficient in _ERF_COEFFICIENTS[1:]:
        polynomial += coefficient
        polynomial *= t
    return (
        np.maximum(values, 0) - magnitude * polynomial * np.exp(magnitude * magnitude * -0.5) * 0.5
    )
