"""The local shape of a path that is sampled once per metre."""

import numpy as np

_TURN_RADIUS_M = 3  # a turn is measured between the chords of this length before and after it


def compute_tangents(path: np.ndarray) -> np.ndarray:
    """Return the complex unit tangent at each point of `path` (points, 2).

    It is shorter where the path reverses, and zero for a path of one point.
    """
    if len(path) < 2:
        return np.zeros(len(path), np.complex64)
    tangents = np.gradient(path @ [1, 1j])
    return (tangents / np.maximum(np.abs(tangents), 0.5)).astype(np.complex64)


def compute_turn_strengths(path: np.ndarray) -> np.ndarray:
    """Return a value per point of `path` (points, 2), from 0 if straight to 1 at a right angle."""
    points, indices = path @ [1, 1j], np.arange(len(path))
    incoming = points - points.take(indices - _TURN_RADIUS_M, mode="clip")
    outgoing = points.take(indices + _TURN_RADIUS_M, mode="clip") - points
    angles = np.abs(np.angle(outgoing * incoming.conj())).clip(max=np.pi / 2)
    chord_m = np.minimum(np.abs(incoming), np.abs(outgoing))  # short at the path's ends
    return (np.sin(angles) ** 2 * np.minimum(2 * chord_m / _TURN_RADIUS_M, 1)).astype(np.float32)
