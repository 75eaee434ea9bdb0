"""A refiner that adds confidently located test scans to the kNN's training data.

The scans that were added from a walk are excluded when that walk is located.
"""

import numpy as np
from scipy import sparse

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.positioning import knn
from indoorlab.traces.stages.base import PathEstimate, Refiner
from indoorlab.traces.stages.nearest_neighbours import TunedKnn

_MAX_RESIDUAL_M = 4.0  # a scan is confident if its fix is this close to the fused path
_SURVEY_SOURCE_INDEX = -1  # marks a survey scan; a test scan has its query's index


class OnlineTrainingRefiner(Refiner):
    def fit_floor(self, floor: FloorModel) -> None:
        context, knn_stage = self.context, self.context.get_stage("knn", TunedKnn)
        vectors, positions = [knn_stage.survey_vectors], [floor.arrays["scan_xy"]]
        source_indices = [np.full(knn_stage.survey_vectors.shape[0], _SURVEY_SOURCE_INDEX)]
        for query_index, query in enumerate(context.queries):
            fixes = context.get_fix("knn", query).positions
            track = context.get_track("learned", query)
            fused_xy = context.fuse_fixes(fixes, track, "learned", fixes.time)
            is_confident = np.linalg.norm(fused_xy - fixes.xy, axis=1) < _MAX_RESIDUAL_M
            vectors.append(sparse.csr_array(knn_stage.compute_query_vectors(query)[is_confident]))
            positions.append(fused_xy[is_confident])
            source_indices.append(np.full(is_confident.sum(), query_index))
        self.source_indices = np.concatenate(source_indices)
        self.augmented_knn = knn.KnnRegressor(
            sparse.vstack(vectors), np.vstack(positions), floor.knn_settings
        )

    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        context, query, tracker_name = self.context, estimate.query, estimate.solution.tracker
        distance_scale = knn.build_leave_one_out_scale(
            self.source_indices, np.array([context.queries.index(query)])
        )
        vectors = context.get_stage("knn", TunedKnn).compute_query_vectors(query)
        positions = self.augmented_knn.predict(vectors, distance_scale)
        fixes = Track(query.readings.scan_times, positions)
        return estimate.replace_positions(
            context.fuse_fixes(
                fixes, context.get_track(tracker_name, query), tracker_name, query.times
            )
        )
