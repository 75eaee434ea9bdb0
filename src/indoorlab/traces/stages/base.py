"""The base classes of stages, and the context that fits and combines them within one fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from indoorlab.traces.estimate import LocationEstimate
from indoorlab.traces.fusion import least_squares
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.io.site import Floor
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.model.site_model import SiteModel, TrainingBudget, ValidationWalk
from indoorlab.traces.radio.scans import Readings
from indoorlab.traces.solution import Solution
from indoorlab.traces.trace import Trace, Walk


@dataclass(frozen=True)
class StudySettings(TrainingBudget):
    """The training budgets and test walk counts of one fold of the study."""

    knn_trials: int = 10
    network_epochs: int = 100
    network_copies: int = 3  # the size of each ensemble, whose members differ in seed
    trees: int = 200
    learner_trials: int = 5  # for each of LightGBM, the MLP, the LSTM and the Kalman smoother
    joined_walks: int = 10  # the maximum number of joined pairs of test walks
    escalator_walks: int = 0  # valid only for the simulated mall
    seed: int = 0  # for the trees and the networks; the study uses the fold's index


@dataclass(frozen=True)
class Fix:
    """A positioner's result for a walk: its floor, and positions at times of its choosing."""

    floor: FloorModel
    positions: Track
    levels: np.ndarray | None = None  # (query times,), if the positioner tracks floor transitions
    radius_m: np.ndarray | None = None  # (query times,), if the positioner estimates its error


@dataclass(eq=False)
class Query:
    """A test trace and its query times, without its name, directory or waypoints."""

    trace: Trace
    times: np.ndarray
    readings: Readings
    floor: FloorModel  # from `SiteModel.predict_floor`
    # Cached results by stage name, which the solutions share.
    fixes: dict[str, Fix] = field(default_factory=dict)
    tracks: dict[str, Track] = field(default_factory=dict)


@dataclass(frozen=True)
class PathEstimate:
    """One solution's estimate for one query, which each refiner transforms in turn."""

    solution: Solution
    query: Query
    floor: FloorModel
    positions: np.ndarray  # (query times, 2)
    levels: np.ndarray | None = None  # (query times,); None means that all are on `floor`
    radius_m: np.ndarray | None = None  # (query times,)

    @property
    def location_estimate(self) -> LocationEstimate:
        """The final estimate, whose radius is NaN if no stage provided one."""
        time_count = len(self.positions)
        levels = np.full(time_count, self.floor.level) if self.levels is None else self.levels
        radius_m = np.full(time_count, np.nan) if self.radius_m is None else self.radius_m
        return LocationEstimate(levels, self.positions, radius_m)

    def replace_positions(self, positions: np.ndarray) -> PathEstimate:
        return replace(self, positions=positions)


class Stage:
    """A stage, created on first use in each fold. `__init__` fits its site-wide parameters."""

    def __init__(self, context: FoldContext) -> None:
        self.context = context

    def fit_floor(self, floor: FloorModel) -> None:
        """Fit the parameters for `floor`. This is called before that floor's queries."""

    def get_fitted_parameters(self) -> dict[str, float]:
        """Return the parameters that were fitted on the training walks, for the run record."""
        return {}


class Positioner(Stage):
    def locate_query(self, query: Query) -> Fix:
        """Return the floor and the absolute positions of the trace in `query`."""
        raise NotImplementedError


class Tracker(Stage):
    def compute_track(self, trace: Trace) -> Track:
        """Return the path of `trace` relative to its start, from the motion sensors."""
        raise NotImplementedError


class Refiner(Stage):
    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        """Return a refinement of `estimate` at the same query times."""
        raise NotImplementedError


StageFactory = Callable[["FoldContext"], Stage]


