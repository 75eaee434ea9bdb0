"""A refiner that pulls a path towards the surveyed waypoints, and then snaps it to them."""

from scipy.spatial import KDTree

from indoorlab.traces.fusion import least_squares
from indoorlab.traces.fusion.map_constraints import CANDIDATE_SNAPPERS, constrain_to_corridors
from indoorlab.traces.stages.base import FoldContext, PathEstimate, Refiner
from indoorlab.traces.stages.floor_plan import build_chain
from indoorlab.traces.stages.validation_split import build_validation_cases, compute_total_error


class LandmarkSnapRefiner(Refiner):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        stiffness = context.model.stiffness
        self.errors = dict.fromkeys(CANDIDATE_SNAPPERS, 0.0)  # summed over the validation cases
        for case in build_validation_cases(context):
            times, landmarks = case.walk.times, KDTree(case.landmarks)
            fused_xy = least_squares.fuse_track(case.fixes, case.track, times, stiffness)
            chain = least_squares.ChainWeights.from_track(case.track, times, stiffness)
            path = constrain_to_corridors(fused_xy, chain, case.floor.plan)
            for snapper in CANDIDATE_SNAPPERS:
                snapped_xy = snapper(path, chain, landmarks)
                self.errors[snapper] += compute_total_error(snapped_xy, case.walk.waypoints)
        self.snapper = min(CANDIDATE_SNAPPERS, key=self.errors.__getitem__)

    def get_fitted_parameters(self) -> dict[str, float]:
        return {"snap_pull": self.snapper.weight, "snap_stray": self.snapper.outlier_likelihood}

    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        chain = build_chain(estimate, self.context)
        landmarks = KDTree(estimate.floor.get_landmarks())
        return estimate.replace_positions(self.snapper(estimate.positions, chain, landmarks))
