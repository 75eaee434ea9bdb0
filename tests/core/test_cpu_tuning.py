"""Tests flushing of subnormal floats."""

import pytest
import torch

from indoorlab.core import cpu_tuning


def test_subnormals_are_flushed_only_inside_the_context():
    def compute_subnormal():
        return (torch.tensor(1e-30) * 1e-10).item()

    if not torch.set_flush_denormal(False):
        pytest.skip("this CPU cannot flush subnormal floats")
    with cpu_tuning.flush_subnormals():
        with cpu_tuning.flush_subnormals():
            pass
        assert compute_subnormal() == 0
    assert compute_subnormal() > 0
