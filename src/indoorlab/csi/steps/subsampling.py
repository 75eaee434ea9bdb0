"""Smaller training sets, for tuning and for the experiments on the survey's size."""

from collections.abc import Callable

import numpy as np

from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.data.packets import Survey


def subsample_survey(train: Survey, percent: int) -> Survey:
    """Return `percent` percent of each point's packets in `train`, and at least one.

    A point with several captures keeps its last packets, and any other is subsampled evenly.
    """
    if percent == 100:
        return train
    selected_indices = []
    reference_positions = train.reference_positions
    for point in train.points:
        row_indices = np.flatnonzero((reference_positions == point).all(axis=1))
        target_count = max(1, round(len(row_indices) * percent / 100))
        has_multiple_captures = len(np.unique(train.packets.capture_indices[row_indices])) > 1
        selected_indices.append(
            row_indices[-target_count:]
            if has_multiple_captures
            else subsample_evenly(row_indices, target_count)
        )
    return train[np.sort(np.concatenate(selected_indices))]


def subsample_packets(train: Survey, get_target_count: Callable[[int], int]) -> Survey:
    """Subsample each capture of `train` evenly, keeping at least one packet.

    `get_target_count` maps a capture's packet count to the number of packets to keep.
    """
    start_indices = np.unique(train.packets.capture_indices, return_index=True)[1]
    rows_by_capture = np.split(np.arange(len(train.packets)), start_indices[1:])
    selected_indices = [
        subsample_evenly(rows, max(1, get_target_count(len(rows)))) for rows in rows_by_capture
    ]
    return train[np.concatenate(selected_indices)]
