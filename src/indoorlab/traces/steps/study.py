"""Workflow step: fits a site on four folds, and predicts the fifth with each solution."""

import logging
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.files import read_json
from indoorlab.core.protocols import Protocol
from indoorlab.core.provenance import build_run_record
from indoorlab.traces.io.discovery import FOLD_COUNT
from indoorlab.traces.io.site import Floor, load_floors
from indoorlab.traces.live.measurements import get_first_scan_time
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.plugins import PluginStage
from indoorlab.traces.solution import Solution
from indoorlab.traces.stages import STAGE_FACTORIES
from indoorlab.traces.stages.base import FoldContext, Query, StudySettings
from indoorlab.traces.stages.plugin_adapters import create_adapter
from indoorlab.traces.steps import multi_floor_walks

logger = logging.getLogger(__name__)

# Each solution's name maps to its floor level, x and y, (times, 3). The key `track/TRACKER` is
# (times, 2), and `radius/SOLUTION` is (times,).
Predictions = dict[str, np.ndarray]


def run_fold(
    index_path: str,
    fold: str,
    settings: Mapping[str, int],
    solutions: Sequence[Mapping[str, Any]],
    plugin_specs: Mapping[str, str],
    predictions_path: str,
) -> None:
    """Fit on the walks outside `fold`, and write the predictions for it to `predictions_path`.

    Args:
        index_path: The index file of the parsed site.
        fold: The index of the test fold, which also seeds the trees and the networks.
        settings: The fields of `StudySettings`.
        solutions: The `Solution.to_dict()` of each solution to run.
        plugin_specs: The `FILE.py:CLASS` of each plugin stage, by name. Each adds its solution and
            its baseline.
    """
    start_time, budget = time.monotonic(), StudySettings(**settings, seed=int(fold))
    plugins = [PluginStage.load(name, class_spec) for name, class_spec in plugin_specs.items()]
    pairs = [(stage.comparison.solution, stage.comparison.baseline) for stage in plugins]
    all_solutions = [
        *map(Solution.from_dict, solutions),
        *(solution for pair in pairs for solution in pair),
    ]
    all_solutions = list(dict.fromkeys(all_solutions))

    floors = load_floors(index_path)
    training_floors = [floor.select_folds(set(range(FOLD_COUNT)) - {int(fold)}) for floor in floors]
    test_floors = [floor.select_folds([int(fold)]) for floor in floors]
    test_walks = sorted(
        (walk for floor in test_floors for walk in floor.walks), key=lambda walk: walk.name
    )
    model = SiteModel.fit(training_floors, budget)
    logger.info("fitted; mean error %s m on held-out training walks", model.held_out_error_m)
    factories = STAGE_FACTORIES | {
        stage.name: partial(create_adapter, plugin=stage) for stage in plugins
    }
    context = FoldContext(model, training_floors, budget, factories)
    multi_floor_solutions = [
        solution for solution in all_solutions if solution.supports_floor_transitions
    ]
    multi_floor_results = _predict_multi_floor_walks(
        context, test_floors, multi_floor_solutions, int(fold)
    )
    queries = [context.create_query(walk.trace, walk.times) for walk in test_walks]
    walk_predictions = predict_queries(context, queries, all_solutions)

    header = build_run_record(dict(settings), read_json(index_path)["floors"], "cpu", start_time)
    header |= _collect_fitted_parameters(context) | {
        "walks": [walk.name for walk in test_walks],
        "solutions": [solution.to_dict() for solution in all_solutions],
        "comparisons": [[solution.to_dict() for solution in pair] for pair in pairs],
    }
    header["crossings"] = {
        protocol: source_names for protocol, (source_names, _) in multi_floor_results.items()
    }
    arrays = concatenate_predictions(walk_predictions)
    for protocol, (_, predictions) in multi_floor_results.items():
        arrays |= serialization.add_prefix(f"crossings/{protocol}", predictions)
    serialization.write_arrays(predictions_path, "prediction file", header, arrays)


def concatenate_predictions(walk_predictions: list[Predictions]) -> Predictions:
    """Concatenate each array of `walk_predictions` over the walks."""
    return {
        name: np.concatenate([predictions[name] for predictions in walk_predictions])
        for name in (walk_predictions or [{}])[0]
    }


def _predict_multi_floor_walks(
    context: FoldContext, test_floors: list[Floor], solutions: list[Solution], fold: int
) -> dict[Protocol, tuple[list[tuple[str, ...]], Predictions]]:
    """Return each protocol's source walk names, and its predictions with the ground truth.

    These walks are predicted in a separate pass, so that no stage that learns from test traces
    receives them.
    """
    if not solutions:
        return {}
    settings, results = context.settings, {}
    joined_walks = multi_floor_walks.join_walk_pairs(test_floors, settings.joined_walks)
    escalator_walks = []
    if settings.escalator_walks and fold == 0:  # they would be identical in every fold
        escalator_walks = multi_floor_walks.simulate_escalator_walks(settings.escalator_walks)
    walks_by_protocol = {Protocol.JOINED: joined_walks, Protocol.ESCALATORS: escalator_walks}
    for protocol, walks in walks_by_protocol.items():
        if walks:
            queries = [context.create_query(walk.trace, walk.times) for walk in walks]
            predictions = predict_queries(context, queries, solutions)
            for walk, walk_predictions in zip(walks, predictions, strict=True):
                walk_predictions |= {
                    "truth": walk.ground_truth,
                    "heard": walk.times >= get_first_scan_time(walk.trace),
                }
                walk_predictions["step"] = np.arange(len(walk.times))
            source_names = [walk.source_names for walk in walks]
            results[protocol] = source_names, concatenate_predictions(predictions)
    return results


def predict_queries(
    context: FoldContext, queries: list[Query], solutions: list[Solution]
) -> list[Predictions]:
    """Run `solutions` on `queries`, one floor at a time, and return each query's predictions.

    Solutions with a plugin stage run last, so that they cannot affect the built-in solutions.
    """
    predictions: dict[Query, Predictions] = {query: {} for query in queries}
    builtin_solutions = [solution for solution in solutions if not solution.own]
    plugin_solutions = [solution for solution in solutions if solution.own]
    for group in filter(None, (builtin_solutions, plugin_solutions)):
        for floor in context.model.floors:
            context.set_queries([query for query in queries if query.floor is floor])
            for query in context.queries:
                predictions[query] |= _predict_query(context, query, group)
            floor.clear_cache()
            logger.info("%s: %d traces", floor.name, len(context.queries))
    return list(predictions.values())


def _predict_query(context: FoldContext, query: Query, solutions: list[Solution]) -> Predictions:
    predictions = {}
    for solution in solutions:
        estimate = context.run_solution(solution, query)
        predictions[solution.name] = estimate.rows
        if solution.supports_floor_transitions:
            predictions[f"radius/{solution.name}"] = estimate.radius_m
        if solution.tracker:
            track = context.get_track(solution.tracker, query)
            predictions[f"track/{solution.tracker}"] = track.interpolate(query.times)
    return predictions


def _collect_fitted_parameters(context: FoldContext) -> dict[str, Any]:
    """Return the parameters that were fitted on the training walks, for the JSON header."""
    parameters: dict[str, Any] = {
        "knn": {floor.name: floor.knn_settings.to_dict() for floor in context.model.floors},
        "search": context.model.search_settings.to_dict(),
        "ahead_m": context.model.shadow_offset_m,
        "stiffness": context.stiffness,
    }
    for stage in context.stages.values():
        parameters |= stage.get_fitted_parameters()
    return parameters
