"""Scoring of the competition study. No other step compares its predictions with the waypoints."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from indoorlab.core import serialization
from indoorlab.core.protocols import Protocol
from indoorlab.papers.evidence import PASSAGE_TYPES
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.traces.builtin_solutions import LATER_DAYS_SOLUTIONS, PAPER_PIPELINE
from indoorlab.traces.io.discovery import assign_fold
from indoorlab.traces.io.site import Floor, load_floors
from indoorlab.traces.live.measurements import get_first_scan_time
from indoorlab.traces.maps import zones
from indoorlab.traces.scoring.degradation import compute_degraded_errors
from indoorlab.traces.solution import Solution
from indoorlab.traces.trace import Walk

_MAX_VISIT_DISTANCE_M = 0.1  # surveyors reuse waypoints, whose coordinates then nearly match


@dataclass(frozen=True)
class WalkTestSet:
    """Test walks and their floors, in prediction order. Arrays have one row per waypoint."""

    walks: list[tuple[Floor, Walk]]

    @cached_property
    def trace_indices(self) -> np.ndarray:
        """The index in `walks` of each waypoint's walk."""
        return np.arange(len(self.walks)).repeat([len(walk.times) for _, walk in self.walks])

    @cached_property
    def fold_indices(self) -> np.ndarray:
        """The cross-validation fold of each waypoint's walk."""
        return np.array([assign_fold(walk.name) for _, walk in self.walks])[self.trace_indices]

    @cached_property
    def ground_truth(self) -> np.ndarray:
        """The floor level, x and y of each waypoint, with the shape (waypoints, 3)."""
        levels = np.array([floor.level for floor, _ in self.walks])[self.trace_indices]
        return np.c_[levels, np.vstack([walk.waypoints for _, walk in self.walks])]

    def get_floor_mask(self, floor: Floor) -> np.ndarray:
        """Return the mask of the waypoints on `floor`."""
        return np.array([walk_floor is floor for walk_floor, _ in self.walks])[self.trace_indices]

    def compute_visited_mask(self, survey_walk_names: Collection[str]) -> np.ndarray:
        """Return the mask of the waypoints that a walk in `survey_walk_names` has on that floor."""
        masks = []
        for floor, walk in self.walks:
            survey_waypoints = [
                survey_walk.waypoints
                for survey_walk in floor.walks
                if survey_walk.name in survey_walk_names
            ]
            tree = KDTree(np.vstack([np.empty((0, 2)), *survey_waypoints]))
            masks.append(tree.query(walk.waypoints)[0] <= _MAX_VISIT_DISTANCE_M)
        return np.concatenate(masks)

    def compute_errors(self, method: str, predictions: np.ndarray) -> serialization.Arrays:
        """Score the `predictions` (waypoints, 3) of `method`, whose columns are floor level, x and
        y.

        Returns:
            The quantised horizontal `error`, the quantised error `relative` to each trace's first
            waypoint, and the absolute floor difference `floors_off`.
        """
        residuals = predictions - self.ground_truth
        start_residuals = residuals[np.searchsorted(self.trace_indices, self.trace_indices)]
        return {
            "error": quantise_lengths(np.linalg.norm(residuals[:, 1:], axis=1), method),
            "relative": quantise_lengths(
                np.linalg.norm((residuals - start_residuals)[:, 1:], axis=1), method
            ),
            "floors_off": np.abs(residuals[:, 0]).astype(np.int16),
        }

    def compute_segment_errors(self, tracker: str, track: np.ndarray) -> serialization.Arrays:
        """Return the quantised error of the displacement that ends at each waypoint, as `segment`.

        `track` (waypoints, 2) is the output of `tracker` in metres. The error is zero at the first
        waypoint of a trace.
        """
        residuals = np.diff(track - self.ground_truth[:, 1:], axis=0, prepend=np.zeros((1, 2)))
        segment_mask = np.diff(self.trace_indices, prepend=-1) == 0
        return {
            "segment": quantise_lengths(np.linalg.norm(residuals, axis=1) * segment_mask, tracker)
        }


@dataclass(frozen=True)
class MultiFloorWalks:
    """The predictions on walks with floor transitions. Arrays have a row per waypoint."""

    predictions: serialization.Arrays  # by solution name, plus `truth`, `step` and `heard`
    source_walk_names: list[str]  # the single-floor walks that were joined, in order

    def compute_errors(self, method: str, test_set: WalkTestSet) -> serialization.Arrays:
        """Return the errors of `method`, with each waypoint's trace index and after-first-scan
        mask.

        For joined walks, `row_apart` is the index in `test_set` of the same waypoint in its
        original single-floor walk.
        """
        residuals = self.predictions[method] - self.predictions["truth"]
        arrays = {
            "error": quantise_lengths(np.linalg.norm(residuals[:, 1:], axis=1), method),
            "floors_off": np.abs(residuals[:, 0]).astype(np.int16),
            "trace": np.cumsum(self.predictions["step"] == 0) - 1,
            "heard": self.predictions["heard"],
        }
        if self.source_walk_names:
            walk_indices = {walk.name: index for index, (_, walk) in enumerate(test_set.walks)}
            row_indices = [
                np.flatnonzero(test_set.trace_indices == walk_indices[name])
                for name in self.source_walk_names
            ]
            arrays["row_apart"] = np.concatenate(row_indices)
        return arrays


