"""The input features of MHSA-EC, computed from amplitudes (packets, links, subcarriers)."""

import numpy as np


def scale_min_max(amplitude: np.ndarray) -> np.ndarray:
    """Scale each packet of `amplitude` to [0, 1]. A constant packet becomes zeros."""
    minimum = amplitude.min(axis=(1, 2), keepdims=True)
    value_range = amplitude.max(axis=(1, 2), keepdims=True) - minimum
    return (amplitude - minimum) / np.where(value_range > 0, value_range, 1)


def compute_effective_csi(amplitude: np.ndarray, frequency_ratio: tuple[float, ...]) -> np.ndarray:
    """Return the mean over subcarriers of (f_k / f_0) |h_k|, of shape (packets, links).

    `amplitude` holds |h_k|, and `frequency_ratio` holds f_k / f_0 for each subcarrier k.
    """
    return amplitude @ np.asarray(frequency_ratio, amplitude.dtype) / amplitude.shape[2]
