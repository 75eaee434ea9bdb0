"""Tunes MHSA-EC on a simulated room with csu's shape, and prints the best validation error."""

from itertools import product

import numpy as np

from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.csi.model_selection.fitting import ModelConfig, search_hyperparameters
from indoorlab.csi.models.base import TrainingRun

POINTS = np.array(list(product(range(6), range(5))), float)
SUBCARRIER_COUNT, PACKET_COUNT, NOISE_STD = 52, 12, 1.8
TRIAL_COUNT, BUDGET = 6, {"epochs": 12, "patience": 6}


def simulate_survey(seed):
    """Return a survey of fixed per-point amplitudes, with Gaussian noise drawn from `seed`."""
    channels = np.random.default_rng(0).normal(4, 1, (len(POINTS), 1, SUBCARRIER_COUNT))
    point_indices = np.arange(len(POINTS)).repeat(PACKET_COUNT)
    csi = np.random.default_rng(seed).normal(channels[point_indices], NOISE_STD).astype(np.float32)
    layout = Layout(1, SUBCARRIER_COUNT, (1.0,) * SUBCARRIER_COUNT, has_phase=False)
    packet_indices = np.arange(len(point_indices)) % PACKET_COUNT
    return Survey(Packets(layout, csi, point_indices, packet_indices), POINTS[point_indices])


def main():
    train, validation = simulate_survey(1), simulate_survey(2)[::3]
    config = ModelConfig("mhsa-ec", BUDGET, {})
    trials = search_hyperparameters(config, train, validation, TRIAL_COUNT, TrainingRun())
    print(min(trial["loss"] for trial in trials))


if __name__ == "__main__":
    main()
