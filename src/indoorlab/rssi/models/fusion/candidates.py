"""Candidate locations: the reference points, and midpoints in the gaps between them."""

import numpy as np
from scipy.spatial import KDTree

from indoorlab.rssi.models.locations import (
    compute_neighbour_distance,
    label_cells,
    separate_floors,
)

_NEIGHBOUR_COUNT = 8
_MAX_GAP_M = 15.0  # or `_MAX_GAP_SPACINGS`, in a sparser survey
_MAX_GAP_SPACINGS = 2.1
_MIN_SEPARATION_SPACINGS = 0.6  # between a midpoint and any reference point


def select_candidate_pairs(references: np.ndarray) -> np.ndarray:
    """Return (candidates, 2) indices into the distinct locations `references`.

    A candidate is the mean of its pair. The references come first, each paired with itself.
    """
    spacing_m = compute_neighbour_distance(references)
    coordinates = separate_floors(references)
    tree = KDTree(coordinates)
    distances_m, neighbours = tree.query(coordinates, range(2, _NEIGHBOUR_COUNT + 2))
    rows, ranks = np.nonzero(distances_m < max(_MAX_GAP_M, _MAX_GAP_SPACINGS * spacing_m))
    pairs = np.column_stack([rows, neighbours[rows, ranks]])
    pairs = pairs[distances_m[rows, ranks].argsort(kind="stable")]  # the closest pair wins a cell
    gaps_m = tree.query(coordinates[pairs].mean(axis=1))[0]
    pairs = pairs[gaps_m > _MIN_SEPARATION_SPACINGS * spacing_m]
    if len(pairs):
        cells = label_cells(references[pairs].mean(axis=1), spacing_m)
        pairs = pairs[np.unique(cells, return_index=True)[1]]
    return np.vstack([np.arange(len(references)).repeat(2).reshape(-1, 2), pairs])
