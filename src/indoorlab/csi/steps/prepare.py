"""The workflow step that writes a dataset file and, separately, its ground truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_json
from indoorlab.core.protocols import Protocol, SplitName
from indoorlab.csi.data.dataset import PARTS
from indoorlab.csi.data.sampling import read_dataset
from indoorlab.csi.model_selection.split import (
    MIN_POINTS_FOR_FOLDS,
    Split,
    build_complementary_split,
    build_held_out_split,
    build_random_split,
    build_rolling_split,
)
from indoorlab.csi.sheets.reference_points import merge_remeasured_points
from indoorlab.csi.sheets.sheet import Entry, read_sheet

SPLIT_FUNCTIONS = {
    SplitName.HELD_OUT: build_held_out_split,
    SplitName.BESIDE: build_complementary_split,
    SplitName.RANDOM: build_random_split,
}
WINDOW_LENGTH = 4  # consecutive packets stored with each sampled one, as ConFi's input


def prepare_dataset(
    sheet_path: str,
    split: SplitName,
    packet_limits: dict[str, int],
    dataset_path: str,
    truth_path: str,
    unsurveyed_packets: int | None = None,
    origin_count: int = 0,
    transmitters: Sequence[str] = (),
) -> None:
    """Read and split a sheet's captures, and write the dataset and its ground truth.

    A split without test packets gives a placeholder dataset whose `is_empty` is True.

    Args:
        sheet_path: The sheet to read.
        split: The split to build.
        packet_limits: The maximum number of packets per capture, by part.
        dataset_path: The output dataset, which has no test positions.
        truth_path: The output JSON file with each capture's position, rule and protocol.
        unsurveyed_packets: Replaces the training limit if all tests are at held-out points.
        origin_count: If non-zero, the held-out split uses this many rolling origins.
        transmitters: The names of the transmitters to use. The default is all of them.
    """
    entries = merge_remeasured_points(
        _filter_transmitters(read_sheet(sheet_path), transmitters, sheet_path)
    )
    entry_split = build_split(entries, split, origin_count)
    test_protocols = entry_split.list_test_protocols(entries)
    if split == SplitName.HELD_OUT and Protocol.LATER_PACKETS in test_protocols:
        raise InputError(
            f"{sheet_path}: the study has no test data. It needs rows marked as test, a later "
            f"session, repeated captures, or {MIN_POINTS_FOR_FOLDS} points for cross-validation"
        )
    if entry_split.tests_on_folds and "by-points" in entry_split.rules:
        # The folds take their test packets from the validation part.
        packet_limits = packet_limits | {"validation": packet_limits["test"]}
    if unsurveyed_packets and test_protocols == [Protocol.UNSURVEYED]:
        packet_limits = packet_limits | {"train": unsurveyed_packets}
    if test_protocols:
        dataset, read_summary = read_dataset(entries, entry_split, packet_limits, WINDOW_LENGTH)
    else:
        dataset, read_summary = read_dataset(
            entries, build_held_out_split(entries), dict.fromkeys(PARTS, 1)
        )
        dataset = replace(dataset, test=dataset.test[:0], tests_on_folds=False)
    dataset.save(dataset_path)

    captures = [
        {
            "files": [source.name for source in entry.sources],
            "x_m": entry.position and entry.position[0],
            "y_m": entry.position and entry.position[1],
            "session": entry.session,
            "rule": rule,
            "protocol": protocol,
        }
        | ({} if entry.track is None else {"track": np.nan_to_num(entry.track).round(4).tolist()})
        for entry, rule, protocol in zip(
            entries, entry_split.rules, entry_split.assign_protocols(entries), strict=True
        )
    ]
    metadata = {
        "headline": test_protocols[0] if test_protocols else "",
        "last_origin": _find_last_origin_entries(entry_split),
        "points": dataset.train.points.tolist(),
        "cell_size_m": dataset.train.cell_size_m,
        "account": read_summary.to_dict() | {"used": dataset.count_packets()},
    }
    write_json(truth_path, {"captures": captures} | metadata)


def build_split(entries: list[Entry], split: SplitName, origin_count: int = 0) -> Split:
    """Return the split `split` of `entries`. Only the held-out split has rolling origins."""
    if origin_count and split == SplitName.HELD_OUT:
        return build_rolling_split(entries, origin_count)
    return SPLIT_FUNCTIONS[split](entries)


def _find_last_origin_entries(split: Split) -> list[int]:
    """Return the indices of the last origin's test entries, or none without rolling origins."""
    if not (origins := split.origins):
        return []
    last_origin = origins[origins.origin_count - 1]
    return np.flatnonzero(np.array(origins.session_ranks) >= last_origin.test_start).tolist()


def _filter_transmitters(
    entries: list[Entry], transmitters: Sequence[str], sheet_path: str
) -> list[Entry]:
    """Return `entries` with only the sources of `transmitters`, or all if that is empty."""
    if not transmitters:
        return entries
    requested_names = [name.lower() for name in transmitters]  # `read_sheet` lowercases the names
    available_names = {source.transmitter for entry in entries for source in entry.sources}
    if unknown_names := [name for name in transmitters if name.lower() not in available_names]:
        raise InputError(f"{sheet_path}: has no transmitter called {unknown_names[0]!r}")
    return [
        replace(
            entry,
            sources=tuple(
                source for source in entry.sources if source.transmitter in requested_names
            ),
        )
        for entry in entries
    ]
