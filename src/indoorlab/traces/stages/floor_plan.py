"""A refiner that shifts a path out of the floor plan's shops and into its corridors."""

from indoorlab.traces.fusion.least_squares import ChainWeights
from indoorlab.traces.fusion.map_constraints import constrain_to_corridors
from indoorlab.traces.stages.base import FoldContext, PathEstimate, Refiner


class FloorPlanRefiner(Refiner):
    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        chain = build_chain(estimate, self.context)
        return estimate.replace_positions(
            constrain_to_corridors(estimate.positions, chain, estimate.floor.plan)
        )


def build_chain(estimate: PathEstimate, context: FoldContext) -> ChainWeights:
    """Return the Equation 2 weights with which the positions of `estimate` were fused."""
    tracker_name, query = estimate.solution.tracker, estimate.query
    return ChainWeights.from_track(
        context.get_track(tracker_name, query), query.times, context.stiffness[tracker_name]
    )
