"""kNN positioners: on Wi-Fi alone, with beacons, and with the magnetic field too."""

import numpy as np
from scipy import sparse

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.positioning import knn
from indoorlab.traces.radio import magnetic
from indoorlab.traces.radio.scans import compute_scan_times
from indoorlab.traces.stages.base import Fix, Positioner, Query
from indoorlab.traces.stages.validation_split import (
    EnsembleMember,
    compute_held_out_mask,
    compute_total_error,
)
from indoorlab.traces.trace import Trace

_BATCH_SIZE = 256
MAX_FLOOR_SCANS = 60  # the number of a walk's scans that are used to predict its floor
_MAGNETIC_WEIGHTS = (0.03, 0.1, 0.2, 0.3)
_MAGNETIC_SHIFT = 3  # in standard deviations; kNN takes fractional powers of its inputs


class TunedKnn(EnsembleMember):
    """kNN on Wi-Fi alone, with the settings that were tuned for the floor."""

    def get_validation_predictions(self) -> np.ndarray:
        predictions = []
        for floor in self.context.model.floors:
            vectors = floor.get_scan_vectors("knn")[:, self.context.wifi_columns]
            held_out_mask = compute_held_out_mask(floor.arrays["scan_walk"])
            predictions.append(_predict_held_out_scans(vectors, floor, held_out_mask))
        return np.vstack(predictions)

    def fit_floor(self, floor: FloorModel) -> None:
        self.survey_vectors = floor.get_scan_vectors("knn")[:, self.context.wifi_columns]
        self.knn_regressor = knn.KnnRegressor(
            self.survey_vectors, floor.arrays["scan_xy"], floor.knn_settings
        )

    def compute_query_vectors(self, query: Query) -> np.ndarray:
        """Return the Wi-Fi scan vectors of `query`, (scans, access points)."""
        vectors = query.readings.to_vectors(query.floor.knn_settings.memory_s)
        return vectors[:, self.context.wifi_columns]

    def locate_query(self, query: Query) -> Fix:
        positions = self.knn_regressor.predict(self.compute_query_vectors(query))
        return Fix(query.floor, Track(query.readings.scan_times, positions))


class UntunedKnn(Positioner):
    """kNN on Wi-Fi alone, with the default settings on every floor."""

    def fit_floor(self, floor: FloorModel) -> None:
        survey_vectors = floor.get_scan_vectors("map")[:, self.context.wifi_columns]
        self.knn_regressor = knn.KnnRegressor(
            survey_vectors, floor.arrays["scan_xy"], knn.Settings()
        )

    def locate_query(self, query: Query) -> Fix:
        positions = self.knn_regressor.predict(
            query.readings.to_vectors()[:, self.context.wifi_columns]
        )
        return Fix(query.floor, Track(query.readings.scan_times, positions))


class BeaconKnn(Positioner):
    """kNN on Wi-Fi and beacons, with the settings that were tuned for the floor."""

    def locate_query(self, query: Query) -> Fix:
        return Fix(query.floor, self.context.model.predict_fixes(query.readings, query.floor))


class FloorEstimatingKnn(Positioner):
    """kNN on Wi-Fi and beacons, on the floor whose nearest scans are the most similar."""

    def locate_query(self, query: Query) -> Fix:
        vectors = query.readings.subsample(MAX_FLOOR_SCANS).to_vectors()
        floor = max(
            self.context.model.floors,
            key=lambda candidate: (
                candidate.fingerprints.compute_cosines(vectors).max(axis=1).mean()
            ),
        )
        return Fix(floor, self.context.model.predict_fixes(query.readings, floor))


class MagneticKnn(Positioner):
    """kNN on Wi-Fi and beacons, with the two magnetic field components as extra features."""

    def fit_floor(self, floor: FloorModel) -> None:
        walks = self.context.walks_by_floor[floor.name]
        field = np.vstack(
            [
                _compute_field_features(floor, walk.trace, compute_scan_times(walk.trace))
                for walk in walks
            ]
        )
        positions = floor.arrays["scan_xy"]
        held_out_mask = compute_held_out_mask(floor.arrays["scan_walk"])

        def stack_features(weight: float) -> sparse.csr_array:
            weighted_field = sparse.csr_array(weight * field)
            return sparse.hstack([floor.get_scan_vectors("knn"), weighted_field], format="csr")

        def compute_error(weight: float) -> float:
            predictions = _predict_held_out_scans(stack_features(weight), floor, held_out_mask)
            return compute_total_error(predictions, positions[held_out_mask])

        self.field_weight = min(_MAGNETIC_WEIGHTS, key=compute_error)
        self.knn_regressor = knn.KnnRegressor(
            stack_features(self.field_weight), positions, floor.knn_settings
        )

    def locate_query(self, query: Query) -> Fix:
        radio_vectors = query.readings.to_vectors(query.floor.knn_settings.memory_s)
        scan_times = query.readings.scan_times
        field = self.field_weight * _compute_field_features(query.floor, query.trace, scan_times)
        positions = self.knn_regressor.predict(np.hstack([radio_vectors, field]))
        return Fix(query.floor, Track(scan_times, positions))


def _predict_held_out_scans(
    vectors: sparse.csr_array, floor: FloorModel, held_out_mask: np.ndarray
) -> np.ndarray:
    """Predict the scans in `held_out_mask` from the others, in batches to bound the memory."""
    positions = floor.arrays["scan_xy"][~held_out_mask]
    knn_regressor = knn.KnnRegressor(vectors[~held_out_mask], positions, floor.knn_settings)
    query_vectors = vectors[held_out_mask]
    batches = (
        query_vectors[start : start + _BATCH_SIZE]
        for start in range(0, held_out_mask.sum(), _BATCH_SIZE)
    )
    return np.vstack(
        [np.empty((0, 2)), *(knn_regressor.predict(batch.toarray()) for batch in batches)]
    )


def _compute_field_features(floor: FloorModel, trace: Trace, times: np.ndarray) -> np.ndarray:
    values = floor.standardise_field(magnetic.interpolate_field(trace, times))  # (scans, 2)
    values = np.nan_to_num(values)  # imputes missing values with the floor's mean
    return (values + _MAGNETIC_SHIFT).clip(0).astype(np.float32)
