"""Training of a network that classifies scans into a survey's cells."""

import numpy as np
from scipy.spatial.distance import cdist

from indoorlab.rssi.models.levels import normalise_levels, perturb_levels
from indoorlab.rssi.models.locations import (
    compute_neighbour_distance,
    sample_balanced_rows,
    separate_floors,
)
from indoorlab.rssi.models.perceptron import BATCH_SIZE, Perceptron, compute_softmax

_HIDDEN_WIDTH = 192
_LEARNING_RATE = 0.02
_LABEL_SCALE = 0.7  # of the distance to the fourth nearest cell
_MIN_EPOCH_STEPS = 2


def fit_classifier(
    levels: np.ndarray, cell_indices: np.ndarray, cells: np.ndarray, epochs: int, seed: int
) -> Perceptron:
    """Train on perturbed scans, with soft labels that decay with the distance between cells.

    Args:
        levels: The training scans, (scans, access points).
        cell_indices: The index in `cells` of each scan.
        cells: The mean location of each cell, (cells, 4).
        epochs: The mean number of scans to draw from each cell.
        seed: Determines the initial weights, the batches and the perturbations.
    """
    rng = np.random.default_rng(seed)
    coordinates = separate_floors(cells)
    label_scale_m = _LABEL_SCALE * compute_neighbour_distance(cells, rank=4)
    soft_labels = compute_softmax(cdist(coordinates, coordinates) / -label_scale_m)
    soft_labels = soft_labels.astype(np.float32)

    step_count = epochs * max(_MIN_EPOCH_STEPS, round(len(cells) / BATCH_SIZE))
    batch_shape = (step_count, min(BATCH_SIZE, len(levels)))
    network = Perceptron.from_widths((levels.shape[1], _HIDDEN_WIDTH, len(cells)), rng)
    network.fit(
        sample_balanced_rows(cell_indices, batch_shape, rng),
        lambda rows: normalise_levels(perturb_levels(levels[rows], rng)),
        lambda rows, logits: compute_softmax(logits) - soft_labels[cell_indices[rows]],
        _LEARNING_RATE,
    )
    return network
