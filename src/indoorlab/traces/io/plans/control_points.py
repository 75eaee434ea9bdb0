"""Fitting of the map from an image's pixels to metres, from control points or a scale.

An affine map has the shape (2, 3), and takes (pixel x, pixel y, 1). Pixel y points down.
"""

import warnings
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError

_MIN_SPREAD_RATIO = 0.05  # points whose spread across their main axis is smaller lie on a line
_RESIDUAL_TOLERANCE = 0.02  # as a fraction of the points' extent
_MAX_STRETCH = 1.05


def build_similarity(
    factor: complex, pixel: np.ndarray, position: np.ndarray, is_mirrored: bool
) -> np.ndarray:
    """Return the affine map that takes `pixel` to `position`, and preserves angles.

    Args:
        factor: The displacement x + iy, in metres, of one pixel to the right.
        is_mirrored: Whether the target's y is clockwise from its x, as pixel y is.
    """
    down = factor * (1j if is_mirrored else -1j)
    matrix = np.array([[factor.real, down.real], [factor.imag, down.imag]])
    return np.column_stack([matrix, position - matrix @ pixel])


def fit_control_points(
    pixels: np.ndarray, positions: np.ndarray, is_mirrored: bool, path: Path
) -> np.ndarray:
    """Return the affine map from `pixels` (points, 2) to `positions`, which were read from `path`.

    It is a similarity if one fits. Points on a line leave its handedness to `is_mirrored`. Points
    that disagree, or that stretch the image, cause a warning.

    Raises:
        InputError: If there are no two distinct points.
    """
    if not (np.ptp(pixels, axis=0).any() and np.ptp(positions, axis=0).any()):
        raise InputError(
            f"{path}: needs two control points with different pixels and different positions, or "
            "one with metres_per_pixel"
        )
    homogeneous_pixels = np.column_stack([pixels, np.ones(len(pixels))])

    def compute_residual(affine: np.ndarray) -> float:
        return float(np.linalg.norm(homogeneous_pixels @ affine.T - positions, axis=1).max())

    tolerance_m = _RESIDUAL_TOLERANCE * np.linalg.norm(np.ptp(positions, axis=0))
    affine = _fit_similarity(pixels, positions, is_mirrored)
    major_spread, minor_spread = np.linalg.svd(pixels - pixels.mean(axis=0), compute_uv=False)
    if minor_spread > _MIN_SPREAD_RATIO * major_spread:
        reflection = _fit_similarity(pixels, positions, not is_mirrored)
        affine = min(affine, reflection, key=compute_residual)
        if compute_residual(affine) > tolerance_m / 2:
            affine = np.linalg.lstsq(homogeneous_pixels, positions)[0].T
    max_scale, min_scale = np.linalg.svd(affine[:, :2], compute_uv=False)
    if min_scale < 1e-3 * max_scale or not max_scale:
        raise InputError(f"{path}: the positions of its control points lie on a line; check them")
    if (residual_m := compute_residual(affine)) > tolerance_m:
        warnings.warn(
            f"{path}: its control points disagree by up to {residual_m:.1f} m; check them",
            stacklevel=2,
        )
    elif max_scale > _MAX_STRETCH * min_scale:
        warnings.warn(
            f"{path}: its control points stretch the image by {max_scale / min_scale - 1:.0%} "
            "in one direction; check them, unless the image is distorted",
            stacklevel=2,
        )
    return affine


def _fit_similarity(pixels: np.ndarray, positions: np.ndarray, is_mirrored: bool) -> np.ndarray:
    """Return the least-squares similarity of the handedness `is_mirrored`."""
    source = (pixels - pixels.mean(axis=0)) @ [1, 1j if is_mirrored else -1j]
    target = (positions - positions.mean(axis=0)) @ [1, 1j]
    factor = complex(np.vdot(source, target) / np.vdot(source, source))
    return build_similarity(factor, pixels.mean(axis=0), positions.mean(axis=0), is_mirrored)
