"""The live filter's measurement models, precomputed so that no update has to build a map."""

import math
from dataclasses import dataclass, replace

import numpy as np

from indoorlab.traces.live.compass_map import build_compass_map
from indoorlab.traces.live.grid import HEADING_ROTATIONS, Patch
from indoorlab.traces.live.measurements import Measurement
from indoorlab.traces.maps.map_features import MapFeatures
from indoorlab.traces.maps.raster import Raster
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.radio import magnetic
from indoorlab.traces.radio.radio_map import RadioMap

# Log-likelihoods per metre walked. The clearance cost corrects for wide halls, which have more
# cells but no more walkers.
_WALL_COST_PER_M, _MAX_WALL_DEPTH_M = 2.5, 2.0
_CLEARANCE_COST_PER_M, _MAX_CLEARANCE_M = 0.08, 3.0
_WALL_ALIGNMENT_WEIGHT = 0.6
_FIELD_WEIGHT, _FIELD_CORRELATION_LENGTH_M = 0.2, 1.5
_REPEATABLE_FIELD_WEIGHT, _COMPASS_WEIGHT, _MATCH_REWARD = 3.0, 2.25, 0.95  # with a compass map
_SURPRISE_WEIGHT, _MAX_SURPRISE = 0.6, 3.0

_MAX_SURVEY_DISTANCE_M = 15.0
_SIMILARITY_WEIGHT = 0.1
_SURVEY_DISTANCE_WEIGHT = 0.03  # far from surveyed scans, even the true position scores lower