@dataclass(frozen=True)
class FoldPredictions:
    """A site's parsed floors, and the concatenated predictions of its five folds."""

    floors: list[Floor]
    test_set: WalkTestSet
    predictions: serialization.Arrays
    solutions: list[Solution]
    counterparts: dict[str, str]  # for each solution with a plugin stage, the one without it
    multi_floor_walks: dict[str, MultiFloorWalks]  # by walk type

    @classmethod
    def read(cls, index_path: str, prediction_paths: Sequence[str]) -> FoldPredictions:
        """Read the floor index at `index_path` and each fold's file in `prediction_paths`."""
        floors = load_floors(index_path)
        headers, fold_arrays = zip(
            *(serialization.read_arrays(path, "prediction file") for path in prediction_paths),
            strict=True,
        )
        walks_by_name = {walk.name: (floor, walk) for floor in floors for walk in floor.walks}
        test_set = WalkTestSet(
            [walks_by_name[name] for header in headers for name in header["walks"]]
        )
        # A fold without walks has no arrays, so the keys are the union over all folds.
        keys = dict.fromkeys(key for arrays in fold_arrays for key in arrays)
        predictions = {
            key: np.concatenate([arrays[key] for arrays in fold_arrays if key in arrays])
            for key in keys
        }
        source_walk_names: dict[str, list[str]] = defaultdict(list)
        for header in headers:
            for walk_type, walks in header["crossings"].items():
                source_walk_names[walk_type] += chain(*walks)
        multi_floor_walks = {
            walk_type: MultiFloorWalks(
                serialization.extract_prefixed(f"crossings/{walk_type}", predictions),
                source_walk_names[walk_type],
            )
            for walk_type in source_walk_names
        }
        pairs = (map(Solution.from_dict, pair) for pair in headers[0]["comparisons"])
        counterparts = {solution.name: counterpart.name for solution, counterpart in pairs}
        solutions = list(map(Solution.from_dict, headers[0]["solutions"]))
        return cls(floors, test_set, predictions, solutions, counterparts, multi_floor_walks)


def build_site_outcomes(
    dataset_info: DatasetInfo,
    folds: FoldPredictions,
    get_record: Callable[[Solution], MethodRecord],
    later_days_path: str | None = None,
) -> Outcomes:
    """Score every solution and tracker in `folds`, with each one's metadata from `get_record`.

    `later_days_path` is the file that `run_later_days` wrote. If it has test walks, the outcomes
    also have the protocols `later-days` and `later-days-by-folds`.
    """
    test_set, methods = folds.test_set, {}
    for solution in folds.solutions:
        name, tracker = solution.name, solution.tracker
        record = replace(get_record(solution), counterpart=folds.counterparts.get(name, ""))
        arrays = test_set.compute_errors(name, folds.predictions[name])
        if solution.supports_floor_transitions:
            arrays["radius"] = quantise_lengths(folds.predictions[f"radius/{name}"], name)
            for walk_type, walks in folds.multi_floor_walks.items():
                arrays |= serialization.add_prefix(walk_type, walks.compute_errors(name, test_set))
        methods[name] = Outcome(record, arrays)
        if tracker and tracker not in methods:
            tracker_solution = Solution(
                "knn", tracker, own=tracker if solution.own == tracker else ""
            )
            arrays = test_set.compute_segment_errors(tracker, folds.predictions[f"track/{tracker}"])
            methods[tracker] = Outcome(
                replace(get_record(tracker_solution), family=tracker), arrays
            )
    if PAPER_PIPELINE in folds.solutions:
        methods[PAPER_PIPELINE.name].arrays.update(_score_degradation(folds))
    names = [walk.name for _, walk in test_set.walks]
    displacements = (np.diff(walk.waypoints, axis=0) for _, walk in test_set.walks)
    lengths = [
        np.linalg.norm(walk_displacements, axis=1).sum() for walk_displacements in displacements
    ]
    groups = {
        "trace": test_set.trace_indices,
        "fold": test_set.fold_indices,
        "length_m": np.array(lengths, np.int32)[test_set.trace_indices],  # rounded down
        "time_s": np.concatenate([walk.times for _, walk in test_set.walks]).astype(np.int32),
        "heard": np.concatenate(
            [walk.times >= get_first_scan_time(walk.trace) for _, walk in test_set.walks]
        ),
        "name_rank": np.argsort(np.argsort(names))[test_set.trace_indices],
    }
    protocols: dict[str, ProtocolOutcomes] = {
        Protocol.FIVE_FOLDS: ProtocolOutcomes(groups | _classify_zones(folds), methods)
    }
    if later_days_path:
        protocols |= _score_later_days(later_days_path, folds, get_record)
    return Outcomes(dataset_info, protocols)


