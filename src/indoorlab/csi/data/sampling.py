"""Sampling of the packets of each part of a split from a sheet's entries."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.messages import truncate_items
from indoorlab.csi.data.dataset import PARTS, Dataset, group_points
from indoorlab.csi.data.duplicates import find_duplicates, hash_packets
from indoorlab.csi.data.loading import ReadSummary, Recording, read_survey
from indoorlab.csi.data.packets import Packets, Survey, concatenate_packets, snap_to_cells
from indoorlab.csi.model_selection.split import Split
from indoorlab.csi.sheets.sheet import Entry
from indoorlab.csi.sheets.walks import get_true_positions, has_walks

MAX_POINTS = 5000
CELL_SIZE_M = 1.2  # the spacing of the MHSA-EC paper's reference points
_MIN_CELL_COUNT, _MAX_CELL_HALVINGS = 8, 5
_CHUNK_VALUES = 2**22
_MAX_REPORTED_DUPLICATES = 10


def read_dataset(
    entries: list[Entry], split: Split, packet_limits: Mapping[str, int], window_length: int = 1
) -> tuple[Dataset, ReadSummary]:
    """Read the captures of `entries` into a dataset.

    Args:
        entries: The sheet's entries, all with positions.
        split: The split rule of each entry.
        packet_limits: The maximum number of packets per capture, by part.
        window_length: The number of consecutive packets stored with each sampled one, for models
            that take a time window.

    Returns:
        The dataset, and the counts of usable and dropped packets.

    Raises:
        InputError: If a capture is unreadable or duplicated, the count of training points is
            outside 2 to `MAX_POINTS`, or there are no validation packets.
    """
    positions = np.array([entry.position for entry in entries], dtype=float)
    train_mask = np.array(["train" in split.get_parts(index) for index in range(len(entries))])
    point_count = len(np.unique(positions[train_mask], axis=0))
    is_walking_survey = has_walks(entries)
    if not (2 <= point_count <= MAX_POINTS or (is_walking_survey and point_count)):
        raise InputError(
            f"training needs 2 to {MAX_POINTS:,} distinct points; there are {point_count:,}"
        )

    read_summary, hashes_by_capture = ReadSummary(), {}
    packets_by_part: dict[str, list[Packets]] = {part: [] for part in PARTS}
    entry_indices = [index for index, rule in enumerate(split.rules) if rule]
    for recording in read_survey(entries, read_summary, entry_indices):
        hashes_by_capture[recording.capture_index] = _hash_recording(recording)
        samples = split.sample_packets(recording.capture_index, len(recording), packet_limits)
        for part, (packet_indices, span) in samples.items():
            packets = read_windowed_packets(
                recording.read_packets, packet_indices, span, window_length
            )
            entry = entries[recording.capture_index]
            packets_by_part[part].append(_align_with_track(packets, recording, entry, split))
    _validate_no_duplicates(entries, split, find_duplicates(hashes_by_capture))

    empty_packets = packets_by_part["train"][0][:0]
    train, validation, test = (
        concatenate_packets([empty_packets, *packets_by_part[part]]) for part in PARTS
    )
    if not len(validation):
        raise InputError(
            "too few packets to hold out any for validation: record at least 10 per capture"
        )
    train_positions, validation_positions = (
        get_true_positions(entries, packets.capture_indices, packets.packet_indices)
        for packets in (train, validation)
    )
    cell_size_m = _select_cell_size(train_positions) if is_walking_survey else 0.0
    walk_groups = split.walk_groups
    dataset = Dataset(
        Survey(train, train_positions, cell_size_m),
        Survey(validation, validation_positions, cell_size_m),
        test,
        np.array(walk_groups.first_groups) if walk_groups else group_points(positions, train_mask),
        validates_by_points="by-points" in split.rules,
        tests_on_folds=split.tests_on_folds,
        origins=split.origins,
        stretch_lengths=np.array(walk_groups.stretch_lengths) if walk_groups else None,
    )
    return dataset, read_summary


def _align_with_track(
    packets: Packets, recording: Recording, entry: Entry, split: Split
) -> Packets:
    """Return `packets` indexed by track row, if `entry` is a walk.

    Packets without a known position, and those between two stretches, are dropped.
    """
    if (track := entry.track) is None:
        return packets
    row_indices = recording.get_track_rows(entry)[packets.packet_indices]
    usable_mask = np.isfinite(track[row_indices]).all(axis=1)
    if split.walk_groups:
        usable_mask &= ~split.walk_groups.compute_gap_mask(recording.capture_index, row_indices)
    return replace(packets, packet_indices=row_indices)[usable_mask]


def _select_cell_size(positions: np.ndarray) -> float:
    """Return `CELL_SIZE_M`, halved or doubled until `positions` fill a usable number of cells."""

    def count_cells(size_m: float) -> int:
        return len(np.unique(snap_to_cells(positions, size_m), axis=0))

    cell_size_m = CELL_SIZE_M
    for _ in range(_MAX_CELL_HALVINGS):
        if count_cells(cell_size_m) < _MIN_CELL_COUNT:
            cell_size_m /= 2
    while count_cells(cell_size_m) > MAX_POINTS:
        cell_size_m *= 2
    return cell_size_m


def read_windowed_packets(
    read_packets: Callable[[np.ndarray], Packets],
    packet_indices: np.ndarray,
    span: range,
    window_length: int,
) -> Packets:
    """Read packets of one recording, each with the amplitudes of the window that ends at it.

    Args:
        read_packets: Returns the recording's packets at sorted indices.
        packet_indices: The sorted indices of the packets to return.
        span: The packet indices that windows may use. Its first packets share one window.
        window_length: Packets per window. At 1, no windows are stored.
    """
    if window_length == 1:
        return read_packets(packet_indices)
    start_indices = np.maximum(packet_indices - window_length + 1, span.start)
    window_indices = np.minimum(start_indices[:, None] + np.arange(window_length), span.stop - 1)
    required_indices = np.unique(window_indices)
    packets = read_packets(required_indices)
    amplitudes = np.abs(packets.csi)[np.searchsorted(required_indices, window_indices)]
    return replace(
        packets[np.searchsorted(required_indices, packet_indices)], sampled_windows=amplitudes
    )


def _hash_recording(recording: Recording) -> np.ndarray:
    """Return the distinct hashes of all packets of `recording`, which is read in chunks."""
    values_per_packet = recording.layout.link_count * recording.layout.subcarrier_count
    chunk_size = max(1, _CHUNK_VALUES // values_per_packet)
    chunks = (
        np.arange(start, min(start + chunk_size, len(recording)))
        for start in range(0, len(recording), chunk_size)
    )
    return np.unique(
        np.concatenate([hash_packets(recording.read_packets(indices)) for indices in chunks])
    )


def _validate_no_duplicates(
    entries: list[Entry], split: Split, duplicate_pairs: list[tuple[int, int]]
) -> None:
    """Raise `InputError` if any of `duplicate_pairs` differ in position or in split rule."""
    error_messages = []
    for i, j in duplicate_pairs:
        message_prefix = f"{entries[j].name} contains the same packets as {entries[i].name}"
        if entries[i].position != entries[j].position:
            error_messages.append(
                f"{message_prefix}, at another position; remove the copy from the sheet"
            )
        elif split.rules[i] != split.rules[j]:
            error_messages.append(
                f"{message_prefix}, so they would leak between the parts of the split; "
                "remove the copy from the sheet"
            )
    if error_messages:
        raise InputError(*truncate_items(error_messages, _MAX_REPORTED_DUPLICATES))
