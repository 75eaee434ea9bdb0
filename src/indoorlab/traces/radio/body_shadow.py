"""Correction for body shadowing.

The walker's body attenuates the transmitters behind it, so a scan resembles one taken ahead of the
phone.
"""

import numpy as np

from indoorlab.traces.radio.gaussian_process import Fingerprints

MAX_SCANS_PER_FLOOR, _MATCH_COUNT = 300, 4
_MAX_MATCH_DISTANCE_M = 15.0
_PRIOR_MATCH_COUNT = 100  # pseudo-count of matches with no offset, which regularises small surveys
# Best matches underestimate the offset. This correction factor suited both real malls.
_ATTENUATION_CORRECTION = 1.9
MAX_FORWARD_OFFSET_M = 3.0


def apply_forward_offset(path: np.ndarray, forward_offset_m: float) -> np.ndarray:
    """Move each position of one walk's `path` (scans, 2) forward by up to `forward_offset_m`."""
    return path + forward_offset_m * _compute_directions(path)


def fit_forward_offset(surveys: list[Fingerprints]) -> float:
    """Estimate the forward offset in metres by least squares, from one survey per floor.

    A scan best matches the scans with the same apparent position. A match from a walk in the
    opposite direction therefore lies ahead of it by twice the offset.
    """
    numerator, denominator = 0.0, float(_PRIOR_MATCH_COUNT)
    for scans in surveys:
        directions = np.vstack(
            [_compute_directions(scans.positions[walk_slice]) for walk_slice in scans.walk_slices]
        )
        rows = np.arange(len(directions))[:: 1 + len(directions) // MAX_SCANS_PER_FLOOR]
        is_other_walk = scans.walk_indices[rows, None] != scans.walk_indices  # (rows, scans)
        cosines = scans.compute_cosines(scans.vectors[rows].toarray()) * is_other_walk
        match_indices = np.argsort(-cosines, axis=1)[:, :_MATCH_COUNT]  # (rows, matches)
        offsets = scans.positions[match_indices] - scans.positions[rows, None]  # (rows, matches, 2)
        direction_deltas = directions[rows, None] - directions[match_indices]
        valid_mask = np.take_along_axis(cosines, match_indices, 1) > 0
        valid_mask &= np.linalg.norm(offsets, axis=2) < _MAX_MATCH_DISTANCE_M
        numerator += (offsets * direction_deltas)[valid_mask].sum()
        denominator += (direction_deltas * direction_deltas)[valid_mask].sum()
    return float(
        np.clip(_ATTENUATION_CORRECTION * numerator / denominator, 0, MAX_FORWARD_OFFSET_M)
    )


def _compute_directions(path: np.ndarray) -> np.ndarray:
    """Return the tangents (scans, 2) of `path`: unit vectors, or shorter below 1 m per scan."""
    tangents = np.gradient(path, axis=0) if len(path) > 1 else np.zeros_like(path)
    return tangents / np.maximum(np.linalg.norm(tangents, axis=1, keepdims=True), 1)
