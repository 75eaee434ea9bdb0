"""Scoring of the CSI study. No other step compares its predictions with the test ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.bootstrap import draw_cluster_weights
from indoorlab.core.errors import InputError
from indoorlab.core.files import read_json
from indoorlab.core.protocols import Protocol, SplitName
from indoorlab.csi.data.correlation import (
    bootstrap_long_range_correlation,
    compute_packet_correlations,
)
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.data.packets import snap_to_cells
from indoorlab.csi.model_selection.split import PROTOCOL_DESCRIPTIONS
from indoorlab.csi.scoring.predictions_table import read_predictions
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.csi.sheets.walks import look_up_positions
from indoorlab.fingerprinting.inference.decoding import compute_spacing, find_nearest_indices
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    compute_capture_means,
    quantise_lengths,
)

HEADLINE_SPLIT = SplitName.HELD_OUT
_MIN_SESSIONS_TO_RESAMPLE = 4


@dataclass(frozen=True)
class PacketSummary:
    """The counts of a survey's retained and dropped packets."""

    capture_count: int
    retained_count: int
    dropped_counts: dict[str, int]  # by reason
    formats: list[str]
    layout: str
    partition_counts: dict[str, int]  # by part of the split

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> PacketSummary:
        """Read the `account` entry of truth.json."""
        return cls(
            capture_count=fields["captures"],
            retained_count=fields["kept"],
            dropped_counts=fields["dropped"],
            formats=fields["formats"],
            layout=fields["layout"],
            partition_counts=fields["used"],
        )


