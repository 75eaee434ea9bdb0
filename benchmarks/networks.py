"""Times of the networks' training and inference against stock PyTorch, and of tuning.

Training changes the allocator's settings for the whole process, which also benefits the baselines.
"""

import numpy as np
import torch
from torch import nn

from benchmarks import stock_networks, tuning_job
from benchmarks.timing import compare_timings, print_timing, run_python, time_call
from indoorlab.core.training import Schedule, train_network
from indoorlab.csi.data.packets import Packets
from indoorlab.csi.models import load_model_class
from indoorlab.csi.probe.rooms import build_layout
from indoorlab.papers.mhsa_ec.methods import PAPER_SIZE_SETTINGS

POINT_COUNT = 60
TITLES = {"mhsa-ec": "MHSA-EC", "confi": "ConFi", "cnn1d": "1dCNN-CSI"}
SHAPES = {
    "hwild": (12, 30),
    "polyu": (6, 30),
    "csu": (1, 52),
    "fudan": (10, 49),
    "fudan-4ap": (4, 49),
}
DATASET_BATCH_SIZES = [("hwild", 32), ("polyu", 16), ("csu", 64), ("fudan", 32)]


def _build_models(name, dataset, sample_count, settings):
    """Return our model, the equivalent stock network, and random inputs for both."""
    shape = SHAPES[dataset]
    model = load_model_class(name)(build_layout(*shape), np.zeros((POINT_COUNT, 2)), settings)
    csi = torch.rand(sample_count, *shape).numpy()
    inputs = model.compute_features(
        Packets(model.layout, csi, np.zeros(sample_count, int), np.arange(sample_count))
    )
    if name == "mhsa-ec":
        return model, stock_networks.MhsaEc(*shape, POINT_COUNT, model.settings), inputs
    channel_count = model.settings["channels"]
    return model, stock_networks.build_cnn(inputs[0].shape[1:], POINT_COUNT, channel_count), inputs


def _benchmark_training(
    name, dataset, batch_size, sample_count, target_speedup, use_paper_size=False
):
    settings = PAPER_SIZE_SETTINGS[name] if use_paper_size else {}
    model, stock_network, inputs = _build_models(name, dataset, sample_count, settings)
    network = model.initialise_network()
    data = [*inputs, torch.randint(POINT_COUNT, (sample_count,))]
    schedule = Schedule(1, batch_size, 0.0005)

    def compute_loss(*batch):
        return nn.functional.cross_entropy(network(*batch[:-1]), batch[-1])

    suffix = " at the paper's parameter count" if use_paper_size else ""
    compare_timings(
        f"{TITLES[name]} training{suffix}, {dataset}, batch {batch_size}",
        lambda: train_network(network, lambda: data, compute_loss, schedule),
        lambda: stock_networks.train_epoch(stock_network, data, batch_size),
        sample_count, "samples", target_speedup,
        round_count=1 if use_paper_size else 3, warm_up=False,
    )  # fmt: skip


def _benchmark_inference(sample_count, repeat_count):
    model, stock_network, inputs = _build_models("mhsa-ec", "polyu", sample_count, {})
    stock_network.eval()
    compare_timings(
        f"MHSA-EC inference, {sample_count:,} at once",
        lambda: [model.predict_logits(inputs) for _ in range(repeat_count)],
        torch.no_grad()(lambda: [stock_network(*inputs) for _ in range(repeat_count)]),
        sample_count * repeat_count, "packets", 2, round_count=3,
    )  # fmt: skip


def run_training_benchmarks():
    """Time one epoch of each network on the input shapes of the real datasets."""
    for dataset, batch_size in [*DATASET_BATCH_SIZES, ("fudan-4ap", 128)]:
        _benchmark_training("mhsa-ec", dataset, batch_size, 512, 2.5)
    _benchmark_training("mhsa-ec", "hwild", 16, 160, None, use_paper_size=True)
    for name in ("confi", "cnn1d"):
        for dataset, batch_size in DATASET_BATCH_SIZES:
            _benchmark_training(name, dataset, batch_size, 1024, 2)


def run_inference_benchmarks():
    """Time MHSA-EC's inference on one packet and on a large batch."""
    _benchmark_inference(1, 200)
    _benchmark_inference(1024, 1)


def run_tuning_benchmark():
    """Time a hyperparameter search in a fresh process, including its imports."""
    outputs = []
    timing = time_call(lambda: outputs.append(run_python(tuning_job.__file__)))
    name = f"tuning MHSA-EC, to a validation error of {float(outputs[0]):.3f} m (simulated)"
    print_timing(name, timing, tuning_job.TRIAL_COUNT, "trials")
