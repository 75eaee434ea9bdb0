"""Merging of nearly equal positions that are repeated measurements of one reference point."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from indoorlab.csi.sheets.sheet import Entry
from indoorlab.csi.sheets.walks import has_walks

# A cluster of positions can be one point only if no other position is within twice its width.
_CLUSTER_RADII_M = 0.1 * 0.8 ** np.arange(28)  # from 10 cm down to about 0.25 mm
_MIN_GRID_SPACING_M = 0.009  # positions at least this far apart in one session are distinct points
_NEIGHBOUR_COUNT = 32


def merge_remeasured_points(entries: list[Entry]) -> list[Entry]:
    """Return `entries` with one position for all captures of a reference point.

    That is the position of the point's first entry, preferring entries that are not marked as test.
    """
    if has_walks(entries):
        return entries
    positions, position_indices = np.unique(
        [entry.position for entry in entries], axis=0, return_inverse=True
    )
    sessions: list[set[str]] = [set() for _ in positions]
    for entry, index in zip(entries, position_indices, strict=True):
        sessions[index].add(entry.session)
    point_labels = _cluster_positions(positions, sessions)[position_indices].tolist()

    position_by_label: dict[int, tuple[float, float] | None] = {}
    for index in sorted(range(len(entries)), key=lambda i: entries[i].role == "test"):
        position_by_label.setdefault(point_labels[index], entries[index].position)
    return [
        replace(entry, position=position_by_label[label])
        for entry, label in zip(entries, point_labels, strict=True)
    ]


def _cluster_positions(positions: np.ndarray, sessions: list[set[str]]) -> np.ndarray:
    """Return a point label for each of the distinct `positions`, by single-linkage clustering.

    `sessions` holds the names of the sessions in which each position occurs.
    """
    position_count = len(positions)
    # Both are (positions, neighbours), and column 0 is the position itself.
    distances, neighbour_indices = KDTree(positions).query(
        positions, _NEIGHBOUR_COUNT, distance_upper_bound=_CLUSTER_RADII_M[0]
    )
    point_labels = np.arange(position_count)
    for radius_m in _CLUSTER_RADII_M[::-1]:  # a wider cluster overrides those inside it
        rows, columns = np.nonzero(distances <= radius_m)
        adjacency = coo_array(
            (np.ones(len(rows)), (rows, neighbour_indices[rows, columns])),
            (position_count, position_count),
        )
        cluster_count, cluster_labels = connected_components(adjacency, directed=False)
        if cluster_count in (1, position_count):
            continue
        cluster_sizes = np.bincount(cluster_labels)
        clusters = np.split(cluster_labels.argsort(kind="stable"), cluster_sizes.cumsum()[:-1])
        for member_indices in clusters:
            if (
                len(member_indices) == 1
                or np.hypot(*np.ptp(positions[member_indices], axis=0)) > radius_m / 2
            ):
                continue
            member_sessions = [session for member in member_indices for session in sessions[member]]
            if (
                len(set(member_sessions)) == len(member_sessions)
                or distances[member_indices, 1].max() < _MIN_GRID_SPACING_M
            ):
                point_labels[member_indices] = member_indices[0]
    return point_labels