@dataclass(frozen=True)
class MeasurementModel:
    """The likelihoods of scans and of motion on one floor."""

    floor: FloorModel
    radio_map: RadioMap
    map_features: MapFeatures
    survey_distance_bias: np.ndarray  # (map positions,)
    field_scale: np.ndarray  # with `field_shift`, standardises a measured magnetic field
    field_shift: np.ndarray
    compass_map: Raster | None = None  # see `build_compass_map`

    @classmethod
    def from_floor(
        cls, floor: FloorModel, radio_map: RadioMap, map_features: MapFeatures
    ) -> MeasurementModel:
        # Without walls, this bias would push the belief off the surveyed paths.
        bias_weight = _SURVEY_DISTANCE_WEIGHT if map_features.has_plan else 0.0
        bias = bias_weight * np.log1p(map_features.scan_tree.query(radio_map.positions)[0])
        intercept, unit_response = floor.standardise_field(np.array([[0.0, 0.0], [1.0, 1.0]]))
        return cls(
            floor,
            radio_map,
            map_features,
            bias.astype(np.float32),
            unit_response - intercept,
            intercept,
        )

    def add_compass_map(self) -> MeasurementModel:
        """Return a copy with a compass map, for a site whose magnetic field is repeatable."""
        return replace(self, compass_map=build_compass_map(self.floor, self.map_features.clearance))

    def predict_compass_error(self, patch: Patch) -> tuple[float, float]:
        """Return the mean and variance of the compass's error under the belief of `patch`."""
        assert self.compass_map is not None
        values = self.compass_map.take_values(patch.get_raster_indices(self.compass_map).ravel())
        weights = patch.marginal.ravel()
        mean, mean_variance = (weights @ values).tolist()
        return mean, mean_variance + float(weights @ (values[:, 0] - mean) ** 2)

    def covers_patch(self, patch: Patch) -> bool:
        """Return False if the floor has no plan, and the mean of `patch` is far from its survey."""
        if self.map_features.has_plan:
            return True
        distance_m = self.map_features.scan_tree.query(patch.centre + patch.moments[0])[0]
        return bool(distance_m < _MAX_SURVEY_DISTANCE_M)

    def score_scan(self, vector: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        """Return a scan's unweighted log-likelihood at each map position, with a maximum of zero.

        `vector` is (transmitters,), and `similarity` is its `RadioMap.compute_similarity`.
        """
        log_likelihood = (
            self.radio_map.compute_log_likelihood(vector[None])[0]
            + _SIMILARITY_WEIGHT * similarity
            + self.survey_distance_bias
        )
        return log_likelihood - log_likelihood.max()

    def score_clearance(self, patch: Patch) -> np.ndarray:
        """Return the log-likelihood of walking one metre in each cell of `patch`, (x, y)."""
        return self._score_cell_clearance(patch.get_raster_indices(self.map_features.clearance))

    def _score_cell_clearance(self, cell_indices: np.ndarray) -> np.ndarray:
        clearance_m = self.map_features.clearance.take_values(cell_indices)
        clearance_m = clearance_m.clip(-_MAX_WALL_DEPTH_M, _MAX_CLEARANCE_M)
        # The outline of a fallback plan is no wall that people keep to.
        clearance_cost = _CLEARANCE_COST_PER_M if self.map_features.has_plan else 0.0
        return np.minimum(_WALL_COST_PER_M * clearance_m, -clearance_cost * clearance_m)

    def score_motion(
        self, patch: Patch, measurement: Measurement, compass_error: tuple[float, float] | None
    ) -> np.ndarray:
        """Return the log-likelihood that the motion in `measurement` ended in each cell of `patch`.

        It combines clearance, the magnetic field and wall alignment, and is (heading errors, x, y).
        `compass_error` is the mean and variance of the measured error, which the map should match.
        """
        cell_indices = patch.get_raster_indices(self.map_features.clearance)
        displacement = complex(*measurement.displacement)
        distance_m = abs(displacement)
        # A sensor gap counts as walking at 1 m/s, which keeps the belief out of shops.
        walked_m = distance_m + measurement.sensor_gap_s
        log_likelihood = walked_m * self._score_cell_clearance(cell_indices)
        if not np.isnan(measurement.field).any():
            field = (measurement.field * self.field_scale + self.field_shift).astype(np.float32)
            if self.compass_map is None:
                expected = self.map_features.magnetic_field.take_values(cell_indices)[:, :, None]
                field_scores = _FIELD_WEIGHT * magnetic.compute_log_likelihood(field, expected)
            else:
                field_scores = self._score_repeatable_field(cell_indices, field[0], compass_error)
            log_likelihood += min(distance_m, _FIELD_CORRELATION_LENGTH_M) * field_scores
        # People walk parallel or perpendicular to walls, which makes the heading error observable.
        headings = np.exp(1j * np.angle(displacement)) * HEADING_ROTATIONS  # (heading errors,)
        orientations = (_WALL_ALIGNMENT_WEIGHT * distance_m * headings**4).astype(np.complex64)
        wall_directions = self.map_features.wall_direction.take_values(cell_indices)
        direction_pairs = wall_directions.astype(np.complex64, copy=False).view(np.float32)
        alignments = orientations.view(np.float32).reshape(-1, 2) @ direction_pairs.reshape(-1, 2).T
        return log_likelihood + alignments.reshape(-1, *log_likelihood.shape)

    def _score_repeatable_field(
        self, cell_indices: np.ndarray, field: np.ndarray, compass_error: tuple[float, float] | None
    ) -> np.ndarray:
        """Return the log-likelihood per metre of `field` (2,) and `compass_error` in each cell.

        A cell that was not surveyed scores zero, which a good match exceeds only slightly.
        Otherwise every anomaly off the surveyed paths would pull the belief to a similar one.
        """
        expected = self.map_features.magnetic_field.take_values(cell_indices)
        squared_errors = (expected[..., 0] - field[0]) ** 2 + (expected[..., 1] - field[1]) ** 2
        costs = _REPEATABLE_FIELD_WEIGHT * np.log1p(squared_errors / (4 * expected[..., 2]))
        # A match is less likely to be chance if the field is unusual.
        surprise = _REPEATABLE_FIELD_WEIGHT * math.log1p(float(field @ field) / 4)
        if self.compass_map is not None and compass_error is not None:
            expected, (error, variance) = self.compass_map.take_values(cell_indices), compass_error
            squared_errors = (expected[..., 0] - error) ** 2 / (expected[..., 1] + variance)
            costs += _COMPASS_WEIGHT * np.log1p(squared_errors / 4)
        coverage = np.minimum(self.map_features.path_density.take_values(cell_indices), 1)
        return coverage * (_MATCH_REWARD + _SURPRISE_WEIGHT * min(surprise, _MAX_SURPRISE) - costs)
