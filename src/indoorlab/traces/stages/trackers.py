"""Tracker stages: dead reckoning, as published or scaled to the site, and the learned tracker."""

from indoorlab.traces.inertial.dead_reckoning import Track, fit_step_scale, run_dead_reckoning
from indoorlab.traces.stages.base import FoldContext, Tracker
from indoorlab.traces.trace import Trace


class DeadReckoningTracker(Tracker):
    def compute_track(self, trace: Trace) -> Track:
        return run_dead_reckoning(trace)


class ScaledDeadReckoningTracker(Tracker):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        self.scale = fit_step_scale(
            context.walks, [run_dead_reckoning(walk.trace) for walk in context.walks]
        )

    def compute_track(self, trace: Trace) -> Track:
        return run_dead_reckoning(trace).scale(self.scale)


class LearnedTrackerStage(Tracker):
    def compute_track(self, trace: Trace) -> Track:
        return self.context.model.tracker(trace)
