"""Adapters that run a plugin class as a stage.

A plugin receives deep copies, so it cannot modify the data of other stages.
"""

import copy
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
import torch

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.plugins import METHOD_BY_ROLE, PluginStage
from indoorlab.traces.stages.base import (
    Fix,
    FoldContext,
    PathEstimate,
    Positioner,
    Query,
    Refiner,
    Stage,
    Tracker,
)
from indoorlab.traces.trace import Trace


@dataclass(frozen=True)
class RefinerInput:
    """The argument of a plugin's `refine` method."""

    xy: np.ndarray  # (times, 2): the current estimate, in metres
    times: np.ndarray
    trace: Trace
    corridors: shapely.Geometry
    landmarks: np.ndarray  # (landmarks, 2): the floor's surveyed waypoints


class _PluginAdapter(Stage):
    def __init__(self, context: FoldContext, plugin: PluginStage) -> None:
        super().__init__(context)
        self.plugin = plugin

    def create_instance(self, *training_data: Any) -> Any:
        """Instantiate the plugin class, and pass `training_data` to its `fit` if it has one."""
        _reset_random_seeds()
        with wrap_plugin_errors(self.plugin.path):
            instance = self.plugin.factory()
            if hasattr(instance, "fit"):
                instance.fit(*copy.deepcopy(training_data))
        return instance

    def predict_positions(self, instance: Any, argument: Any, row_count: int) -> np.ndarray:
        """Call the role's method on `instance` with `argument`, and return the positions.

        Raises:
            InputError: If the method fails, or its result is not `row_count` finite positions.
        """
        method_name = METHOD_BY_ROLE[self.plugin.role]
        _reset_random_seeds()
        with wrap_plugin_errors(self.plugin.path):
            result = getattr(instance, method_name)(copy.deepcopy(argument))
            positions = np.array(np.nan if result is None else result, dtype=float)
        if positions.shape != (row_count, 2) or not np.isfinite(positions).all():
            actual_description = (
                f"shape {positions.shape}"
                if positions.shape != (row_count, 2)
                else "NaN or infinity"
            )
            raise InputError(
                f"{self.plugin.path}: {method_name} must return {row_count} x 2 positions in "
                f"metres, but returned {'None' if result is None else actual_description}"
            )
        return positions


class PositionerAdapter(_PluginAdapter, Positioner):
    def fit_floor(self, floor: FloorModel) -> None:
        vectors = floor.get_scan_vectors("map")
        self.columns = np.unique(vectors.indices)  # the transmitters observed on this floor
        self.instance = self.create_instance(
            vectors[:, self.columns].toarray(), floor.arrays["scan_xy"]
        )

    def locate_query(self, query: Query) -> Fix:
        scans = query.readings.to_vectors()[:, self.columns]
        positions = self.predict_positions(self.instance, scans, len(scans))
        return Fix(query.floor, Track(query.readings.scan_times, positions))


class TrackerAdapter(_PluginAdapter, Tracker):
    def __init__(self, context: FoldContext, plugin: PluginStage) -> None:
        super().__init__(context, plugin)
        self.instance = self.create_instance(
            [walk for walk in context.walks if len(walk.trace.motion.time)]
        )

    def compute_track(self, trace: Trace) -> Track:
        time = trace.motion.time
        if not len(time):
            return Track.create_empty()
        return Track(
            time, self.predict_positions(self.instance, trace, len(time)), trace.motion.sensor_gaps
        )


class RefinerAdapter(_PluginAdapter, Refiner):
    def fit_floor(self, floor: FloorModel) -> None:
        self.instance = self.create_instance(self.context.walks_by_floor[floor.name])

    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        query, floor = estimate.query, estimate.floor
        corridors, landmarks = floor.plan.corridors, floor.get_landmarks()
        path = RefinerInput(estimate.positions, query.times, query.trace, corridors, landmarks)
        positions = self.predict_positions(self.instance, path, len(query.times))
        return estimate.replace_positions(positions)


def create_adapter(context: FoldContext, plugin: PluginStage) -> Stage:
    """Return the stage that runs `plugin` in its role."""
    adapter_classes = {
        "positioner": PositionerAdapter,
        "tracker": TrackerAdapter,
        "refiner": RefinerAdapter,
    }
    return adapter_classes[plugin.role](context, plugin)


def _reset_random_seeds() -> None:
    """Seed the global generators, so that a plugin's result does not depend on earlier stages."""
    random.seed(0)
    np.random.seed(0)
    torch.default_generator.manual_seed(0)
