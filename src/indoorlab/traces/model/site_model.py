"""The model of one site: its floors, trackers, radio maps, offline search and live filter."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.parallel import map_parallel
from indoorlab.traces.estimate import LocationEstimate
from indoorlab.traces.fusion import least_squares
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.learned_tracker import LearnedTracker
from indoorlab.traces.io.site import Floor
from indoorlab.traces.live.calibration import calibrate_filter
from indoorlab.traces.live.causal_tracker import CausalTracker
from indoorlab.traces.live.measurement_model import MeasurementModel
from indoorlab.traces.live.model import LiveModel, LiveParameters
from indoorlab.traces.maps.map_features import MapFeatures
from indoorlab.traces.model.floor_model import FloorModel, merge_adjacent_surveys
from indoorlab.traces.positioning import knn
from indoorlab.traces.radio import magnetic
from indoorlab.traces.radio.body_shadow import fit_forward_offset
from indoorlab.traces.radio.floor_scores import combine_floor_scores, find_alternative_floor
from indoorlab.traces.radio.gain import remove_gain
from indoorlab.traces.radio.radio_map import RadioMap, compute_similarity_scores
from indoorlab.traces.radio.scans import RadioSurvey, Readings, build_vocabulary
from indoorlab.traces.radio.site_matching import SiteSimilarity
from indoorlab.traces.search.floor_segments import FloorSegment, find_floor_segments
from indoorlab.traces.search.forward_backward import Lattice
from indoorlab.traces.search.lattice import build_lattice, compute_node_times
from indoorlab.traces.search.radio_likelihood import RadioLikelihood
from indoorlab.traces.search.radius_calibration import calibrate_search
from indoorlab.traces.search.settings import NO_PLAN_SETTINGS, SearchSettings, SiteSearchSettings
from indoorlab.traces.search.walk_search import WalkSearch
from indoorlab.traces.trace import Trace, Walk

STIFFNESS_CANDIDATES = (30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0)
MAX_TUNING_WALKS = 48
MAX_TRACKER_WALKS = 1000
MAX_TRACKER_EXAMPLES = 8000  # walks times epochs; a large survey needs fewer epochs
MAX_FLOOR_SCANS = 60  # the number of a trace's scans that are used to predict its floor
MIN_FLOOR_COSINE_RATIO = 0.5  # to the best floor's cosine, for a distant floor to be plausible

# The radii are calibrated by cross-validation over the survey's walks.
_CALIBRATION_FOLDS = 5
MIN_HELD_OUT_WALKS, MAX_HELD_OUT_DURATION_S, MIN_FOLD_DURATION_S = 80, 1800, 720
# With more waypoints than this, the tracker fits its training walks no better than new ones.
MAX_OVERFITTED_WAYPOINTS = 1000

TrackFunction = Callable[[Trace], Track]


@dataclass(frozen=True)
class TrainingBudget:
    """The limits on tuning and training in `SiteModel.fit`."""

    knn_trials: int = 0  # the search uses kNN only during sensor gaps
    tracker_epochs: int = 40
    calibration_folds: int = 5  # the maximum number of folds on which the radii are calibrated


@dataclass(frozen=True)
class ValidationWalk:
    """A training walk for leave-one-out validation, with its index among its floor's walks."""

    floor: FloorModel
    walk_index: int
    walk: Walk


