"""The survey of one floor, stored as arrays, and the structures that are derived from it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial.compass import estimate_compass_errors
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.io.site import Floor
from indoorlab.traces.maps import raster
from indoorlab.traces.maps.floor_plan import FloorPlan
from indoorlab.traces.positioning import knn
from indoorlab.traces.radio import magnetic
from indoorlab.traces.radio.gaussian_process import Fingerprints
from indoorlab.traces.radio.scans import RadioSurvey, interpolate_ground_truth

_CSR_COMPONENTS = ("data", "indices", "indptr")
# Maps each array of walk indices to the arrays whose rows it labels.
_ARRAYS_BY_WALK_KEY = {
    "scan_walk": ("scan_xy",),
    "waypoint_walk": ("waypoint_xy",),
    "field_walk": ("field", "field_xy", "compass_error"),
}
# Scans of adjacent floors are added to a radio map only this far from the floor's own scans.
_MIN_ADJACENT_SCAN_DISTANCE_M = 6.0
# Two walks repeat a route if each has this fraction of the other's waypoints.
_MIN_ROUTE_OVERLAP, _MIN_ROUTE_COUNT = 0.8, 3
_MAX_WALKS_PER_FLOOR = 10**6  # the offset that keeps walk indices unique across floors


@dataclass(frozen=True)
class FloorModel:
    """One floor's plan, scans, waypoints and magnetic samples. `arrays` is saved as it is."""

    name: str
    level: int
    transmitter_count: int
    knn_settings: knn.Settings
    arrays: Arrays

    @classmethod
    def fit(
        cls, floor: Floor, tracks: list[Track], survey: RadioSurvey, knn_trials: int
    ) -> FloorModel:
        """Collect the survey arrays of `floor`, and tune its kNN for `knn_trials` trials.

        `tracks` has one track for each of `floor.walks`, and `survey` holds their scans.
        """
        settings = knn.tune_knn(survey, knn_trials)
        plan = floor.plan or FloorPlan.from_paths([walk.waypoints for walk in floor.walks])
        sample_times = list(map(magnetic.compute_metre_times, tracks))
        traces = [walk.trace for walk in floor.walks]
        walk_fields = map(magnetic.interpolate_field, traces, sample_times, strict=True)
        walk_paths = map(interpolate_ground_truth, floor.walks, tracks, sample_times, strict=True)
        walk_errors = map(estimate_compass_errors, floor.walks, tracks, sample_times, strict=True)
        walk_indices = np.arange(len(floor.walks))
        arrays = {
            "plan": plan.to_array(),
            "scan_xy": survey.positions,
            "scan_walk": survey.walk_indices,
            "waypoint_xy": np.vstack([walk.waypoints for walk in floor.walks]),
            "waypoint_walk": walk_indices.repeat([len(walk.times) for walk in floor.walks]),
            "field": np.vstack(list(walk_fields)),
            "field_xy": np.vstack(list(walk_paths)),
            "compass_error": np.concatenate(list(walk_errors)),
            "field_walk": walk_indices.repeat(list(map(len, sample_times))),
        }
        if floor.projection or any(walk.levels is not None for walk in floor.walks):
            arrays["site_frame"] = np.ones(1, bool)
        is_measured = ~np.isnan(arrays["field"][:, 0])
        field_names = ("field_walk", *_ARRAYS_BY_WALK_KEY["field_walk"])
        arrays |= {name: arrays[name][is_measured] for name in field_names}
        default_vectors, is_tuned = survey.to_vectors(), settings != knn.Settings()
        arrays |= _to_csr_arrays(
            default_vectors, survey.to_vectors(settings.memory_s) if is_tuned else default_vectors
        )
        return cls(floor.name, floor.level, len(survey.transmitter_ids), settings, arrays)

    def select_held_out_walks(self, fold: int, fold_count: int) -> list[int]:
        """Return the walk indices of `fold` of `fold_count`, or none if only one walk has scans.

        Repetitions of a route are in the same fold, unless the floor has too few routes.
        """
        walk_indices = np.unique(self.arrays["scan_walk"])
        route_labels = self._label_routes()[walk_indices]
        if len(np.unique(route_labels)) < _MIN_ROUTE_COUNT:
            route_labels = walk_indices
        # The routes are shuffled because consecutive ones are often similar.
        routes = np.random.RandomState(0).permutation(np.unique(route_labels))
        fold_mask = np.isin(route_labels, routes[fold::fold_count])
        return walk_indices[fold_mask].tolist() if len(walk_indices) > 1 else []

    def _label_routes(self) -> np.ndarray:
        """Return a label for each walk, which is shared by walks over nearly the same waypoints."""
        walk_indices = self.arrays["waypoint_walk"]
        landmark_indices = np.unique(self.arrays["waypoint_xy"], axis=0, return_inverse=True)[1]
        visits = sparse.csr_array((np.ones(len(walk_indices)), (walk_indices, landmark_indices)))
        visits.data[:] = 1  # (walks, landmarks)
        shared, counts = (visits @ visits.T).tocoo(), visits.sum(axis=1)
        max_counts = np.maximum(counts[shared.row], counts[shared.col])
        shared.data = shared.data * (shared.data >= _MIN_ROUTE_OVERLAP * max_counts)
        shared.eliminate_zeros()
        return csgraph.connected_components(shared, directed=False)[1]

    def exclude_walks(self, walk_indices: Collection[int]) -> FloorModel:
        """Return a copy without the scans, waypoints and magnetic samples of `walk_indices`.

        A fallback plan is rebuilt, since its walls follow the paths of those walks.
        """
        row_indices = {
            key: np.flatnonzero(~np.isin(self.arrays[key], list(walk_indices)))
            for key in _ARRAYS_BY_WALK_KEY
        }
        arrays = {
            name: self.arrays[name][row_indices[key]]
            for key in _ARRAYS_BY_WALK_KEY
            for name in (key, *_ARRAYS_BY_WALK_KEY[key])
            if name in self.arrays  # format versions 1 and 2 have no compass errors
        }
        arrays |= _to_csr_arrays(
            *(self.get_scan_vectors(name)[row_indices["scan_walk"]] for name in ("map", "knn"))
        )
        if self.plan.is_fallback:
            path_starts = np.flatnonzero(np.diff(arrays["waypoint_walk"])) + 1
            paths = np.split(arrays["waypoint_xy"], path_starts)
            arrays["plan"] = FloorPlan.from_paths(paths).to_array()
        return replace(self, arrays=self.arrays | arrays)

    def compute_offset(self, other_floor: FloorModel) -> np.ndarray | None:
        """Return the origin of `other_floor` in this floor's coordinates, or None if unknown.

        Logs that name their floors have one frame for the whole site.
        """
        if "site_frame" in self.arrays and "site_frame" in other_floor.arrays:
            return np.zeros(2)
        return self.plan.compute_offset(other_floor.plan)

    def get_scan_vectors(self, name: str) -> sparse.csr_array:
        """Return the survey's scan vectors, (scans, transmitters).

        `name` is "map" for the default `memory_s`, or "knn" for that of `knn_settings`.
        """
        components = tuple(self.arrays[f"{name}_{component}"] for component in _CSR_COMPONENTS)
        return sparse.csr_array(components, shape=(len(components[2]) - 1, self.transmitter_count))

    @cached_property
    def plan(self) -> FloorPlan:
        return FloorPlan.from_array(self.arrays["plan"])

    @cached_property
    def clearance(self) -> raster.Raster:
        return raster.compute_clearance(self.plan, self.arrays["waypoint_xy"])

    @cached_property
    def knn_regressor(self) -> knn.KnnRegressor:
        return knn.KnnRegressor(
            self.get_scan_vectors("knn"), self.arrays["scan_xy"], self.knn_settings
        )

    @cached_property
    def fingerprints(self) -> Fingerprints:
        walk_indices = self.arrays["scan_walk"]
        return Fingerprints(
            self.get_scan_vectors("map"),
            self.arrays["scan_xy"],
            walk_indices,
            np.zeros_like(walk_indices),
        )

    def clear_cache(self) -> None:
        """Free the dense kNN and clearance arrays, which are rebuilt on demand."""
        for name in ("knn_regressor", "clearance"):
            vars(self).pop(name, None)

    def get_landmarks(self, held_out_walk_index: int = -1) -> np.ndarray:
        """Return the distinct waypoints, (landmarks, 2), of all walks but `held_out_walk_index`."""
        training_mask = self.arrays["waypoint_walk"] != held_out_walk_index
        return np.unique(self.arrays["waypoint_xy"][training_mask], axis=0)

    def standardise_field(self, field: np.ndarray) -> np.ndarray:
        """Standardise `field` (samples, 2) by the survey's mean and standard deviation.

        If the survey has no magnetic samples, every measured value becomes zero.
        """
        survey_field = self.arrays["field"]
        if not len(survey_field):
            return 0 * field
        return (field - survey_field.mean(axis=0)) / (survey_field.std(axis=0) + 0.1)


