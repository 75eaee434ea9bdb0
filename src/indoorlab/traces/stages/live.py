"""A positioner that runs the causal live filter, and measures its CPU time per update."""

import time

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.live.model import UPDATE_INTERVAL_S
from indoorlab.traces.stages.base import Fix, FoldContext, Positioner, Query


class LivePositioner(Positioner):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        self.live_model = context.model.live_model
        self.update_count, self.cpu_time_s = 0.0, 0.0

    def locate_query(self, query: Query) -> Fix:
        start_time = time.process_time()
        estimate = self.live_model.locate_trace(query.trace, query.times)
        self.cpu_time_s += time.process_time() - start_time
        self.update_count += max(0, query.times.max()) // UPDATE_INTERVAL_S + len(query.times)
        return Fix(query.floor, Track(query.times, estimate.xy), estimate.levels, estimate.radius_m)

    def get_fitted_parameters(self) -> dict[str, float]:
        return {
            "live_lead_s": self.live_model.initial_belief.lead_s,
            "live_widening": self.live_model.radius_scale,
            "live_update_ms": 1000 * self.cpu_time_s / self.update_count,
        }
