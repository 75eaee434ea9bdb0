"""Scoring of a site of repeated routes. No other step compares its predictions with the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.protocols import Protocol
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.traces.io.site import list_whole_walks, load_floors
from indoorlab.traces.trace import Walk

_FoldPredictions = tuple[list[Walk], serialization.Arrays]
_PHONE_MODEL_COUNT = 2  # each trains a model of its own in every fold


def build_route_outcomes(
    dataset_info: DatasetInfo,
    index_path: str,
    official_path: str,
    fold_paths: Sequence[str],
    records: Mapping[str, MethodRecord],
) -> Outcomes:
    """Score the files that `run_route_fold` wrote. A protocol without test walks is omitted.

    Args:
        dataset_info: The description to store with the outcomes.
        index_path: The site's floor index.
        official_path: The predictions for the testing logs.
        fold_paths: The predictions for each fold of routes.
        records: The record of each method, by name.
    """
    floors = load_floors(index_path)
    walks_by_name = {
        walk.name: walk
        for walk in (*list_whole_walks(floors), *(w for floor in floors for w in floor.walks))
    }
    files = [
        serialization.read_arrays(path, "prediction file") for path in (official_path, *fold_paths)
    ]
    official_fold, *route_folds = (
        ([walks_by_name[name] for name in header["walks"]], arrays) for header, arrays in files
    )
    phone_folds = [
        (
            [walks_by_name[name] for name in header["phone_walks"]],
            serialization.extract_prefixed("phones", arrays),
        )
        for header, arrays in files
    ]
    protocols: dict[str, ProtocolOutcomes] = {}
    for protocol, folds, runs_per_fold in (
        (Protocol.OFFICIAL_SPLIT, [official_fold], 1),
        (Protocol.HELD_OUT_ROUTES, route_folds, 1),
        (Protocol.ONE_PHONE_MODEL, phone_folds, _PHONE_MODEL_COUNT),
    ):
        if tested_folds := [fold for fold in folds if fold[0]]:
            protocols[protocol] = _score_folds(tested_folds, records, runs_per_fold)
    return Outcomes(dataset_info, protocols)


def _score_folds(
    folds: list[_FoldPredictions], records: Mapping[str, MethodRecord], runs_per_fold: int
) -> ProtocolOutcomes:
    walks = [walk for fold_walks, _ in folds for walk in fold_walks]
    ground_truth = np.vstack([np.c_[np.asarray(walk.levels), walk.waypoints] for walk in walks])
    trace_indices = np.arange(len(walks)).repeat([len(walk.times) for walk in walks])
    walk_folds = np.arange(len(folds)).repeat([len(fold_walks) for fold_walks, _ in folds])
    keys, methods = folds[0][1].keys(), {}

    def concatenate_folds(key: str) -> np.ndarray:
        return np.concatenate([predictions[key] for _, predictions in folds])

    for name in (name for name in records if name in keys):
        residuals = concatenate_folds(name) - ground_truth
        arrays = {
            "error": quantise_lengths(np.linalg.norm(residuals[:, 1:], axis=1), name),
            "floors_off": np.abs(residuals[:, 0]).astype(np.int16),
        }
        if f"radius/{name}" in keys:
            arrays["radius"] = quantise_lengths(concatenate_folds(f"radius/{name}"), name)
        record = replace(records[name], run_count=runs_per_fold * len(folds))
        methods[name] = Outcome(record, arrays)
    return ProtocolOutcomes({"trace": trace_indices, "fold": walk_folds[trace_indices]}, methods)
