"""Builds the search lattice of a floor segment: candidate positions and the edges between them."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.maps import path_shape
from indoorlab.traces.maps.map_features import MapFeatures
from indoorlab.traces.radio import magnetic
from indoorlab.traces.search import features
from indoorlab.traces.search.forward_backward import HEADING_ERRORS, Lattice, Node, Transitions
from indoorlab.traces.search.radio_likelihood import RadioLikelihood

_NODE_INTERVAL_S = 5.0
MAX_NODE_INTERVAL_S = 20.0
HEADING_MEMORY_S = 125.0  # the mean time for which a heading error persists

# A node's candidates are the best-scoring of the surveyed waypoints and of the quarters of the
# radio map's best cells.
MAX_MAP_CELLS, MAX_CANDIDATES = 250, 500
_SUBCELL_OFFSETS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 4  # in cell widths

# The noise of the tracker's displacement: a constant in metres, and a term per metre walked.
_ALONG_TRACK_NOISE, _CROSS_TRACK_NOISE = (0.45, 0.04), (0.6, 0.07)
_SENSOR_GAP_NOISE_M_S = 0.9  # during a sensor gap, any direction is possible at walking speed
_GATE_SIGMAS, _GATE_MARGIN_M = 2.7, 1.0
MAX_EDGES = 40_000  # a sensor gap connects nearly all candidates, so the edges are subsampled
_DEGREES_OF_FREEDOM = 4  # of Student's t


def compute_node_times(waypoint_times: np.ndarray, start_s: float, stop_s: float) -> np.ndarray:
    """Return the times of the nodes between `start_s` and `stop_s`, in seconds.

    Without `waypoint_times` they are evenly spaced. Otherwise they are the waypoint times, each end
    that is far from a waypoint, and enough others to keep intervals under `MAX_NODE_INTERVAL_S`.
    """
    if not len(waypoint_times):
        return np.linspace(start_s, stop_s, 1 + round((stop_s - start_s) / _NODE_INTERVAL_S))
    knots = np.unique(waypoint_times)
    knots = np.r_[[start_s] if knots[0] - start_s > _NODE_INTERVAL_S else [], knots]
    knots = np.r_[knots, [stop_s] if stop_s - knots[-1] > _NODE_INTERVAL_S else []]
    interval_counts = 1 + (np.diff(knots) // MAX_NODE_INTERVAL_S).astype(int)
    interval_times = map(np.linspace, knots[:-1], knots[1:], interval_counts + 1, strict=True)  # ty: ignore[invalid-argument-type]
    return np.unique(np.concatenate([knots, *interval_times]))


def build_lattice(
    map_features: MapFeatures,
    track: Track,
    radio_likelihood: RadioLikelihood,
    field: magnetic.MagneticSamples,
    times: np.ndarray,
    waypoint_times: np.ndarray,
) -> Lattice:
    """Build a lattice with one node at each of `times`, in seconds.

    Args:
        field: The standardised magnetic field at every metre of `track`.
        waypoint_times: The times at which a node's candidates include the surveyed waypoints.
    """
    # Each scan is assigned to the one node that is nearest to it in time.
    node_indices = np.searchsorted((times[:-1] + times[1:]) / 2, radio_likelihood.times)
    # With no walls or landmarks to bend it to, the track around each node is treated as rigid.
    is_rigid = not (len(waypoint_times) or map_features.has_plan)
    is_waypoint = np.isin(times, waypoint_times)
    nodes = [
        _build_node(
            map_features,
            radio_likelihood,
            np.flatnonzero(node_indices == index),
            times[index],
            track_xy,
            is_waypoint[index],
            # Candidates on a fixed grid would round every displacement.
            (track_xy + 0.5) % 1 - 0.5 if is_rigid else np.zeros(2),
        )
        for index, track_xy in enumerate(track.interpolate(times))
    ]
    transitions = [
        _build_transitions(map_features, track, times[index : index + 2], *nodes[index : index + 2])
        for index in range(len(times) - 1)
    ]
    is_drifting = not len(waypoint_times) and (is_rigid or np.ptp(times) > HEADING_MEMORY_S)
    change_probability = is_drifting * _NODE_INTERVAL_S / HEADING_MEMORY_S
    lattice = Lattice(times, track, nodes, transitions, change_probability)
    add_features = _add_node_path_features if is_rigid else _add_edge_path_features
    add_features(lattice, map_features, field)
    return lattice


def _add_node_path_features(
    lattice: Lattice, map_features: MapFeatures, field: magnetic.MagneticSamples
) -> None:
    """Score the part of the track that is nearest to each node, translated to its candidates."""
    path = lattice.track.interpolate(field.times)
    tangents, turns = path_shape.compute_tangents(path), path_shape.compute_turn_strengths(path)
    node_indices = np.searchsorted((lattice.times[:-1] + lattice.times[1:]) / 2, field.times)
    for index, track_xy in enumerate(lattice.track.interpolate(lattice.times)):
        node, mask = lattice.nodes[index], node_indices == index
        paths = node.positions[:, None] + (path[mask] - track_xy).astype(np.float32)
        node.features.update(
            features.compute_path_features(map_features, paths, field.values[mask])
            | features.compute_shape_features(map_features, paths, tangents[mask], turns[mask])
        )


def _add_edge_path_features(
    lattice: Lattice, map_features: MapFeatures, field: magnetic.MagneticSamples
) -> None:
    """Score the track between each two nodes, warped to run along each of their edges."""
    for index, edges in enumerate(lattice.transitions):
        start_s, stop_s = times = lattice.times[index : index + 2]
        field_slice = slice(*np.searchsorted(field.times, times))
        path = lattice.track.interpolate(np.r_[start_s, field.times[field_slice], stop_s])
        paths = _warp_track(
            (path[1:] - path[0]).astype(np.float32),
            ((field.times[field_slice] - start_s) / (stop_s - start_s)).astype(np.float32),
            lattice.nodes[index].positions.take(edges.source_indices, axis=0),
            lattice.nodes[index + 1].positions.take(edges.target_indices, axis=0),
        )
        edges.features.update(
            features.compute_path_features(map_features, paths, field.values[field_slice])
        )


def _build_node(
    map_features: MapFeatures,
    radio_likelihood: RadioLikelihood,
    scan_indices: np.ndarray,
    time_s: float,
    track_xy: np.ndarray,  # the node's position in the track's frame
    is_waypoint: bool,
    grid_offset: np.ndarray,
) -> Node:
    """Select candidates by all scans near `time_s`, and score them by `scan_indices` alone."""
    cells = _select_candidate_cells(map_features, radio_likelihood, time_s, track_xy, grid_offset)
    candidates = np.vstack([cells, map_features.landmark_tree.data]) if is_waypoint else cells
    scores = radio_likelihood.score_candidates(time_s, track_xy, candidates)
    top_indices = _select_top_indices(scores, MAX_CANDIDATES)
    positions, is_landmark = candidates[top_indices], top_indices >= len(cells)

    node_features = radio_likelihood.compute_features(scan_indices, track_xy, positions)
    node_features |= features.compute_position_features(
        map_features, positions, len(scan_indices), is_landmark
    )
    if is_waypoint:
        node_features |= features.compute_waypoint_features(map_features, positions, is_landmark)
    return Node(positions.astype(np.float32), is_landmark, node_features)


def _select_candidate_cells(
    map_features: MapFeatures,
    radio_likelihood: RadioLikelihood,
    time_s: float,
    track_xy: np.ndarray,
    grid_offset: np.ndarray,
) -> np.ndarray:
    """Return positions (cells, 2) in the corridors, on a grid twice as fine as the radio map's."""
    radio_map = radio_likelihood.radio_map
    scores = radio_likelihood.score_candidates(time_s, track_xy, radio_map.positions)
    top_positions = radio_map.positions[_select_top_indices(scores, MAX_MAP_CELLS)]
    cell_size_m = radio_map.position_index_raster.cell_size
    cells = (top_positions[:, None] + cell_size_m * _SUBCELL_OFFSETS).reshape(-1, 2) + grid_offset
    clearance_m = map_features.clearance.sample_nearest(cells)
    return cells[clearance_m >= min(0, clearance_m.max())]


