"""Locations, which are rows of (x_m, y_m, floor, building), and their grouping."""

import numpy as np

from indoorlab.rssi.scans import Survey

POSITION, FLOOR, BUILDING = slice(0, 2), 2, 3  # column indices
FLOOR_AND_BUILDING = slice(FLOOR, BUILDING + 1)
_MIN_CELL_SIZE_M = 0.1
_CELL_SIZE_GROWTH = 1.2
_BALANCE_EXPONENT = 0.7  # at 1, every label would be sampled equally often
_FLOOR_SEPARATION_M = 1e8  # exceeds any distance within a floor


def get_locations(survey: Survey) -> np.ndarray:
    """Return the location of each scan of `survey`, (scans, 4)."""
    return np.column_stack([survey.positions, survey.floors, survey.buildings]).astype(float)


def label_rows(rows: np.ndarray) -> np.ndarray:
    """Return an index for each of `rows` (n, columns), consecutive and shared by equal rows."""
    order = np.lexsort(rows.T[::-1])
    labels = np.zeros(len(rows), int)
    labels[order[1:]] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1).cumsum()
    return labels


def label_cells(locations: np.ndarray, cell_size_m: float) -> np.ndarray:
    """Return the index of the square grid cell of each of `locations`. No cell spans two floors."""
    positions = locations[:, POSITION]
    grid_indices = np.floor((positions - positions.min(axis=0)) / cell_size_m + 0.5)
    return label_rows(np.column_stack([locations[:, FLOOR_AND_BUILDING], grid_indices]))


def label_limited_cells(locations: np.ndarray, max_count: int) -> np.ndarray:
    """Return `label_cells` for the smallest cell size that gives at most `max_count` cells.

    Every floor keeps at least one cell, even if there are more than `max_count` floors.
    """
    max_count = max(max_count, label_rows(locations[:, FLOOR_AND_BUILDING]).max() + 1)
    cell_size_m = _MIN_CELL_SIZE_M
    while (labels := label_cells(locations, cell_size_m)).max() >= max_count:
        cell_size_m *= _CELL_SIZE_GROWTH
    return labels


def average_rows(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of the rows of `values` that have each of the consecutive `labels`."""
    from scipy.sparse import csr_array  # slow to import, and only fitting needs it

    membership = csr_array((np.ones(len(labels), values.dtype), (labels, np.arange(len(labels)))))
    return membership @ values / np.bincount(labels).astype(values.dtype)[:, None]


def sample_balanced_rows(
    labels: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Return random indices into `labels`, in which the rare labels are oversampled."""
    weights = np.bincount(labels)[labels] ** -_BALANCE_EXPONENT
    return rng.choice(len(labels), shape, p=weights / weights.sum())


def separate_floors(locations: np.ndarray) -> np.ndarray:
    """Return (n, 4) coordinates whose Euclidean neighbours share a floor and a building."""
    return locations * [1, 1, _FLOOR_SEPARATION_M, _FLOOR_SEPARATION_M]


def compute_neighbour_distance(locations: np.ndarray, rank: int = 1) -> float:
    """Return the median distance in metres to the `rank`-th nearest other location on a floor.

    `locations` must be distinct. The distance is 1 m if no floor has enough of them.
    """
    from scipy.spatial import KDTree

    coordinates = separate_floors(locations)
    distances = KDTree(coordinates).query(coordinates, [rank + 1])[0]
    distances = distances[distances < _FLOOR_SEPARATION_M]
    return float(np.median(distances)) if distances.size else 1.0


def vote_floors(locations: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the floor and the building with the greatest total weight in each row.

    Args:
        locations: The voters, (scans, voters, 4).
        weights: Their weights, (scans, voters).
    """
    floors, buildings = locations[..., FLOOR], locations[..., BUILDING]
    winners = np.empty((len(weights), 2), int)
    max_totals = np.full(len(weights), -np.inf)
    for building in np.unique(buildings):
        building_mask = buildings == building
        for floor in np.unique(floors[building_mask]):
            totals = (weights * (building_mask & (floors == floor))).sum(axis=1)
            winners[totals > max_totals] = floor, building
            max_totals = np.maximum(max_totals, totals)
    return winners[:, 0], winners[:, 1]
