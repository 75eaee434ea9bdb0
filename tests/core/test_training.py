"""Tests the optimiser and the checkpoints of the training loop."""

import math

import pytest
import torch
from torch import nn

from indoorlab.core import training


@pytest.mark.parametrize("has_bias", [True, False])
def test_flat_adam_matches_torch_on_large_parameters(has_bias):
    network, reference_network = (
        nn.Sequential(nn.Linear(300, 256, has_bias), nn.Linear(256, 260, has_bias))
        for _ in range(2)
    )
    reference_network.load_state_dict(network.state_dict())
    flat_adam = training.FlatAdam(network)
    torch_adam = torch.optim.AdamW(reference_network.parameters(), 0.001)
    rows = torch.randn(8, 300)
    for _ in range(3):
        flat_adam.step(network(rows).square().sum(), 0.001, 0.01)
        torch_adam.zero_grad()
        reference_network(rows).square().sum().backward()
        torch_adam.step()
    torch.testing.assert_close(
        network.state_dict(), reference_network.state_dict(), atol=1e-4, rtol=0
    )


def test_flat_adam_matches_torch():
    network, reference_network, x = nn.Linear(4, 3), nn.Linear(4, 3), torch.randn(8, 4)
    reference_network.load_state_dict(network.state_dict())
    flat_adam = training.FlatAdam(network)
    torch_adam = torch.optim.AdamW(reference_network.parameters(), 0.01, weight_decay=0.1)
    for _ in range(5):
        flat_adam.step(network(x).square().mean(), 0.01, 0.1)
        torch_adam.zero_grad()
        reference_network(x).square().mean().backward()
        torch_adam.step()
    torch.testing.assert_close(network.state_dict(), reference_network.state_dict())


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_interrupted_training_resumes_to_identical_weights(tmp_path, monkeypatch, is_corrupt):
    monkeypatch.setattr(training, "CHECKPOINT_INTERVAL_S", 0)
    x, steps = torch.randn(32, 4), []

    def run_training(checkpoint_path, interrupt_step=None):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.5), nn.Linear(8, 1))
        steps.clear()

        def compute_loss(batch):
            steps.append(1)
            if len(steps) == interrupt_step:
                raise KeyboardInterrupt
            return network(batch).square().mean()

        training.train_network(
            network, lambda: [x], compute_loss, training.Schedule(5, 8, 0.01), None, checkpoint_path
        )
        return network.state_dict()

    expected = run_training(None)
    with pytest.raises(KeyboardInterrupt):
        run_training(checkpoint_path := tmp_path / "checkpoint", interrupt_step=14)
    if is_corrupt:
        checkpoint_path.write_bytes(checkpoint_path.read_bytes()[:-4] + b"oops")
    torch.testing.assert_close(run_training(checkpoint_path), expected, atol=0, rtol=0)
    assert len(steps) == (20 if is_corrupt else 8)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_flat_adam_matches_torch_on_complex_and_mixed_weights(dtype):
    def build_network():
        torch.manual_seed(0)
        return nn.ModuleList([nn.Linear(4, 3, dtype=dtype), nn.Linear(3, 1)])

    def compute_loss(layers):
        return layers[1](layers[0](x).abs().float()).square().mean()

    network, reference_network, x = build_network(), build_network(), torch.randn(8, 4, dtype=dtype)
    flat_adam = training.FlatAdam(network)
    torch_adam = torch.optim.AdamW(reference_network.parameters(), 0.01, weight_decay=0.1)
    for _ in range(5):
        flat_adam.step(compute_loss(network), 0.01, 0.1)
        torch_adam.zero_grad()
        compute_loss(reference_network).backward()
        torch_adam.step()
    torch.testing.assert_close(
        network.state_dict(), reference_network.state_dict(), atol=1e-5, rtol=0
    )


def train_with_errors(validation_errors, diverging_epoch=None, **schedule_options):
    """Train one weight. Return the history, and the weight before each epoch, and the final one."""
    network, weights = nn.Linear(1, 1, bias=False), []

    def compute_loss(batch):
        weights.append(network.weight.item())
        # The square root's gradient at 0 is infinite, although its value is finite.
        loss = network(batch).sum()
        return (loss - loss.detach()).sqrt() if len(weights) == diverging_epoch else loss

    history = training.train_network(
        network,
        lambda: [torch.ones(1, 1)],
        compute_loss,
        training.Schedule(4, 1, 0.1, **schedule_options),
        iter(validation_errors).__next__ if validation_errors else None,
    )
    return history, weights, network.weight.item()


@pytest.mark.parametrize(
    ("validation_errors", "best_epoch"),
    [
        ([2, 1, math.nan, math.nan], 2),
        ([math.nan, 3, 2, 4], 3),
        ([1, math.nan, 2, math.inf], 1),
    ],
)
def test_non_finite_validation_error_is_never_the_best(validation_errors, best_epoch):
    _, weights, final_weight = train_with_errors(validation_errors)
    assert final_weight == weights[best_epoch]


def test_non_finite_epochs_count_towards_early_stopping():
    history, _, _ = train_with_errors([1, math.nan, math.nan, math.nan], patience=2)
    assert len(history) == 3


def test_diverged_run_without_validation_keeps_its_last_finite_weights():
    _, weights, final_weight = train_with_errors(None, diverging_epoch=3)
    assert math.isnan(weights[3])
    assert final_weight == weights[2]


def test_run_without_a_finite_epoch_warns_and_keeps_its_initial_weights():
    with pytest.warns(UserWarning, match="diverged at learning_rate=0.1"):
        _, weights, final_weight = train_with_errors([math.nan] * 4)
    assert final_weight == weights[0]