@dataclass
class SiteModel:
    """Everything that is fitted on one site's survey. Maps are built on demand and cached."""

    vocabulary: np.ndarray  # the site's transmitter ids
    tracker: LearnedTracker
    floors: list[FloorModel]
    live_parameters: LiveParameters
    # how far ahead of the phone body shadowing puts a scan's apparent position
    shadow_offset_m: float
    search_settings: SiteSearchSettings = field(default_factory=SiteSearchSettings)
    stiffness: float = 100.0  # the weight of the track in the paper's Equation 2
    # The search's mean error on held-out walks, with waypoints and without. The first is saved.
    held_out_error_m: float | None = None
    held_out_grid_error_m: float | None = None
    saved_similarity_threshold: float | None = None  # spares `site_similarity` its calibration
    # Both caches are keyed by floor name.
    radio_maps: dict[str, RadioMap] = field(default_factory=dict)
    _map_features: dict[str, MapFeatures] = field(default_factory=dict)

    @classmethod
    def fit(cls, floors: list[Floor], budget: TrainingBudget) -> SiteModel:
        """Fit the trackers and floor models to the walks of `floors`, and calibrate the radii.

        Floors without radio readings are omitted.

        Raises:
            InputError: If no walk has Wi-Fi or beacon readings.
        """
        walks = [walk for floor in floors for walk in floor.walks]
        site_vocabulary = build_vocabulary([walk.trace for walk in walks]) if walks else np.empty(0)
        if not len(site_vocabulary):
            raise InputError("the survey has no Wi-Fi or beacon readings")
        tracker, causal_tracker = _fit_trackers(walks, budget.tracker_epochs)

        def fit_floor(floor: Floor) -> FloorModel | None:
            tracks = [tracker(walk.trace) for walk in floor.walks]
            survey = RadioSurvey.from_walks(floor.walks, tracks, site_vocabulary)
            if not any(len(readings.time) for readings in survey.readings):
                return None
            return FloorModel.fit(floor, tracks, survey, budget.knn_trials)

        fit_results = map_parallel(
            fit_floor, [floor for floor in floors if floor.walks], "fitting floors"
        )
        floor_models = list(filter(None, fit_results))
        shadow_offset_m = fit_forward_offset([floor.fingerprints for floor in floor_models])
        live_parameters = LiveParameters.from_survey(causal_tracker, floor_models, walks)
        model = cls(site_vocabulary, tracker, floor_models, live_parameters, shadow_offset_m)
        if 2 * sum(floor.plan.is_fallback for floor in floor_models) > len(floor_models):
            model.search_settings = SiteSearchSettings(grid=NO_PLAN_SETTINGS)
        if validation_walks := model.select_validation_walks(floors):
            model.stiffness = model.tune_stiffness(validation_walks, tracker)
        held_out_walks = model._build_held_out_walks(floors, budget)
        model.live_parameters = calibrate_filter(
            model.live_parameters,
            [(fold_model.live_model, walk) for fold_model, _, walk in held_out_walks],
        )
        if held_out_walks:
            model._calibrate_search_radii(held_out_walks)
        return model

    def select_validation_walks(self, floors: list[Floor]) -> list[ValidationWalk]:
        """Return at most `MAX_TUNING_WALKS` of the walks of `floors`, evenly subsampled.

        A walk qualifies if it has radio readings and another walk on its floor has scans.
        """
        walks_by_floor = {floor.name: floor.walks for floor in floors}
        candidates = [
            ValidationWalk(floor, walk_index, walk)
            for floor in self.floors
            for walk_index, walk in enumerate(walks_by_floor[floor.name])
            if (floor.arrays["scan_walk"] != walk_index).any()
            and len(self.extract_readings(walk.trace).time)
        ]
        return candidates[:: 1 + len(candidates) // MAX_TUNING_WALKS]

    def tune_stiffness(
        self, validation_walks: list[ValidationWalk], tracker: TrackFunction
    ) -> float:
        """Return the Equation 2 weight that best fuses `tracker` with leave-one-out kNN fixes."""
        cases = []
        for validation_walk in validation_walks:
            walk = validation_walk.walk
            readings = self.extract_readings(walk.trace)
            fixes = self.predict_fixes(readings, validation_walk.floor, validation_walk.walk_index)
            cases.append((fixes, tracker(walk.trace), walk))

        def compute_error(stiffness: float) -> float:
            predictions = [
                least_squares.fuse_track(fixes, track, walk.times, stiffness)
                for fixes, track, walk in cases
            ]
            return _compute_mean_error(predictions, validation_walks)

        return min(STIFFNESS_CANDIDATES, key=compute_error)

    def _calibrate_search_radii(self, held_out_walks: list[HeldOutWalk]) -> None:
        def iter_lattices(at_waypoints: bool) -> Iterator[tuple[Lattice, Walk]]:
            for model, floor, walk in held_out_walks:
                waypoint_times = walk.times if at_waypoints else np.empty(0)
                segment = FloorSegment(floor, walk.trace)
                yield model.build_segment_lattice(segment, waypoint_times), walk

        def calibrate_mode(at_waypoints: bool) -> tuple[SearchSettings, float]:
            candidates = self.search_settings.list_candidates(at_waypoints)
            return calibrate_search(candidates, iter_lattices(at_waypoints))

        (waypoint_settings, waypoint_error_m), (grid_settings, grid_error_m) = map_parallel(
            calibrate_mode, (True, False), "calibrating the search"
        )
        self.search_settings = SiteSearchSettings(waypoint_settings, grid_settings)
        self.held_out_error_m, self.held_out_grid_error_m = waypoint_error_m, grid_error_m

    def _build_held_out_walks(
        self, floors: list[Floor], budget: TrainingBudget
    ) -> list[HeldOutWalk]:
        """Return walks of `floors`, each with a model and a floor model that exclude its fold.

        The tracker fits the walks of a small survey better than it fits new ones. So there each
        fold has a tracker that is trained without it.
        """
        folds = list(islice(self.iter_calibration_folds(floors), budget.calibration_folds))

        def fit_fold_tracker(fold_model: SiteModel) -> LearnedTracker:
            training_walks = [
                walk
                for floor in floors
                for index, walk in enumerate(floor.walks)
                if fold_model._has_walk(floor.name, index)
            ]
            return LearnedTracker.fit(training_walks, budget.tracker_epochs)

        waypoint_count = sum(len(walk.times) for floor in floors for walk in floor.walks)
        if waypoint_count <= MAX_OVERFITTED_WAYPOINTS:
            fold_models = [fold[0][0] for fold in folds]
            trackers = map_parallel(fit_fold_tracker, fold_models, "training the folds' trackers")
            for fold_model, tracker in zip(fold_models, trackers, strict=True):
                fold_model.tracker = tracker
        for fold in folds:
            fold[0][0]._precompute_maps()
        return [held_out_walk for fold in folds for held_out_walk in fold]

    def _has_walk(self, floor_name: str, walk_index: int) -> bool:
        return any(
            floor.name == floor_name and walk_index in floor.arrays["waypoint_walk"]
            for floor in self.floors
        )

    def iter_calibration_folds(self, floors: list[Floor]) -> Iterator[list[HeldOutWalk]]:
        """Yield the walks of each fold that has any, with a model whose survey excludes the fold.

        Folds are used until they total about `MIN_HELD_OUT_WALKS` walks. They are subsampled to
        about `MAX_HELD_OUT_DURATION_S`, but each keeps up to `MIN_FOLD_DURATION_S`.
        """
        walks_by_floor = {floor.name: floor.walks for floor in floors}
        walks_per_fold = sum(map(len, walks_by_floor.values())) / _CALIBRATION_FOLDS
        fold_count = min(_CALIBRATION_FOLDS, max(1, round(MIN_HELD_OUT_WALKS / walks_per_fold)))
        fold_duration_s = max(MIN_FOLD_DURATION_S, MAX_HELD_OUT_DURATION_S / fold_count)
        for fold in range(fold_count):
            walk_indices = {
                floor.name: floor.select_held_out_walks(fold, _CALIBRATION_FOLDS)
                for floor in self.floors
            }
            fold_model = self.exclude_walks(walk_indices)
            held_out_walks = [
                (floor, walks_by_floor[floor.name][index])
                for floor in fold_model.floors
                for index in walk_indices[floor.name]
            ]
            held_out_walks = [
                (floor, walk)
                for floor, walk in held_out_walks
                if len(self.extract_readings(walk.trace).time)
            ]
            duration_s = sum(walk.trace.duration for _, walk in held_out_walks)
            stride = max(1, duration_s / fold_duration_s)
            held_out_walks = [
                held_out_walks[int(index)]
                for index in np.arange(0, len(held_out_walks) - 0.5, stride)
            ]
            if held_out_walks:
                yield [(fold_model, floor, walk) for floor, walk in held_out_walks]

    def exclude_walks(self, indices_by_floor: Mapping[str, Collection[int]]) -> SiteModel:
        """Return a copy without the walks in `indices_by_floor`, which is keyed by floor name.

        The trackers are not retrained.
        """
        floors = [
            floor.exclude_walks(indices_by_floor.get(floor.name, ())) for floor in self.floors
        ]
        return replace(
            self, floors=floors, saved_similarity_threshold=None, radio_maps={}, _map_features={}
        )

    def _precompute_maps(self) -> None:
        """Build the uncached maps of all floors in parallel."""
        if floors := [floor for floor in self.floors if floor.name not in self._map_features]:
            floor_maps = map_parallel(self.get_maps, floors, "mapping floors")
            for floor, maps in zip(floors, floor_maps, strict=True):
                self.radio_maps[floor.name], self._map_features[floor.name] = maps

    def get_radio_maps(self, floors: list[FloorModel]) -> list[RadioMap]:
        """Return the radio map of each of `floors`, building the uncached ones in parallel."""
        if uncached_floors := [floor for floor in floors if floor.name not in self.radio_maps]:
            radio_maps = map_parallel(self._build_radio_map, uncached_floors, "mapping floors")
            for floor, radio_map in zip(uncached_floors, radio_maps, strict=True):
                self.radio_maps[floor.name] = radio_map
        return [self.radio_maps[floor.name] for floor in floors]

    def _build_radio_map(self, floor: FloorModel) -> RadioMap:
        survey = merge_adjacent_surveys(floor, self.floors)
        return RadioMap.from_survey(survey, floor.clearance, self.shadow_offset_m)

    def get_maps(self, floor: FloorModel) -> tuple[RadioMap, MapFeatures]:
        """Return the radio map and map features of `floor`, building them on first use."""
        if floor.name not in self.radio_maps:
            self.radio_maps[floor.name] = self._build_radio_map(floor)
        if floor.name not in self._map_features:
            self._map_features[floor.name] = MapFeatures.from_floor(floor)
        return self.radio_maps[floor.name], self._map_features[floor.name]

    @cached_property
    def live_model(self) -> LiveModel:
        """The live model, with every floor's maps prebuilt so that no update has to build one."""
        self._precompute_maps()
        measurement_models = [
            MeasurementModel.from_floor(floor, *self.get_maps(floor)) for floor in self.floors
        ]
        return LiveModel.from_measurement_models(
            self.vocabulary, measurement_models, self.live_parameters
        )

    def warm_cache(self) -> None:
        """Build the maps and the site similarity, so that workers forked later share them."""
        _ = self.site_similarity
        self._precompute_maps()

    def clear_cache(self) -> None:
        """Free the cached data, so that many sites need only the working memory of one."""
        self.radio_maps, self._map_features = {}, {}
        vars(self).pop("site_similarity", None)
        vars(self).pop("live_model", None)
        for floor in self.floors:
            floor.clear_cache()

    @cached_property
    def site_similarity(self) -> SiteSimilarity:
        return SiteSimilarity(self.vocabulary, self.floors, self.saved_similarity_threshold)

    def extract_readings(self, trace: Trace) -> Readings:
        return Readings.from_trace(trace, self.vocabulary)

    def predict_floor(self, readings: Readings) -> FloorModel:
        """Return the single floor that best matches all of `readings`."""
        scores = self.score_floors(readings.ensure_scan().subsample(MAX_FLOOR_SCANS))
        return self.floors[scores.sum(axis=0).argmax()]

    def score_floors(self, readings: Readings) -> np.ndarray:
        """Return each scan's score for each floor, (scans, floors)."""
        vectors = readings.to_vectors()
        cosines = self.site_similarity.compute_floor_cosines(vectors)
        # Building a map takes most of the time for one walk, so implausible floors get none.
        indices = _find_plausible_floors(cosines, np.array([floor.level for floor in self.floors]))
        radio_maps = self.get_radio_maps([self.floors[index] for index in indices])
        map_scores = compute_similarity_scores(cosines)
        for index, radio_map in zip(indices, radio_maps, strict=True):
            map_scores[:, index] = radio_map.compute_similarity(vectors).max(axis=1)
        return combine_floor_scores(map_scores, cosines)

    def _find_floor_segments(
        self, trace: Trace, readings: Readings, scores: np.ndarray
    ) -> list[FloorSegment]:
        floor_heights = self.live_parameters.get_floor_heights(self.floors)
        return find_floor_segments(self.floors, trace, readings.scan_times, scores, floor_heights)

    def find_ambiguous_floors(self, trace: Trace) -> list[tuple[FloorModel, FloorModel]]:
        """Return the estimated floor and an alternative for each ambiguous segment of `trace`."""
        if len(self.floors) == 1:
            return []
        readings = self.extract_readings(trace).ensure_scan()
        scores = self.score_floors(readings)
        segments = self._find_floor_segments(trace, readings, scores)
        end_times = [segment.end_s for segment in segments]
        segment_indices = np.searchsorted(end_times, readings.scan_times)
        floor_names, floor_pairs = [floor.name for floor in self.floors], []
        for index in np.unique(segment_indices).tolist():
            floor = segments[index].floor
            alternative_index = find_alternative_floor(
                scores[segment_indices == index], floor_names.index(floor.name)
            )
            if alternative_index is not None:
                floor_pairs.append((floor, self.floors[alternative_index]))
        return floor_pairs

    def predict_fixes(
        self, readings: Readings, floor: FloorModel, held_out_walk_index: int = -1
    ) -> Track:
        """Return the position of each scan of `readings` by the tuned kNN of `floor`.

        The survey scans of walk `held_out_walk_index` are excluded; -1 excludes none.
        """
        distance_scale = knn.build_leave_one_out_scale(
            floor.arrays["scan_walk"], np.array([held_out_walk_index])
        )
        vectors = readings.to_vectors(floor.knn_settings.memory_s)
        return Track(readings.scan_times, floor.knn_regressor.predict(vectors, distance_scale))

    def predict_fused_path(
        self, trace: Trace, floor: FloorModel, times: np.ndarray, held_out_walk_index: int = -1
    ) -> np.ndarray:
        """Return positions (times, 2) at `times`, fusing kNN fixes and the track by Equation 2.

        `held_out_walk_index` is as in `predict_fixes`.
        """
        fixes = self.predict_fixes(self.extract_readings(trace), floor, held_out_walk_index)
        return least_squares.fuse_track(fixes, self.tracker(trace), times, self.stiffness)

    def compute_track(self, segment: FloorSegment) -> Track:
        """Return the learned track of `segment`, with sensor gaps filled from kNN fixes."""
        track = self.tracker(segment.trace)
        if not track.compute_gap_s(np.array([segment.start_s, segment.trace.duration])).any():
            return track
        readings = self.extract_readings(segment.trace).ensure_scan()
        fixes = self.predict_fixes(readings, segment.floor)
        return least_squares.fill_sensor_gaps(track, fixes, self.stiffness)

    def build_segment_lattice(
        self, segment: FloorSegment, waypoint_times: np.ndarray, radio_map: RadioMap | None = None
    ) -> Lattice:
        """Build the search lattice of `segment`.

        Args:
            waypoint_times: The times, in seconds, at which the walker may be on a surveyed
                waypoint. If it is empty, no surveyed waypoint is a candidate.
            radio_map: A replacement for the floor's radio map, for ablations.
        """
        default_map, map_features = self.get_maps(segment.floor)
        track = self.compute_track(segment)
        readings = self.extract_readings(segment.trace).ensure_scan()
        readings = remove_gain(readings, segment.floor.fingerprints)
        radio_likelihood = RadioLikelihood.from_scans(
            radio_map or default_map, readings.to_vectors(), readings.scan_times, track
        )
        sample_times = magnetic.compute_metre_times(track)
        raw_field = magnetic.interpolate_field(segment.trace, sample_times)
        field_values = segment.floor.standardise_field(raw_field).astype(np.float32)
        field = magnetic.MagneticSamples(sample_times, field_values)
        stop_s = max(segment.start_s, segment.trace.duration)
        times = compute_node_times(waypoint_times, segment.start_s, stop_s)
        return build_lattice(map_features, track, radio_likelihood, field, times, waypoint_times)

    def build_walk_search(
        self,
        trace: Trace,
        times: np.ndarray,
        at_waypoints: bool,
        radio_map_factory: Callable[[FloorModel], RadioMap] | None = None,
    ) -> WalkSearch:
        """Split `trace` into floor segments, and build their lattices.

        `times` and `at_waypoints` are as in `locate_trace`. `radio_map_factory` replaces each
        floor's radio map, for ablations.
        """
        readings = self.extract_readings(trace).ensure_scan()
        segments = self._find_floor_segments(trace, readings, self.score_floors(readings))
        segment_indices = np.searchsorted([segment.end_s for segment in segments], times)
        lattices = {}
        for index, segment in enumerate(segments):
            if at_waypoints and index not in segment_indices:
                continue
            waypoint_times = times[(segment_indices == index) & at_waypoints]
            radio_map = radio_map_factory(segment.floor) if radio_map_factory else None
            lattices[index] = self.build_segment_lattice(segment, waypoint_times, radio_map)
        return WalkSearch(times, segment_indices, [segment.floor for segment in segments], lattices)

    def locate_trace(self, trace: Trace, times: np.ndarray, at_waypoints: bool) -> LocationEstimate:
        """Return the offline estimate at each of `times`, in seconds, from the whole of `trace`.

        `at_waypoints` states that a surveyor marked a waypoint at each of `times`.
        """
        search = self.build_walk_search(trace, times, at_waypoints)
        return search.solve(self.search_settings.get_settings(at_waypoints))


# A model whose survey excludes a walk, that model's floor for the walk, and the walk.
HeldOutWalk = tuple[SiteModel, FloorModel, Walk]


def _find_plausible_floors(cosines: np.ndarray, levels: np.ndarray) -> list[int]:
    """Return the indices of the floors that are next to a scan's best floor, or nearly as similar.

    `cosines` (scans, floors) is the similarity to each floor's nearest surveyed scan.
    """
    is_adjacent = np.abs(levels[cosines.argmax(axis=1), None] - levels) <= 1
    is_similar = cosines >= MIN_FLOOR_COSINE_RATIO * cosines.max(axis=1, keepdims=True)
    return np.flatnonzero((is_adjacent | is_similar).any(axis=0)).tolist()


def _fit_trackers(walks: list[Walk], epochs: int) -> tuple[LearnedTracker, CausalTracker]:
    """Train the offline and causal trackers in parallel, the latter for half of `epochs`."""
    walks = walks[:: 1 + len(walks) // MAX_TRACKER_WALKS]
    epochs = min(epochs, MAX_TRACKER_EXAMPLES // len(walks))
    tasks: list[Callable[[], Any]] = [
        partial(LearnedTracker.fit, walks, epochs),
        partial(CausalTracker.fit, walks, 1 + epochs // 2),
    ]
    offline_tracker, causal_tracker = map_parallel(lambda task: task(), tasks, "training trackers")
    return offline_tracker, causal_tracker


def _compute_mean_error(
    predictions: list[np.ndarray], validation_walks: list[ValidationWalk]
) -> float:
    if not validation_walks:
        return 0.0
    ground_truth = np.vstack([case.walk.waypoints for case in validation_walks])
    return float(np.linalg.norm(np.vstack(predictions) - ground_truth, axis=1).mean())