@dataclass(frozen=True)
class GroundTruth:
    """The contents of a split's truth.json. Arrays other than `points` have one row per capture."""

    positions: np.ndarray
    sessions: np.ndarray
    rules: np.ndarray
    protocols: np.ndarray
    points: np.ndarray  # the surveyed reference points, (points, 2)
    headline: str
    packet_summary: PacketSummary
    last_origin_captures: list[int]  # the test captures of the last rolling origin, if any
    tracks: dict[int, np.ndarray]  # the position of each row of a walk, by capture index
    cell_size_m: float  # 0 unless the survey has walks

    @classmethod
    def read(cls, directory: Path) -> GroundTruth:
        """Read truth.json in the split directory `directory`."""
        truth = read_json(directory / "truth.json")
        captures = truth["captures"]
        sessions, rules, protocols = (
            np.array([capture[column] for capture in captures])
            for column in ("session", "rule", "protocol")
        )
        return cls(
            np.array([(capture["x_m"], capture["y_m"]) for capture in captures]),
            sessions,
            rules,
            protocols,
            np.array(truth["points"]),
            truth["headline"],
            PacketSummary.from_dict(truth["account"]),
            truth.get("last_origin", []),
            {i: np.array(row["track"]) for i, row in enumerate(captures) if "track" in row},
            truth["cell_size_m"],
        )

    def build_groups(
        self, capture_indices: np.ndarray, fold_indices: np.ndarray, protocol: str
    ) -> serialization.Arrays:
        """Return the capture, session, cluster and fold of each packet, each of shape (packets,).

        `fold_indices` gives the fold or origin whose model predicted each packet. A cluster is the
        unit that the bootstrap resamples under `protocol`: a reference point, a session, a
        stretch of a walk or a capture.
        """
        session_indices = np.unique(self.sessions, return_inverse=True)[1][capture_indices]
        cluster_indices = capture_indices
        has_enough_sessions = len(set(session_indices)) >= _MIN_SESSIONS_TO_RESAMPLE
        if protocol == Protocol.UNSURVEYED:
            point_indices = np.unique(self.positions, axis=0, return_inverse=True)[1]
            cluster_indices = point_indices[capture_indices]
        elif protocol == Protocol.LATER_SESSIONS and has_enough_sessions:
            cluster_indices = session_indices
        elif self.tracks and fold_indices.any():
            cluster_indices = fold_indices
        groups = {"capture": capture_indices, "session": session_indices}
        return groups | {"cluster": cluster_indices, "fold": fold_indices}

    def get_targets(
        self, capture_indices: np.ndarray, row_indices: np.ndarray, protocol: str
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the true positions (packets, 2) of `capture_indices`, and the surveyed points.

        `row_indices` gives each packet's row, which matters only for a walk. The points are None
        if `protocol` tests at held-out reference points.
        """
        points = None if protocol == Protocol.UNSURVEYED else self.points
        return look_up_positions(self.positions, self.tracks, capture_indices, row_indices), points


def build_csi_outcomes(
    dataset_info: DatasetInfo, directory: Path, splits: Mapping[str, Mapping[str, MethodRecord]]
) -> Outcomes:
    """Score the predictions of every split, and compute the dataset's statistics.

    Args:
        dataset_info: The description to store with the outcomes.
        directory: The dataset's results directory, which has a subdirectory for each split.
        splits: The record of each method that has predictions, by split and then by method name.
    """
    protocols: dict[str, ProtocolOutcomes] = {}
    for split, records in splits.items():
        # If two splits test the same protocol, keep the earlier split, which is stricter.
        protocols = _score_split(directory / split, records) | protocols
    truth = GroundTruth.read(directory / HEADLINE_SPLIT)
    protocol_order = dict.fromkeys([truth.headline, *PROTOCOL_DESCRIPTIONS])

    training_data = Dataset.load(directory / HEADLINE_SPLIT / "dataset.safetensors").train
    correlations = compute_packet_correlations(training_data, truth.sessions)
    facts = {
        f"correlation_{pair_type.replace('-', '_')}": value
        for pair_type, value in correlations.items()
    }
    facts |= {
        "packets_kept": truth.packet_summary.retained_count,
        "packets_dropped": sum(truth.packet_summary.dropped_counts.values()),
        "links": training_data.packets.layout.link_count,
        "extent_m": float(np.ptp(truth.points, axis=0).max()),
        "spacing_m": compute_spacing(truth.points),
    }
    observed_draws, null_draws = bootstrap_long_range_correlation(
        training_data, draw_cluster_weights
    )
    draws = {"far_correlation": observed_draws, "far_correlation_by_chance": null_draws}
    return Outcomes(
        dataset_info,
        {name: protocols[name] for name in protocol_order if name in protocols},
        facts,
        draws,
    )


def _score_split(
    directory: Path, records: Mapping[str, MethodRecord]
) -> dict[str, ProtocolOutcomes]:
    """Return the outcomes of the methods in `records` on the split in `directory`, by protocol."""
    truth, protocols = GroundTruth.read(directory), dict[str, ProtocolOutcomes]()
    for method, record in records.items():
        header, predictions = serialization.read_arrays(
            directory / f"{method}.predictions", "prediction file"
        )
        capture_indices, row_indices, fold_indices = map(
            predictions.pop, ("capture", "packet", "fold")
        )
        validation_errors = header["validation_m"] or [0.0]
        record = replace(
            record,
            parameter_count=header["parameters"],
            validation_m=round(fmean(validation_errors), 4),
            run_count=len(validation_errors),
        )
        for name in np.unique(truth.protocols[capture_indices]).tolist():
            protocol_mask = truth.protocols[capture_indices] == name
            test_indices = capture_indices[protocol_mask]
            groups = truth.build_groups(test_indices, fold_indices[protocol_mask], name)
            protocol = protocols.setdefault(name, ProtocolOutcomes(groups, {}))
            if not np.array_equal(protocol.groups["capture"], test_indices):
                raise InputError(
                    f"{directory}: {method} predicted different {name} test packets from the "
                    "other methods; run it again"
                )
            protocol_predictions = {
                key: array[:, protocol_mask] for key, array in predictions.items()
            }
            targets = truth.get_targets(test_indices, row_indices[protocol_mask], name)
            arrays = compute_csi_errors(
                method, protocol_predictions, test_indices, *targets, truth.cell_size_m
            )
            protocol.methods[method] = Outcome(record, arrays)
    return protocols


def compute_csi_errors(
    method: str,
    predictions: serialization.Arrays,
    capture_indices: np.ndarray,
    true_positions: np.ndarray,
    points: np.ndarray | None,
    cell_size_m: float = 0.0,
) -> serialization.Arrays:
    """Return the arrays of one method's `Outcome`.

    Args:
        method: The method's name, for error messages.
        predictions: `position` (seeds, packets, 2) in metres. The optional arrays are `best` and
            `centroid`, the two decoders' positions of the same shape, and `radius` (seeds,
            packets).
        capture_indices: Each packet's capture, with the shape (packets,).
        true_positions: The ground truth in metres, with the shape (packets, 2).
        points: The surveyed points (points, 2), or None if the packets were not recorded at them.
        cell_size_m: The cell size of a walking survey, and otherwise 0.

    Returns:
        `error` with the shape (seeds, packets), and the other arrays as means by capture with the
        shape (seeds, captures). A walking survey adds `cell_error` (seeds, packets), the distance
        to the centre of the true cell, and `window_cell_error`, the same for the `window`
        positions that pool each packet with its predecessors. Lengths are quantised.
    """
    average_by_capture = partial(compute_capture_means, capture_indices=capture_indices)
    errors = np.linalg.norm(predictions["position"] - true_positions, axis=2)
    arrays = {"error": quantise_lengths(errors, method)}
    if cell_size_m:
        cell_centres = snap_to_cells(true_positions, cell_size_m)
        for source, name in (("position", "cell_error"), ("window", "window_cell_error")):
            if source in predictions:
                cell_errors = np.linalg.norm(predictions[source] - cell_centres, axis=2)
                arrays[name] = quantise_lengths(cell_errors, method)
    if points is not None:
        # Rounding makes a tie between two points independent of the CPU's floating-point error.
        point_indices = np.array(
            [find_nearest_indices(xy, points) for xy in predictions["position"].round(6)]
        )
        arrays["right_point"] = average_by_capture(
            point_indices == find_nearest_indices(true_positions, points)
        )
    for decoder in (name for name in ("best", "centroid") if name in predictions):
        decoder_errors = np.linalg.norm(predictions[decoder] - true_positions, axis=2)
        arrays[decoder] = quantise_lengths(average_by_capture(decoder_errors), method)
    if "radius" in predictions:
        arrays["radius"] = quantise_lengths(average_by_capture(predictions["radius"]), method)
        arrays["covered"] = average_by_capture(errors <= predictions["radius"] + 1e-9)
    return arrays


def add_predictions(
    outcomes: Outcomes, directory: Path, sheet_path: str, method: str, predictions_path: str
) -> None:
    """Score the table of external predictions at `predictions_path`, and add it to `outcomes`.

    The table is matched to the sheet at `sheet_path`, scored on the captures that are held out
    entirely, and stored under the name `method`. `directory` is the dataset's results directory.
    """
    truth = GroundTruth.read(directory / HEADLINE_SPLIT)
    test_indices = np.flatnonzero(np.isin(truth.rules, ("test", "by-points"))).tolist()
    matches = read_predictions(
        predictions_path,
        read_sheet(sheet_path, require_files=False),
        truth.last_origin_captures or test_indices,
    )
    protocols = truth.protocols[matches.capture_indices]
    if truth.last_origin_captures:
        # A table comes from one model, so it is comparable with the models of one origin only.
        protocols = np.full(len(protocols), Protocol.LAST_SESSIONS.value)
        last_origin_protocol = _select_captures(
            outcomes.protocols[truth.headline], truth.last_origin_captures
        )
        outcomes.protocols.setdefault(Protocol.LAST_SESSIONS, last_origin_protocol)
    for name in np.unique(protocols).tolist():
        protocol_mask = protocols == name
        capture_indices = matches.capture_indices[protocol_mask]
        predictions = {"position": matches.positions[None, protocol_mask]}
        targets = truth.get_targets(capture_indices, matches.row_indices[protocol_mask], name)
        arrays = compute_csi_errors(
            method, predictions, capture_indices, *targets, truth.cell_size_m
        )
        if truth.tracks:
            arrays["packet"] = matches.row_indices[protocol_mask]
        record = MethodRecord(family=method, is_plugin=True)
        outcomes.protocols[name].methods[method] = Outcome(
            record, arrays | {"capture": capture_indices}
        )


def _select_captures(protocol: ProtocolOutcomes, captures: list[int]) -> ProtocolOutcomes:
    """Return `protocol` restricted to the packets of the capture indices `captures`."""
    packet_mask = np.isin(protocol.groups["capture"], captures)
    capture_mask = np.isin(np.unique(protocol.groups["capture"]), captures)

    def filter_outcome(outcome: Outcome) -> Outcome:
        masks = {name: packet_mask if name == "error" else capture_mask for name in outcome.arrays}
        return replace(
            outcome, arrays={name: outcome.arrays[name][:, mask] for name, mask in masks.items()}
        )

    groups = {name: values[packet_mask] for name, values in protocol.groups.items()}
    return ProtocolOutcomes(
        groups, {name: filter_outcome(outcome) for name, outcome in protocol.methods.items()}
    )
