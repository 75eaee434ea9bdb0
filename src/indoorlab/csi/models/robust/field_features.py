"""Packet features that may vary smoothly with position, to which `robust` fits its fields."""

from functools import cache

import numpy as np

from indoorlab.csi.data.packets import Packets

FEATURE_NAMES = ("levels", "ripples", "fading")  # in the order in which their weights are fitted
MAX_DCT_TERMS_PER_LINK, MAX_DCT_TERMS = 12, 128
_DCT_NORM_FLOOR = 1e-3  # relative to the level, so that a flat spectrum gives a zero vector
_EPSILON = 1e-30


def compute_feature(name: str, packets: Packets) -> np.ndarray:
    """Return the feature `name`, one of `FEATURE_NAMES`, of shape (packets, dimensions).

    "levels" is each link's mean amplitude in dB, "ripples" its normalised low-order DCT
    coefficients, and "fading" each transmitter's mean spectral flatness.
    """
    amplitude = np.abs(packets.csi).astype(float) + _EPSILON
    level = amplitude.mean(axis=2)
    if name == "levels":  # per link, since a link may be a transmitter that the sheet does not list
        return 20 * np.log10(level)
    if name == "ripples":  # weakly correlated between adjacent points, and strongly at close range
        dct_coefficients = amplitude @ _build_dct_basis(*amplitude.shape[1:]) / level[..., None]
        norms = np.linalg.norm(dct_coefficients, axis=2, keepdims=True)
        dct_coefficients /= norms + _DCT_NORM_FLOOR
        return dct_coefficients.reshape(len(packets), -1)
    flatness = level / np.sqrt((amplitude**2).mean(axis=2))  # 1 without fading (line of sight)
    return flatness.reshape(len(packets), packets.layout.transmitter_count, -1).mean(axis=2)


@cache
def _build_dct_basis(link_count: int, subcarrier_count: int) -> np.ndarray:
    """Return the lowest-order DCT-II basis vectors after the constant, as (subcarriers, terms)."""
    term_count = max(
        1, min(MAX_DCT_TERMS_PER_LINK, MAX_DCT_TERMS // link_count, subcarrier_count - 1)
    )
    band_fractions = (np.arange(subcarrier_count) + 0.5) / subcarrier_count
    return np.cos(np.pi * np.outer(band_fractions, np.arange(1, term_count + 1))) / subcarrier_count
