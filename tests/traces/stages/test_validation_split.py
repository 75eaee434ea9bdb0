"""The split of training walks into training and validation sets."""

import numpy as np

from indoorlab.traces.stages.validation_split import compute_held_out_mask


def test_split_holds_out_whole_walks_and_never_the_only_walk():
    walk_indices = np.array([0, 0, 2, 3, 3, 5, 5, 6])
    assert walk_indices[compute_held_out_mask(walk_indices)].tolist() == [5, 5]
    assert not compute_held_out_mask(np.array([3, 3, 3])).any()