def merge_adjacent_surveys(floor: FloorModel, floors: list[FloorModel]) -> Fingerprints:
    """Return the scans of `floor`, plus those of adjacent `floors` in the areas where it has none.

    All positions are in the frame of `floor`.
    """
    fingerprints = floor.fingerprints
    parts, tree = [fingerprints], KDTree(fingerprints.positions)
    for floor_index, source_floor in enumerate(floors, 1):
        level_offset = source_floor.level - floor.level
        offset = floor.compute_offset(source_floor)
        if abs(level_offset) == 1 and offset is not None:
            distances = tree.query(source_floor.fingerprints.positions + offset)[0]
            scan_indices = np.flatnonzero(distances > _MIN_ADJACENT_SCAN_DISTANCE_M)
            scans = source_floor.fingerprints[scan_indices]
            positions = scans.positions + offset
            walk_indices = scans.walk_indices + floor_index * _MAX_WALKS_PER_FLOOR
            floor_offsets = scans.floor_offsets + level_offset
            parts.append(Fingerprints(scans.vectors, positions, walk_indices, floor_offsets))
    return Fingerprints(
        sparse.vstack([part.vectors for part in parts], format="csr"),
        np.vstack([part.positions for part in parts]),
        np.concatenate([part.walk_indices for part in parts]),
        np.concatenate([part.floor_offsets for part in parts]),
    )


def _to_csr_arrays(map_vectors: sparse.csr_array, knn_vectors: sparse.csr_array) -> Arrays:
    return {
        f"{name}_{component}": getattr(vectors, component)
        for name, vectors in (("map", map_vectors), ("knn", knn_vectors))
        for component in _CSR_COMPONENTS
    }
