"""Tests regression signatures and array sketches."""

import numpy as np
import pytest

from indoorlab.core.regression_signature import Sketch, compute_signature, find_changed_parts


def test_sketch_distance_tracks_perturbation_size():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, 40))
    for noise_std in (1e-6, 1e-3):
        perturbed_sketch = Sketch.from_value(values + noise_std * rng.normal(size=values.shape))
        distance = Sketch.from_value(values).compute_distance(perturbed_sketch)
        assert noise_std / 10 < distance < noise_std * 10


@pytest.mark.parametrize(
    "changed_outputs",
    [
        {"a": np.array([2.0, 1, 3]), "b": [1]},
        {"a": np.array([[1.0, 2, 3]]), "b": [1]},
        {"a": np.array([1.0, 2, np.nan]), "b": [1]},
        {"a": np.array([1.0, 2, 3]) + 0.1j, "b": [1]},
        {"a": np.array([1.0, 2, 3]), "b": [2]},
        {"a": np.array([1.0, 2, 3])},
    ],
)
def test_signature_detects_changed_order_shape_nan_and_settings(changed_outputs):
    signature = compute_signature({"a": np.array([1.0, 2, 3]), "b": [1]})
    assert not find_changed_parts(
        signature, compute_signature({"a": np.array([1, 2, 3 + 1e-6]), "b": [1]})
    )
    assert len(find_changed_parts(signature, compute_signature(changed_outputs))) == 1
