"""A site's live model: its fitted parameters, and the loop that runs the filter over a trace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from indoorlab.core import serialization
from indoorlab.traces.estimate import COVERAGE, LocationEstimate
from indoorlab.traces.inertial.altitude import FloorHeights
from indoorlab.traces.inertial.dead_reckoning import Track, fit_distance_scale, run_dead_reckoning
from indoorlab.traces.inertial.motion import Motion
from indoorlab.traces.io.validation.waypoints import DEAD_RECKONING_SCALE
from indoorlab.traces.live.causal_tracker import CausalTracker, blend_distances
from indoorlab.traces.live.compass_map import compute_repeatability
from indoorlab.traces.live.filter import Belief
from indoorlab.traces.live.measurement_model import MeasurementModel
from indoorlab.traces.live.measurements import Measurement, StreamCursor, extract_measurement
from indoorlab.traces.live.scan_index import SurveyScanIndex
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.trace import Trace, Walk

UPDATE_INTERVAL_S = 1.0
MIN_COMPASS_REPEATABILITY = 0.6
_RADIUS_EXPONENT = 0.7  # a narrow belief is more overconfident than a wide one

Prediction = tuple[int, np.ndarray, float]  # the floor level, the position and the radius


class FilterStep(NamedTuple):
    """A filter update or, with a `query_index`, a look-ahead whose posterior is discarded."""

    measurement: Measurement | None
    query_index: int | None = None  # into the query times
    is_recovery: bool = False  # whether an out-of-distribution alarm ended during the measurement


@dataclass(frozen=True)
class LiveParameters:
    """The parameters fitted on a survey. The defaults suit both real malls."""

    tracker: CausalTracker | None = None  # format version 1 has none, and uses dead reckoning
    lead_s: float = 0.5  # see `Belief.lead_s`
    radius_scale: float = 3.5  # multiplies the belief's raw radius, after `_RADIUS_EXPONENT`
    has_compass_map: bool = False  # whether the survey found the compass errors repeatable
    measured_heights: FloorHeights | None = None  # format versions 1 and 2 have none
    step_scale: float | None = None  # of dead reckoning, if the tracker is blended with it

    def to_arrays(self) -> serialization.Arrays:
        """Return the parameters under the keys of the saved-model format, if there is a tracker."""
        if self.tracker is None:
            return {}
        scalars = {"lead_s": np.array([self.lead_s]), "widening": np.array([self.radius_scale])}
        scalars["has_compass_map"] = np.array([self.has_compass_map])
        if self.step_scale is not None:
            scalars["step_scale"] = np.array([self.step_scale])
        if self.measured_heights:
            scalars["floor_heights_m"] = self.measured_heights.heights_m
            scalars["has_all_heights"] = np.array([self.measured_heights.is_measured])
        return scalars | serialization.add_prefix("tracker", self.tracker.weights)

    @classmethod
    def from_arrays(cls, arrays: serialization.Arrays) -> LiveParameters:
        """Invert `to_arrays`. An empty dictionary gives the defaults."""
        if not arrays:
            return cls()
        tracker = CausalTracker(serialization.extract_prefixed("tracker", arrays))
        heights = None
        if "floor_heights_m" in arrays:
            heights = FloorHeights(arrays["floor_heights_m"], bool(arrays["has_all_heights"][0]))
        return cls(
            tracker,
            float(arrays["lead_s"][0]),
            float(arrays["widening"][0]),
            bool(arrays.get("has_compass_map", [False])[0]),
            heights,
            float(arrays["step_scale"][0]) if "step_scale" in arrays else None,
        )

    @classmethod
    def from_survey(
        cls, tracker: CausalTracker, floors: list[FloorModel], walks: list[Walk]
    ) -> LiveParameters:
        """Return the parameters that need no held-out walks. `walks` are the walks of `floors`."""
        whole_walks = list({id(walk.whole): walk.whole for walk in walks}.values())
        has_compass_map = compute_repeatability(floors) > MIN_COMPASS_REPEATABILITY
        return cls(
            tracker,
            has_compass_map=has_compass_map,
            step_scale=fit_distance_scale(walks) if has_compass_map else None,
            measured_heights=FloorHeights.fit([floor.level for floor in floors], whole_walks),
        )

    def get_floor_heights(self, floors: list[FloorModel]) -> FloorHeights | None:
        """Return the heights of `floors`, or None if a barometer cannot tell them apart."""
        levels = [floor.level for floor in floors]
        if len(levels) < 2 or len(set(levels)) < len(levels):
            return None
        return self.measured_heights or FloorHeights.fit(levels, [])

    def compute_track(self, recent_trace: Trace) -> Track:
        if self.tracker is None:
            return run_dead_reckoning(recent_trace).scale(DEAD_RECKONING_SCALE)
        track = self.tracker(recent_trace)
        if self.step_scale is None or not len(track.time):
            return track
        return blend_distances(track, run_dead_reckoning(recent_trace).scale(self.step_scale))


def predict_centroid(floors: list[FloorModel]) -> Prediction:
    """Return the centroid baseline, which is the prediction when there is no usable scan.

    It is the centroid of the middle floor's scans, with the radius that holds `COVERAGE` of the
    scans of all `floors`.
    """
    floor = floors[len(floors) // 2]
    xy = floor.arrays["scan_xy"].mean(axis=0)
    survey_xy = np.vstack([floor_model.arrays["scan_xy"] for floor_model in floors])
    return floor.level, xy, float(np.quantile(np.linalg.norm(survey_xy - xy, axis=1), COVERAGE))


@dataclass(frozen=True)
class LiveModel:
    """The tracker, initial belief and radius calibration with which a site is tracked live."""

    vocabulary: np.ndarray  # the site's transmitter ids
    tracker: Callable[[Trace], Track]
    initial_belief: Belief
    centroid_prediction: Prediction
    radius_scale: float
    has_compass_map: bool

    @classmethod
    def from_measurement_models(
        cls,
        vocabulary: np.ndarray,
        measurement_models: list[MeasurementModel],
        parameters: LiveParameters,
    ) -> LiveModel:
        floors = [model.floor for model in measurement_models]
        if parameters.has_compass_map:
            measurement_models = [model.add_compass_map() for model in measurement_models]
        belief = Belief(
            measurement_models,
            SurveyScanIndex.from_floors(floors),
            parameters.lead_s,
            parameters.get_floor_heights(floors),
        )
        return cls(
            vocabulary,
            parameters.compute_track,
            belief,
            predict_centroid(floors),
            parameters.radius_scale,
            parameters.has_compass_map,
        )

    def predict_position(self, belief: Belief) -> Prediction:
        """Return the calibrated prediction of `belief`, or the centroid before the first scan."""
        if not belief.patches:
            return self.centroid_prediction
        level, xy, radius_m = belief.estimate_position()
        return level, xy, self.radius_scale * radius_m**_RADIUS_EXPONENT

    def update_belief(self, belief: Belief, measurement: Measurement, is_recovery: bool) -> Belief:
        """Return `belief` after `measurement`.

        `is_recovery` states that an out-of-distribution alarm has ended. The filter then restarts
        from the next scan, unless the tracked position is within that scan's error radius.
        """
        if is_recovery:  # during the alarm, the filter adapted to maps of the wrong position
            belief = belief.reset_adaptation()
        posterior = belief.apply_measurement(measurement)
        if not (is_recovery or belief.is_unverified):
            return posterior
        if measurement.scan is None:
            return replace(posterior, is_unverified=True)
        restarted_belief = belief.clear_patches().apply_measurement(measurement)
        level, xy, radius_m = self.predict_position(restarted_belief)
        tracked_level, tracked_xy, _ = self.predict_position(posterior)
        is_consistent = tracked_level == level and np.linalg.norm(tracked_xy - xy) <= radius_m
        return replace(posterior if is_consistent else restarted_belief, is_unverified=False)

    def locate_trace(
        self, trace: Trace, times: np.ndarray, recovery_times: Sequence[float] = ()
    ) -> LocationEstimate:
        """Return a causal estimate at each of `times`, in seconds.

        Each estimate depends only on the records up to its time, and not on the other `times`.
        `recovery_times` holds the times at which out-of-distribution alarms end.
        """
        return self.run_filter(self.iter_steps(trace, times, recovery_times), self.initial_belief)

    def iter_steps(
        self,
        trace: Trace,
        times: np.ndarray,
        recovery_times: Sequence[float] = (),
        whole_motion: Motion | None = None,
    ) -> Iterator[FilterStep]:
        """Yield an update every `UPDATE_INTERVAL_S`, and a look-ahead at each of `times`.

        `whole_motion` is as in `extract_measurement`.
        """

        def build_step(cursor: StreamCursor, time_s: float) -> tuple[Measurement, bool]:
            measurement = extract_measurement(
                trace,
                cursor,
                time_s,
                self.tracker,
                self.vocabulary,
                self.has_compass_map,
                whole_motion,
            )
            return measurement, any(cursor.time_s < end_s <= time_s for end_s in recovery_times)

        cursor = StreamCursor()
        for query_index in np.argsort(times).tolist():
            query_time_s = times[query_index]
            while (update_time_s := cursor.time_s + UPDATE_INTERVAL_S) <= query_time_s:
                measurement, is_recovery = build_step(cursor, update_time_s)
                cursor = measurement.cursor
                yield FilterStep(measurement, None, is_recovery)
            if query_time_s > cursor.time_s:
                measurement, is_recovery = build_step(cursor, query_time_s)
                yield FilterStep(measurement, query_index, is_recovery)
            else:
                yield FilterStep(None, query_index)

    def run_filter(self, steps: Iterable[FilterStep], belief: Belief) -> LocationEstimate:
        """Apply `steps` to the initial `belief`, and return the estimates in query order."""
        predictions = {}
        for measurement, query_index, is_recovery in steps:
            posterior = (
                self.update_belief(belief, measurement, is_recovery) if measurement else belief
            )
            if query_index is None:
                belief = posterior
            else:
                predictions[query_index] = self.predict_position(posterior)
        levels, xy, radius_m = zip(
            *(predictions[query_index] for query_index in sorted(predictions)), strict=True
        )
        return LocationEstimate(np.array(levels), np.array(xy), np.array(radius_m))
