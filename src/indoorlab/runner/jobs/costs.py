"""Estimates of each job's CPU time and memory, which set its priority and its cluster limits.

The constants are rough fits to jobs on one core of a 2 GHz Xeon. No result depends on them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from indoorlab.csi.method import JOINT_TUNING_METHODS, Method, is_tuned_jointly
from indoorlab.runner.jobs.split_shapes import SplitShape

LIBRARY_MEMORY_MB = 600  # resident after importing torch and the other libraries
_JOB_OVERHEAD_S = 0.5
_STARTUP_MINUTES = 5  # for Snakemake and the libraries to load from a cluster's file system
_TIME_MARGIN_FACTOR = 4
_PACKET_SIZE = 12 * 30
# Microseconds per packet of `_PACKET_SIZE` values and epoch, including validation and prediction.
_NETWORK_US = {"cnn1d": 280, "confi": 500, "robust": 250}
_ATTENTION_US = 1600  # for three layers of width 60
_ATTENTION_SPACE = {"batch_size", "learning_rate", "heads"}  # if all are fixed, no trial runs
_PLUGIN_US = 20_000  # unknown, so as for a large network
_DETERMINISTIC_US = 300  # per packet


@dataclass(frozen=True)
class JobCost:
    """The expected CPU time and peak resident memory of a job."""

    seconds: float
    memory_mb: float = LIBRARY_MEMORY_MB

    def compute_time_limit(self, attempt: int) -> int:
        """Return the time limit in minutes, which doubles with each `attempt` after the first."""
        minutes = _STARTUP_MINUTES + _TIME_MARGIN_FACTOR * self.seconds / 60
        return math.ceil(minutes * 2 ** (attempt - 1))


def estimate_training(
    method: Method,
    settings: Mapping[str, Any],
    shape: SplitShape,
    packets_per_capture: int,
    dataset_mb: float,
) -> JobCost:
    """Return the cost of one training run of `method`, on a split in a file of `dataset_mb`.

    `settings` are its fixed settings, which have `epochs` unless the model is deterministic.
    """
    survey_fraction = method.survey_percent * method.packet_percent / 100**2
    packet_count = shape.capture_count * packets_per_capture * survey_fraction
    size_ratio = max(0.3, shape.link_count * shape.subcarrier_count / _PACKET_SIZE)
    width_ratio = settings.get("width", 60) / 60
    memory_mb = LIBRARY_MEMORY_MB + 100 + 4 * dataset_mb
    if "epochs" not in settings:
        packet_us = _DETERMINISTIC_US * size_ratio
    elif method.file:
        packet_us, memory_mb = _PLUGIN_US * size_ratio, memory_mb + 1000
    elif method.model in _NETWORK_US:
        packet_us = _NETWORK_US[method.model] * size_ratio
    else:
        token_ratio = (shape.link_count + shape.subcarrier_count) / (12 + 30)
        depth_ratio = (1 + settings.get("layers", 3)) / 4
        packet_us = _ATTENTION_US * token_ratio**1.3 * depth_ratio * width_ratio**1.5
        memory_mb += 20 * token_ratio * width_ratio**2  # the weights, with Adam's state
    seconds = packet_count * settings.get("epochs", 1) * packet_us / 1e6
    return JobCost(_JOB_OVERHEAD_S + seconds, memory_mb)


def estimate_tuning(
    method: Method,
    settings: Mapping[str, Any],
    shape: SplitShape,
    packets_per_capture: int,
    dataset_mb: float,
    trial_count: int,
) -> JobCost:
    """Return the cost of `trial_count` trials. `estimate_training` describes the parameters."""
    if settings.keys() >= _ATTENTION_SPACE:
        trial_count = 0
    variants = JOINT_TUNING_METHODS if is_tuned_jointly(method.model) else [method]
    costs = [
        estimate_training(
            variant, {**settings, **variant.settings}, shape, packets_per_capture, dataset_mb
        )
        for variant in variants
    ]
    seconds = trial_count * sum(cost.seconds - _JOB_OVERHEAD_S for cost in costs)
    return JobCost(_JOB_OVERHEAD_S + seconds, max(cost.memory_mb for cost in costs))


def estimate_reading(raw_mb: float) -> JobCost:
    """Return the cost of reading captures, traces or tables with a total size of `raw_mb`."""
    return JobCost(2 + raw_mb / 15, LIBRARY_MEMORY_MB + min(raw_mb, 3400))


def estimate_site_fitting(raw_mb: float, has_plugins: bool = False) -> JobCost:
    """Return the cost of one fold of a site whose traces have a total size of `raw_mb`."""
    seconds, memory_mb = 40 + 0.8 * raw_mb, LIBRARY_MEMORY_MB + 250 + 0.6 * raw_mb
    return JobCost(10 * seconds, memory_mb + 1000) if has_plugins else JobCost(seconds, memory_mb)


def estimate_rssi_training(raw_mb: float) -> JobCost:
    """Return the cost of one seed of a method, on tables with a total size of `raw_mb`."""
    return JobCost(8 + 0.5 * raw_mb, LIBRARY_MEMORY_MB + 200 + 10 * raw_mb)
