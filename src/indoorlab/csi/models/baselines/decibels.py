"""Conversion of CSI to amplitudes in dB, the input of the baselines."""

import numpy as np

# Lower bounds on the amplitude, so that a value quantised to zero does not become -inf dB.
_LINK_FLOOR_FRACTION = 0.01  # relative to a link's mean amplitude
_PACKET_FLOOR_FRACTION = 1e-6  # relative to a packet's mean amplitude


def to_decibels(csi: np.ndarray) -> np.ndarray:
    """Return the amplitudes of `csi` (packets, links, subcarriers) in dB, with a lower bound."""
    amplitude = np.abs(csi)
    link_mean = amplitude.mean(axis=2, keepdims=True)
    min_amplitude = np.maximum(
        _LINK_FLOOR_FRACTION * link_mean,
        _PACKET_FLOOR_FRACTION * link_mean.mean(axis=1, keepdims=True),
    )
    return 20 * np.log10(np.maximum(amplitude, min_amplitude) + np.finfo(np.float32).tiny)
