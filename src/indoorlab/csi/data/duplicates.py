"""Detection of captures with the same packets, even if truncated or saved in another format."""

from collections import Counter
from itertools import combinations

import numpy as np

from indoorlab.csi.data.packets import Packets

_HASHED_VALUE_COUNT = 48  # per packet and transmitter
_IGNORED_BIT_COUNT = 10  # of float32's 23 mantissa bits; a round trip through text may change them
_MIN_OVERLAP_FRACTION = 0.1  # of the shorter capture's packets
_MIN_OVERLAP_COUNT = 3  # a logger may repeat its last packet at the next point
_MAX_CAPTURES_PER_HASH = 50  # limits the pairwise comparisons for one packet


def hash_packets(packets: Packets) -> np.ndarray:
    """Return a flat array with a 64-bit hash for each transmitter of each of `packets`.

    Packets whose hashed values are all equal, such as zeros, are omitted.
    """
    values = packets.csi.reshape(len(packets) * packets.layout.transmitter_count, -1)
    column_indices = np.linspace(0, values.shape[1] - 1, min(values.shape[1], _HASHED_VALUE_COUNT))
    values = values[:, column_indices.astype(int)]
    values = np.ascontiguousarray(values[(values != values[:, :1]).any(axis=1)])
    bits = (values.view(np.float32) + np.float32(0)).view(np.uint32)  # adding 0 turns -0 into 0
    rounded_bits = (bits + np.uint32(1 << _IGNORED_BIT_COUNT - 1)) >> _IGNORED_BIT_COUNT
    weights = np.random.RandomState(0).randint(2**63, size=bits.shape[1], dtype=np.uint64)
    return rounded_bits.astype(np.uint64) @ weights


def find_duplicates(hashes_by_capture: dict[int, np.ndarray]) -> list[tuple[int, int]]:
    """Return the sorted index pairs of the captures whose packets overlap.

    `hashes_by_capture` maps each capture index to its distinct values of `hash_packets`.
    """
    capture_indices = np.repeat(
        list(hashes_by_capture), [len(hashes) for hashes in hashes_by_capture.values()]
    )
    all_hashes = np.concatenate(list(hashes_by_capture.values()))
    order = all_hashes.argsort(kind="stable")
    _, starts, counts = np.unique(all_hashes[order], return_index=True, return_counts=True)
    group_counts = Counter(
        tuple(capture_indices[order[start : start + count]].tolist())
        for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True)
    )
    overlap_counts = Counter[tuple[int, int]]()
    for capture_group, count in group_counts.items():
        for pair in combinations(capture_group[:_MAX_CAPTURES_PER_HASH], 2):
            overlap_counts[pair] += count

    def is_duplicate(pair: tuple[int, int]) -> bool:
        min_hash_count, max_hash_count = sorted(
            len(hashes_by_capture[capture_index]) for capture_index in pair
        )
        return overlap_counts[pair] >= max(
            _MIN_OVERLAP_FRACTION * min_hash_count, min(_MIN_OVERLAP_COUNT, max_hash_count)
        )

    return sorted(filter(is_duplicate, overlap_counts))
