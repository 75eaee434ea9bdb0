"""Calibrates the live filter's lead and radius scale on held-out walks."""

from dataclasses import replace

import numpy as np

from indoorlab.core.parallel import map_parallel
from indoorlab.traces.estimate import compute_coverage_bound
from indoorlab.traces.live.measurements import get_first_scan_time
from indoorlab.traces.live.model import LiveModel, LiveParameters
from indoorlab.traces.trace import Walk

# A scan is about 1 s old, but body shadowing shifts its apparent position ahead of the walker.
_CANDIDATE_LEADS_S = (-0.5, 1.0)
MAX_WALK_DURATION_S = 90.0  # from the first waypoint; later ones are not scored
MAX_LEAD_WALKS = 45
MIN_WAYPOINTS = 20
MAX_ERROR_M = 15.0  # errors are clipped, so that one diverged walk cannot determine the lead


def calibrate_filter(
    parameters: LiveParameters, held_out_walks: list[tuple[LiveModel, Walk]]
) -> LiveParameters:
    """Return `parameters` with `lead_s` and `radius_scale` fitted to `held_out_walks`.

    Each walk is paired with a model whose maps exclude it. With fewer than `MIN_WAYPOINTS`
    waypoints to score, `parameters` is returned unchanged. With a compass map, whose constants were
    chosen at the default lead, only the radius scale is fitted.
    """
    held_out_walks = [
        (live_model, walk)
        for live_model, walk in held_out_walks
        if len(_find_scored_waypoints(walk))
    ]
    if sum(len(_find_scored_waypoints(walk)) for _, walk in held_out_walks) < MIN_WAYPOINTS:
        return parameters
    # The lead is one choice of two, so a subsample of the walks decides it.
    stride = 1 + len(held_out_walks) // MAX_LEAD_WALKS
    lead_walks = [] if parameters.has_compass_map else held_out_walks[::stride]
    lead_s, walk_results = parameters.lead_s, []
    if lead_walks:
        results_by_walk = map_parallel(
            lambda pair: _compute_errors_and_radii(*pair, _CANDIDATE_LEADS_S),
            lead_walks,
            "calibrating the live lead",
        )
        errors_by_lead = np.concatenate(results_by_walk, axis=2)[:, 0]
        best_index = errors_by_lead.clip(max=MAX_ERROR_M).mean(axis=1).argmin()
        lead_s = _CANDIDATE_LEADS_S[best_index]
        walk_results = [result[best_index] for result in results_by_walk]
    if other_walks := [
        pair for index, pair in enumerate(held_out_walks) if index % stride or not lead_walks
    ]:
        walk_results += map_parallel(
            lambda pair: _compute_errors_and_radii(*pair, (lead_s,))[0],
            other_walks,
            "calibrating live tracking",
        )
    radius_scale = compute_coverage_bound([errors / radii for errors, radii in walk_results])
    return replace(parameters, lead_s=lead_s, radius_scale=radius_scale)


def _compute_errors_and_radii(
    live_model: LiveModel, walk: Walk, leads_s: tuple[float, ...]
) -> np.ndarray:
    """Return the error and the unscaled radius for each of `leads_s`, (leads, 2, waypoints)."""
    indices, track = _find_scored_waypoints(walk), live_model.tracker(walk.trace)
    # The tracker is causal, so one pass over the walk serves every update.
    live_model = replace(live_model, tracker=lambda _: track, radius_scale=1.0)
    steps = list(live_model.iter_steps(walk.trace, walk.times[indices], (), walk.trace.motion))
    estimates = [
        live_model.run_filter(steps, replace(live_model.initial_belief, lead_s=lead_s))
        for lead_s in leads_s
    ]
    return np.array(
        [
            (np.hypot(*(estimate.xy - walk.waypoints[indices]).T), estimate.radius_m)
            for estimate in estimates
        ]
    )


def _find_scored_waypoints(walk: Walk) -> np.ndarray:
    """Return the indices of the waypoints between the first scan and `MAX_WALK_DURATION_S`."""
    return np.flatnonzero(
        (walk.times >= get_first_scan_time(walk.trace))
        & (walk.times - walk.times[0] < MAX_WALK_DURATION_S)
    )
