"""Workflow step for a site of repeated routes and official testing logs, such as IPIN's.

A log named ROUTE_repetitionN is a training log. Any other is a testing log, and trains nothing.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from indoorlab.core import serialization
from indoorlab.core.files import read_json
from indoorlab.core.provenance import build_run_record
from indoorlab.traces.builtin_solutions import ROUTE_SOLUTIONS, SCAN_KNN
from indoorlab.traces.io.discovery import FOLD_COUNT
from indoorlab.traces.io.site import Floor, list_whole_walks, load_floors
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.positioning import knn
from indoorlab.traces.stages import STAGE_FACTORIES
from indoorlab.traces.stages.base import FoldContext, Query, StudySettings
from indoorlab.traces.steps.phone_models import compare_phone_models
from indoorlab.traces.steps.study import concatenate_predictions, predict_queries

OFFICIAL_FOLD = "official"
_TRAINING_LOG_PATTERN = re.compile(r"(.+)_repetition\d+")


def run_route_fold(
    index_path: str, split: str, settings: Mapping[str, int], predictions_path: str
) -> None:
    """Fit on the training logs outside `split`, and write the predictions for the logs in it.

    Args:
        index_path: The index file of the parsed site.
        split: The index of a fold of routes, or `OFFICIAL_FOLD` for the testing logs.
        settings: The fields of `StudySettings`.
        predictions_path: The file to write. Its arrays are as for `run_fold`. A fold of routes
            adds the results of `compare_phone_models` under the prefix `phones`.
    """
    start_time, budget = time.monotonic(), StudySettings(**settings)
    floors = load_floors(index_path)
    training_floors, test_floors = split_routes(floors, split)
    test_walks = sorted(list_whole_walks(test_floors), key=lambda walk: walk.name)
    arrays: serialization.Arrays = {}
    phone_walk_names: list[str] = []
    if test_walks:
        model = SiteModel.fit(training_floors, budget)
        context = FoldContext(model, training_floors, budget, STAGE_FACTORIES)
        queries = [context.create_query(walk.trace, walk.times) for walk in test_walks]
        arrays = concatenate_predictions(predict_queries(context, queries, list(ROUTE_SOLUTIONS)))
        arrays[SCAN_KNN] = predict_from_scans(context, queries)
    if split != OFFICIAL_FOLD:
        phone_walk_names, predictions = compare_phone_models(
            *split_repetitions(floors, split), budget.tracker_epochs
        )
        arrays |= serialization.add_prefix("phones", predictions)
    header = build_run_record(dict(settings), read_json(index_path)["floors"], "cpu", start_time)
    header |= {"walks": [walk.name for walk in test_walks], "phone_walks": phone_walk_names}
    serialization.write_arrays(predictions_path, "prediction file", header, arrays)


def assign_route_folds(log_names: Collection[str]) -> dict[str, str]:
    """Return the fold of each log. Routes are assigned to the folds in turn, in order of name."""
    matches = {name: _TRAINING_LOG_PATTERN.fullmatch(name) for name in log_names}
    routes = sorted({match[1] for match in matches.values() if match})
    return {
        name: str(routes.index(match[1]) % FOLD_COUNT) if match else OFFICIAL_FOLD
        for name, match in matches.items()
    }


def split_routes(floors: list[Floor], fold: str) -> tuple[list[Floor], list[Floor]]:
    """Return `floors` with the training logs outside `fold`, and with the logs in `fold`."""
    folds = assign_route_folds([walk.name for walk in list_whole_walks(floors)])
    return _hold_out_logs(floors, {name for name in folds if folds[name] == fold})


def split_repetitions(floors: list[Floor], fold: str) -> tuple[list[Floor], list[Floor]]:
    """Return the training and test floors that hold out a repetition of each route in `fold`.

    It is each phone model's last, if it has several. The test walks thus follow surveyed routes.
    """
    walks = list_whole_walks(floors)
    folds = assign_route_folds([walk.name for walk in walks])
    repetitions: dict[tuple[str, str], list[str]] = defaultdict(list)  # by route and phone model
    for walk in walks:
        if folds[walk.name] == fold and (match := _TRAINING_LOG_PATTERN.fullmatch(walk.name)):
            repetitions[match[1], walk.trace.device].append(walk.name)
    return _hold_out_logs(floors, {max(names) for names in repetitions.values() if len(names) > 1})


def _hold_out_logs(floors: list[Floor], test_names: set[str]) -> tuple[list[Floor], list[Floor]]:
    """Return `floors` with the training logs that are not in `test_names`, and with those logs."""
    training_floors, test_floors = [], []
    for floor in floors:
        test_walks = [walk for walk in floor.walks if walk.whole.name in test_names]
        training_walks = [
            walk
            for walk in floor.walks
            if walk.whole.name not in test_names
            and _TRAINING_LOG_PATTERN.fullmatch(walk.whole.name)
        ]
        training_floors.append(replace(floor, walks=training_walks))
        test_floors.append(replace(floor, walks=test_walks))
    return training_floors, test_floors


def predict_from_scans(context: FoldContext, queries: list[Query]) -> np.ndarray:
    """Return the floor level, x and y at each query time, by Wi-Fi kNN on the nearest scan in time.

    The neighbours come from all floors, and vote for the floor with their weights.
    """
    floors, columns = context.model.floors, context.wifi_columns
    vectors = sparse.vstack([floor.get_scan_vectors("map") for floor in floors], format="csr")
    scan_positions = [floor.arrays["scan_xy"] for floor in floors]
    floor_indicators = np.eye(len(floors)).repeat(list(map(len, scan_positions)), axis=0)
    targets = np.c_[np.vstack(scan_positions), floor_indicators]
    regressor = knn.KnnRegressor(vectors[:, columns], targets, knn.Settings())
    scan_vectors = [
        query.readings.to_vectors()[
            np.abs(query.times[:, None] - query.readings.scan_times).argmin(axis=1)
        ]
        for query in queries
    ]
    outputs = regressor.predict(np.vstack(scan_vectors)[:, columns])
    levels = np.array([floor.level for floor in floors])
    return np.c_[levels[outputs[:, 2:].argmax(axis=1)], outputs[:, :2]]
