"""Simulates walking surveys in memory: a loop around a room, observed by antenna arrays."""

import numpy as np

from indoorlab.csi.data.packets import Layout, Packets, Survey, concatenate_packets

ARRAY_POSITIONS = np.array([-2 + 2j, 3 - 2j])
SUBCARRIER_COUNT = 16


def simulate_positions(packet_count, step_m=0.05, start_m=0.0):
    """Return positions (packets, 2) at intervals of `step_m` along a circle of radius 2 m."""
    angle = (start_m + step_m * np.arange(packet_count)) / 2
    return np.column_stack([3 + 2 * np.cos(angle), 2 + 2 * np.sin(angle)])


def simulate_array_csi(positions, rng):
    """Return CSI (packets, 2 arrays x 3 antennas, subcarriers) with Rician fading.

    Gain and carrier phase are random, so only the angles of arrival depend on the position.
    """
    offsets = (positions @ [1, 1j])[:, None] - ARRAY_POSITIONS
    sines = np.sin(np.angle(offsets * [1, -1j]))
    direct_path = np.exp(1j * np.pi * sines[..., None] * np.arange(3))[..., None]
    taps = rng.normal(0, 0.25, (len(positions), 2, 3, 4, 2)) @ [1, 1j]
    gain = np.exp(rng.normal(0, (0.1, 10), (len(positions), 2, 1, 1, 2)) @ [1, 1j])
    csi = gain * (direct_path + np.fft.fft(taps, SUBCARRIER_COUNT))
    return csi.reshape(len(positions), 6, -1).astype(np.complex64)


def simulate_walks(*tracks, seed=0):
    """Return a walking survey with one capture for each of `tracks`."""
    rng = np.random.default_rng(seed)
    layout = Layout(6, SUBCARRIER_COUNT, (1.0,) * SUBCARRIER_COUNT, transmitter_count=2)
    captures = [
        Packets(
            layout, simulate_array_csi(track, rng), np.full(len(track), i), np.arange(len(track))
        )
        for i, track in enumerate(tracks)
    ]
    return Survey(concatenate_packets(captures), np.vstack(tracks), cell_size_m=1.2)
