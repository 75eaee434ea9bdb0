"""The outcomes of an RSSI dataset: its methods' predictions, joined to the ground truth."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.core.serialization import Arrays
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.rssi.models.locations import FLOOR_AND_BUILDING, POSITION, label_rows, vote_floors
from indoorlab.rssi.steps.methods import ENSEMBLE_MEMBERS, ENSEMBLE_METHOD
from indoorlab.rssi.steps.split_files import GroundTruth


def build_rssi_outcomes(
    dataset_info: DatasetInfo,
    truth: GroundTruth,
    predictions: Mapping[str, Arrays],
    records: Mapping[str, MethodRecord],
) -> Outcomes:
    """Score the `predictions` of each method, and the ensemble of `ENSEMBLE_MEMBERS`.

    Each outcome has `error` (horizontal) and `floor_hit` (the floor and the building), and all but
    the ensemble's have `radius`. Their shape is (seeds, scans). The groups are `cluster` (the test
    point), `fold` (0), and `phone` if the dataset names it.
    """
    outcomes = {}
    for method, arrays in predictions.items():
        record = replace(
            records[method],
            run_count=len(arrays["location"]),
            validation_m=float(arrays["validation_m"].mean()),
        )
        radius = {"radius": quantise_lengths(arrays["radius"], method)}
        outcomes[method] = Outcome(record, _score(method, arrays["location"], truth) | radius)
    ensemble_locations = combine_locations(
        [predictions[method]["location"] for method in ENSEMBLE_MEMBERS]
    )
    outcomes[ENSEMBLE_METHOD] = Outcome(
        replace(records[ENSEMBLE_METHOD], run_count=len(ensemble_locations)),
        _score(ENSEMBLE_METHOD, ensemble_locations, truth),
    )
    groups = {"cluster": label_rows(truth.locations), "fold": np.zeros(len(truth.locations), int)}
    if truth.phones is not None:
        groups["phone"] = truth.phones
    protocols: dict[str, ProtocolOutcomes] = {
        Protocol.OFFICIAL_SPLIT: ProtocolOutcomes(groups, outcomes)
    }
    return Outcomes(dataset_info, protocols, truth.facts)


def combine_locations(member_locations: list[np.ndarray]) -> np.ndarray:
    """Return the members' mean position and majority floor, with ties going to the first member.

    Each array is (seeds, scans, 4). A deterministic member has one seed, which is repeated.
    """
    locations = np.stack(np.broadcast_arrays(*member_locations), axis=2)
    voters = locations.reshape(-1, len(member_locations), 4)
    weights = np.ones(voters.shape[:2])
    weights[:, 0] += 0.5
    combined = np.column_stack([voters[..., POSITION].mean(axis=1), *vote_floors(voters, weights)])
    return combined.reshape(*locations.shape[:2], 4)


def _score(method: str, locations: np.ndarray, truth: GroundTruth) -> Arrays:
    differences = locations - truth.locations
    return {
        "error": quantise_lengths(np.linalg.norm(differences[..., POSITION], axis=2), method),
        "floor_hit": ~differences[..., FLOOR_AND_BUILDING].any(axis=2),
    }