def _score_later_days(
    predictions_path: str, folds: FoldPredictions, get_record: Callable[[Solution], MethodRecord]
) -> dict[str, ProtocolOutcomes]:
    """Score the later days' walks as predicted from the first day, and as predicted by `folds`.

    Both protocols have the same waypoints in the same order. The group `visited` marks those that
    the protocol's training walks have too, and `fold` identifies the fitted model.
    """
    header, predictions = serialization.read_arrays(predictions_path, "prediction file")
    if not header["walks"]:
        return {}
    walk_indices = {walk.name: index for index, (_, walk) in enumerate(folds.test_set.walks)}
    test_indices = [walk_indices[name] for name in header["walks"]]
    test_set = WalkTestSet([folds.test_set.walks[index] for index in test_indices])
    row_indices = np.concatenate(
        [np.flatnonzero(folds.test_set.trace_indices == index) for index in test_indices]
    )
    fold_indices = test_set.fold_indices
    visited_by_folds = np.zeros(len(row_indices), bool)
    for fold in np.unique(fold_indices):
        training_names = {name for name in walk_indices if assign_fold(name) != fold}
        visited_by_folds |= (fold_indices == fold) & test_set.compute_visited_mask(training_names)

    def score_solutions(arrays: serialization.Arrays) -> dict[str, Outcome]:
        methods = {}
        for solution in LATER_DAYS_SOLUTIONS:
            if (name := solution.name) in arrays:
                errors = test_set.compute_errors(name, arrays[name])
                if solution.supports_floor_transitions:
                    errors["radius"] = quantise_lengths(arrays[f"radius/{name}"], name)
                methods[name] = Outcome(get_record(solution), errors)
        return methods

    fold_predictions = {
        key: folds.predictions[key][row_indices] for key in predictions if key in folds.predictions
    }
    first_day_groups = {
        "trace": test_set.trace_indices,
        "fold": np.zeros_like(fold_indices),
        "visited": test_set.compute_visited_mask(set(header["training_walks"])),
    }
    fold_groups = first_day_groups | {"fold": fold_indices, "visited": visited_by_folds}
    return {
        Protocol.LATER_DAYS: ProtocolOutcomes(first_day_groups, score_solutions(predictions)),
        Protocol.LATER_DAYS_BY_FOLDS: ProtocolOutcomes(
            fold_groups, score_solutions(fold_predictions)
        ),
    }


def _score_degradation(folds: FoldPredictions) -> serialization.Arrays:
    """Return the paper pipeline's quantised errors in each variant of `ERROR_SCALES`."""
    fixes = folds.predictions[PAPER_PIPELINE.positioner][:, 1:]
    track = folds.predictions[f"track/{PAPER_PIPELINE.tracker}"]
    errors = compute_degraded_errors(folds.test_set.walks, fixes, track)
    return {variant: quantise_lengths(errors_m, variant) for variant, errors_m in errors.items()}


def _classify_zones(folds: FoldPredictions) -> serialization.Arrays:
    """Return each waypoint's index in `PASSAGE_TYPES`, and whether it is in an atrium."""
    xy = folds.test_set.ground_truth[:, 1:]
    passage_types, atrium_mask = np.zeros(len(xy), np.int8), np.zeros(len(xy), bool)
    for floor in folds.floors:
        if floor.plan:
            floor_mask = folds.test_set.get_floor_mask(floor)
            passage_labels = zones.classify_passages(floor.plan, xy[floor_mask])
            passage_types[floor_mask] = list(map(PASSAGE_TYPES.index, passage_labels))
            atrium_mask[floor_mask] = zones.is_in_atrium(floor.plan, xy[floor_mask])
    return {"passage": passage_types, "atrium": atrium_mask}


def build_pooled_outcomes(
    dataset_info: DatasetInfo,
    index_paths: Sequence[str],
    predictions_path: str,
    records: dict[str, MethodRecord],
) -> Outcomes:
    """Score several sites as one dataset. Its arrays have the shape (seeds, waypoints).

    Args:
        dataset_info: The description to store with the outcomes.
        index_paths: The floor index of each site.
        predictions_path: The file that `compare_site_models` wrote.
        records: The record of each method to score, by name.
    """
    floors = [floor for index_path in index_paths for floor in load_floors(index_path)]
    test_set = WalkTestSet([(floor, walk) for floor in floors for walk in floor.walks])
    arrays, methods = serialization.read_arrays(predictions_path, "prediction file")[1], {}
    for method, record in records.items():
        predictions = np.hstack([arrays[f"{method}/{walk.name}"] for _, walk in test_set.walks])
        seed_errors = [test_set.compute_errors(method, rows) for rows in predictions]
        errors = {key: np.array([seed[key] for seed in seed_errors]) for key in seed_errors[0]}
        methods[method] = Outcome(record, errors)
    groups = {"trace": test_set.trace_indices, "fold": test_set.fold_indices}
    protocol = ProtocolOutcomes(groups, methods)
    return Outcomes(dataset_info, {Protocol.FIVE_FOLDS: protocol})
