"""Tests the optimised layers and networks against torch's reference implementations."""

import numpy as np
import pytest
import torch
from torch import nn

from indoorlab.core import training
from indoorlab.csi.data.packets import Layout, Packets
from indoorlab.csi.models import load_model_class
from indoorlab.csi.models.networks import mhsa
from indoorlab.csi.models.networks.dense import Dense
from indoorlab.csi.models.networks.mhsa import SelfAttention
from indoorlab.papers.mhsa_ec.methods import PAPER_SIZE_SETTINGS


def compute_output_and_gradients(output, inputs, output_grad):
    return [output, *torch.autograd.grad(output, inputs, output_grad)]


def make_model(name, link_count, subcarrier_count, **settings):
    layout = Layout(link_count, subcarrier_count, (1.0,) * subcarrier_count)
    return load_model_class(name)(layout, np.zeros((5, 2)), settings)


@pytest.mark.parametrize(
    ("head_count", "token_count", "batch_size", "input_scale"),
    [
        pytest.param(5, 7, 3, 1, id="small products"),
        pytest.param(2, 30, 16, 1, id="large products"),
        pytest.param(5, 52, 24, 1, id="per-head products"),
        pytest.param(6, 1, 4, 1, id="one token"),
        pytest.param(3, 30, 4, 20, id="scores that overflow"),
        pytest.param(2, 1, 8, 40, id="scores that underflow"),
    ],
)
def test_attention_kernel_matches_reference_output_and_gradients(
    head_count, token_count, batch_size, input_scale
):
    torch.manual_seed(0)
    layer = SelfAttention(60, head_count)
    rows = input_scale * torch.randn(batch_size * token_count, 60)
    nn.init.normal_(layer.norm.weight)
    inputs, output_grad = [rows.requires_grad_(), *layer.parameters()], torch.randn_like(rows)
    kernel_tensors = compute_output_and_gradients(layer(rows, token_count), inputs, output_grad)
    reference_tensors = compute_output_and_gradients(
        layer.forward_generic(rows, token_count), inputs, output_grad
    )
    for actual, expected in zip(kernel_tensors, reference_tensors, strict=True):
        torch.testing.assert_close(
            actual, expected, atol=1e-3 * expected.abs().max().item(), rtol=0
        )


def test_attention_inference_uses_weights_updated_by_training():
    layer, rows = SelfAttention(60, 5).eval(), torch.randn(8, 60)
    with torch.no_grad():
        untrained_output = layer(rows, 4)
    schedule = training.Schedule(2, 8, 0.05)
    training.train_network(
        layer, lambda: [rows], lambda batch: layer(batch, 4)[:, 0].mean(), schedule
    )
    with torch.no_grad():
        torch.testing.assert_close(layer(rows, 4), layer.forward_generic(rows, 4))
        assert not torch.allclose(layer(rows, 4), untrained_output, atol=0.01)


@pytest.mark.parametrize("link_count", [1, 3])
@pytest.mark.parametrize(
    ("name", "convolution_class", "channel_count", "shape"),
    [("cnn1d", nn.Conv1d, 32, (30,)), ("confi", nn.Conv2d, 16, (4, 30))],
)
def test_convolutional_network_matches_version_1_architecture(
    name, convolution_class, channel_count, shape, link_count
):
    layers = []
    for input_channel_count in (link_count, channel_count, channel_count):
        layers += [convolution_class(input_channel_count, channel_count, 3, padding=1), nn.ReLU()]
    feature_count = channel_count * np.prod(shape)
    reference_network = nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(feature_count, 128), nn.ReLU(), nn.Linear(128, 5)
    )
    optimised_network = make_model(name, link_count, 30).build_network()
    optimised_network.load_state_dict(reference_network.state_dict())
    batch, output_grad = torch.rand(16, link_count, *shape), torch.randn(16, 5)
    actual, expected = (
        compute_output_and_gradients(network(batch), list(network.parameters()), output_grad)
        for network in (optimised_network, reference_network)
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_confi_window_holds_preceding_packets_scaled_individually():
    model = make_model("confi", 1, 3)
    window = np.array([[1, 2, 3], [8, 4, 0], [5, 5, 9], [2, 6, 3]], np.float32)[:, None]
    indices = np.zeros(1, int)
    sampled_packets = Packets(
        model.layout, window[-1:], indices, indices, sampled_windows=window[None]
    )
    all_packets = Packets(model.layout, window, np.zeros(4, int), np.arange(4))
    expected = [[[0, 0.5, 1], [1, 0.5, 0], [0, 0, 1], [0, 1, 0.25]]]
    for packets in (sampled_packets, all_packets):
        np.testing.assert_allclose(model.compute_features(packets)[0][-1], expected)


@pytest.mark.parametrize(("head_count", "token_count"), [(2, 30), (5, 7), (6, 1)])
def test_attention_matches_torch(head_count, token_count):
    layer = SelfAttention(60, head_count)
    torch_layer = nn.MultiheadAttention(60, head_count, batch_first=True)
    for name, head_major_weights in layer.project.named_parameters():
        qkv_major_weights = (
            head_major_weights.unflatten(0, (head_count, 3, -1)).transpose(0, 1).flatten(0, 2)
        )
        getattr(torch_layer, f"in_proj_{name}").data = qkv_major_weights
    torch_layer.out_proj.load_state_dict(layer.out.state_dict())
    x = torch.randn(4, token_count, 60)
    torch.testing.assert_close(
        layer(x.view(-1, 60), token_count).view_as(x), layer.norm(x + torch_layer(x, x, x)[0])
    )


@pytest.mark.parametrize("shape", [(480, 60, 180), (16, 1800, 128), (3, 5, 7)])
@pytest.mark.parametrize("uses_onednn", {False, torch.backends.mkldnn.is_available()})
def test_dense_output_and_gradients_match_torch(shape, uses_onednn, monkeypatch):
    monkeypatch.setattr("indoorlab.csi.models.networks.dense._USES_ONEDNN", uses_onednn)
    layer, rows = Dense(*shape[1:]), torch.randn(shape[:2], requires_grad=True)
    output_grad, inputs = torch.randn(shape[::2]), (rows, layer.weight, layer.bias)
    actual, expected = (
        (output, *torch.autograd.grad(output, inputs, output_grad))
        for output in (layer(rows), nn.functional.linear(*inputs))
    )
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-4)


def test_branch_embedding_equals_conv1d():
    branch, x = mhsa.Branch(3, 60, 5, 0), torch.randn(2, 30, 3)
    expected = nn.functional.conv1d(
        x.mT, branch.embedding.weight.view(60, 3, 3), branch.embedding.bias, padding=1
    )
    torch.testing.assert_close(branch(x), expected.relu().mT.flatten(1))


def test_paper_architecture_has_17_million_parameters_and_trains():
    settings = mhsa.MhsaEc.defaults | PAPER_SIZE_SETTINGS["mhsa-ec"]
    network = training.init_glorot(mhsa.MhsaNetwork(12, 30, 59, settings))
    assert 16.5e6 < sum(parameter.numel() for parameter in network.parameters()) < 17.5e6
    batch = [torch.rand(16, 12, 30), torch.rand(16, 12), torch.arange(16) % 2]
    history = training.train_network(
        network,
        lambda: batch,
        lambda amplitude, effective_amplitude, labels: nn.functional.cross_entropy(
            network(amplitude, effective_amplitude), labels
        ),
        training.Schedule(3, 16, 1e-5),
    )
    assert history[-1]["loss"] < history[0]["loss"]
