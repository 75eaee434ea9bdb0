"""The ground truth of sampled packets, at reference points and along walks."""

from collections.abc import Mapping, Sequence

import numpy as np

from indoorlab.csi.sheets.sheet import Entry


def has_walks(entries: Sequence[Entry]) -> bool:
    """Return True if any of `entries` has a position for each packet."""
    return any(source.track for entry in entries for source in entry.sources)


def get_true_positions(
    entries: Sequence[Entry], capture_indices: np.ndarray, row_indices: np.ndarray
) -> np.ndarray:
    """Return the position of each packet in metres, with the shape (packets, 2).

    Args:
        entries: The sheet's entries.
        capture_indices: The index of each packet's entry.
        row_indices: Each packet's row in its file. It matters only for a walk.
    """
    capture_positions = np.array([entry.position for entry in entries], float)
    tracks = {i: track for i, entry in enumerate(entries) if (track := entry.track) is not None}
    return look_up_positions(capture_positions, tracks, capture_indices, row_indices)


def look_up_positions(
    capture_positions: np.ndarray,
    tracks: Mapping[int, np.ndarray],
    capture_indices: np.ndarray,
    row_indices: np.ndarray,
) -> np.ndarray:
    """Return each packet's row of its capture's track, or else its row of `capture_positions`."""
    positions = capture_positions[capture_indices]
    for index, track in tracks.items():
        packet_mask = capture_indices == index
        positions[packet_mask] = track[row_indices[packet_mask]]
    return positions
