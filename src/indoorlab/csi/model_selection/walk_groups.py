"""The groups that cross-validation of a walking survey holds out: sessions, or long stretches.

Adjacent packets of a walk are near copies, so a random split would test on training data.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indoorlab.csi.data.dataset import FOLD_COUNT, GROUP_COUNT, NO_GROUP
from indoorlab.csi.sheets.sheet import Entry
from indoorlab.fingerprinting.sheets.sessions import sort_sessions

MIN_SESSIONS_FOR_FOLDS = 3  # one each for training, validation and testing
_GAP_FRACTION = 0.04  # of a stretch; its first rows are unused, to separate it from the previous


@dataclass(frozen=True)
class WalkGroups:
    """Assigns the rows of each entry to groups, each of which is one fold's test set."""

    first_groups: tuple[int, ...]  # by entry: the group of its first stretch, or `NO_GROUP`
    stretch_lengths: tuple[int, ...]  # by entry, in rows; 0 if the entry is not divided
    is_by_session: bool

    @classmethod
    def from_entries(cls, entries: Sequence[Entry], train_indices: Sequence[int]) -> WalkGroups:
        """Group the entries at `train_indices` by session, or with too few sessions by stretch.

        Beyond `GROUP_COUNT` sessions or walks, consecutive ones share a group.
        """
        first_groups, stretch_lengths = [NO_GROUP] * len(entries), [0] * len(entries)
        sessions = sort_sessions(entries[index].session for index in train_indices)
        if is_by_session := len(sessions) >= MIN_SESSIONS_FOR_FOLDS:
            group_count = min(len(sessions), GROUP_COUNT)
            for index in train_indices:
                session_rank = sessions.index(entries[index].session)
                first_groups[index] = session_rank * group_count // len(sessions)
        else:
            tracks = {i: track for i in train_indices if (track := entries[i].track) is not None}
            stretch_count = math.ceil(FOLD_COUNT / max(1, len(tracks)))
            group_count = min(len(tracks) * stretch_count, GROUP_COUNT)
            for rank, (index, track) in enumerate(tracks.items()):
                first_groups[index] = rank * group_count // len(tracks)
                if stretch_count > 1:
                    stretch_lengths[index] = math.ceil(len(track) / stretch_count)
        return cls(tuple(first_groups), tuple(stretch_lengths), is_by_session)

    def compute_gap_mask(self, entry_index: int, row_indices: np.ndarray) -> np.ndarray:
        """Return a mask of the `row_indices` of an entry that lie between two stretches."""
        if not (length := self.stretch_lengths[entry_index]):
            return np.zeros(len(row_indices), bool)
        return (row_indices >= length) & (row_indices % length < _GAP_FRACTION * length)