class FoldContext:
    """The site model and training walks of one fold, and the stages that are fitted on them."""

    def __init__(
        self,
        model: SiteModel,
        floors: list[Floor],
        settings: StudySettings,
        factories: Mapping[str, StageFactory],
    ) -> None:
        self.model, self.floors, self.settings, self.factories = model, floors, settings, factories
        self.walks_by_floor = {floor.name: floor.walks for floor in floors}
        self.stages: dict[str, Stage] = {}
        self.stiffness: dict[str, float] = {}  # Equation 2's weight, by tracker name
        self.queries: list[Query] = []  # the queries on the current floor
        self._floor_fitted_stages: set[str] = set()

    @cached_property
    def walks(self) -> list[Walk]:
        return [walk for floor in self.model.floors for walk in self.walks_by_floor[floor.name]]

    @cached_property
    def validation_walks(self) -> list[ValidationWalk]:
        return self.model.select_validation_walks(self.floors)

    @cached_property
    def wifi_columns(self) -> np.ndarray:
        """The indices of the scan vector's columns that are access points rather than beacons."""
        wifi_ids = np.concatenate([np.unique(walk.trace.wifi_id) for walk in self.walks])
        return np.flatnonzero(np.isin(self.model.vocabulary, wifi_ids))

    def create_query(self, trace: Trace, times: np.ndarray) -> Query:
        """Return a query for `trace` at `times`, in seconds, with its floor predicted."""
        readings = self.model.extract_readings(trace).ensure_scan()
        return Query(trace, times, readings, self.model.predict_floor(readings))

    def set_queries(self, queries: list[Query]) -> None:
        """Start a batch of `queries` on one floor, so that only that floor's data is in memory."""
        self.queries, self._floor_fitted_stages = queries, set()

    def get_stage[AnyStage: Stage](self, name: str, stage_class: type[AnyStage]) -> AnyStage:
        """Return the stage `name`, an instance of `stage_class`, fitted to the current floor."""
        if name not in self.stages:
            self.stages[name] = self.factories[name](self)
        stage = self.stages[name]
        assert isinstance(stage, stage_class)
        if name not in self._floor_fitted_stages:
            self._floor_fitted_stages.add(name)
            stage.fit_floor(self.queries[0].floor)
        return stage

    def get_fix(self, positioner_name: str, query: Query) -> Fix:
        """Return the cached result of the stage `positioner_name` for `query`."""
        if positioner_name not in query.fixes:
            query.fixes[positioner_name] = self.get_stage(positioner_name, Positioner).locate_query(
                query
            )
        return query.fixes[positioner_name]

    def get_track(self, tracker_name: str, query: Query) -> Track:
        """Return the cached result of the stage `tracker_name` for `query`."""
        if tracker_name not in query.tracks:
            query.tracks[tracker_name] = self.get_stage(tracker_name, Tracker).compute_track(
                query.trace
            )
        return query.tracks[tracker_name]

    def fuse_fixes(
        self, fixes: Track, track: Track, tracker_name: str, times: np.ndarray
    ) -> np.ndarray:
        """Fuse `fixes` and `track` by Equation 2, and return positions (times, 2) at `times`.

        The stiffness is tuned on the validation walks, once for each `tracker_name`.
        """
        if tracker_name not in self.stiffness:
            compute_track = self.get_stage(tracker_name, Tracker).compute_track
            self.stiffness[tracker_name] = self.model.tune_stiffness(
                self.validation_walks, compute_track
            )
        return least_squares.fuse_track(fixes, track, times, self.stiffness[tracker_name])

    def predict_rows(self, solution: Solution, query: Query) -> np.ndarray:
        """Return the floor level, x and y that `solution` predicts for `query`, (times, 3)."""
        return self.run_solution(solution, query).rows

    def run_solution(self, solution: Solution, query: Query) -> LocationEstimate:
        """Run the positioner, tracker and refiners of `solution` on `query`."""
        fix = self.get_fix(solution.positioner, query)
        if solution.tracker:
            track = self.get_track(solution.tracker, query)
            positions = self.fuse_fixes(fix.positions, track, solution.tracker, query.times)
        else:
            positions = fix.positions.interpolate(query.times)
        estimate = PathEstimate(solution, query, fix.floor, positions, fix.levels, fix.radius_m)
        for name in solution.refiners:
            estimate = self.get_stage(name, Refiner).refine_path(estimate)
        return estimate.location_estimate
