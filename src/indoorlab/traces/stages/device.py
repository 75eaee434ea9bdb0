"""A refiner that favours survey scans from the same device, and applies its step scale."""

import numpy as np

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.inertial.device_identification import DeviceClusters
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.stages.base import FoldContext, PathEstimate, Refiner
from indoorlab.traces.stages.nearest_neighbours import TunedKnn

_DEVICE_MISMATCH_PENALTY = 1.15


class DeviceRefiner(Refiner):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        tracks = [context.model.tracker(walk.trace) for walk in context.walks]
        self.devices = DeviceClusters.fit(context.walks, tracks)

    def get_fitted_parameters(self) -> dict[str, float]:
        return {"devices": len(self.devices.step_scale)}

    def fit_floor(self, floor: FloorModel) -> None:
        walk_devices = [
            self.devices.identify_device(walk.trace)
            for walk in self.context.walks_by_floor[floor.name]
        ]
        self.scan_devices = np.array(walk_devices)[floor.arrays["scan_walk"]]

    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        query, tracker_name = estimate.query, estimate.solution.tracker
        device_index = self.devices.identify_device(query.trace)
        distance_scale = np.where(self.scan_devices != device_index, _DEVICE_MISMATCH_PENALTY, 1)
        knn_stage = self.context.get_stage("knn", TunedKnn)
        vectors = knn_stage.compute_query_vectors(query)
        positions = knn_stage.knn_regressor.predict(vectors, distance_scale)
        fixes = Track(query.readings.scan_times, positions)
        track = self.context.get_track(tracker_name, query).scale(
            self.devices.step_scale[device_index]
        )
        fused_xy = self.context.fuse_fixes(fixes, track, tracker_name, query.times)
        return estimate.replace_positions(fused_xy)
