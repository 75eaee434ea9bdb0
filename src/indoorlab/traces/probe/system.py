"""The probes of our system: motion, floor plan, floor estimator, tracker, radio map and search."""

from dataclasses import astuple, replace

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial import learned_tracker, motion
from indoorlab.traces.maps import floor_plan, raster
from indoorlab.traces.model import floor_model
from indoorlab.traces.probe.site_fixture import SiteFixture
from indoorlab.traces.search import (
    floor_segments,
)
from indoorlab.traces.search.ablations import ABLATION_SUFFIXES
from indoorlab.traces.solution import Solution
from indoorlab.traces.stages import joint_search
from indoorlab.traces.stages.base import FoldContext
from indoorlab.traces.trace import Trace


def run_probes(site: SiteFixture) -> dict[str, Arrays]:
    """Return the arrays of each of these probes on `site`, by probe name."""
    context = site.context
    outputs = {
        "motion": _probe_motion(context.queries[0].trace),
        "floor-plan": _probe_floor_plan(context.queries[0].floor),
        "floor-estimator": _probe_floor_estimator(context),
        "learned": _probe_learned_tracker(site),
        "radio-map": _probe_radio_map(site),
        "search": _probe_search(site, Solution("radio-map", "learned", ("search",))),
        "waypoints": _probe_search(site, Solution("radio-map", "learned", ("search", "waypoints"))),
    }
    outputs["waypoints"]["left out"] = np.array([context.model.held_out_error_m])
    return outputs


def _probe_motion(trace: Trace) -> Arrays:
    """Return the motion at the recorded rate, at other rates, and with each sensor cut short."""
    sensors = trace.slice_time(0, 20).sensors
    cases = {
        "steady": sensors,
        "slow": {name: sensor_data[::2] for name, sensor_data in sensors.items()},
        "fast": {
            name: replace(sensor_data, time=sensor_data.time / 4.1)
            for name, sensor_data in sensors.items()
        },
        "compass": sensors | {name: sensors[name][:0] for name in ("gyroscope", "rotation_vector")},
        **{f"no {name}": sensors | {name: sensors[name][:200]} for name in sensors},
    }
    outputs = {}
    for name, case in cases.items():
        case_motion = motion.Motion.from_sensors(**case)
        outputs[name] = np.column_stack(astuple(case_motion))
        outputs[f"{name}/blind"] = case_motion.sensor_gaps.clip(-100, 100)
    return outputs


def _probe_floor_plan(floor: floor_model.FloorModel) -> Arrays:
    grid = raster.build_grid(np.array([-3.3, -3.3]), np.array([72, 46]), 1.7)
    points = grid.reshape(-1, 2) + 0.123
    return {
        "corridors": np.r_[floor.plan.corridors.area, floor.plan.corridors.bounds],
        "clearance": floor.clearance.sample_nearest(points),
        "offset": np.r_[1, floor.plan.compute_offset(floor.plan.scale(2))],  # ty: ignore[invalid-argument-type]
        "without a plan": np.array(floor_plan.FloorPlan.from_paths([points[:3]]).outline.bounds),
    }


def _probe_floor_estimator(context: FoldContext) -> Arrays:
    scores = [context.model.score_floors(query.readings) for query in context.queries]
    levels = [context.model.predict_floor(query.readings).level for query in context.queries]
    return {"scores": np.vstack(scores), "levels": np.array(levels)}


def _probe_learned_tracker(site: SiteFixture) -> Arrays:
    model, (query, _, gap_query) = site.context.model, site.context.queries
    outputs = site.probe_tracker("learned")
    outputs["losses"] = np.array([epoch["loss"] for epoch in model.tracker.history])
    gap_segment = floor_segments.FloorSegment(query.floor, gap_query.trace)
    outputs["bridged"] = model.compute_track(gap_segment).interpolate(query.times)
    network_inputs, _ = learned_tracker.compute_network_inputs(query.trace.motion)
    fast_features, slow_features, *_ = network_inputs
    outputs |= {"fast": fast_features, "slow": slow_features}
    perturbed_motion = replace(query.trace.motion, rotation=query.trace.motion.rotation.copy())
    perturbed_motion.rotation[100:103, 2] = [0.9, 0.1, -0.9]
    for name, case_motion in {"spun": perturbed_motion, "gap": gap_query.trace.motion}.items():
        outputs[name] = learned_tracker.compute_network_inputs(case_motion)[0][1]
    return outputs


def _probe_radio_map(site: SiteFixture) -> Arrays:
    query = site.context.queries[0]
    radio_map = site.context.model.get_maps(query.floor)[0]
    log_likelihood = radio_map.compute_log_likelihood(query.readings.to_vectors())
    return site.probe_positioner("radio-map") | {"fit": log_likelihood}


def _probe_search(site: SiteFixture, solution: Solution) -> Arrays:
    """Return the predictions under each ablation, and the moments of each node's marginal.

    The moments are the mean position and the mean absolute deviation.
    """
    outputs = {"answers": site.predict_rows(solution)}
    outputs |= {
        f"without {ablation}": site.predict_rows(replace(solution, without=ablation))
        for ablation in ABLATION_SUFFIXES
    }
    search_stage = site.context.get_stage(solution.refiners[-1], joint_search.LatticeSearchRefiner)
    settings = site.context.model.search_settings.get_settings(search_stage.uses_waypoints)
    moments = []
    for query in site.context.queries:
        for segment_lattice in search_stage.get_walk_search(query).lattices.values():
            beliefs = segment_lattice.compute_marginals(
                *segment_lattice.compute_potentials(settings.weights)
            )
            for node, belief in zip(segment_lattice.nodes, beliefs, strict=True):
                mean = belief @ node.positions
                moments.append([*mean, *belief @ np.abs(node.positions - mean)])
    weights = np.array(astuple(settings.weights))
    return outputs | {"moments": np.array(moments), "weights": weights}