def _select_top_indices(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the sorted indices of the `k` highest `scores`. The higher index wins a tie."""
    threshold = np.partition(scores, -k)[-k] if len(scores) > k else -np.inf
    indices = np.flatnonzero(scores >= threshold)
    return np.sort(indices[np.argsort(scores[indices], kind="stable")[-k:]])


def _build_transitions(
    map_features: MapFeatures,
    track: Track,
    times: np.ndarray,
    source: Node,
    target: Node,
) -> Transitions:
    displacement = np.diff(track.interpolate(times), axis=0)[0]
    noise_coefficients = np.array([_ALONG_TRACK_NOISE, _CROSS_TRACK_NOISE])
    noise_std = noise_coefficients @ [1, np.linalg.norm(displacement)]  # along-track, cross-track
    noise_std += _SENSOR_GAP_NOISE_M_S * track.compute_gap_s(times)

    source_indices, target_indices, squared_residuals = _select_edges(
        source, target, displacement, noise_std
    )
    log_terms = np.log1p(squared_residuals / _DEGREES_OF_FREEDOM)
    motion_log_likelihood = -(1 + _DEGREES_OF_FREEDOM / 2) * log_terms
    source_xy = source.positions.take(source_indices, axis=0)
    target_xy = target.positions.take(target_indices, axis=0)
    edge_features = features.compute_edge_features(map_features, source_xy, target_xy)
    return Transitions(source_indices, target_indices, motion_log_likelihood, edge_features)


def _select_edges(
    source: Node, target: Node, displacement: np.ndarray, noise_std: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gate the pairs of candidates by their agreement with `displacement`.

    Returns:
        The edges' source indices, target indices and squared residuals (heading errors, edges).
    """
    gate_radius_m = _GATE_SIGMAS * noise_std.max() + _GATE_MARGIN_M
    is_near = (
        cdist(source.positions + displacement, target.positions, "sqeuclidean") < gate_radius_m**2
    )
    source_indices, target_indices = np.divmod(np.flatnonzero(is_near), len(target.positions))
    if len(source_indices) > MAX_EDGES:
        stride = math.ceil(len(source_indices) / MAX_EDGES)
        is_sampled = np.arange(len(source_indices)) % stride == 0
        is_sampled |= source.is_landmark[source_indices] & target.is_landmark[target_indices]
        source_indices, target_indices = source_indices[is_sampled], target_indices[is_sampled]
    source_xy = source.positions.take(source_indices, axis=0)
    edge_vectors = target.positions.take(target_indices, axis=0) - source_xy
    squared_residuals = _compute_squared_residuals(displacement, edge_vectors, noise_std)
    # A gated grid cell has a neighbour that fits better, but a landmark may have none.
    has_landmark = source.is_landmark[source_indices] | target.is_landmark[target_indices]
    edge_indices = np.flatnonzero((squared_residuals.min(axis=0) < _GATE_SIGMAS**2) | has_landmark)
    return (
        source_indices[edge_indices],
        target_indices[edge_indices],
        squared_residuals.take(edge_indices, axis=1),
    )


def _compute_squared_residuals(
    displacement: np.ndarray, edge_vectors: np.ndarray, noise_std: np.ndarray
) -> np.ndarray:
    """Return the squared Mahalanobis distances (heading errors, edges) from `displacement`."""
    bearings = np.arctan2(displacement[1], displacement[0]) + HEADING_ERRORS
    cos, sin = np.cos(bearings), np.sin(bearings)
    along_track = (np.c_[cos, sin] / noise_std[0]).astype(np.float32) @ edge_vectors.T
    cross_track = (np.c_[-sin, cos] / noise_std[1]).astype(np.float32) @ edge_vectors.T
    expected_along_track = np.float32(np.linalg.norm(displacement) / noise_std[0])
    return (along_track - expected_along_track) ** 2 + cross_track**2


def _warp_track(
    relative_track: np.ndarray,
    time_fractions: np.ndarray,
    source_xy: np.ndarray,
    target_xy: np.ndarray,
) -> np.ndarray:
    """Warp `relative_track` linearly in time so that it runs from each source to its target.

    Args:
        relative_track: The track's position at each sample and at its end, (samples + 1, 2).
        time_fractions: The fraction of the edge's duration elapsed at each sample.

    Returns:
        The position of each sample on each edge, (edges, samples, 2).
    """
    end_residuals = target_xy - source_xy - relative_track[-1]  # (edges, 2)
    # With the edges on the last axis, numpy is several times faster.
    transposed_paths = (
        source_xy.T[:, None]
        + relative_track[:-1].T[..., None]
        + end_residuals.T[:, None] * time_fractions[:, None]
    )
    return transposed_paths.T
